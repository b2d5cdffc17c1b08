"""Runs transactions on one thread, and commits those that arrive together as one.

Each runs as if it were alone. `sqlite.py` and `postgres.py` say how that is kept.
"""

import asyncio
import contextlib
import functools
import itertools
import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from sqlalchemy import Connection, Executable, Row

P = ParamSpec("P")
T = TypeVar("T")

_LONGEST_PAUSE = 2  # seconds between tries at a write that must be made


class StoreError(Exception):
    """The database cannot be written just now, as when the disk is full. Nothing was stored."""


class NoRoom(StoreError):
    pass


class Busy(StoreError):
    """Another program holds the database, or its server cannot be reached."""


class Fenced(StoreError):
    """This node has lost its lease, and its work is another's now."""


class Unknown(StoreError):
    """The one exception: it may have been stored, so it must not simply be run again."""


class TooNarrow(BaseException):
    """Work has reached beyond its scope. No `except Exception` on the way may stop its rerun."""


class Signal(NamedTuple):
    """News for the rest of the gateway, given out once its transaction has committed."""

    kind: str  # work, interrupt and erased name a conversation, mail and halt a chat; or a kit's
    id: int
    person_id: int | None = None  # whose work to halt, if not everyone's
    holder: int | None = None  # the node that serves its chat


class Scope(NamedTuple):
    """The chats that a transaction keeps to, with all their threads, by any of their names."""

    chat: int = 0
    conversation: int = 0
    places: Sequence[str] = ()  # CHANNEL:ADDRESS


class Tx:
    """Work may be rolled back and run again, so it must change nothing but the database."""

    def __init__(self, connection: Connection, node: int | None = None) -> None:
        self._execute: Callable[..., Any] = connection.execute
        self.dialect = connection.dialect.name
        self.node = node  # none outside a cluster, and in a command
        self.now = time.time()
        self.signals: list[Signal] = []

    def widen(self) -> None:
        """Before reading or changing what belongs to a chat outside the scope."""

    def run(self, statement: Executable, /, **values: object) -> int:
        """Return how many rows changed."""
        return int(self._execute(statement, values).rowcount)

    def insert(self, statement: Executable, /, **values: object) -> int:
        """Return the new row's id."""
        return int(self._execute(statement, values).inserted_primary_key[0])

    def first(self, statement: Executable, /, **values: object) -> Any:
        return self._execute(statement, values).first()

    def all(self, statement: Executable, /, **values: object) -> Sequence[Row[*tuple[Any, ...]]]:
        rows: Sequence[Row[*tuple[Any, ...]]] = self._execute(statement, values).all()
        return rows


class Work(NamedTuple):
    do: Callable[[Tx], Any]
    scope: Scope | None = None  # none for the whole database


Committed = tuple[list[Any], list[Signal]]
_Job = tuple[Work, asyncio.Future[Any]]


class Database(ABC):
    _max_batch: int
    heeds_scopes = False  # whether other processes go on beside work that has one

    def __init__(self) -> None:
        self.on_signal: Callable[[Signal], None] = lambda signal: None
        self.trouble = ""  # why it took no write, until it takes one
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._using = threading.Lock()  # the connection
        self._thread = threading.Thread(target=self._serve, name="database", daemon=True)

    def run_now(self, work: Callable[[Tx], T]) -> T:
        """For programs with no event loop, and before the first `run`."""
        with self._using:
            result: T = self._commit([Work(work)])[0][0]
        return result

    def run(
        self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Queue a transaction. It runs in its turn even if the caller is then cancelled."""
        return self.within(None, work, *args, **kwargs)

    def read(
        self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """For work that changes nothing. In a cluster, turns go on between its statements."""
        return self.within(Scope(), work, *args, **kwargs)

    def within(
        self,
        scope: Scope | None,
        work: Callable[Concatenate[Tx, P], T],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> asyncio.Future[T]:
        """For work that keeps to some chats, so that a cluster's other chats need not wait."""
        if self._thread.ident is None:
            self._thread.start()
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._jobs.put((Work(lambda tx: work(tx, *args, **kwargs), scope), future))
        return future

    async def insist(
        self, work: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Wait for as long as the disk is full. For recording what has been paid for or done."""
        return await self.insist_within(None, work, *args, **kwargs)

    async def insist_within(
        self,
        scope: Scope | None,
        work: Callable[Concatenate[Tx, P], T],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        pause = 0.1
        while True:
            try:
                return await self.within(scope, work, *args, **kwargs)
            except (NoRoom, Busy):
                await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE))

    def close(self) -> None:
        if self._thread.ident is not None:
            self._jobs.put(None)
            self._thread.join()
        with self._using:
            self._disconnect()

    @abstractmethod
    def scrub(self, rewrite: bool = True) -> None:
        """Leave as little of deleted rows as can be. Blocks. Without `rewrite` it is quick."""

    def stop_scrubbing(self) -> None:  # noqa: B027 - one that every chat waits for is short
        """From another thread, so that a scrub of minutes does not hold up an exit."""

    @abstractmethod
    def _commit(self, batch: Sequence[Work]) -> Committed:
        """All of it or none."""

    @abstractmethod
    def _disconnect(self) -> None: ...

    def _kind(self, work: Work) -> bool:
        """Only work of one kind commits together."""
        return self.heeds_scopes and work.scope is None

    def _serve(self) -> None:
        closing = False
        while not closing:
            taken = [self._jobs.get()]
            while len(taken) < self._max_batch and not self._jobs.empty():
                taken.append(self._jobs.get())
            closing = None in taken
            for _, jobs in itertools.groupby(filter(None, taken), lambda job: self._kind(job[0])):
                self._attempt(list(jobs))

    def _attempt(self, jobs: list[_Job]) -> None:
        try:
            with self._using:
                results, signals = self._commit([work for work, _ in jobs])
            report = functools.partial(self._succeed, jobs, results, signals)
        except Exception as error:  # noqa: BLE001 - its caller gets it
            if len(jobs) > 1 and not isinstance(error, Busy | Unknown):
                for job in jobs:  # some may not be at fault; savepoints would slow them all
                    self._attempt([job])
                return
            report = functools.partial(_fail, jobs, error)
        with contextlib.suppress(RuntimeError):  # the loop has closed, so nobody is waiting
            jobs[0][1].get_loop().call_soon_threadsafe(report)

    def _succeed(self, jobs: list[_Job], results: list[Any], signals: list[Signal]) -> None:
        for signal in signals:
            self.on_signal(signal)
        for (_, future), result in zip(jobs, results, strict=True):
            if not future.done():
                future.set_result(result)


def _fail(jobs: list[_Job], error: Exception) -> None:
    for _, future in jobs:
        if not future.done():
            future.set_exception(error)
