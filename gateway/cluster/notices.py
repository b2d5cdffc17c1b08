"""Carries signals between nodes on Redis Streams. They hold ids alone, and any may be lost.

One stream has the work that no node holds, and its consumer group hands each notice to one of them.
Each node has a stream for the chats that it holds, and all read a third with the rest of the news.
Nothing is acknowledged: the work is in PostgreSQL, where a sweep finds what no notice announced.
"""

import asyncio
import contextlib
import logging
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from msgspec import DecodeError, json
from redis.asyncio import Redis
from redis.exceptions import RedisError, ResponseError

from gateway.store.database import Signal
from gateway.waiting import backoff

log = logging.getLogger(__name__)

FAILURES = (RedisError, OSError, TimeoutError)
_GROUP = "nodes"
_KEPT = 10_000  # entries of a stream
_AT_ONCE = 32  # a burst is shared out in pieces of this size
BLOCK = 2  # seconds
_PATIENCE = 1
_STALE = 60  # seconds, after which news that could not be sent would do more harm than good

_decode = json.Decoder(tuple[int, Signal]).decode


class Notices:
    def __init__(
        self, redis: Redis, prefix: str, node: int, hear: Callable[[Signal], None]
    ) -> None:
        self._redis, self._prefix, self._hear = redis, prefix, hear
        self._work, self._news = f"{prefix}work", f"{prefix}news"
        self._outgoing: list[Signal] = []
        self._untold: deque[tuple[float, Signal]] = deque(maxlen=_KEPT)
        self._due = asyncio.Event()
        self.node = node
        self.trouble = "connecting"

    def offer(self, signal: Signal) -> None:
        """Work, for its holder or else for any node. Without Redis, this one tries it."""
        if self.trouble:
            self._keep(signal)
        else:
            self._outgoing.append(signal)
            self._due.set()

    def tell_others(self, signal: Signal) -> None:
        self._untold.append((time.monotonic(), signal))
        self._due.set()

    async def send(self) -> None:
        while True:
            await self._due.wait()
            self._due.clear()
            if not await self.flush():
                await asyncio.sleep(_PATIENCE / 2)
                self._due.set()

    async def flush(self) -> bool:
        offered, self._outgoing = self._outgoing, []
        news = [each for each in self._untold if each[0] > time.monotonic() - _STALE]
        self._untold.clear()
        batch = self._redis.pipeline(transaction=False)
        for signal in offered:
            stream = self._own(signal.holder) if signal.holder else self._work
            batch.xadd(stream, self._entry(signal), maxlen=_KEPT, nomkstream=bool(signal.holder))
        for _, signal in news:
            batch.xadd(self._news, self._entry(signal), maxlen=_KEPT)
        try:
            async with asyncio.timeout(_PATIENCE):
                await batch.execute()
        except FAILURES as error:
            self._note(error)
            self._untold.extendleft(reversed(news))
            for signal in offered:
                self._keep(signal)
            return False
        return True

    async def read_work(self) -> None:
        failures, streams = 0, (self._work, self._own(self.node))
        while True:
            try:
                for stream in streams:
                    await self._make_group(stream)
                while True:
                    self._note(None)
                    read: Any = await self._redis.xreadgroup(
                        _GROUP,
                        str(self.node),
                        dict.fromkeys(streams, ">"),
                        count=_AT_ONCE,
                        block=BLOCK * 1000,
                        noack=True,
                    )
                    failures = 0
                    for _, fields in (entry for _, entries in read for entry in entries):
                        self._take_in(fields, own=True)
            except FAILURES as error:
                if failures or not isinstance(error, ResponseError):  # else it was only flushed
                    self._note(error)
                    await asyncio.sleep(backoff(failures, 0.1, 2))
                failures += 1

    async def read_news(self) -> None:
        after: bytes | None = None
        while True:
            try:
                after = after or b"%d000-0" % (await self._redis.time())[0]
                read: Any = await self._redis.xread({self._news: after}, block=BLOCK * 1000)
            except FAILURES:
                await asyncio.sleep(_PATIENCE / 2)
                continue
            for after, fields in read[0][1] if read else ():  # noqa: B007
                self._take_in(fields, own=False)

    async def forget(self, node: int) -> None:
        with contextlib.suppress(*FAILURES):
            async with asyncio.timeout(_PATIENCE):
                await self._redis.delete(self._own(node))
                await self._redis.xgroup_delconsumer(self._work, _GROUP, str(node))

    async def _make_group(self, stream: str) -> None:
        try:
            await self._redis.xgroup_create(stream, _GROUP, "0", mkstream=True)
        except ResponseError as error:
            if not str(error).startswith("BUSYGROUP"):
                raise

    def _take_in(self, fields: dict[bytes, bytes], own: bool) -> None:
        try:
            sender, signal = _decode(fields.get(b"signal", b""))
        except DecodeError:  # such as from a newer version, while the nodes are upgraded
            return
        if own or sender != self.node:
            self._hear(signal)

    def _keep(self, signal: Signal) -> None:
        if signal.holder in (None, self.node):  # another's sweep finds its own
            self._hear(signal)

    def _own(self, node: int) -> str:
        return f"{self._prefix}node:{node}"

    def _entry(self, signal: Signal) -> dict[Any, Any]:
        return {"signal": json.encode((self.node, signal))}

    def _note(self, error: Exception | None) -> None:
        trouble = (str(error) or type(error).__name__) if error else ""
        if trouble and self.trouble in ("", "connecting"):
            log.warning("Redis cannot be reached, so work is shared more slowly: %s", trouble)
        elif not trouble and self.trouble not in ("", "connecting"):
            log.warning("Redis can be reached again")
        self.trouble = trouble
