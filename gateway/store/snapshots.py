"""Copies of the database, as files. They may be of any format from the first to this one."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gateway.home import Fatal, Home, Running
from gateway.store.schema import REVISION

FOLDER = "backups"  # in the home
KEPT_DAYS = 30
OWED = "SELECT id FROM outbox"
# A gateway that has only been started leaves these empty.
SIGNS_OF_USE = ("people", "peers", "admissions", "workflow_runs")

_KEPT = 3
_MOVED = "moved"  # the format of what a move leaves behind, which every version takes for newer
_AUTOMATIC = "format-{}.db"
# These ids also stand in folders' names, checkpoints and buttons, which outlive a copy. Going back
# to it must not give them out again, or a newcomer would inherit somebody's files.
KNOWN_OUTSIDE = ("people", "peers", "chats", "conversations", "turns", "outbox")
GAP = 10_000_000
# The keys of the notes in which channels keep their place in a platform's history.
_CURSORS = ("cursor %", "%cursor:%", "heard until", "session %")


class Unfinished(NamedTuple):
    unanswered: int
    unsent: int


def connect(path: Path, options: str = "mode=rw", timeout: float = 10) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?{options}"
    return sqlite3.connect(uri, uri=True, isolation_level=None, timeout=timeout)


def revision_of(database: sqlite3.Connection) -> str:
    """Empty before the first start."""
    if not database.execute(
        "SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'"
    ).fetchall():
        return ""
    return str(database.execute("SELECT max(version_num) FROM alembic_version").fetchall()[0][0])


def refuse_newer(revision: str, what: str = "This home") -> None:
    if revision == _MOVED:
        raise Fatal(f"{what} has been moved into PostgreSQL. Set [cluster], or restore a backup.")
    if revision > REVISION:
        raise Fatal(f"{what} was written by a newer Peergate. Upgrade; nothing was changed.")


def take(source: sqlite3.Connection, path: Path) -> None:
    """Of one moment, without holding up a writer, and with no trace of deleted rows."""
    path.touch(mode=0o600, exist_ok=False)
    source.execute("VACUUM INTO CAST(? AS TEXT)", [os.fsencode(path.absolute())])
    with contextlib.closing(connect(path)) as copy:
        _check(copy)
        skip_ids(copy)


def skip_ids(copy: sqlite3.Connection) -> None:
    copy.execute("BEGIN")
    for table in KNOWN_OUTSIDE:
        skip = "UPDATE sqlite_sequence SET seq = seq + ? WHERE name = ?"
        if not copy.execute(skip, (GAP, table)).rowcount:
            copy.execute("INSERT INTO sqlite_sequence (seq, name) VALUES (?, ?)", (GAP, table))
    copy.execute("COMMIT")  # which also flushes the file


def has_data(path: Path) -> bool:
    """One that cannot be read may have."""
    if not path.exists():
        return False
    try:
        with contextlib.closing(connect(path, "mode=ro")) as database:
            names = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
            return any(
                database.execute(f"SELECT 1 FROM {name} LIMIT 1").fetchall()
                for name in names.intersection(SIGNS_OF_USE)
            )
    except sqlite3.DatabaseError:
        return True


def vacate(database: sqlite3.Connection) -> None:
    """With no file at all, an older Peergate would make a new database over the old folders."""
    with contextlib.closing(sqlite3.connect(":memory:")) as sign:
        sign.execute(f"PRAGMA page_size={database.execute('PRAGMA page_size').fetchall()[0][0]}")
        sign.execute(f"CREATE TABLE alembic_version AS SELECT '{_MOVED}' AS version_num")
        sign.backup(database)
    database.execute("PRAGMA journal_mode=DELETE").fetchall()  # many machines will read it


@contextlib.contextmanager
def stopped(home: Home) -> Iterator[None]:
    """Nothing serves from the home meanwhile."""
    with contextlib.ExitStack() as stack:
        for command in ("run", "chat"):
            try:
                stack.enter_context(home.lock(command))
            except Running:
                raise Fatal(
                    f"`peergate {command}`, a restore or a move is running on {home.path}. "
                    "Stop it first; nothing was changed."
                ) from None
            hand_over(home.path / f"{command}.lock", home.path)
        yield


def peers_in(path: Path) -> set[str]:
    with contextlib.closing(connect(path)) as copy:
        return {str(peer_id) for (peer_id,) in copy.execute("SELECT id FROM peers")}


def drop_sent(path: Path, owed: set[int]) -> None:
    """Take out what has been delivered since the copy was made, as its files are gone too."""
    with contextlib.closing(connect(path)) as copy:
        # An open card's row stays: it may have been replaced by one that the copy lacks.
        rows = copy.execute("SELECT id FROM outbox WHERE frees_slot").fetchall()
        copy.execute("BEGIN")
        copy.executemany("DELETE FROM outbox WHERE id = ?", (r for r in rows if r[0] not in owed))
        copy.execute("COMMIT")


def revive(path: Path, catch_up: bool) -> Unfinished:
    """Check a copy, and make it fit to be a home's database."""
    with contextlib.closing(connect(path)) as copy:
        refuse_newer(revision_of(copy), "This backup")
        _check(copy)
        copy.execute("DELETE FROM codes")  # they may have been spent since
        if not catch_up:
            copy.executemany("DELETE FROM notes WHERE key LIKE ?", zip(_CURSORS))
        counts = "SELECT (SELECT count(*) FROM inbox), count(*) FROM outbox WHERE state <> 'dead'"
        return Unfinished(*copy.execute(counts).fetchall()[0])


def before_migration(source: sqlite3.Connection, home: Path, revision: str) -> Path:
    """One for each format, so that a start that keeps failing pushes no other out."""
    path = home / FOLDER / _AUTOMATIC.format(revision)
    partial = path.with_name(_AUTOMATIC.format("partial"))
    path.parent.mkdir(mode=0o700, exist_ok=True)
    try:
        partial.unlink(missing_ok=True)
        take(source, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    flush(path.parent)
    for made in (path.parent, path):
        hand_over(made, home)
    expire(home)
    return path


def expire(home: Path) -> None:
    """Only the automatic copies. They hold what people may since have asked to be forgotten."""
    found = [(each.stat().st_mtime, each) for each in (home / FOLDER).glob(_AUTOMATIC.format("*"))]
    for place, (made_at, path) in enumerate(sorted(found, reverse=True)):
        if place >= _KEPT or made_at < time.time() - KEPT_DAYS * 86400:
            path.unlink(missing_ok=True)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def hand_over(path: Path, home: Path) -> None:
    """What root makes in a service's home must be the service's."""
    if os.geteuid() == 0 and (owner := home.stat()).st_uid:
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def _check(database: sqlite3.Connection) -> None:
    if (verdict := database.execute("PRAGMA quick_check(1)").fetchall()[0][0]) != "ok":
        raise sqlite3.DatabaseError(f"the database is damaged ({' '.join(verdict.split())})")
