"""Answers go at once until a platform refuses some, and then at the rate that it was taking.

A refusal seldom says whose limit was met. It is put down to the chat if that has been busy, and
to the channel once several quiet chats have had one.
"""

import asyncio
import itertools
import math
import time
from collections import Counter, deque
from typing import NamedTuple

from channels.recent import Recent

_WITNESSES = 3  # quiet chats that are refused within a second
_STUCK = 3  # refusals in a row, after which a chat's say nothing about the channel
_LONGEST_CARE = 60  # seconds that a chat stays slow once its own wait is over
_BUSY = 10  # messages to one chat in a minute
_SLOWEST = 5  # sends a second
_MARGIN = 0.95
_RECOVERY = 10  # seconds without a refusal, by when the rate has grown past a thousand
_LONGEST_HALT = 2  # seconds; a few sends then find out whether it was the channel's limit at all
_SLACK = 0.1  # seconds that a late timer may catch up


class NotYet(Exception):
    """The chat must wait for its turn before it sends more."""


class _Slowed(NamedTuple):
    free_at: float
    gap: float
    until: float


class Pace:
    """Of one channel. A chat goes by its address, which its threads share."""

    def __init__(self) -> None:
        self._taken = deque[tuple[float, str]]()  # in the last minute
        self._counts = Counter[str]()  # of the same
        self._refused: dict[str, float] = {}  # quiet chats, in the last second
        self._slowed: dict[str, _Slowed] = {}  # chats that have met their own limit
        self._in_a_row = Recent[str, int]()  # refusals, by chat
        self._queue = asyncio.Lock()  # first come, first served
        self._rate: float = _SLOWEST
        self._rate_from = self._free_at = -math.inf

    def is_slow(self, address: str) -> bool:
        now, slowed = time.monotonic(), self._slowed.get(address)
        return now < self._rate_from + _RECOVERY or (slowed is not None and now < slowed.until)

    def is_busy(self, address: str) -> bool:
        return self._counts[address] >= _BUSY or address in self._last_second()

    async def turn(self, address: str) -> None:
        """Wait until one message may go."""
        while (slowed := self._slowed.get(address)) and slowed.free_at > time.monotonic():  # noqa: ASYNC110
            await asyncio.sleep(slowed.free_at - time.monotonic())
        self._space(address)
        async with self._queue:
            while (now := time.monotonic()) < self._free_at:  # noqa: ASYNC110
                await asyncio.sleep(self._free_at - now)
            rate = self._rate + 2 ** min(max(now - self._rate_from, 0), _RECOVERY) - 1
            self._free_at = max(self._free_at, now - _SLACK) + 1 / rate

    def took(self, address: str = "") -> None:
        """With no address for a draft or a sign of typing, which is no message in its chat."""
        now = time.monotonic()
        self._taken.append((now, address))
        self._counts[address] += 1
        self._in_a_row.discard(address)
        while self._taken[0][0] < now - 60:
            self._counts[old := self._taken.popleft()[1]] -= 1
            if not self._counts[old]:
                del self._counts[old]
        self._space(address)

    def refused(self, address: str, seconds: float) -> None:
        now = time.monotonic()
        self._in_a_row[address] = times = self._in_a_row.get(address, 0) + 1
        if self.is_busy(address) or times > _STUCK:
            self._slowed = {key: each for key, each in self._slowed.items() if now < each.until}
            free_at, care = now + seconds, min(max(seconds, 2), _LONGEST_CARE)
            self._slowed[address] = _Slowed(free_at, min(seconds, 1), free_at + care)
            return
        if now < self._rate_from:  # in flight when the channel halted, as were some that passed
            self._rate = max(self._rate, _MARGIN * len(self._last_second()))
            return
        self._refused = {key: at for key, at in self._refused.items() if at > now - 1}
        self._refused[address] = now
        if len(self._refused) < _WITNESSES:
            return
        is_trickling = self._taken and self._taken[-1][0] > min(self._refused.values())
        halt = 0 if is_trickling and self.is_slow(address) else min(seconds, _LONGEST_HALT)
        self._rate = max(_MARGIN * len(self._last_second()), _SLOWEST)
        self._rate_from = self._free_at = now + halt
        self._refused.clear()

    def _last_second(self) -> list[str]:
        since = time.monotonic() - 1
        recent = itertools.takewhile(lambda each: each[0] > since, reversed(self._taken))
        return [address for _, address in recent]

    def _space(self, address: str) -> None:
        if (slowed := self._slowed.get(address)) and (now := time.monotonic()) < slowed.until:
            free_at = max(slowed.free_at, now + slowed.gap)
            self._slowed[address] = _Slowed(free_at, slowed.gap, max(slowed.until, free_at + 1))
