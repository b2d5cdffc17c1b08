"""Runs transactions on one thread, and commits those that arrive together as one."""

import asyncio
import contextlib
import functools
import logging
import queue
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from sqlalchemy import URL, Connection, Executable, NullPool, Row, create_engine, exc

from gateway.home import Fatal
from gateway.store import migrate, reserve

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

_MAX_BATCH = 256
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)  # a quota or a size limit gives the latter
_LONGEST_PAUSE = 2  # seconds between tries at a write that must be made


class StoreError(Exception):
    """The database cannot be written just now, as when the disk is full. Nothing was stored."""


class NoRoom(StoreError):
    pass


class Busy(StoreError):
    """Another program holds the database."""


class Signal(NamedTuple):
    """News for the rest of the process, given out once its transaction has committed."""

    kind: str  # work, interrupt and erased name a conversation, mail and halt a chat; or a kit's
    id: int
    person_id: int | None = None  # whose work to halt, if not everyone's


class Tx:
    """Work may be rolled back and run again, so it must change nothing but the database."""

    def __init__(self, connection: Connection) -> None:
        self._execute = connection.execute
        self.now = time.time()
        self.signals: list[Signal] = []

    def run(self, statement: Executable, /, **values: object) -> int:
        """Return how many rows changed."""
        return self._execute(statement, values).rowcount

    def insert(self, statement: Executable, /, **values: object) -> int:
        """Return the new row's id."""
        return int(self._execute(statement, values).inserted_primary_key[0])  # type: ignore[index]

    def first(self, statement: Executable, /, **values: object) -> Any:
        return self._execute(statement, values).first()

    def all(self, statement: Executable, /, **values: object) -> Sequence[Row[*tuple[Any, ...]]]:
        return self._execute(statement, values).all()


class _Job(NamedTuple):
    work: Callable[[Tx], Any]
    future: asyncio.Future[Any]


class Database:
    def __init__(self, path: Path) -> None:
        self.on_signal: Callable[[Signal], None] = lambda signal: None
        self.trouble = ""  # why the disk took no write, until it takes one
        self._folder = path.parent
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._using = threading.Lock()  # the connection
        self._thread = threading.Thread(target=self._serve, name="database", daemon=True)
        if sqlite3.sqlite_version_info < (3, 35):
            raise Fatal(f"SQLite 3.35 is needed, and this Python has {sqlite3.sqlite_version}.")
        try:
            reserve.spend(self._folder)  # even reading takes a little room
            migrate.prepare(path)
            self._connection = _connect(path)
        except (OSError, exc.DatabaseError, sqlite3.DatabaseError) as error:
            raise Fatal(f"Cannot open {path}: {getattr(error, 'orig', error)}") from None

    def run_now(self, work: Callable[[Tx], T]) -> T:
        """For programs with no event loop, and before the first `run`."""
        result: T = self._commit_somehow([work])[0][0]
        return result

    def run(
        self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Queue a transaction. It runs in its turn even if the caller is then cancelled."""
        if self._thread.ident is None:
            self._thread.start()
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._jobs.put(_Job(lambda tx: work(tx, *args, **kwargs), future))
        return future

    async def insist(
        self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Wait for as long as the disk is full. For recording what has been paid for or done."""
        pause = 0.1
        while True:
            try:
                return await self.run(work, *args, **kwargs)
            except (NoRoom, Busy):
                await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE))

    def close(self) -> None:
        if self._thread.ident is not None:
            self._jobs.put(None)
            self._thread.join()
        with self._using:
            self._connection.close()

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

    def _serve(self) -> None:
        closing = False
        while not closing:
            taken = [self._jobs.get()]
            while len(taken) < _MAX_BATCH and not self._jobs.empty():
                taken.append(self._jobs.get())
            closing = None in taken
            if jobs := [job for job in taken if job]:
                self._attempt(jobs)

    def _attempt(self, jobs: list[_Job]) -> None:
        try:
            with self._using:
                results, signals = self._commit_somehow([job.work for job in jobs])
            report = functools.partial(self._succeed, jobs, results, signals)
        except Exception as error:  # noqa: BLE001 - its caller gets it
            if len(jobs) > 1 and not isinstance(error, Busy):
                for job in jobs:  # some may not be at fault; savepoints would slow them all
                    self._attempt([job])
                return
            report = functools.partial(_fail, jobs, error)
        with contextlib.suppress(RuntimeError):  # the loop has closed, so nobody is waiting
            jobs[0].future.get_loop().call_soon_threadsafe(report)

    def _commit_somehow(self, batch: list[Callable[[Tx], Any]]) -> tuple[list[Any], list[Signal]]:
        changes = self._changes() if self.trouble else 0
        try:
            outcome = self._commit(batch)
        except NoRoom as error:
            if not self.trouble:
                log.error("Nothing is accepted until the database can be written: %s", error)
            self.trouble, changes = str(error), self._changes()
            self._make_room()
            outcome = self._commit(batch)
        if self.trouble and self._changes() > changes:  # reading works on a full disk too
            log.warning("The database can be written again")
            self.trouble = ""
        return outcome

    def _changes(self) -> int:
        return int(self._connection.connection.total_changes)

    def _make_room(self) -> None:
        if reserve.spend(self._folder):
            log.error("The disk is full, and its last %d MB are now in use", reserve.SIZE >> 20)
        with contextlib.suppress(exc.OperationalError):  # so that the log starts over, in place
            self._connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()
        self._connection.rollback()

    def _commit(self, batch: list[Callable[[Tx], Any]]) -> tuple[list[Any], list[Signal]]:
        try:
            # Taking the write lock first keeps another process from changing what was just read.
            self._connection.exec_driver_sql("BEGIN IMMEDIATE")
            tx = Tx(self._connection)
            results = [work(tx) for work in batch]
            self._connection.commit()
        except BaseException as error:
            self._connection.rollback()
            self._connection.connection.rollback()  # after a failed commit, the above does not
            if isinstance(error, exc.OperationalError):
                code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
                other = Busy if code == sqlite3.SQLITE_BUSY else StoreError
                raise (NoRoom if code in _NO_ROOM else other)(str(error.orig)) from None
            raise
        return results, tx.signals

    def _succeed(self, jobs: list[_Job], results: list[Any], signals: list[Signal]) -> None:
        for signal in signals:
            self.on_signal(signal)
        for job, result in zip(jobs, results, strict=True):
            if not job.future.done():
                job.future.set_result(result)


def _fail(jobs: list[_Job], error: Exception) -> None:
    for job in jobs:
        if not job.future.done():
            job.future.set_exception(error)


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
