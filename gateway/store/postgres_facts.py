"""What is asked of a PostgreSQL database before it is trusted with a home."""

import contextlib
from collections.abc import Iterator

from sqlalchemy import text

from gateway.store import postgres_format, snapshots
from gateway.store.database import StoreError, Tx
from gateway.store.postgres_line import Line

_SEQUENCE = "pg_get_serial_sequence(:table, 'id')"
_LAST_ID = text(f"SELECT coalesce(pg_sequence_last_value({_SEQUENCE}), 0)")
_SKIP = text(f"SELECT setval({_SEQUENCE}, nextval({_SEQUENCE}) + :by)")
_SERVER = text(
    "SELECT split_part(current_setting('server_version'), ' ', 1) AS version, "
    "pg_database_size(current_database()) AS size, "
    "coalesce(has_schema_privilege(current_schema(), 'CREATE'), false) AS may_create, "
    "current_setting('fsync') <> 'off' AND current_setting('synchronous_commit') <> 'off' "
    "AS is_durable"
)


@contextlib.contextmanager
def reading(url: str) -> Iterator[tuple[Tx, str]]:
    """With the format, which is empty before the first start. It can change nothing."""
    with contextlib.closing(Line(url, "SET idle_in_transaction_session_timeout = 0")) as line:
        try:
            with line.transaction("SET TRANSACTION READ ONLY") as connection:
                yield Tx(connection), postgres_format.revision(connection)
        except RuntimeError as error:
            raise StoreError(str(error).partition("\n")[0]) from None


def server(tx: Tx) -> tuple[str, int, bool, bool]:
    """Its version, the database's size, whether tables may be made, and whether commits last."""
    return tuple(tx.first(_SERVER))


def clock(tx: Tx) -> float:
    return float(tx.first(text("SELECT date_part('epoch', clock_timestamp())"))[0])


def has_data(tx: Tx) -> bool:
    return any(tx.first(text(f"SELECT 1 FROM {name} LIMIT 1")) for name in snapshots.SIGNS_OF_USE)


def owed(tx: Tx) -> set[int]:
    return {row[0] for row in tx.all(text(snapshots.OWED))}


def outrun(tx: Tx, peer_id: int) -> bool:
    """If this id has yet to be given out, see that it never is, nor any others of its time."""
    if peer_id <= tx.first(_LAST_ID, table="peers")[0]:
        return False
    for table in snapshots.KNOWN_OUTSIDE:
        tx.first(_SKIP, table=table, by=peer_id + snapshots.GAP)
    return True
