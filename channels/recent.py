"""Keeps memory from growing with the number of people and chats that are known."""

import heapq
import threading
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from typing import Generic, TypeVar

from channels.protocol import Notes

K = TypeVar("K")
V = TypeVar("V")

KEPT = 10_000  # entries
PAGE = 500  # notes


class Recent(Generic[K, V]):
    """A map that drops what has gone unused the longest. Threads may share it."""

    def __init__(self, most: int = 0) -> None:
        self._most = most or KEPT
        self._entries = OrderedDict[K, V]()
        self._lock = threading.Lock()

    def __contains__(self, key: K) -> bool:
        return key in self._entries

    def __setitem__(self, key: K, value: V) -> None:
        with self._lock:
            self._entries[key] = value
            self._entries.move_to_end(key)
            if len(self._entries) > self._most:
                self._entries.popitem(last=False)

    def get(self, key: K, default: V) -> V:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
            return self._entries.get(key, default)

    def discard(self, key: K) -> None:
        with self._lock:
            self._entries.pop(key, None)

    def values(self) -> list[V]:
        with self._lock:
            return list(self._entries.values())

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()


async def page_of(notes: Notes, prefix: str, after: str) -> dict[str, str]:
    return await notes.under(prefix, after=after, most=PAGE)


async def each_note(notes: Notes, prefix: str) -> AsyncIterator[tuple[str, str]]:
    """What `Notes.under` gives, with one page in memory at a time."""
    after = ""
    while page := await page_of(notes, prefix, after):
        for item in page.items():
            yield item
        after = next(reversed(page))


async def newest(notes: Notes, prefix: str, when: Callable[[str], int]) -> list[str]:
    """A page of keys, the newest first. `when` reads a note's value."""
    best: list[tuple[int, str]] = []
    async for key, value in each_note(notes, prefix):
        (heapq.heappush if len(best) < PAGE else heapq.heappushpop)(best, (when(value), key))
    return [key for _, key in sorted(best, reverse=True)]
