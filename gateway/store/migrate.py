"""Brings a database up to this version's format, whole or not at all."""

import contextlib
import fcntl
import importlib
import os
import pkgutil
import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import Connection, StaticPool, create_engine, exc

from gateway import store
from gateway.home import Fatal
from gateway.store import snapshots
from gateway.store.schema import REVISION, metadata

RESTORING = ".restoring"  # in the home, for as long as a restore is moving things into place

TEXT_INDEXES = ("memories", "passages")
_PATIENCE = 2  # seconds for another command to finish with the database


def prepare(path: Path) -> None:
    refuse_half_restored(path.parent)
    if peek(path) == REVISION:
        return
    with _alone(path.parent):  # another new process may be doing the same
        if (revision := peek(path)) == REVISION:
            return
        if not path.exists():
            path.touch(mode=0o600)
        with contextlib.closing(snapshots.connect(path)) as database:
            if revision is None:
                snapshots.refuse_newer(revision := snapshots.revision_of(database))
            if not revision:
                database.execute("PRAGMA journal_mode=WAL")
                with transaction(database) as connection:
                    create(connection)
        if revision and revision != REVISION:
            _upgrade(path, revision)


def refuse_half_restored(home: Path) -> None:
    if (home / RESTORING).exists():
        raise Fatal(f"A restore of {home} was cut short. Run `peergate restore --replace` again.")


def peek(path: Path) -> str | None:
    """The format, if it can be read without changing a byte. A newer one is refused.

    An ordinary connection would fold the log of a crashed process into the database.
    """
    log, index = (Path(f"{path.resolve()}-{suffix}").exists() for suffix in ("wal", "shm"))
    options = f"mode=ro&readonly_shm={index:d}" if log else "immutable=1&mode=ro"
    try:
        with contextlib.closing(snapshots.connect(path, options, _PATIENCE)) as database:
            revision = snapshots.revision_of(database)
    except sqlite3.DatabaseError:
        return None
    snapshots.refuse_newer(revision)
    return revision


def run_migrations(connection: Connection) -> None:
    from alembic import command, config  # slow to import, and seldom needed

    settings = config.Config(attributes={"connection": connection})
    location = str(Path(__file__).with_name("migrations"))
    settings.set_main_option("script_location", location.replace("%", "%%"))
    command.upgrade(settings, REVISION)


def exclusive(path: Path, why: str) -> sqlite3.Connection:
    database = snapshots.connect(path, timeout=_PATIENCE)
    try:
        # Every process that has the database open holds a lock against this, however idle.
        database.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
    except sqlite3.DatabaseError as error:
        database.close()
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        raise Fatal(
            f"{path} {why}, but an older Peergate or another program has it open. "
            "Stop that and try again; nothing was changed."
        ) from None
    return database


def _upgrade(path: Path, revision: str) -> None:
    with contextlib.closing(exclusive(path, "needs an upgrade")) as database:
        try:
            copy = snapshots.before_migration(database, path.parent, revision)
        except (OSError, sqlite3.DatabaseError) as error:
            raise Fatal(
                f"{path} needs an upgrade, but cannot first be copied to "
                f"{path.parent / snapshots.FOLDER}: {error}. Nothing was changed."
            ) from None
        try:
            with transaction(database) as connection:
                run_migrations(connection)
        except exc.DatabaseError as error:
            raise Fatal(f"Cannot upgrade {path}: {error.orig}. Nothing was changed.") from None
    print(
        f"Upgraded the database. {copy} has it as it was, for {snapshots.KEPT_DAYS} days.",
        file=sys.stderr,
    )


def declare_tables() -> None:
    """Each module declares its own."""
    for module in pkgutil.iter_modules(store.__path__):
        if not module.name.startswith("postgres"):
            importlib.import_module(f"{store.__name__}.{module.name}")


def create(connection: Connection) -> None:
    """What the migrations would end with, in a fraction of their time. A test compares the two."""
    from gateway.store.fulltext import Index

    declare_tables()
    metadata.create_all(connection, checkfirst=False)
    for name in TEXT_INDEXES:
        Index(name).create(connection)
    run = connection.exec_driver_sql
    run("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
    run(f"INSERT INTO alembic_version VALUES ('{REVISION}')")


@contextlib.contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[Connection]:
    engine = create_engine("sqlite://", creator=lambda: database, poolclass=StaticPool)
    with engine.begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection


@contextlib.contextmanager
def _alone(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
