"""Work in a child process cannot hurt the gateway, or learn its secrets."""

import asyncio
import os
import time

import psutil
import pytest

from runtime import child
from runtime.child import Unworkable, in_child
from tests.standins.serving import until


def act(what: str) -> list[str]:
    print("noise from a library", flush=True)
    if what == "crash":
        os.abort()
    if what == "hang":
        time.sleep(100)
    if what == "swell":
        bytearray(3 << 30)
    return list(os.environ)


def children():
    found = []
    for process in psutil.Process().children():
        try:
            found += [process] if child.__name__ in process.cmdline() else []
        except psutil.NoSuchProcess:
            continue
    return found


@pytest.mark.parametrize("what", ["crash", "hang", "swell"])
async def test_a_runaway_is_an_error(what, monkeypatch):
    if what == "hang":
        monkeypatch.setattr(child, "SECONDS", 0.5)
    with pytest.raises(Unworkable, match="too complex"):
        await in_child(act, what)
    await until(lambda: not children())


async def test_one_peer_cannot_take_every_process(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    stuck = [asyncio.create_task(in_child(act, "hang", whose="Ann")) for _ in range(8)]
    await until(lambda: len(children()) == 2)
    assert "OPENAI_API_KEY" not in await in_child(act, "", whose="Bob")
    assert not any(task.done() for task in stuck)
    for task in stuck:
        task.cancel()
    await asyncio.wait(stuck)
    await until(lambda: not children())
