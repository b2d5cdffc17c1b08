"""Brings a PostgreSQL database up to this version's format, once for all nodes."""

from sqlalchemy import Connection, text

from gateway.home import Fatal
from gateway.store import fulltext, leases, migrate, snapshots
from gateway.store.database import StoreError, Tx
from gateway.store.postgres_line import Line
from gateway.store.schema import REVISION, metadata

# The lock on the whole database.
ALONE = "SELECT pg_advisory_xact_lock(0, 0)"
SHARING = "SELECT pg_advisory_xact_lock_shared(0, 0)"

# Texts that no row is looked up by. The server would keep samples of them, even after `/forget`.
_CONTENT = text(
    "SELECT format('ALTER TABLE %s ALTER %I SET STATISTICS 0', CAST(attrelid AS regclass), attname)"
    " FROM pg_attribute WHERE attrelid = ANY(CAST(:tables AS regclass[])) AND NOT attisdropped "
    "AND (atttypid IN (to_regtype('text[]'), to_regtype('bytea')) OR atttypid = to_regtype('text') "
    "AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND attnum = ANY(indkey)))"
)


def tables() -> list[str]:
    return [*metadata.tables, *(name + fulltext.SUFFIX for name in migrate.TEXT_INDEXES)]


def prepare(line: Line) -> None:
    try:
        with line.transaction() as connection:
            if revision(connection) == REVISION:
                return
        with line.transaction(f"SET LOCAL idle_in_transaction_session_timeout = 0; {ALONE}") as own:
            bring_up(own)
    except (StoreError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise Fatal(f"Cannot use the database that [cluster] names: {cause}") from None


def bring_up(connection: Connection) -> None:
    if (found := revision(connection)) == REVISION:  # another new node has done it
        return
    if not found:
        migrate.create(connection)
        leases.metadata.create_all(connection, checkfirst=False)
    else:
        if leases.live(Tx(connection)):
            raise Fatal(
                "The database needs an upgrade, but nodes of an older Peergate are running. "
                "Stop them and try again; nothing was changed."
            )
        migrate.run_migrations(connection)
    migrate.declare_tables()
    connection.exec_driver_sql("; ".join(connection.scalars(_CONTENT, {"tables": tables()})))


def revision(connection: Connection) -> str:
    """Empty before the first start."""
    run = connection.exec_driver_sql
    # Not `to_regclass`, which goes by what the connection knew before it waited for the lock.
    named = "SELECT 1 FROM pg_class WHERE relname = '{}' AND pg_table_is_visible(oid)"
    if not run(named.format("alembic_version")).scalar():
        return ""
    if not run(named.format(leases.volume.name)).scalar():
        raise StoreError("it holds another program's tables")
    found = str(run("SELECT version_num FROM alembic_version").scalar())
    snapshots.refuse_newer(found, "The database that [cluster] names")
    return found
