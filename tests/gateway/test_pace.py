"""Sends against Telegram's published limits, on a clock that jumps instead of waiting."""

import asyncio
import time
from collections import defaultdict

import pytest

from gateway.delivery.pace import Pace
from tests.standins.telegram.limits import Limits


class Channel:
    """Sends as a lane does."""

    def __init__(self, per_second=30):
        self.limits, self.pace = Limits(per_second), Pace()
        self.landed = defaultdict(list)
        self._places, self._began = asyncio.Semaphore(64), time.monotonic()

    async def send(self, chat, messages=1, after=0):
        await asyncio.sleep(after)
        its_turn = False
        while len(self.landed[chat]) < messages:
            async with self._places:
                if goes := its_turn or not self.pace.is_slow(str(chat)):
                    await asyncio.sleep(0.05)
                    wait = self.limits.retry_after("sendMessage", {"chat_id": chat})
            if its_turn := not goes:
                await self.pace.turn(str(chat))
            elif wait:
                self.pace.refused(str(chat), wait)
                await asyncio.sleep(wait)
            else:
                self.pace.took(str(chat))
                self.landed[chat].append(time.monotonic() - self._began)
        return self.landed[chat][-1] - after


@pytest.fixture
def run(monkeypatch):
    now, loop = [1000.0], asyncio.SelectorEventLoop()

    def jump(seconds):
        now[0] += seconds + 1e-6
        return []

    async def together(sends):
        return await asyncio.gather(*sends)

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(loop._selector, "select", jump)
    yield lambda *sends: loop.run_until_complete(together(sends))
    loop.close()


def test_a_burst_drains_at_the_limit_and_then_nothing_waits(run):
    channel = Channel()
    *burst, later = run(*map(channel.send, range(600)), channel.send(999, after=35))
    assert max(burst) < 600 / 27
    assert channel.limits.refused.total() < 120
    assert later < 0.06


def test_busy_chats_slow_down_alone(run):
    channel = Channel()
    busy = [channel.send(chat, 25) for chat in (1, 2, 3, 4, -1, -2, -3, -4)]
    waits = run(*busy, *(channel.send(100 + n, after=n / 5) for n in range(300)))
    assert max(waits[:4]) < 28
    assert max(waits[8:]) < 0.06
    assert channel.limits.refused.total() < 20


def test_nothing_waits_without_a_limit(run):
    channel = Channel(per_second=10**6)
    assert max(run(*map(channel.send, range(640)))) < 0.51


def test_chats_that_are_refused_for_ever_slow_nobody_else(run):
    channel = Channel()
    allowed = channel.limits.retry_after

    def retry_after(method, params):
        return 1 if params["chat_id"] < 4 and time.monotonic() < 1060 else allowed(method, params)

    channel.limits.retry_after = retry_after
    others = (channel.send(100 + n, after=25 + n / 20) for n in range(400))
    waits = run(*map(channel.send, (1, 2, 3)), *others)
    assert max(waits[3:]) < 0.06


def test_a_long_wait_does_not_slow_its_chat_for_as_long_again(run):
    pace = Pace()
    pace.took("1")
    pace.refused("1", 3600)
    run(asyncio.sleep(3700))
    assert not pace.is_slow("1")
