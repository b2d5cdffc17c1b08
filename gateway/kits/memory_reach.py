"""The memories that one call can reach, and the rules for changing them."""

import re
from datetime import datetime

from channels.catalogue import Problem, shorten
from gateway.kits.kit import ChatContext
from gateway.store import memories
from gateway.store.memories import MAX_MEMORIES, Note
from runtime.memory.extraction import MAX_TEXT, one_line

LABEL = re.compile(r"#?(s?)(\d{1,9})", re.IGNORECASE)


class Shelves:
    """The peer's own, and that of the shared workspace that the conversation is in."""

    def __init__(self, context: ChatContext) -> None:
        self._context, self._read = context, context.shop.database.read
        folder = context.workspace.shared
        self.own = memories.own(context.seat.peer.id)
        self.shared = memories.shared(folder) if folder else None
        self.names = [self.own, self.shared] if self.shared else [self.own]
        self.own_id = 0

    @classmethod
    async def of(cls, context: ChatContext) -> "Shelves":
        shelves = cls(context)
        if shelves.shared and (found := await shelves._read(memories.shelf, shelves.own)):
            shelves.own_id = found.id
        return shelves

    def label(self, note: Note) -> str:
        """What people and the model know a memory by."""
        return f"s{note.number}" if self._is_shared(note) else str(note.number)

    def line(self, note: Note) -> str:
        day = datetime.fromtimestamp(note.at, self._context.seat.zone).date()
        return f"#{self.label(note)} ({day}) {note.text}"

    async def write(self, text: str, shared: bool = False, replaces: str = "") -> None:
        """It is stored with the call's outcome."""
        context = self._context
        name = self._writable(shared)
        text = checked(context, text)
        old = [await self._changeable(replaces)] if replaces else []
        if old and self._is_shared(old[0]) != shared:
            raise Problem("memory.other_shelf")
        if (found := await self._read(memories.shelf, name)) and found.size >= MAX_MEMORIES:
            raise Problem("memory.full", limit=f"{MAX_MEMORIES:,}")
        origin = context.seat.peer.id, context.turn.id
        context.on_commit(lambda tx: memories.replace(tx, old, name, *origin, text, None))

    async def forget(self, labels: list[str]) -> list[Note]:
        """All of them or none, with the call's outcome."""
        context = self._context
        notes = list(dict.fromkeys([await self._changeable(label) for label in labels]))
        origin = context.seat.peer.id, context.turn.id
        context.on_commit(lambda tx: memories.forget(tx, notes, *origin))
        return notes

    def _is_shared(self, note: Note) -> bool:
        return bool(self.shared) and note.shelf_id != self.own_id

    def _writable(self, shared: bool) -> str:
        if self._context.seat.trust == "guest":
            raise Problem("access.guest")
        if not shared:
            return self.own
        if self.shared is None:
            raise Problem("memory.not_shared")
        if not self._context.workspace.writable:
            raise Problem("memory.read_only")
        return self.shared

    async def _changeable(self, label: str) -> Note:
        seat, parsed, note = self._context.seat, LABEL.fullmatch(label.strip()), None
        if parsed:
            name = self._writable(bool(parsed[1]))
            note = await self._read(memories.by_number, name, int(parsed[2]))
        if note is None:
            raise Problem("memory.unknown", label=shorten(label, 20))
        if note.peer_id != seat.peer.id and seat.trust != "owner":
            raise Problem("memory.not_yours", label=self.label(note))
        return note


def checked(context: ChatContext, text: str) -> str:
    text = one_line(context.seat.config.redact(text))
    if not text:
        raise Problem("memory.empty")
    if len(text) > MAX_TEXT:
        raise Problem("memory.too_long", size=f"{len(text):,}", limit=f"{MAX_TEXT:,}")
    return text
