"""Backups of awkward homes, and archives that must be refused."""

import argparse
import contextlib
import errno
import gzip
import io
import json
import os
import random
import sqlite3
import stat
import subprocess
import tarfile
import threading
from pathlib import Path

import pytest

from gateway.backup import layout, packing
from gateway.cli import backup as cli
from gateway.home import Fatal, Home
from gateway.store import outbox
from gateway.store.outbox import File, Post
from gateway.store.sqlite import Sqlite


@pytest.fixture(autouse=True)
def _in_this_process(monkeypatch):
    monkeypatch.setattr(cli, "_prepare", lambda: None)
    monkeypatch.setattr(os, "sync", lambda: None)  # it would wait for every other test's files


def sql(home, statement):
    with contextlib.closing(sqlite3.connect(home.database)) as database, database:
        return database.execute(statement).fetchall()


def new_home(path):
    (path / "peers").mkdir(mode=0o700, parents=True)
    return Home(path)


@pytest.fixture
def home(tmp_path):
    home = new_home(tmp_path / "home")
    Sqlite(home.database).close()
    sql(home, "INSERT INTO peers (id) VALUES (1), (2)")
    for peer in (1, 2):
        (home.peer(peer) / "workspace").mkdir(parents=True)
    return home


@pytest.fixture
def other(tmp_path):
    return new_home(tmp_path / "other")


def back_up(home, name="backup.tar.gz"):
    cli.backup(home, argparse.Namespace(file=str(file := home.path.parent / name)))
    return file


def restore(home, file, replace=False):
    cli.restore(home, argparse.Namespace(file=str(file), replace=replace, catch_up=None))


def state(folder):
    def describe(path):
        found = path.lstat()
        if path.is_symlink():
            return path.readlink()
        content = path.read_bytes() if path.is_file() and found.st_size < 1 << 24 else None
        return found.st_mode, int(found.st_mtime), content

    paths = (p for p in folder.rglob("*") if p.suffix != ".lock")
    return {path.relative_to(folder): describe(path) for path in paths}


def test_an_awkward_workspace_comes_back_and_nothing_outside_it_goes_in(
    home, other, tmp_path, capsys
):
    (secret := tmp_path / "secret").write_text("quetzalcoatl")
    mine = home.peer(1) / "workspace"
    for name, target in (("out", secret), ("root", "/"), ("loop", "loop"), ("up", "../../2")):
        (mine / name).symlink_to(target)
    for name in (b"\xff\xfe", "報告 a\n.txt".encode(), b"x" * 255, b"-rf", b"a.lock", b"models"):
        (mine / os.fsdecode(name)).write_bytes(name)
    (mine / "run.sh").write_text("#!/bin/sh")
    (mine / "run.sh").chmod(0o751)
    (mine / "large").write_bytes(random.Random(1).randbytes(1000) * 5000)
    (mine / "same").hardlink_to(mine / "large")
    (home.peer(2) / "workspace" / "theirs").hardlink_to(mine / "large")
    (mine / "sealed" / "empty").mkdir(parents=True)
    (mine / "sealed").chmod(0o555)
    holes = os.fsdecode(b"holes\xff" + b"s" * 120)
    with (mine / holes).open("wb") as file:
        file.seek(1 << 39)
        file.write(b"middle")
        file.truncate(1 << 40)
    with (mine / "void").open("wb") as file:
        file.truncate(1 << 20)
    (tmp_path / "linked.toml").write_text("# kept elsewhere")
    home.config.symlink_to(tmp_path / "linked.toml")
    expected = state(home.path / "peers")
    (home.peer(3) / "workspace").mkdir(parents=True)  # of a peer that the database lacks
    (home.path / "stray").symlink_to(secret)

    file = back_up(home)
    assert "stray is a link" in capsys.readouterr().err
    assert b"quetzalcoatl" not in gzip.decompress(file.read_bytes())
    restore(other, file)
    found = state(other.path / "peers")
    assert found == expected
    assert other.config.read_text() == "# kept elsewhere"
    (tmp_path / "plain").mkdir()
    subprocess.run(["tar", "xzf", file, "-C", tmp_path / "plain"], check=True, capture_output=True)
    for root in (other.path, tmp_path / "plain"):
        mine = root / "peers/1/workspace"
        with (mine / holes).open("rb") as file:
            assert os.pread(file.fileno(), 8, (1 << 39) - 1) == b"\0middle\0"
        assert (mine / holes).stat().st_size == 1 << 40
        assert (mine / "same").samefile(mine / "large")
        assert (root / "peers/2/workspace/theirs").stat().st_nlink == 1


def test_what_cannot_be_saved_is_named_and_stops_a_backup_only_outside_workspaces(
    home, other, monkeypatch, capsys
):
    mine = home.peer(1) / "workspace"
    mine.joinpath(*"d" * 205).mkdir(parents=True)
    (mine / "closed").touch()
    (mine / "kept").touch(0o600)
    (mine / "kept").chmod(0o4755)
    real = os.open

    def as_no_root(name, *rest, **named):
        if name == "closed":
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(name, *rest, **named)

    monkeypatch.setattr(os, "open", as_no_root)
    restore(other, file := back_up(home))
    told = capsys.readouterr().err
    assert "closed cannot be read (Permission denied)" in told
    assert "is nested too deeply" in told
    assert stat.S_IMODE((other.peer(1) / "workspace/kept").stat().st_mode) == 0o755

    (home.peer(1) / "closed").touch()
    with pytest.raises(Fatal, match="Cannot read peers/1/closed"):
        back_up(home, "second.tar.gz")
    assert {path.name for path in file.parent.iterdir()} == {"home", "other", file.name}
    for name, cause in ((file.name, "exists already"), ("home/peers/1/a", "People could read")):
        with pytest.raises(Fatal, match=cause):
            back_up(home, name)


def test_a_workspace_that_changes_under_it_leaks_nothing(home, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "file").write_text("quetzalcoatl")
    mine, stop, dice = home.peer(1) / "workspace", threading.Event(), random.Random(1)
    makers = (
        lambda path: path.symlink_to(tmp_path / "outside"),
        lambda path: path.symlink_to(tmp_path / "outside" / "file"),
        lambda path: path.write_bytes(bytes(dice.randrange(9000))),
        os.mkfifo,
        Path.mkdir,
    )

    def churn():
        while not stop.is_set():
            path = mine / str(dice.randrange(20))
            with contextlib.suppress(FileNotFoundError):
                path.rmdir() if stat.S_ISDIR(path.lstat().st_mode) else path.unlink()
            dice.choice(makers)(path)

    (thread := threading.Thread(target=churn)).start()
    try:
        files = [back_up(home, f"{number}.tar.gz") for number in range(8)]
    finally:
        stop.set()
        thread.join()
    for file in files:
        assert b"quetzalcoatl" not in gzip.decompress(file.read_bytes())
        restore(new_home(tmp_path / file.stem), file)


def test_every_file_that_the_restored_outbox_names_is_there(home, other, monkeypatch):
    (home.peer(1) / "outgoing").mkdir()
    with contextlib.closing(Sqlite(home.database)) as database:
        for name in ("sent", "owed"):
            (home.peer(1) / "outgoing" / name).write_text(name)
            post = Post(file=File(name, "en", f"peers/1/outgoing/{name}"))
            database.run_now(lambda tx: outbox.add(tx, 1, post))  # noqa: B023
    real = packing.Packer.add_bytes

    def deliver_meanwhile(*arguments):
        sql(home, "DELETE FROM outbox WHERE body LIKE '%sent%'")
        (home.peer(1) / "outgoing" / "sent").unlink()
        real(*arguments)

    monkeypatch.setattr(packing.Packer, "add_bytes", deliver_meanwhile)
    restore(other, back_up(home))
    [(body,)] = sql(other, "SELECT body FROM outbox")
    assert (other.path / json.loads(body)["file"]["ref"]).read_text() == "owed"


def test_a_bot_that_was_stopped_for_its_backup_keeps_its_place(home, other):
    sql(home, "INSERT INTO notes VALUES ('slack', 'heard until', '5', '', NULL)")
    sql(home, "INSERT INTO codes VALUES ('digest', 'owner', 9e9)")
    restore(other, back_up(home))
    assert sql(other, "SELECT value FROM notes") == [("5",)]
    assert not sql(other, "SELECT 1 FROM codes")


def member(name, kind=tarfile.REGTYPE, target="", **pax):
    made = tarfile.TarInfo(name)
    made.type, made.linkname, made.pax_headers = kind, target, pax
    return made


def repacked(file, *more, **contents):
    """With further members before the database, or other contents for some."""
    output = io.BytesIO()
    with tarfile.open(file) as old, tarfile.open(fileobj=output, mode="w:gz") as new:
        for each in old:
            for extra in more if each.name == layout.DATABASE else ():
                new.addfile(extra, io.BytesIO())
            data = contents.get(each.name, old.extractfile(each).read() if each.isreg() else b"")
            if data is not None:
                each.size = len(data)
                new.addfile(each, io.BytesIO(data))
    return output.getvalue()


def test_a_bad_archive_is_refused_and_nothing_changes(home, tmp_path):
    (home.peer(1) / "workspace" / "a").write_text("a")
    good = back_up(home)
    whole, mine, link = good.read_bytes(), "peers/1/workspace", tarfile.SYMTYPE
    newer = tmp_path / "newer.db"
    newer.write_bytes(home.database.read_bytes())
    with contextlib.closing(sqlite3.connect(newer)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    hostile = [
        [member("../escaped")],
        [member(str(tmp_path / "escaped"))],
        [member(f"{mine}/../../../../../escaped")],
        [member(f"{mine}/door", link, str(tmp_path)), member(f"{mine}/door/escaped")],
        [member(f"{mine}/door", link, str(tmp_path / "escaped")), member(f"{mine}/door")],
        [member("peers/9", link, "1")],
        [member("peers/1/checkpoints", link, "/")],
        [member("config.toml", link, str(good))],
        [member(f"{mine}/b", tarfile.LNKTYPE, str(good))],
        [member("peers/2/workspace/b", tarfile.LNKTYPE, f"{mine}/a")],
        [member(f"{mine}/b", tarfile.CHRTYPE)],
        [member(".env", tarfile.FIFOTYPE)],
        [member("peergate.db-wal")],
        [member("run.lock")],
        [member(f"{mine}/a")],
        [member(f"{mine}/b", comment="x" * (17 << 20))],
        [member(f"{mine}/b", path=f"{mine}/\0")],
        [member(f"{mine}/b", size="-5")],
    ]
    cases = [(repacked(good, *members), "Cannot restore") for members in hostile]
    cases += [
        (b"", "cut short"),
        (b"plain text" * 100, "no backup of Peergate"),
        (whole[:-4], "cut short"),
        (whole[: len(whole) // 2], "cut short"),
        (whole[:-8] + bytes(8), "damaged"),
        (repacked(good, member(f"{mine}/b", size=str(1 << 60))), "no room"),
        (repacked(good, **{layout.MANIFEST: None}), "did not make it"),
        (repacked(good, **{layout.MANIFEST: b"[1"}), "malformed"),
        (repacked(good, **{layout.MANIFEST: b'{"format": 2, "live": "new"}'}), "newer Peergate"),
        (repacked(good, **{layout.DATABASE: None}), "cut short"),
        (repacked(good, **{layout.DATABASE: b"junk" * 500}), "not a database"),
        (repacked(good, **{layout.DATABASE: newer.read_bytes()}), "newer Peergate"),
    ]
    dice = random.Random(1)
    for _ in range(20):
        flipped = bytearray(whole)
        flipped[dice.randrange(10, len(whole))] ^= 1 << dice.randrange(8)
        with contextlib.suppress(Exception):
            if gzip.decompress(flipped) == gzip.decompress(whole):  # a bit that nothing reads
                continue
        cases.append((flipped, "othing was changed"))
    before = state(home.path)
    for data, cause in cases:
        (bad := tmp_path / "bad").write_bytes(data)
        with pytest.raises(Fatal, match=cause):
            restore(home, bad, replace=True)
        assert state(home.path) == before
    assert not (tmp_path / "escaped").exists()


def test_a_restore_that_fails_is_taken_back_and_one_that_is_killed_is_not_served(home, monkeypatch):
    home.config.write_text("# old")
    file, real = back_up(home), Path.rename
    home.config.write_text("# new")
    before = state(home.path)

    def failing(error):
        def rename(path, to):
            if path == home.path / "peers":
                raise error
            return real(path, to)

        return rename

    monkeypatch.setattr(Path, "rename", failing(OSError(errno.EBUSY, "Busy")))
    with pytest.raises(Fatal, match=r"Cannot replace .*peers: Busy"):
        restore(home, file, replace=True)
    assert state(home.path) == before

    monkeypatch.setattr(Path, "rename", failing(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        restore(home, file, replace=True)
    with pytest.raises(Fatal, match="was cut short"):
        Sqlite(home.database)
    monkeypatch.setattr(Path, "rename", real)
    restore(home, file, replace=True)
    Sqlite(home.database).close()
    assert home.config.read_text() == "# old"
