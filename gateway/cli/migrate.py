"""`peergate migrate`."""

import argparse
import contextlib
import gc
import sqlite3

from gateway.cluster.moving import is_moved, move
from gateway.config.load import load_cluster
from gateway.home import Fatal, Home
from gateway.store import snapshots
from gateway.store.database import StoreError


def migrate(home: Home, options: argparse.Namespace) -> None:
    gc.enable()
    if (cluster := load_cluster(home)) is None:
        raise Fatal(
            f"Say where the data is to go: add [cluster] to {home.config}, or set "
            "PEERGATE_DATABASE_URL and PEERGATE_REDIS_URL."
        )
    try:
        # A deploy may run this each time, and no node need stop to be told that it is done.
        with contextlib.nullcontext() if is_moved(home) else snapshots.stopped(home):
            moved = move(home, cluster.database_url)
    except (StoreError, sqlite3.DatabaseError, OSError) as error:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise Fatal(
            f"Cannot move {home.database} into PostgreSQL: {cause}. "
            "Nothing is lost, and this can be run again."
        ) from None
    if moved is None:
        print("This home's data is in PostgreSQL already.")
        return
    print(f"Moved {moved.rows:,} rows into PostgreSQL, and read each one back.")
    print(
        f"{moved.copy} has the database as it was, for {snapshots.KEPT_DAYS} days. "
        "/forget does not reach that file, so delete it once you are sure."
    )
    print(f"Start `peergate run` on each machine, with {home.path} shared between them.")
