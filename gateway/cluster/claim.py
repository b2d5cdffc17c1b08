"""A home and a database belong together, and hold the same token to show it.

Peers' folders are named by id, so any other database would give one person another's files.
"""

import logging
import secrets

from gateway.home import Fatal, Home
from gateway.store import leases, postgres_facts, snapshots
from gateway.store.database import Database, StoreError, Tx

log = logging.getLogger(__name__)

REMEDY = "Mount one shared volume as PEERGATE_HOME on every node."


def refuse_unmoved(home: Home) -> None:
    if snapshots.has_data(home.database):
        raise Fatal(
            f"{home.database} has data that the cluster would not see. "
            "Move it into PostgreSQL with `peergate migrate`, or start without [cluster]."
        )


def claim(home: Home, database: Database) -> None:
    """Refuse a pair that does not belong together, and make one of two that are new."""

    def give_token(tx: Tx) -> None:  # committed first, so that no home has one that is nobody's
        if not (leases.volume_token(tx) or home.token):
            leases.set_volume_token(tx, new_token())

    def pair(tx: Tx) -> None:
        check(home, tx)
        if not home.token and (token := leases.volume_token(tx)):
            write_token(home, token)

    try:
        database.run_now(give_token)
        database.run_now(pair)
        if not database.run_now(leases.live):
            _outrun_folders(home, database)
    except StoreError as error:
        raise Fatal(f"Cannot use the database that [cluster] names: {error}") from None
    except OSError as error:
        raise Fatal(f"Cannot share {home.path}: {error.strerror}.") from None


def check(home: Home, tx: Tx | None) -> None:
    """It changes nothing. A database that has no tables yet is None."""
    if home.token:
        if tx is None or home.token != leases.volume_token(tx):
            raise Fatal(
                f"{home.path} belongs to another database than the one that [cluster] names. "
                "Correct `database_url`, or if that database is lost, restore a backup."
            )
    elif tx and (leases.members(tx) or postgres_facts.has_data(tx)):
        raise Fatal(f"{home.path} is not the home that this database belongs to. {REMEDY}")


def new_token() -> str:
    return secrets.token_hex(8)


def write_token(home: Home, token: str) -> None:
    home.cluster.mkdir(mode=0o700, exist_ok=True)
    (draft := home.cluster / "token.new").write_text(token)
    for made in (home.cluster, draft):
        snapshots.hand_over(made, home.path)
    snapshots.flush(draft)
    draft.replace(home.cluster / "token")
    for folder in (home.cluster, home.path):
        snapshots.flush(folder)


def _outrun_folders(home: Home, database: Database) -> None:
    """The database may have been put back to an earlier time than the volume."""
    names = (folder.name for folder in (home.path / "peers").iterdir())
    last = max((int(name) for name in names if name.isdecimal() and len(name) < 16), default=0)
    if database.run_now(lambda tx: postgres_facts.outrun(tx, last)):
        log.warning("%s is newer than the database, so new ids skip ahead", home.peer(last))
