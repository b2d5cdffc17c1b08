"""Limits that hold for all nodes together, on Redis and by its clock.

While it cannot be reached, each node keeps to an equal share.
"""

import asyncio
import contextlib
import hashlib
import math
import secrets
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from redis.asyncio import Redis
from redis.commands.core import AsyncScript

from gateway.cluster.notices import FAILURES

_PATIENCE = 1  # seconds
_LONGEST = 3600  # seconds for which one node's word holds the others back
_CONNECTIONS = 16  # of a pool of 100, which the notices need too
_RENEW_EVERY = 3  # seconds
_LAPSES = 10_000  # milliseconds after which a dead node's places are free

_NOW = """
local time = redis.call('TIME')
local now = time[1] * 1000 + time[2] / 1000
"""
# The key is when the next call may go, and up to a second's unused calls are saved.
_RESERVE = f"""{_NOW}
local free = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now - 1000)
if free - now <= tonumber(ARGV[2]) then
  local after = free + ARGV[1]
  redis.call('SET', KEYS[1], after, 'PX', math.ceil(after - now) + 1001)
end
return math.ceil(math.max(free - now, 0))
"""
_HOLD_BACK = f"""{_NOW}
if now + ARGV[1] > tonumber(redis.call('GET', KEYS[1]) or 0) then
  redis.call('SET', KEYS[1], now + ARGV[1], 'PX', ARGV[1] + 1000)
end
"""
# The key has those who hold a place, by when it lapses. With no limit given, it is a renewal.
_ENTER = f"""{_NOW}
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
if ARGV[2] and redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[2]) then return 0 end
redis.call('ZADD', KEYS[1], now + {_LAPSES}, ARGV[1])
return redis.call('PEXPIRE', KEYS[1], {_LAPSES})
"""
_LEAVE = "return redis.call('ZREM', KEYS[1], ARGV[1])"


class Rates:
    def __init__(
        self,
        redis: Redis,
        prefix: str,
        *,
        is_down: Callable[[], bool],
        size: Callable[[], int],
        begin: Callable[[Coroutine[Any, Any, None]], object],
    ) -> None:
        self._prefix, self._is_down, self._size, self._begin = prefix, is_down, size, begin
        self._reserve, self._hold_back, self._enter, self._leave = map(
            redis.register_script, (_RESERVE, _HOLD_BACK, _ENTER, _LEAVE)
        )
        self._connections = asyncio.Semaphore(_CONNECTIONS)
        self._free_at = defaultdict[str, float](float)  # for this node's share, by name
        self._held = Counter[str]()  # by this node

    async def reserve(self, name: str, gap: float, patience: float) -> float:
        patience = min(patience, 2 * _LONGEST)
        wait = await self._ask(self._reserve, f"pace {name}", gap * 1000, patience * 1000)
        if wait is not None:
            return wait / 1000
        now = time.monotonic()
        free = max(self._free_at[name], now - 1)
        if free - now <= patience:
            self._free_at[name] = free + gap * self._size()
        return max(free - now, 0)

    def hold_back(self, name: str, seconds: float) -> None:
        async def tell() -> None:
            await self._ask(
                self._hold_back, f"pace {name}", math.ceil(min(_LONGEST, seconds) * 1000)
            )

        self._begin(tell())

    @contextlib.asynccontextmanager
    async def place(self, name: str, most: int) -> AsyncIterator[bool]:
        key, holder = f"places {hashlib.sha256(name.encode()).hexdigest()}", secrets.token_hex(8)
        left = asyncio.Event()
        entered = await self._ask(self._enter, key, holder, most)
        if not (self._held[key] < most / self._size() if entered is None else entered):
            yield False
            return
        self._held[key] += 1
        self._begin(self._keep(key, holder, left))
        try:
            yield True
        finally:
            left.set()
            self._held[key] -= 1
            if not self._held[key]:
                del self._held[key]

    async def _keep(self, key: str, holder: str, left: asyncio.Event) -> None:
        """A renewal also brings back a place that Redis has lost, or never heard of."""
        while not left.is_set():
            try:
                await asyncio.wait_for(left.wait(), _RENEW_EVERY)
            except TimeoutError:
                await self._ask(self._enter, key, holder)
        await self._ask(self._leave, key, holder)

    async def _ask(self, script: AsyncScript, key: str, *values: str | float) -> int | None:
        """None if Redis has not answered."""
        with contextlib.suppress(*FAILURES):
            async with asyncio.timeout(_PATIENCE), self._connections:
                if not self._is_down():
                    return int(await script([self._prefix + key], values) or 0)
        return None
