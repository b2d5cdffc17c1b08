"""`/memory`. It is an order, since it reads a file and may wait for the embedding model."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence

from channels.catalogue import Problem, shorten, spellings
from channels.markdown.blocks import Block, Paragraph, Span
from gateway.cards import menus
from gateway.kits.kit import ChatContext, Told
from gateway.kits.memory_finder import Finder
from gateway.kits.memory_reach import LABEL, Shelves, checked
from gateway.store import memories
from gateway.store.database import Tx
from gateway.store.memories import Note
from gateway.store.outbox import Post
from runtime.memory import ranking
from runtime.memory.zones import MAX_USER, MemoryFile
from runtime.tools.tool import in_thread
from runtime.workspace import FileProblem

_PAGE, _CHOICES, _AT_ONCE = 20, 10, 100
_VERBS = ("list", "search", "add", "share", "delete", "pin", "unpin")
_AFTER_VERB = re.compile(r"[\s:：，]|$")


async def memory_command(finder: Finder, context: ChatContext, words: str) -> Told:
    verb, rest = _parsed(words.strip() or "list")
    if context.seat.trust == "guest" and verb not in ("list", "search"):
        raise Problem("access.guest")
    command = _Command(finder, context, await Shelves.of(context))
    try:
        told: Told = await getattr(command, f"do_{verb}")(rest.strip())
    except FileProblem as problem:
        raise Problem("memory.file_problem", cause=str(problem)) from None
    return told


def _parsed(words: str) -> tuple[str, str]:
    """The verb and what follows. A colon may stand between them, and in Chinese nothing need."""
    for verb in _VERBS:
        for word in spellings(f"memory.verb_{verb}"):
            typed, rest = words[: len(word)], words[len(word) :]
            if unicodedata.normalize("NFKC", typed).casefold() == word and (
                not word.isascii() or _AFTER_VERB.match(rest)
            ):
                return verb, rest[rest.startswith((":", "：", "，")) :]
    raise Problem("memory.usage")


class _Command:
    def __init__(self, finder: Finder, context: ChatContext, shelves: Shelves) -> None:
        self._finder, self._context, self._shelves = finder, context, shelves
        self._voice, self._file = context.seat.voice, MemoryFile(context.folder)

    async def do_list(self, words: str) -> Told:
        if words and not (words.isdecimal() and len(words) < 6 and int(words)):
            raise Problem("memory.usage")
        page, voice, blocks = int(words or 1), self._voice, list[Block]()
        try:
            if page == 1 and (pinned := await in_thread(self._file.user_lines)):
                blocks += [voice.line("memory.pinned_lines"), self._text(pinned[:200])]
        except FileProblem as problem:
            blocks.append(voice.line("memory.file_problem", cause=str(problem)))
        listed = await self._newest(_PAGE, (page - 1) * _PAGE)
        for name, (size, notes) in listed.items():
            key = "memory.own" if name == self._shelves.own else "memory.shared"
            blocks += [voice.line(key, count=f"{size:,}"), self._lines(notes)]
        if any(size > page * _PAGE for size, _ in listed.values()):
            blocks.append(voice.line("memory.more", page=page + 1))
        blocks = blocks or [voice.line("memory.none" if page == 1 else "memory.no_page")]
        return Told([Post(blocks=[*blocks, voice.line("memory.usage")] if page == 1 else blocks)])

    async def do_search(self, words: str) -> Told:
        if not words:
            raise Problem("memory.usage")
        return Told([Post(blocks=[self._lines(await self._found(words))])])

    async def do_add(self, words: str) -> Told:
        await self._shelves.write(words)
        return self._say("added", f"The person saved a memory: {checked(self._context, words)}")

    async def do_share(self, words: str) -> Told:
        await self._shelves.write(words, shared=True)
        return self._say("added_shared")

    async def do_delete(self, words: str) -> Told:
        labels = re.findall(r"[^\s,、]+", unicodedata.normalize("NFKC", words))
        if not (labels and all(map(LABEL.fullmatch, labels))):
            newest = [
                note for _, notes in (await self._newest(_CHOICES)).values() for note in notes
            ]
            notes = await self._found(words) if labels else newest
            choices = [(note.text, f"delete {self._shelves.label(note)}") for note in notes]
            return self._offer("which", choices, "memory.none")
        if len(labels) > _AT_ONCE:
            raise Problem("memory.too_many", limit=_AT_ONCE)
        notes = await self._shelves.forget(labels)
        named = ", ".join(f"#{self._shelves.label(note)}" for note in notes)
        note = f"The person deleted these memories, so do not use or save them again: {named}"
        # In full, so that a wrong number costs nothing that cannot be added again.
        return Told([Post(blocks=[self._voice.line("memory.deleted"), self._lines(notes)])], note)

    async def do_pin(self, words: str) -> Told:
        line = checked(self._context, words)
        pinned = await in_thread(self._file.user_lines)
        if f"- {line}" not in pinned and sum(map(len, pinned)) + len(line) + 2 > MAX_USER:
            raise Problem("memory.pins_full", limit=f"{MAX_USER:,}")
        await in_thread(lambda: self._file.pin(line))
        return self._say("pinned", f"The person added to the [User] zone of MEMORY.md: {line}")

    async def do_unpin(self, words: str) -> Told:
        """A line is chosen by its digest, so that running this twice removes no second one."""
        pinned = {_tag(line): line for line in await in_thread(self._file.user_lines)}
        if (line := pinned.get(words)) is None:
            fitting = [
                (line.removeprefix("- "), f"unpin {tag}")
                for tag, line in pinned.items()
                if words.casefold() in line.casefold()
            ]
            return self._offer("which_line", fitting[: 2 * _CHOICES], "memory.no_line")
        await in_thread(lambda: self._file.unpin(line))
        return self._say("unpinned", f"The person removed from MEMORY.md: {shorten(line, 200)}")

    async def _found(self, words: str) -> list[Note]:
        found = await self._finder.search(self._shelves.names, words, _CHOICES, ranking.SEARCHED)
        if not found:
            raise Problem("memory.no_match", words=shorten(words, 60))
        return [each.note for each in found]

    async def _newest(self, most: int, skip: int = 0) -> dict[str, tuple[int, list[Note]]]:
        """By shelf, with its size."""

        def read(tx: Tx) -> dict[str, tuple[int, list[Note]]]:
            return {
                name: (shelf.size, notes)
                for name in self._shelves.names
                if (shelf := memories.shelf(tx, name))
                and (notes := memories.newest(tx, shelf.id, most, skip))
            }

        return await self._context.shop.database.read(read)

    def _offer(self, title: str, choices: list[tuple[str, str]], otherwise: str) -> Told:
        if not choices:
            raise Problem(otherwise)
        redact, seat = self._context.seat.config.redact, self._context.seat
        shown = [(redact(label), words) for label, words in choices]
        body = menus.menu("memory", self._voice.text(f"memory.{title}"), shown)
        self._context.on_commit(lambda tx: menus.offer(tx, seat, body))
        return Told()

    def _lines(self, notes: Sequence[Note]) -> Block:
        return self._text([self._shelves.line(note) for note in notes])

    def _text(self, lines: Sequence[str]) -> Block:
        return Paragraph([Span(self._context.seat.config.redact("\n".join(lines)))])

    def _say(self, key: str, note: str = "") -> Told:
        return Told([Post(blocks=[self._voice.line(f"memory.{key}")])], note)


def _tag(line: str) -> str:
    return hashlib.sha256(line.encode()).hexdigest()[:16]
