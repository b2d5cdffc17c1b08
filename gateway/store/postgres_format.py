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
            _refuse_other_encodings(connection)
            if _revision(connection) == REVISION:
                return
        with line.transaction(f"SET LOCAL idle_in_transaction_session_timeout = 0; {ALONE}") as own:
            _bring_up(own)
    except (StoreError, RuntimeError) as error:
        raise Fatal(f"Cannot use the database that [cluster] names: {error}") from None


def _bring_up(connection: Connection) -> None:
    if (revision := _revision(connection)) == REVISION:  # another new node has done it
        return
    if not revision:
        migrate.create(connection)
        leases.metadata.create_all(connection, checkfirst=False)
    else:
        if any(member.seconds_left > 0 for member in leases.members(Tx(connection))):
            raise Fatal(
                "The database needs an upgrade, but nodes of an older Peergate are running. "
                "Stop them and try again; nothing was changed."
            )
        migrate.run_migrations(connection)
    migrate.declare_tables()
    connection.exec_driver_sql("; ".join(connection.scalars(_CONTENT, {"tables": tables()})))


def _refuse_other_encodings(connection: Connection) -> None:
    if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
        raise Fatal(
            f"The database that [cluster] names is encoded as {encoding}, and UTF8 is needed. "
            "Make one with `createdb --encoding UTF8 --locale C --template template0 NAME`."
        )


def _revision(connection: Connection) -> str:
    run = connection.exec_driver_sql
    # Not `to_regclass`, which goes by what the connection knew before it waited for the lock.
    named = "SELECT 1 FROM pg_class WHERE relname = 'alembic_version' AND pg_table_is_visible(oid)"
    if not run(named).scalar():
        return ""
    revision = str(run("SELECT version_num FROM alembic_version").scalar())
    snapshots.refuse_newer(revision, "The database that [cluster] names")
    return revision
