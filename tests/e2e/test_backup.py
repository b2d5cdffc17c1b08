"""`peergate backup` and `peergate restore`, as an operator uses them."""

import asyncio
import json
import os
import stat
import subprocess

from tests.e2e.test_cards import TEA
from tests.e2e.test_memory import KEYWORDS, starts_with, uses
from tests.standins.marks import sqlite_only
from tests.standins.models import call, hold, say


async def piped(gateway, *arguments, data=b""):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with gateway._launch(arguments, **pipes) as process:
        out, told = await asyncio.to_thread(process.communicate, data, 90)
    assert process.returncode == 0, told
    return out, told.decode()


@sqlite_only
async def test_a_running_bot_is_saved_and_comes_back_whole(
    gateway, model, telegram, tmp_path, ann, bob, olga, sam
):
    (shared := tmp_path / "handbook").mkdir()
    gateway.allow(sam)
    (gateway.home / ".env").write_text("KEPT=1\n")
    (gateway.home / "models").mkdir()
    (gateway.home / "models" / "large.onnx").write_text("a cache")
    workspaces = [{"name": "handbook", "path": str(shared), "allow": ["*"]}]
    await gateway.start(memory=KEYWORDS, workspaces=workspaces)
    await uses(model, ann, "memory_write", text="Her dog is Rex")
    await uses(model, ann, "schedule", prompt="Water the plants", cron="0 8 1 1 *", timezone="UTC")
    await uses(model, ann, "write_file", path="plan.txt", content="first")
    await uses(model, ann, "write_file", path="plan.txt", content="second")
    [plan] = gateway.files("plan.txt")
    os.mkfifo(plan.with_name("pipe\x1b[2J"))
    model.will(TEA)
    bob.says("tea?")
    await bob.is_offered("Green", "Black")
    model.will(gate := hold(say("Never")))
    olga.says("think hard")
    await gate.reached

    archive, told = await piped(gateway, "backup", "-")
    assert f"Not in the backup: the shared folder {shared}" in told
    assert "pipe\\x1b[2J is a pipe" in told
    (file := tmp_path / "piped.tar.gz").write_bytes(archive)
    status, _, told = await gateway.cli("restore", "--replace", str(file))
    assert (status, "Stop it first" in told) == (1, True)

    await uses(model, sam, "write_file", path="later.txt", content="after the backup")
    [later] = gateway.files("later.txt")
    await gateway.delivered()
    gateway.kill()
    status, _, told = await gateway.cli("restore", str(file))
    assert (status, "Add --replace" in told, later.exists()) == (1, True, True)
    (gateway.home / ".env").unlink()
    said, _ = await piped(gateway, "restore", "--replace", "-", data=archive)
    [aside] = gateway.home.glob("replaced-*")
    assert str(aside) in said.decode()
    assert (aside / later.relative_to(gateway.home)).read_text() == "after the backup"
    assert (gateway.home / ".env").read_text() == "KEPT=1\n"
    assert (gateway.home / "models" / "large.onnx").exists()

    await gateway.start()
    await olga.sees("You said: think hard")
    model.will(say("Green it is"))
    await bob.taps("Green")
    await bob.sees("Green it is")
    assert json.loads(model.requests[-1].results[0]) == {"tea": "Green"}
    ann.says("/schedules")
    await ann.sees("Water the plants")
    assert plan.read_text() == "second"
    ann.says("/undo")
    await ann.sees("Reverted")
    assert plan.read_text() == "first"
    ann.says("and now?")
    await ann.sees("You said: and now?")
    assert "plan.txt" in model.requests[-1].text
    assert "Her dog is Rex" in await starts_with(model, ann)

    model.will(call("write_file", path="anew.txt", content="x"), say("Written"))
    sam.says("again")
    await sam.sees("Written")
    assert gateway.files("anew.txt")[0].parent != later.parent  # no id is given out twice

    status, said, _ = await gateway.cli("backup")
    [saved] = (gateway.home / "backups").iterdir()
    assert (status, str(saved) in said) == (0, True)
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    listed = subprocess.run(["tar", "tzf", saved], capture_output=True, text=True, check=True)
    tops = {name.split("/")[0] for name in listed.stdout.splitlines()}
    assert {"config.toml", ".env", "peers", "peergate.db"} <= tops
    assert not tops & {"models", "backups", "run.lock", "peergate.db-wal", aside.name}
