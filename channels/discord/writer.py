"""Stores events in the order they came. Those that arrive during one commit share the next."""

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple

from channels.events import Event
from channels.protocol import Inbox, Note, Receipt

_AT_ONCE = 200


class _Entry(NamedTuple):
    event: Event | None
    notes: Sequence[Note]
    then: Callable[[Receipt], object] | None


class Writer:
    """Discord takes no acknowledgement, so what fails to commit stays here for the next run."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._waiting = asyncio.Event()

    def add(
        self,
        event: Event | None,
        notes: Sequence[Note],
        then: Callable[[Receipt], object] | None = None,
    ) -> None:
        if event or notes:
            self._entries.append(_Entry(event, notes, then))
            self._waiting.set()

    @property
    def unstored(self) -> list[Note]:
        return [note for entry in self._entries for note in entry.notes]

    async def run(self, inbox: Inbox) -> None:
        while await self._waiting.wait():
            batch = self._entries[:_AT_ONCE]
            notes = {note.key: note for entry in batch for note in entry.notes}
            events = [entry.event for entry in batch if entry.event]
            receipts = await inbox.accept(events, list(notes.values()))
            del self._entries[: len(batch)]
            if not self._entries:
                self._waiting.clear()
            for entry, receipt in zip((e for e in batch if e.event), receipts, strict=True):
                if entry.then:
                    entry.then(receipt)
