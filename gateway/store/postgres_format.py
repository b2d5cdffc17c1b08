"""Brings a PostgreSQL database up to this version's format, once for all nodes."""

from sqlalchemy import Connection

from gateway.home import Fatal
from gateway.store import leases, migrate, snapshots
from gateway.store.database import StoreError, Tx
from gateway.store.postgres_line import Line
from gateway.store.schema import REVISION

# The lock on the whole database.
ALONE = "SELECT pg_advisory_xact_lock(0, 0)"
SHARING = "SELECT pg_advisory_xact_lock_shared(0, 0)"


def prepare(line: Line) -> None:
    try:
        with line.transaction() as connection:
            if _revision(connection) == REVISION:
                return
        with line.transaction(f"SET LOCAL idle_in_transaction_session_timeout = 0; {ALONE}") as own:
            _bring_up(own)
    except (StoreError, RuntimeError) as error:
        raise Fatal(f"Cannot use the database that [cluster] names: {error}") from None


def _bring_up(connection: Connection) -> None:
    revision = _revision(connection)  # another new node may have done it
    if not revision:
        migrate.create(connection)
        leases.metadata.create_all(connection, checkfirst=False)
    elif revision != REVISION:
        if any(member.seconds_left > 0 for member in leases.members(Tx(connection))):
            raise Fatal(
                "The database needs an upgrade, but nodes of an older Peergate are running. "
                "Stop them and try again; nothing was changed."
            )
        migrate.run_migrations(connection)


def _revision(connection: Connection) -> str:
    run = connection.exec_driver_sql
    if not run("SELECT to_regclass('alembic_version')").scalar():
        return ""
    snapshots.refuse_newer(revision := str(run("SELECT * FROM alembic_version").scalar()))
    return revision
