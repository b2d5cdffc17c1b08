"""Looks at a database without migrating it, writing to it or holding up its writer."""

import contextlib
import math
import time
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import URL, NullPool, create_engine, exc, func, select, text

from gateway.store.database import StoreError, Tx
from gateway.store.schema import notes, outbox


@contextlib.contextmanager
def reading(path: Path, seconds: float = math.inf) -> Iterator[Tx]:
    """A statement that is still running after `seconds` raises `TimeoutError`."""
    url = URL.create("sqlite", database=path.as_uri(), query={"mode": "ro", "uri": "true"})
    deadline = time.monotonic() + seconds
    try:
        with create_engine(url, poolclass=NullPool, hide_parameters=True).connect() as connection:
            connection.connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
            yield Tx(connection)
    except exc.DatabaseError as error:
        if time.monotonic() > deadline:
            raise TimeoutError from None
        raise StoreError(str(error.orig)) from None


def revision(tx: Tx) -> str:
    if not tx.first(text("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'")):
        return ""
    return str(tx.first(text("SELECT version_num FROM alembic_version"))[0])


def damage(tx: Tx) -> str:
    """The first fault found, or nothing."""
    said = [row[0] for row in tx.all(text("PRAGMA quick_check(20)"))]
    # SQLite 3.44 cannot check a full-text index without writing, and reports that as a fault.
    return next((line for line in said if line != "ok" and "readonly database" not in line), "")


def dead_messages(tx: Tx) -> int:
    return int(tx.first(select(func.count()).where(outbox.c.state == "dead"))[0])


def note(tx: Tx, channel: str, key: str) -> str | None:
    row = tx.first(select(notes.c.value).where(notes.c.channel == channel, notes.c.key == key))
    return row[0] if row else None
