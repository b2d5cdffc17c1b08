"""Words between nodes that are of use only at once, on Redis pub/sub: none is stored."""

import asyncio
import contextlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterator

from msgspec import msgpack
from redis.asyncio import Redis

from gateway.cluster.notices import BLOCK, FAILURES
from gateway.observing.feed import contained

ARRIVED = "arrived"  # a topic: a node has begun to listen, and has missed what was said before
_BACKLOG = 10_000
_PAUSE = 0.5  # seconds after a failure

_decode = msgpack.Decoder(tuple[int, list[tuple[str, bytes]]]).decode


class Bus:
    """All that is said in one moment is one PUBLISH, however many nodes there are."""

    def __init__(self, redis: Redis, prefix: str, node: int) -> None:
        self._redis, self._channel, self._node = redis, f"{prefix}live", node
        self._listeners = defaultdict[str, list[Callable[[bytes], None]]](list)
        self._outgoing: deque[tuple[str, bytes]] = deque(maxlen=_BACKLOG)
        self._due = asyncio.Event()

    def tell(self, topic: str, word: bytes = b"") -> None:
        self._outgoing.append((topic, word))
        self._due.set()

    @contextlib.contextmanager
    def hearing(self, topic: str, listener: Callable[[bytes], None]) -> Iterator[None]:
        self._listeners[topic].append(listener)
        try:
            yield
        finally:
            self._listeners[topic].remove(listener)

    async def send(self) -> None:
        while True:
            await self._due.wait()
            self._due.clear()
            batch = msgpack.encode((self._node, list(self._outgoing)))
            self._outgoing.clear()
            try:
                await self._redis.publish(self._channel, batch)
            except FAILURES:
                await asyncio.sleep(_PAUSE)

    async def read(self) -> None:
        while True:
            with contextlib.suppress(*FAILURES):
                await self._read()
            await asyncio.sleep(_PAUSE)

    async def _read(self) -> None:
        """Until the server is silent even after a ping, as when the network drops packets."""
        async with self._redis.pubsub() as line:
            await line.subscribe(self._channel)
            pinged = False
            while (message := await line.get_message(timeout=2 * BLOCK)) or not pinged:
                if pinged := message is None:
                    await line.ping()
                elif message["type"] == "subscribe":
                    self.tell(ARRIVED)
                elif message["type"] == "message":
                    with contained():
                        self._hand_out(message["data"])

    def _hand_out(self, batch: bytes) -> None:
        sender, words = _decode(batch)
        for topic, word in words if sender != self._node else ():
            for listener in tuple(self._listeners.get(topic, ())):
                listener(word)
