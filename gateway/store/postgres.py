"""The database on a PostgreSQL server, which many processes share.

A transaction holds the lock on the whole database. One that has a scope only shares that lock, and
holds its chats' own, so turns in different chats commit side by side. If it reaches beyond them, or
fails in any way, it is run again with the whole database to itself.
"""

import contextlib
import logging
import math
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection, Executable, text

from gateway.store import leases, postgres_format
from gateway.store.database import (
    Busy,
    Committed,
    Database,
    Fenced,
    NoRoom,
    Scope,
    StoreError,
    TooNarrow,
    Tx,
    Unknown,
    Work,
)
from gateway.store.postgres_format import ALONE, SHARING
from gateway.store.postgres_line import Cut, Line

log = logging.getLogger(__name__)

T = TypeVar("T")

_PATIENCE = 10  # seconds for which work waits out a restart of the server, before it fails
_PAUSE = 0.2
_RESPITE = 2  # between the tries of a process that is stopping, since each can take seconds
NO_NODE = 0  # the id of one that has given up its lease

# All at once and in one order, so that two batches never wait for each other.
_LOCK_CHATS = text(
    "SELECT place, pg_advisory_xact_lock(1, hashtext(place)) FROM (SELECT place FROM ("
    f"SELECT place FROM ({leases.PLACES}) AS named UNION SELECT unnest(CAST(:places AS text[]))"
    ") AS every ORDER BY hashtext(place)) AS sorted"
).columns()


class _Tx(Tx):
    def __init__(
        self, connection: Connection, node: int | None, narrow: bool, probes: bool
    ) -> None:
        super().__init__(connection, node)
        self.narrow, self.wrote = narrow, False

        def execute(statement: Executable, values: dict[str, object]) -> Any:
            result = connection.execute(statement, values)
            # What changed no row needs no fence, and so no wait for the disk.
            if not statement.is_select and (probes or result.rowcount):
                self.wrote = True
            return result

        self._execute = execute

    def widen(self) -> None:
        if self.narrow:
            raise TooNarrow


class Postgres(Database):
    _max_batch = 32  # its chats stay locked until the last has been run
    heeds_scopes = True

    def __init__(self, url: str) -> None:
        super().__init__()
        self.url = url
        self.node: int | None = None  # set by a process that has joined the cluster
        self._line = Line(url)
        self.stopping = False  # then no work waits for a server that is away
        self._cut_at = -math.inf
        self._aside = Line(url)  # connected only while it scrubs
        self._commits = 0
        self._is_full = False  # then reading proves nothing
        postgres_format.prepare(self._line)

    def run_unfenced(self, work: Callable[[Tx], T]) -> T:
        """Blocks. For a node that has lost its lease, to join again."""
        with self._using, self._line.transaction(ALONE) as connection:
            return work(Tx(connection))

    def cut(self) -> None:
        self._line.cut()

    def scrub(self, rewrite: bool = True) -> None:
        """Frees the room of deleted rows, without overwriting it. No chat waits."""
        if rewrite:
            with contextlib.closing(self._aside):
                # Giving room back to the disk would lock each table.
                self._aside.run_bare(
                    f"VACUUM (INDEX_CLEANUP on, TRUNCATE off) {', '.join(postgres_format.tables())}"
                )

    def stop_scrubbing(self) -> None:
        self._aside.cut()

    def _disconnect(self) -> None:
        self._line.close()

    def _commit(self, batch: Sequence[Work]) -> Committed:
        node, narrow = self.node, batch[0].scope is not None
        deadline = time.monotonic() + (0 if self.trouble else _PATIENCE)
        while True:
            if self.stopping and self.trouble and time.monotonic() < self._cut_at + _RESPITE:
                raise Busy(self.trouble)
            try:
                return self._commit_once(batch, node, narrow)
            except (Busy, NoRoom) as error:
                if isinstance(error, Cut) and self.trouble:  # so it has tried to connect again
                    self._cut_at = time.monotonic()
                if isinstance(error, Cut | NoRoom):
                    self._is_full = isinstance(error, NoRoom)
                    self._note(str(error))
                if isinstance(error, NoRoom) or time.monotonic() > deadline:
                    raise
                time.sleep(_PAUSE)
            except StoreError:
                raise
            except (Exception, TooNarrow):
                if not narrow:
                    raise
                if len(batch) > 1:  # each is then tried by itself, and only one may need it all
                    raise StoreError("some of it has left its scope") from None
                narrow = False

    def _commit_once(self, batch: Sequence[Work], node: int | None, narrow: bool) -> Committed:
        ready = None
        try:
            with self._line.transaction(SHARING if narrow else ALONE) as connection:
                tx = _Tx(connection, node, narrow, probes=self._is_full)
                locked = _lock(tx, [work.scope for work in batch if work.scope]) if narrow else None
                results = [work.do(tx) for work in batch]
                signals, told = leases.locate(tx, tx.signals)
                if locked is not None and not told <= locked:
                    raise TooNarrow
                self._commits += 1
                if tx.wrote and node is not None and not leases.fence(tx, self._commits):
                    raise Fenced("this node has lost its lease")
                ready = results, signals
        except Cut:
            if ready is None or (tx.wrote and not self._did_commit(node)):
                raise
        if tx.wrote or not self._is_full:
            self._note("")
        return ready

    def _did_commit(self, node: int | None) -> bool:
        """The answer to COMMIT was lost, and work that is stored must not be run again."""
        deadline = time.monotonic() + 2 * _PATIENCE
        while node is not None and time.monotonic() < deadline:
            try:
                return self._line.run(lambda tx: leases.last_commit(tx, node)) == self._commits
            except StoreError as error:
                self._note(str(error))
                if self.stopping:
                    break
                time.sleep(_PAUSE)
        if node is not None:  # so it forgets all that it knew, and goes by what is stored
            self.node = NO_NODE
        raise Unknown("the connection was lost, and the change may or may not be stored")

    def _note(self, trouble: str) -> None:
        if trouble and not self.trouble:
            log.error("Nothing is accepted until PostgreSQL can be written: %s", trouble)
        elif self.trouble and not trouble:
            log.warning("PostgreSQL can be written again")
        self.trouble = trouble


def _lock(tx: Tx, scopes: Sequence[Scope]) -> set[str]:
    named = {
        "chats": [scope.chat for scope in scopes if scope.chat],
        "conversations": [scope.conversation for scope in scopes if scope.conversation],
        "places": [place for scope in scopes for place in scope.places],
    }
    return {row.place for row in tx.all(_LOCK_CHATS, **named)} if any(named.values()) else set()
