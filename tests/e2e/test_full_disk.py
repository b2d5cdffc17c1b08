"""A full disk loses nothing, repeats nothing that costs money, and mends with no restart."""

import asyncio
import contextlib
import os
import re
import shlex
import sys
from pathlib import Path

import psutil

from gateway.store import reserve
from tests.standins.marks import sqlite_only
from tests.standins.models import call, hold, say
from tests.standins.serving import until


async def is_ready(gateway, wanted):
    async with asyncio.timeout(20):
        while ((await gateway.get("/ready")).status == 200) != wanted:
            await asyncio.sleep(0.05)


async def test_an_answer_that_cannot_be_stored_waits_and_is_not_bought_again(
    gateway, model, telegram, ann, bob
):
    model.will(gate := hold(say("Paid for once")))
    await gateway.start()
    ann.says("think")
    await gate.reached
    gateway.refuse_writes(True)
    gate.release()
    await is_ready(gateway, False)
    bob.says("keep this")
    await until(lambda: len(telegram.called("getMe")) > 1)
    assert telegram.updates.pending
    assert not ann.replies()

    gateway.refuse_writes(False)
    await ann.sees("Paid for once")
    await bob.sees("You said: keep this")
    await is_ready(gateway, True)
    assert len(model.requests) == 2
    assert gateway.query("SELECT max(calls) FROM spending") == [(2,)]


@sqlite_only
async def test_a_start_on_a_full_disk_prints_its_pairing_code_once_there_is_room(gateway, ann, sam):
    del gateway.channel["owners"]
    await gateway.start()
    ann.says("hello")
    await ann.sees()
    gateway.kill()
    # The log of writes, which a killed process leaves, can then be read but cannot grow.
    gateway.cold, command = True, gateway._command
    gateway._command = lambda arguments: ["prlimit", "--fsize=32768:", *command(arguments)]
    gateway.spawn()
    await until(lambda: "Pairing codes and links wait" in gateway.output or not gateway.running)
    assert gateway.running
    gateway.limit_file_size(None)
    await until(lambda: gateway.output.count("To own telegram") == 2)
    sam.says(re.findall(r"/pair \S+", gateway.output)[-1])
    await sam.sees("owner")


def fill(path):
    with contextlib.suppress(OSError), path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(1 << 16))


@sqlite_only
async def test_on_a_real_small_disk_there_is_room_left_to_free_some(
    gateway, model, monkeypatch, tmp_path, ann
):
    """The home is a mount point of 4 MB, which only the gateway and this test's /proc can see."""
    gateway._write_config()
    config = (gateway.home / "config.toml").rename(tmp_path / "config.toml")
    program = os.environ.get("PEERGATE_PROGRAM", str(Path(sys.executable).with_name("peergate")))
    mounting = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--size", str(4 << 20)]
    mounting += ["--tmpfs", str(gateway.home), "--symlink", str(config)]
    mounting += [str(gateway.home / "config.toml")]
    monkeypatch.setenv("PEERGATE_PROGRAM", f"{shlex.join(mounting)} {program}")
    gateway.cold = True
    await gateway.start()
    inner = psutil.Process(gateway.process.pid).children()[0].pid
    disk = Path(f"/proc/{inner}/root{gateway.home}")
    (disk / reserve.NAME).write_bytes(bytes(1 << 20))
    model.will(call("write_file", path="hoard", content="x"), say("Written"))
    ann.says("write")
    await ann.sees("Written")
    [hoard] = disk.glob("peers/*/workspace/hoard")
    fill(hoard)

    ann.says("/forget")
    await ann.taps("Erase everything")
    await ann.sees("Erased:")
    assert "The disk is full" in gateway.output
    assert not hoard.exists()

    # With the reserve gone, small writes may still fit where a long answer does not.
    model.will(gate := hold(say("long " * 200_000 + "end")))
    ann.says("a long one")
    await gate.reached
    asked = len(model.requests)
    fill(disk / "filler")
    gate.release()
    await is_ready(gateway, False)
    (disk / "filler").unlink()
    await ann.sees("long long")
    assert len(model.requests) == asked
