"""Checkpoints around every call that writes, and `/diff`, `/undo`, `/rewind` and `/retry`."""

import asyncio
import contextlib
import functools
import hashlib
import json
import os
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

from channels.catalogue import Problem, spellings
from channels.markdown.blocks import Block, Code
from gateway.branching import go_back, run_again
from gateway.cards.view import visible
from gateway.kits.kit import ChatContext, Kit, Order, Shop, Told
from gateway.kits.terminal import sandbox_of
from gateway.kits.undo_questions import about_conflicts, asked_about, chosen_turn, last_answer
from gateway.kits.undo_retry import last_try
from gateway.kits.undo_words import listing, nothing, quoted, report, shown, some_of
from gateway.pruning import prune_once
from gateway.store import conversations
from gateway.store.database import StoreError, Tx
from gateway.store.outbox import File, Post
from runtime.checkpoints.keeper import Keeper
from runtime.checkpoints.ledger import Author, Ledger
from runtime.checkpoints.patch import Pair, make_patch
from runtime.checkpoints.timeline import Line, Place, Selection, Timeline
from runtime.tools.files import edit_file, write_file
from runtime.tools.tool import Suspend, in_thread
from runtime.workspace import FileProblem

_COMPARED, _MESSAGES = 500, 200
_DAY = 86400
_IN_CHAT = 2500  # characters of a diff


class Undo(Kit):
    def __init__(self, shop: Shop) -> None:
        super().__init__(shop)
        self._keeper, self._sandbox = Keeper(), sandbox_of(shop.home, shop.config)
        self._pruning: asyncio.Task[None] | None = None
        self._writing: list[int] = []  # the peer of each call that is being watched
        self._missed_in: dict[int, int] = {}  # by peer: the chat

    @property
    def orders(self) -> Mapping[str, Order]:
        return {
            "diff": self._diff,
            "undo": self._undo,
            "rewind": self._rewind,
            "retry": self._retry,
        }

    def start(self) -> None:
        self._pruning = asyncio.create_task(self.shop.node.alone("checkpoints", self._prune))

    async def release(self, peer_id: int) -> None:
        """A call that was stopped still has its checkpoint to write."""
        while peer_id in self._writing:  # noqa: ASYNC110 - too rare to be worth an event
            await asyncio.sleep(0.05)
        await self._keeper.run(self.home.peer(peer_id) / "checkpoints", lambda: None)
        self._keeper.missed.pop(peer_id, None)

    def attached(self) -> list[int]:
        """Only this process knows that their last change has no checkpoint."""
        return [chat for peer, chat in self._missed_in.items() if peer in self._keeper.missed]

    def _note_missed(self, context: ChatContext) -> None:
        if self._keeper.missed.get(context.seat.peer.id) == _author(context):
            self._missed_in[context.seat.peer.id] = context.seat.chat.id

    async def close(self) -> None:
        if self._pruning:
            self._pruning.cancel()
            await asyncio.wait([self._pruning])
        await self._keeper.close()

    @contextlib.asynccontextmanager
    async def changing(self, context: ChatContext) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as stack:
            self._writing.append(context.seat.peer.id)
            stack.callback(self._writing.remove, context.seat.peer.id)
            stack.callback(self._note_missed, context)
            for root, parts in await in_thread(lambda: _reach(context)):
                store = self._place(context, root).store
                others = self._sandbox.writers(root) - {context.workspace.private}
                unsure = bool(others) or await self.shop.node.writes_elsewhere(context, root)
                watching = self._keeper.watching(store, _author(context), parts, unsure)
                await stack.enter_async_context(watching)
            yield

    async def _diff(self, context: ChatContext, words: str) -> Told:
        timeline, voice = await self._timeline(context), context.seat.voice
        selection = await in_thread(lambda: timeline.last(words.strip()))
        warnings = self._warnings(context, selection)
        if not (lines := await in_thread(selection.lines)):
            return Told([Post(blocks=[nothing(context, words), *warnings])])
        blocks = [voice.line("undo.changes"), listing(context, lines, "+-"), *warnings]
        if lost := [n.name for n in lines if n.change.before and not n.change.before.restorable]:
            blocks.append(voice.line("undo.no_copy", files=some_of(context, lost)))
        patch = await make_patch([_pair(context, line) for line in lines[:_COMPARED]])
        text = await in_thread(lambda: self.config.redact(patch.text))
        if text:
            blocks.append(Code(visible(text[:_IN_CHAT].replace("\r\n", "\n")).rstrip("\n"), "diff"))
        if left_out := patch.left_out + [line.name for line in lines[_COMPARED:]]:
            blocks.append(voice.line("undo.not_shown", files=some_of(context, left_out)))
        if len(text) <= _IN_CHAT:
            return Told([Post(blocks=blocks)])
        if len(data := text.encode()) > context.max_upload:
            return Told([Post(blocks=[*blocks, voice.line("undo.cut")])])
        copy = await in_thread(lambda: context.hand_out("changes.diff", data))
        file = File(copy.name, context.seat.language, copy.ref)
        return Told([Post(blocks=[*blocks, voice.line("undo.attached")]), Post(file=file)])

    async def _undo(self, context: ChatContext, words: str) -> Told:
        _check_rights(context)
        if not context.workspace.writable:
            raise Problem("undo.read_only")
        timeline, voice = await self._timeline(context), context.seat.voice
        selection = await in_thread(lambda: timeline.last(words.strip(), asked_about(context)))
        if not words.strip() and self._missed(context, selection):
            del self._keeper.missed[context.seat.peer.id]
            raise Problem("undo.missed_last")
        warnings = self._warnings(context, selection)
        if not selection.reversals:
            return Told([Post(blocks=[nothing(context, words), *warnings])])
        lines = await self._revert(context, selection)
        done = [line.name for line in lines if line.outcome == "reverted"]
        blocks = report(context, lines) or [voice.line("undo.none_reverted")]
        note = f"The person reverted the last changes to: {quoted(done)}" if done else ""
        return Told([Post(blocks=blocks + warnings)], note)

    async def _rewind(self, context: ChatContext, words: str) -> Told:
        _check_rights(context)
        conversation = context.conversation
        said = await self.shop.database.read(conversations.requests, conversation, _MESSAGES)
        turn, label = chosen_turn(context, said, words.strip())
        blocks, left = await self._revert_since(context, turn)
        note = f"The person took the conversation and its files back to this point. {left}".strip()
        first = said[turn][0].number
        context.on_commit(lambda tx: go_back(tx, conversation, context.turn.id, first, note))
        return Told([Post(blocks=[context.seat.voice.line("undo.rewound", text=label), *blocks])])

    async def _retry(self, context: ChatContext, words: str) -> Told:
        _check_rights(context)
        last = await last_try(context, words)
        blocks, left = await self._revert_since(context, last.turn)
        conversation, note = context.conversation, f"{last.note} {left}".strip()

        def again(tx: Tx) -> None:
            branch = go_back(tx, conversation, context.turn.id, last.first, note)
            run_again(tx, branch, context.turn, last.inputs)

        context.on_commit(again)
        return Told([Post(blocks=[*last.blocks, *blocks])])

    async def _revert_since(self, context: ChatContext, turn: int) -> tuple[list[Block], str]:
        """Return what to tell the person, and the model if some changes stay."""
        timeline = await self._timeline(context)
        selection = await in_thread(lambda: timeline.since(turn))
        if not context.workspace.writable and selection.reversals:
            raise Problem("undo.read_only")
        lines = await self._revert(context, selection)
        left = [line.name for line in lines if line.outcome != "reverted"]
        note = f"These still have later changes: {quoted(left)}" if left else ""
        return report(context, lines) + self._warnings(context, selection), note

    async def _revert(self, context: ChatContext, selection: Selection) -> list[Line]:
        """Nothing is touched until any question has been answered about the files as they are."""
        run = self._keeper.run
        for (store, _), reversal in selection.reversals.items():
            await run(store.folder, functools.partial(store.check, reversal))
        await in_thread(lambda: selection.exclude(context.workspace))
        names, digest = await in_thread(selection.conflicts)
        # The field's name comes back with the answer, and says what the question was about.
        subject, answer = f"{selection.turn}-{digest}", last_answer(context)
        if spellings("undo.keep") & set(answer.values()) and asked_about(context):
            await in_thread(selection.keep_conflicts)
        elif names and subject not in answer:
            raise Suspend(about_conflicts(context, subject, names, selection.at_risk), resumes=True)
        for (store, _), reversal in selection.reversals.items():
            await run(store.folder, functools.partial(store.revert, reversal, _author(context)))
        return await in_thread(selection.lines)

    async def _timeline(self, context: ChatContext) -> Timeline:
        workspace, ledgers = context.workspace, dict[Place, Ledger]()
        if workspace.shared and not await in_thread(workspace.shared.is_dir):
            raise Problem("undo.folder_missing")
        for root in (workspace.root, workspace.private, *(m.path for m in workspace.mounts)):
            place = self._place(context, root)
            if all(root != known.store.root for known in ledgers):
                ledgers[place] = await self._keeper.run(place.store.folder, place.store.read)
        return Timeline(_author(context), workspace, ledgers)

    def _place(self, context: ChatContext, root: Path) -> Place:
        if root == context.workspace.private:
            folder, prefix = context.folder / "checkpoints", "~/"
        else:
            name = hashlib.sha256(os.fsencode(root)).hexdigest()[:32]
            folder, prefix = self.home.path / "checkpoints" / name, f"{root}/"
        store = self._keeper.store(folder, root)
        return Place(store, "" if root == context.workspace.root else prefix)

    def _missed(self, context: ChatContext, selection: Selection) -> bool:
        missed = self._keeper.missed.get(context.seat.peer.id)
        return missed is not None and missed.turn >= selection.turn

    def _warnings(self, context: ChatContext, selection: Selection) -> list[Block]:
        voice, blocks = context.seat.voice, list[Block]()
        if selection.unlisted:
            blocks.append(voice.line("undo.unlisted", files=some_of(context, selection.unlisted)))
        if selection.incomplete:
            blocks.append(voice.line("undo.pruned"))
        if self._missed(context, selection):
            blocks.append(voice.line("undo.missed"))
        return blocks

    async def _prune(self) -> None:
        """Checkpoints that are in use are pruned as they are written. This is for the others."""

        def ledgers() -> list[Path]:
            patterns = ("peers/*/checkpoints/ledger", "checkpoints/*/ledger")
            return [path for pattern in patterns for path in self.home.path.glob(pattern)]

        async def expire() -> None:
            for ledger in await in_thread(ledgers):
                await self._keeper.expire(ledger.parent)

        await asyncio.sleep(5)  # after what start-up has to catch up with
        while True:
            try:
                wait = _DAY - await prune_once(self.shop.database, "checkpoints", _DAY, expire)
            except StoreError:  # others report a failing database
                wait = 3600
            await asyncio.sleep(wait)


def _author(context: ChatContext) -> Author:
    brief = context.conversation.brief
    turn = (brief and brief.origin) or context.turn.id  # children's changes are their request's
    return Author(context.seat.peer.id, context.conversation.root, turn)


def _reach(context: ChatContext) -> list[tuple[Path, tuple[str, ...]]]:
    """The folders that a call can change, each with the one file if that is known. Blocks."""
    workspace, call = context.workspace, context.history.open[context.turn.id].call(context.call)
    if call.name in (write_file.name, edit_file.name):
        try:
            root, parts = workspace.locate(str(json.loads(call.arguments)["path"]), writing=True)
        except (FileProblem, OSError, ValueError):
            return []  # the call will be refused too
        return [(root, parts)] if parts else []
    with contextlib.suppress(OSError):
        workspace.private.mkdir(parents=True, exist_ok=True)
    roots = [workspace.root, workspace.private] if workspace.writable else []
    roots += [mount.path for mount in workspace.mounts if mount.writable]
    return [(root, ()) for root in dict.fromkeys(roots)]


def _check_rights(context: ChatContext) -> None:
    if context.seat.trust == "guest":
        raise Problem("access.guest")
    if None in context.answers:
        raise Problem("undo.cancelled")


def _pair(context: ChatContext, line: Line) -> Pair:
    copies = os.fsencode(line.place.store.copies.folder)
    return Pair(shown(context, line.name, 1000), copies, line.change.before, line.change.after)
