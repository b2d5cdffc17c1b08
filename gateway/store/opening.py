"""Opens the database that the configuration names, if it is this home's."""

import contextlib

from gateway.config.model import Config
from gateway.home import Fatal, Home
from gateway.store import migrate, snapshots
from gateway.store.database import Database
from gateway.store.sqlite import Sqlite


def open_database(home: Home, config: Config) -> Database:
    if config.cluster is None:
        if home.token:
            raise needs_cluster(home)
        return Sqlite(home.database)
    from gateway.cluster import claim
    from gateway.store.postgres import Postgres  # its driver is slow to import

    migrate.refuse_half_restored(home.path)
    claim.refuse_unmoved(home)
    with contextlib.ExitStack() as unless_claimed:
        database = Postgres(config.cluster.database_url)
        unless_claimed.callback(database.close)
        claim.claim(home, database)
        unless_claimed.pop_all()
    return database


def needs_cluster(home: Home) -> Fatal:
    if snapshots.has_data(home.database):
        return Fatal(
            f"{home.path} has both a cluster's token and data in {home.database.name}. To finish "
            f"a move, run `peergate migrate`. To go on without a cluster, delete {home.cluster}."
        )
    return Fatal(
        f"{home.path} belongs to a cluster, and its data is in PostgreSQL. Set [cluster], or "
        "PEERGATE_DATABASE_URL and PEERGATE_REDIS_URL. To leave the cluster, restore a backup."
    )
