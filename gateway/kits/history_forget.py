"""`/forget`. One transaction cuts a peer off from its past, and the rest goes on after a crash."""

import asyncio
import functools
import logging
import subprocess
import time
from pathlib import Path

from channels.catalogue import voice
from gateway import queueing
from gateway.cards.kinds import Choice, Menu
from gateway.desk import Desk
from gateway.kits.kit import Shop
from gateway.store import cards, chats, erasures, leases, outbox
from gateway.store.chats import ChatRow
from gateway.store.database import Scope, Signal, StoreError, Tx
from gateway.store.erasures import Erasure
from gateway.store.outbox import Post
from gateway.workers import Workers

log = logging.getLogger(__name__)

_STRAGGLERS = 0.3  # seconds for a thread that a stopped call left in the middle of a write
_AGAIN = 5  # seconds after a failure, and twice as many after the next
_REST = 20  # times as long as a scrub took, since every chat waits for one
_SMALL = 32 << 20  # bytes of a database whose rewrite nobody notices
# A larger one waits for an hour, so that nobody can keep it going, and then for a quiet minute.
_SOONEST, _QUIET, _LATEST = 3600, 60, 86400


def begin(desk: Desk) -> None:
    tx, seat, peer = desk.tx, desk.seat, desk.seat.peer
    tx.widen()
    erasures.drop_cards(tx, erasures.cards_of_turns(tx, peer.id))
    for chat in chats.of_peer(tx, peer.id):
        _empty(tx, chat)
        queueing.stop(tx, chat.id, None, seat.voice)
        erasures.drop_traces(
            tx, chat.id, chat.channel, chats.addresses(tx, chat.channel, chat.address)
        )
    for kit in desk.shop.kits:
        kit.erase(tx, peer.id)
    erasures.begin(tx, peer.id, seat.chat.id, seat.language)
    tx.signals.append(Signal(erasures.BEGUN, peer.id))


def _empty(tx: Tx, chat: ChatRow) -> None:
    """Cards stay that ask an owner about somebody else, who would otherwise wait for ever."""
    here = cards.in_chat(tx, chat.id)
    own = {c.face.id for c in here if isinstance(c.face.body, Choice) and not c.subject}
    others = {card.face.id for card in here} - own
    erasures.drop_cards(tx, own)

    def is_unwanted(post: Post) -> bool:
        if post.card and isinstance(body := post.card.body, Menu) and body.command == "forget":
            return False  # the confirmation, which is about to lose its buttons
        return not (post.card and post.card.id in others)

    outbox.drop(tx, chat.id, is_unwanted)


class Eraser:
    """Holds a task only while there is something to erase."""

    def __init__(self, shop: Shop) -> None:
        self._shop, self._database = shop, shop.database
        self._scrub_at = 0.0
        self._stuck: dict[int, float] = {}  # by erasure: when to try its folder again
        self._later: asyncio.TimerHandle | None = None
        self.workers = Workers(self._work)

    async def _work(self, _: int) -> None:
        pause = _AGAIN
        while True:
            try:
                if await self._database.read(erasures.pending):
                    await self._shop.node.alone("forget", self._steps)
                return
            except (OSError, StoreError) as error:
                log.error("/forget is not finished, and will be tried again: %s", error)
                self._scrub_at, pause = time.monotonic() + pause, min(2 * pause, 3600)
                await asyncio.sleep(_AGAIN)

    async def _steps(self) -> None:
        while await self._step():
            pass

    async def _step(self) -> bool:
        """False if nothing is left for now. Files come first, since messages wait for them."""
        if not (pending := await self._database.read(erasures.pending)):
            return False
        due = await self._clear_due(pending)
        purging = await self._database.within(Scope(), erasures.purge_some)
        if due or purging:
            return True
        purged = [each for each in pending if not each.has_files]
        rewrite = await self._database.read(_may_rewrite, purged)
        if not rewrite and all(each.told_at for each in pending):
            if self._later:
                self._later.cancel()
            self._later = asyncio.get_running_loop().call_later(_QUIET, self.workers.wake, 0)
            return False
        has_work = any(rewrite or not each.told_at for each in purged)
        if (began := time.monotonic()) < self._scrub_at or not has_work:
            await asyncio.sleep(0.5)
        else:
            await self._scrub(rewrite)
            self._scrub_at = time.monotonic() + _REST * (time.monotonic() - began)
            await self._database.run(_finish, purged, rewrite)
        return True

    async def _scrub(self, rewrite: bool) -> None:
        """A server's can take minutes, for which the next person's messages must not wait."""
        scrubbing = asyncio.ensure_future(asyncio.to_thread(self._database.scrub, rewrite))
        try:
            while not (await asyncio.wait([scrubbing], timeout=0.5))[0]:
                await self._clear_due(await self._database.read(erasures.pending))
            scrubbing.result()
        finally:
            if scrubbing.cancel():
                self._database.stop_scrubbing()

    async def _clear_due(self, pending: list[Erasure]) -> bool:
        now = time.monotonic()
        due = [e for e in pending if e.has_files and self._stuck.get(e.id, 0) <= now]
        await asyncio.gather(*map(self._clear, due))
        return bool(due)

    async def _clear(self, erasure: Erasure) -> None:
        kits = (*self._shop.kits, *self._shop.retiring)
        await asyncio.gather(*(kit.release(erasure.peer_id) for kit in kits))
        while not await self._database.read(leases.all_let_go, erasure.id):  # noqa: ASYNC110
            await asyncio.sleep(_STRAGGLERS)
        await asyncio.sleep(_STRAGGLERS)
        await self._shop.node.sure()
        if erasure not in await self._database.read(erasures.pending):
            return  # another process has done it
        if problem := await asyncio.to_thread(_remove, self._shop.home.peer(erasure.peer_id)):
            log.error("/forget cannot remove a folder, and its chats wait: %s", problem)
            self._stuck[erasure.id] = time.monotonic() + 60
        else:
            await self._database.run(erasures.set_cleared, erasure)


def _may_rewrite(tx: Tx, purged: list[Erasure]) -> bool:
    waited = max((tx.now - each.told_at for each in purged if each.told_at), default=0)
    return (
        erasures.database_size(tx) <= _SMALL
        or waited > _LATEST
        or (waited > _SOONEST and erasures.is_quiet(tx, _QUIET))
    )


def _finish(tx: Tx, purged: list[Erasure], rewritten: bool) -> None:
    keys = ["forget.done"] if rewritten else ["forget.done", "forget.remnants"]
    if not erasures.can_rewrite(tx):
        keys = ["forget.done", "forget.server_remnants"]
    for erasure in purged:
        if erasures.set_told(tx, erasure):
            words = voice(erasure.language)
            outbox.add(tx, erasure.chat_id, Post(blocks=[words.line(key) for key in keys]))
        if rewritten:
            erasures.finish(tx, erasure)


def _remove(folder: Path) -> str:
    """Return why it could not be. Not `rmtree`: a command can nest folders too deep for that."""
    run = functools.partial(subprocess.run, capture_output=True, text=True, errors="replace")
    if run(["rm", "-rf", folder]).returncode:
        run(["chmod", "-R", "u+rwX", folder])  # or close them to their owner
        if (second := run(["rm", "-rf", folder])).returncode:
            return second.stderr[:500] or str(folder)
    return ""
