"""Moves a home's database from SQLite into PostgreSQL.

The home gets its token just before the commit, and loses its rows just after. With both, neither
a node nor a single process will start, and the move can be run again.
"""

import contextlib
import sqlite3
from pathlib import Path
from typing import NamedTuple

from gateway.cluster import claim
from gateway.home import Fatal, Home
from gateway.store import leases, migrate, postgres_facts, postgres_format, snapshots
from gateway.store.database import Tx
from gateway.store.postgres_transfer import transfer
from gateway.store.schema import REVISION


class Moved(NamedTuple):
    rows: int
    copy: Path  # of the database as it was


def is_moved(home: Home) -> bool:
    return bool(home.token) and not snapshots.has_data(home.database)


def move(home: Home, url: str) -> Moved | None:
    """None if that has been done already."""
    migrate.refuse_half_restored(home.path)
    with postgres_facts.reading(url) as (tx, revision):
        if is_moved(home):
            claim.check(home, tx if revision else None)
            return None
        if not home.database.exists() or migrate.peek(home.database) == "":
            raise Fatal(f"{home.path} has no database to move. Is PEERGATE_HOME right?")
        if revision:
            _has_it_already(home, tx)  # so that a refusal comes before an upgrade
    migrate.prepare(home.database)
    with contextlib.closing(migrate.exclusive(home.database, "is to be moved")) as source:
        copy = snapshots.before_migration(source, home.path, REVISION)
        rows = _transfer(home, source, url)
        snapshots.vacate(source)
    return Moved(rows, copy)


def _transfer(home: Home, source: sqlite3.Connection, url: str) -> int:
    with transfer(url, postgres_format.ALONE) as target:
        postgres_format.bring_up(target.connection)
        if _has_it_already(home, target.tx):
            return target.verify(source)
        rows = target.take_in(source)
        leases.set_volume_token(target.tx, token := claim.new_token())
        claim.write_token(home, token)
    return rows


def _has_it_already(home: Home, tx: Tx) -> bool:
    """From a move that was cut short after its commit. Any other data is refused."""
    if live := leases.live(tx):
        raise Fatal(
            f"The node {live[0].name} is running on the database that [cluster] names. "
            "Stop it first; nothing was changed."
        )
    if not postgres_facts.has_data(tx):
        return False
    if home.token != leases.volume_token(tx):
        raise Fatal(
            "The database that [cluster] names holds data already. "
            "Make an empty one, and name that; nothing was changed."
        )
    return True
