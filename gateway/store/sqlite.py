"""The database as one file, whose write lock keeps transactions apart."""

import contextlib
import logging
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from sqlalchemy import URL, Connection, NullPool, create_engine, exc

from gateway.home import Fatal
from gateway.store import migrate, reserve
from gateway.store.database import Busy, Committed, Database, NoRoom, StoreError, Work
from gateway.store.sqlite_statements import QuickTx

log = logging.getLogger(__name__)

_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)  # a quota or a size limit gives the latter


class Sqlite(Database):
    _max_batch = 256

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._folder = path.parent
        if sqlite3.sqlite_version_info < (3, 35):
            raise Fatal(f"SQLite 3.35 is needed, and this Python has {sqlite3.sqlite_version}.")
        try:
            reserve.spend(self._folder)  # even reading takes a little room
            migrate.prepare(path)
            self._connection = _connect(path)
            self._driver = cast(sqlite3.Connection, self._connection.connection.driver_connection)
        except (OSError, exc.DatabaseError, sqlite3.DatabaseError) as error:
            raise Fatal(f"Cannot open {path}: {getattr(error, 'orig', error)}") from None

    def scrub(self, rewrite: bool = True) -> None:
        """Leave no byte of a deleted row in the files. Blocks, and every transaction waits.

        Without `rewrite` it is quick, but pages keep stale copies of the rows that were moved.
        """
        run = self._connection.exec_driver_sql

        def empty_log() -> None:
            if run("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                raise StoreError("another program is reading the database")

        with self._using:
            patience = run("PRAGMA busy_timeout").scalar()
            try:
                run("PRAGMA busy_timeout=300")  # no chat should wait for a backup to end
                empty_log()
                if rewrite:
                    indexes = run("SELECT name FROM sqlite_master WHERE sql LIKE '% USING fts5(%'")
                    for (name,) in indexes.all():
                        run(f"INSERT INTO {name} ({name}) VALUES ('optimize')")
                    run("VACUUM")
                    empty_log()
            except exc.OperationalError as error:
                raise StoreError(str(error.orig)) from None
            finally:
                run(f"PRAGMA busy_timeout={patience}")
                self._connection.rollback()

    def _disconnect(self) -> None:
        self._connection.close()

    def _commit(self, batch: Sequence[Work]) -> Committed:
        changes = self._changes() if self.trouble else 0
        try:
            outcome = self._commit_once(batch)
        except NoRoom as error:
            if not self.trouble:
                log.error("Nothing is accepted until the database can be written: %s", error)
            self.trouble, changes = str(error), self._changes()
            self._make_room()
            outcome = self._commit_once(batch)
        if self.trouble and self._changes() > changes:  # reading works on a full disk too
            log.warning("The database can be written again")
            self.trouble = ""
        return outcome

    def _changes(self) -> int:
        return self._driver.total_changes

    def _make_room(self) -> None:
        if reserve.spend(self._folder):
            log.error("The disk is full, and its last %d MB are now in use", reserve.SIZE >> 20)
        with contextlib.suppress(exc.OperationalError):  # so that the log starts over, in place
            self._connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()
        self._connection.rollback()

    def _commit_once(self, batch: Sequence[Work]) -> Committed:
        try:
            # Taking the write lock first keeps another process from changing what was just read.
            self._driver.execute("BEGIN IMMEDIATE")
            tx = QuickTx(self._connection, self._driver)
            results = [work.do(tx) for work in batch]
            self._driver.commit()
        except BaseException as error:
            self._driver.rollback()
            if isinstance(error, sqlite3.OperationalError):
                code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                other = Busy if code == sqlite3.SQLITE_BUSY else StoreError
                raise (NoRoom if code in _NO_ROOM else other)(str(error)) from None
            raise
        return results, tx.signals


def _connect(path: Path) -> Connection:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        poolclass=NullPool,
        hide_parameters=True,  # they hold people's messages
        connect_args={"isolation_level": None, "check_same_thread": False, "timeout": 10},
    )
    connection = engine.connect()
    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
    connection.exec_driver_sql("PRAGMA synchronous=FULL")
    connection.exec_driver_sql("PRAGMA secure_delete=ON")
    return connection
