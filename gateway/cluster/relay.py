"""Brings other nodes' events to a reader. They make none for it unless it keeps asking."""

import asyncio
import contextlib
from collections.abc import Iterator

from msgspec import DecodeError, json

from gateway.cluster.bus import ARRIVED, Bus
from gateway.observing.events import Event
from gateway.observing.feed import Feed, Listener

_WANTED, _EVENT = "events wanted", "event"
_ASK_EVERY = 2  # seconds
_LASTS = 3 * _ASK_EVERY

_decode = json.Decoder(Event).decode


class Relay:
    """What it brings passes the feed by, so metrics, logs and traces have this node's alone."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._readers = 0

    @contextlib.contextmanager
    def following(self, listener: Listener) -> Iterator[None]:
        def hear(word: bytes) -> None:
            with contextlib.suppress(DecodeError):  # from a newer version, during an upgrade
                listener(_decode(word))

        self._readers += 1
        self._ask()
        try:
            with self._bus.hearing(_EVENT, hear):
                yield
        finally:
            self._readers -= 1

    async def keep_asking(self) -> None:
        with self._bus.hearing(ARRIVED, lambda _: self._ask()):
            while True:
                await asyncio.sleep(_ASK_EVERY)
                self._ask()

    async def answer(self, feed: Feed) -> None:
        wanted = asyncio.Event()
        with self._bus.hearing(_WANTED, lambda _: wanted.set()):
            while await wanted.wait():
                with feed.listening(self._pass_on), contextlib.suppress(TimeoutError):
                    while True:
                        wanted.clear()
                        async with asyncio.timeout(_LASTS):
                            await wanted.wait()

    def _ask(self) -> None:
        if self._readers:
            self._bus.tell(_WANTED)

    def _pass_on(self, event: Event) -> None:
        self._bus.tell(_EVENT, json.encode(event))
