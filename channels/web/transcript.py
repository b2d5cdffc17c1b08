"""What each chat shows, kept in the channel's notes so that `/forget` takes it.

    said/CHAT/ID    an `Entry`
    mark/CHAT/ID    its `Mark`: small, so that all of a chat's can be read at once
    live/CHAT/…     `version`, which changes with any entry, and `busy` while a turn is at work

A page says which versions it has and is sent the difference, so any process can answer it.
"""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Raw, Struct, json

from channels.forms.widgets import Keyboard, Sheet
from channels.markdown.blocks import Block
from channels.protocol import Note, Notes
from channels.web.company import Company, sign

MAX_ENTRIES = 500
MAX_BYTES = 4 << 20
PAGE = 30  # entries

_BUSY_FOR = 5  # seconds; a killed process cannot say that it has stopped


class File(Struct, frozen=True):
    id: str
    name: str
    size: int
    picture: bool


class Entry(Struct, omit_defaults=True):
    key: str  # the same for each try at sending it
    mine: bool = False  # the person's, and not the bot's
    text: str = ""
    files: Sequence[File] = ()
    blocks: Sequence[Block] = ()
    buttons: Keyboard = ()
    sheet: Sheet | None = None
    growing: bool = False
    asked: bool = False  # it was an open card until this version


class Mark(Struct, array_like=True):
    key: str
    version: str
    size: int
    asks: bool  # it is an open card


class Shown(Struct):
    id: str  # microseconds since 1970, so also its time and its place
    version: str
    entry: Raw


class News(Struct):
    state: str  # the page hands it back, to wait for a change
    busy: bool
    changed: list[Shown]
    gone: list[str]
    earlier: bool  # there is more before the first that the page now has


_decode_mark = json.Decoder(Mark).decode


class Transcript:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._watchers: dict[bytes, set[asyncio.Event]] = {}  # by sign; only to spare them a wait
        self.company = Company()

    async def prepare(self, chat: str, entry: Entry) -> tuple[str, list[Note]]:
        """A new entry's id, and the notes that add it. There are none if it is there already."""
        marks = await self._marks(chat)
        if known := next((at for at, mark in marks.items() if mark.key == entry.key), None):
            return known, []
        # After the last one even if the clock was set back.
        entry_id = f"{max(time.time_ns() // 1000, int(max(marks, default=0)) + 1):016}"
        dropped = [
            Note(f"{kind}/{chat}/{old}", None)
            for old in _overflow(marks)
            for kind in ("said", "mark")
        ]
        return entry_id, [*dropped, *_written(chat, entry_id, entry)]

    async def add(self, chat: str, entry: Entry, *also: Note) -> str:
        entry_id, notes = await self.prepare(chat, entry)
        await self.put(chat, *notes, *also)
        return entry_id

    async def replace(self, chat: str, entry_id: str, entry: Entry, *also: Note) -> bool:
        """False if it is no longer there."""
        if not (mark := await self._notes.get(f"mark/{chat}/{entry_id}")):
            return False
        before = _decode_mark(mark)
        entry.key, entry.asked = before.key, before.asks
        await self.put(chat, *_written(chat, entry_id, entry), *also)
        return True

    async def put(self, chat: str, *notes: Note) -> None:
        await self._notes.put(*notes)
        self.stir(chat)

    async def state(self, chat: str) -> str:
        live = await self._notes.under(f"live/{chat}/")
        return f"{live.get('version', '')} {'busy' if 'busy' in live else 'idle'}"

    async def news(self, chat: str, state: str, held: Mapping[str, str], earlier: bool) -> News:
        """For a page that holds these versions, by id. `state` must have been read before."""
        marks = await self._marks(chat)
        # Two tries at one message can cross, and each add it.
        ids = sorted({mark.key: at for at, mark in reversed(marks.items())}.values())
        gone = held.keys() - set(ids)
        first = min(held.keys() - gone, default=None)
        before = [at for at in ids if first is None or at < first]
        added = before[-PAGE:] if earlier or first is None else []
        stale = [at for at in ids[len(before) :] if held.get(at) != marks[at].version]
        wanted = added + stale[:PAGE]
        bodies = await asyncio.gather(*(self._notes.get(f"said/{chat}/{at}") for at in wanted))
        changed = [
            Shown(at, marks[at].version, Raw(body))
            for at, body in zip(wanted, bodies, strict=True)
            if body
        ]
        return News(
            "" if len(stale) > PAGE else state,
            state.endswith("busy"),
            changed,
            sorted(gone),
            len(before) > len(added),
        )

    @contextlib.contextmanager
    def watching(self, chat: str) -> Iterator[asyncio.Event]:
        self._watchers.setdefault(key := sign(chat), set()).add(stirred := asyncio.Event())
        try:
            yield stirred
        finally:
            self._watchers[key].remove(stirred)
            if not self._watchers[key]:
                del self._watchers[key]

    def stir(self, chat: str) -> None:
        """Wake the pages that wait on a chat, in every process."""
        self.wake(sign(chat))
        self.company.stir(chat)

    def wake(self, key: bytes | None = None) -> None:
        """Those that wait here, on the chats with this sign or on any."""
        for each in self._watchers if key is None else [key]:
            for stirred in self._watchers.get(each, ()):
                stirred.set()

    async def _marks(self, chat: str) -> dict[str, Mark]:
        found = await self._notes.under(f"mark/{chat}/")
        return {at: _decode_mark(found[at]) for at in sorted(found)}


def busy(chat: str, is_busy: bool) -> Note:
    return Note(f"live/{chat}/busy", "1" if is_busy else None, chat, _BUSY_FOR)


def _written(chat: str, entry_id: str, entry: Entry) -> list[Note]:
    body, version = json.encode(entry), secrets.token_hex(6)
    mark = Mark(entry.key, version, len(body), bool(entry.buttons or entry.sheet))
    return [
        Note(f"said/{chat}/{entry_id}", body.decode(), chat),
        Note(f"mark/{chat}/{entry_id}", json.encode(mark).decode(), chat),
        Note(f"live/{chat}/version", version, chat),
    ]


def _overflow(marks: Mapping[str, Mark]) -> Iterator[str]:
    """What makes room for one more: the oldest first, and open cards last of all."""
    count, size = len(marks) + 1, sum(mark.size for mark in marks.values())
    for at in sorted(marks, key=lambda at: marks[at].asks):
        if count <= MAX_ENTRIES and size <= MAX_BYTES:
            return
        count, size = count - 1, size - marks[at].size
        yield at
