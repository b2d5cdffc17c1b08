"""The database that a backup is made of. In the archive it is always an SQLite file."""

import contextlib
import fcntl
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from gateway.home import Fatal, Home
from gateway.store import migrate, snapshots
from gateway.store.schema import REVISION


class Source(NamedTuple):
    revision: str
    live: bool
    owed: Callable[[], set[int]]  # the ids in its outbox by now


@contextlib.contextmanager
def copied(home: Home, copy: Path) -> Iterator[Source]:
    """Goes by where the data is, since [cluster] may be written before it is moved."""
    if home.token and not snapshots.has_data(home.database):
        yield _from_postgres(home, copy)
        return
    if not home.database.exists() or migrate.peek(home.database) == "":
        raise Fatal(f"No gateway has run on {home.path} yet. Is PEERGATE_HOME right?")
    with contextlib.closing(snapshots.connect(home.database)) as database:
        snapshots.refuse_newer(revision := snapshots.revision_of(database))
        live = _is_live(home)
        snapshots.take(database, copy)
        yield Source(revision, live, lambda: {n for (n,) in database.execute(snapshots.OWED)})


def _from_postgres(home: Home, copy: Path) -> Source:
    from gateway.cluster import claim
    from gateway.config.load import load_cluster
    from gateway.store import leases, postgres_facts, postgres_format
    from gateway.store.opening import needs_cluster
    from gateway.store.postgres_transfer import transfer

    if (cluster := load_cluster(home)) is None:
        raise needs_cluster(home)
    url = cluster.database_url
    with transfer(url, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY") as snapshot:
        revision = postgres_format.revision(snapshot.connection)
        claim.check(home, snapshot.tx if revision else None)
        if revision != REVISION:
            raise Fatal("The database is in an older format. Back it up with the nodes' version.")
        live = bool(leases.live(snapshot.tx))
        snapshot.copy_to(copy)

    def owed() -> set[int]:
        with postgres_facts.reading(url) as (tx, _):
            return postgres_facts.owed(tx)

    return Source(revision, live, owed)


def _is_live(home: Home) -> bool:
    with contextlib.suppress(FileNotFoundError), (home.path / "run.lock").open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
