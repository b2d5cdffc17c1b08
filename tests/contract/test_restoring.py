"""What a platform still holds in its history is not answered again after a restore."""

import argparse
import asyncio

from gateway.cli import backup
from gateway.home import Home
from tests.standins.marks import sqlite_only


@sqlite_only
async def test_what_was_answered_since_the_backup_is_left_alone(
    gateway, model, platform, tmp_path, monkeypatch, ann
):
    monkeypatch.setattr(backup, "_prepare", lambda: None)  # the signals are pytest's
    home, file = Home(gateway.home), str(tmp_path / "backup.tar.gz")
    await gateway.start()
    ann.says("before")
    await ann.sees("You said: before")
    await gateway.delivered()
    await asyncio.to_thread(backup.backup, home, argparse.Namespace(file=file))
    ann.says("in between")
    await ann.sees("You said: in between")
    ann.says(f"{platform.prefix}whoami")  # by now the last is acknowledged
    await ann.sees("Rights")
    await gateway.delivered()
    gateway.kill()
    options = argparse.Namespace(file=file, replace=True, catch_up=None)
    await asyncio.to_thread(backup.restore, home, options)

    await gateway.start()
    ann.says("after")
    await ann.sees("You said: after")
    assert "before" in model.requests[-1].text
    assert "in between" not in model.requests[-1].text
