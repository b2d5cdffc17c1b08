"""Copies a whole database from SQLite to PostgreSQL, or back, a row at a time."""

import contextlib
import hashlib
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import psycopg
from msgspec import msgpack
from sqlalchemy import Connection

from gateway.store import fulltext, migrate, snapshots
from gateway.store.database import StoreError, Tx
from gateway.store.postgres_line import Line

Row = Sequence[Any]

_UNHURRIED = (
    "SET idle_in_transaction_session_timeout = 0; SET statement_timeout = 0; "
    "SET tcp_user_timeout = 0; SET enable_seqscan = on; SET extra_float_digits = 3"
)
_AT_ONCE = 4 << 20  # bytes in one COPY: the driver would buffer all that the server is behind by
_TABLES = "SELECT name, sql FROM sqlite_master WHERE type = 'table' ORDER BY name"
_NOT_DATA = re.compile(rf"sqlite_.*|alembic_version|.*{fulltext.SUFFIX}_.*")
_GIN = (
    "SELECT indexname, indexdef FROM pg_indexes "
    "WHERE schemaname = current_schema() AND tablename = %s AND indexdef LIKE '%% USING gin %%'"
)


class _Table(NamedTuple):
    name: str
    columns: list[str]  # as PostgreSQL has them
    booleans: list[int]
    is_numbered: bool

    @property
    def is_index(self) -> bool:
        return self.name.endswith(fulltext.SUFFIX)

    @property
    def listed(self) -> str:
        return ", ".join(f'"{column}"' for column in self.columns)


class _Tally:
    """Of rows in any order, since the two databases sort text differently."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.rows = self.digest = 0
        for row in rows:
            self.add(row)

    def add(self, row: Row) -> int:
        """Return its size."""
        self.rows += 1
        self.digest += int.from_bytes(hashlib.sha256(packed := msgpack.encode(row)).digest())
        return len(packed)


class Transfer:
    """One transaction on PostgreSQL."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self.tx = connection, Tx(connection)
        self._driver: Any = connection.connection.driver_connection

    def take_in(self, source: sqlite3.Connection) -> int:
        """In place of whatever is there. Return how many rows, once each has been read back."""
        tables = _tables(source)
        self._driver.execute(f"TRUNCATE {', '.join(table.name for table in tables)}")
        last_ids = dict(source.execute("SELECT name, seq FROM sqlite_sequence"))
        count = 0
        for table in tables:
            with self._unindexed(table):
                sent = self._write(table, _rows_of(source, table))
            self._compare(table, sent)
            count += sent.rows
            if table.is_numbered and (last := last_ids.get(table.name)):
                set_last = "SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)"
                self._driver.execute(set_last, (table.name, last))
            if sent.rows:
                self._driver.execute(f"ANALYZE {table.name}")
        return count

    def verify(self, source: sqlite3.Connection) -> int:
        """That it has these rows and no others. Return how many."""
        tallies = [(table, _Tally(_rows_of(source, table))) for table in _tables(source)]
        for table, tally in tallies:
            self._compare(table, tally)
        return sum(tally.rows for _, tally in tallies)

    def copy_to(self, path: Path) -> None:
        """A new SQLite file, as `snapshots.take` would have made it."""
        path.touch(mode=0o600, exist_ok=False)
        with contextlib.closing(snapshots.connect(path)) as copy:
            with migrate.transaction(copy) as connection:
                migrate.create(connection)
                for table in _tables(copy):
                    self._copy_out(table, copy)
            snapshots.skip_ids(copy)

    def _copy_out(self, table: _Table, copy: sqlite3.Connection) -> None:
        into = table.listed
        if table.is_index:
            table, into = table._replace(columns=["key", "terms"]), "rowid, terms"
        marks = ", ".join("?" * len(table.columns))
        with self._reading(table) as rows:
            copy.executemany(f"INSERT INTO {table.name} ({into}) VALUES ({marks})", rows)
        if table.is_numbered:
            ask = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id'))"
            if last := self._driver.execute(ask, [table.name]).fetchone()[0]:
                copy.execute("DELETE FROM sqlite_sequence WHERE name = ?", [table.name])
                copy.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table.name, last))

    def _write(self, table: _Table, rows: Iterator[Row]) -> _Tally:
        tally, size = _Tally(), _AT_ONCE
        while size >= _AT_ONCE:
            size = 0
            with self._driver.cursor().copy(f"COPY {table.name} ({table.listed}) FROM STDIN") as to:
                for row in rows:
                    to.write_row(row)
                    if (size := size + tally.add(row)) >= _AT_ONCE:
                        break
        return tally

    @contextlib.contextmanager
    def _reading(self, table: _Table) -> Iterator[Iterator[Row]]:
        select = f"SELECT {table.listed} FROM {table.name}"
        kinds = [each.type_code for each in self._driver.execute(f"{select} LIMIT 0").description]
        with self._driver.cursor().copy(f"COPY ({select}) TO STDOUT (FORMAT binary)") as copy:
            copy.set_types(kinds)
            yield copy.rows()

    def _compare(self, table: _Table, sent: _Tally) -> None:
        with self._reading(table) as rows:
            found = _Tally(rows)
        if (found.rows, found.digest) != (sent.rows, sent.digest):
            raise StoreError(
                f"the table {table.name} differs, with {sent.rows:,} row(s) in SQLite and "
                f"{found.rows:,} in PostgreSQL"
            )

    @contextlib.contextmanager
    def _unindexed(self, table: _Table) -> Iterator[None]:
        """A full-text index is built many times faster than it is added to."""
        indexes = self._driver.execute(_GIN, [table.name]).fetchall()
        for name, _ in indexes:
            self._driver.execute(f"DROP INDEX {name}")
        yield
        for _, definition in indexes:
            self._driver.execute(definition)


@contextlib.contextmanager
def transfer(url: str, first: str) -> Iterator[Transfer]:
    """Commits on leaving. Every failure of the server's is a `StoreError`."""
    with contextlib.closing(Line(url, _UNHURRIED)) as line:
        try:
            with line.transaction(first) as connection:
                yield Transfer(connection)
        except (psycopg.Error, RuntimeError) as error:  # its later lines can quote a row
            raise StoreError(str(error).partition("\n")[0]) from None


def _tables(database: sqlite3.Connection) -> list[_Table]:
    found = []
    for name, sql in database.execute(_TABLES).fetchall():
        if _NOT_DATA.fullmatch(name):
            continue
        described = database.execute("SELECT name, type FROM pragma_table_info(?)", [name])
        columns, kinds = zip(*described, strict=True)
        if name.endswith(fulltext.SUFFIX):
            columns = ("key", "terms", "listed")
        booleans = [place for place, kind in enumerate(kinds) if kind == "BOOLEAN"]
        found.append(_Table(name, list(columns), booleans, "AUTOINCREMENT" in sql))
    return found


def _rows_of(source: sqlite3.Connection, table: _Table) -> Iterator[Row]:
    """As PostgreSQL will give them back. Its text cannot hold a NUL."""
    if table.is_index:
        for key, terms in source.execute(f"SELECT rowid, terms FROM {table.name}"):
            yield key, *fulltext.for_postgres(terms)
        return
    for found in source.execute(f"SELECT {table.listed} FROM {table.name}"):
        row = [each.replace("\0", "\ufffd") if type(each) is str else each for each in found]
        for place in table.booleans:
            row[place] = None if row[place] is None else bool(row[place])
        yield row
