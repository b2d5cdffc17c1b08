"""Wakes those who wait for runs to change. They then read the database, which alone is true."""

import asyncio
import contextlib
from collections.abc import Iterator


class Watchers:
    def __init__(self) -> None:
        self._events: dict[object, set[asyncio.Event]] = {}

    @contextlib.contextmanager
    def watch(self, topic: object) -> Iterator[asyncio.Event]:
        events, event = self._events.setdefault(topic, set()), asyncio.Event()
        events.add(event)
        try:
            yield event
        finally:
            events.remove(event)
            if not events:
                del self._events[topic]

    def tell(self, *topics: object) -> None:
        """With no topic, everyone."""
        for topic in topics or self._events:
            for event in self._events.get(topic, ()):
                event.set()
