"""Renews a node's lease, and dismisses the nodes that have not renewed theirs.

It has a thread and a connection of its own, so that no amount of work makes a node look dead.
"""

import logging
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from gateway.store import leases
from gateway.store.database import StoreError, Tx
from gateway.store.postgres import Postgres
from gateway.store.postgres_line import Cut, Line

log = logging.getLogger(__name__)

T = TypeVar("T")

_BEATS = 6  # in one lease
_SILENT = 4  # seconds; a renewal waits for no lock, so by then its connection is dead
_STUCK = 60  # seconds; an event loop that has not turned for so long serves nobody


def clock() -> float:
    """It runs on while the machine sleeps, where there is such a clock."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class Pulse:
    def __init__(self, database: Postgres, lease: float) -> None:
        self._database, self._lease = database, lease
        self._line = Line(database.url, "SET lock_timeout = 500")
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="pulse", daemon=True)
        self._sure: tuple[int | None, float] = None, 0  # of which node, and until when
        self._beat_at = self._patient_until = self._cut_at = 0.0
        self._asked_at: float | None = None  # while it waits for the server
        self.loop_turned_at = clock()
        self.lost: int | None = None  # the id that this node had when it was dismissed
        self.on_dismissal: Callable[[int], None] = lambda node: None  # on this thread

    @property
    def sure_for(self) -> float:
        """Seconds. Counted from before the renewal was sent, so the server's count ends later."""
        node, until = self._sure
        return until - clock() if node == self._database.node != self.lost else 0

    def renewed(self, node: int, asked_at: float) -> None:
        self._sure = node, asked_at + self._lease

    def cut_if_silent(self) -> None:
        """From another thread, so that this one and the database's both connect again."""
        now, asked_at = clock(), self._asked_at
        if asked_at and now - asked_at > _SILENT:
            self._asked_at = now
            self._line.cut()
            self._database.cut()
        elif now - max(self.loop_turned_at, self._cut_at) > _STUCK:  # it waits for the database
            self._cut_at = now
            self._database.cut()

    def start(self) -> None:
        self._thread.start()

    def stop(self, node: int) -> None:
        """And give up the lease."""
        if self._stop.is_set():
            return
        self._stop.set()
        self._thread.join()
        try:
            if self._database.trouble and self.sure_for <= 0:
                raise StoreError(self._database.trouble)
            self._ask(lambda tx: leases.dismiss(tx, node))
        except StoreError as error:
            log.warning("This node's work waits until its lease runs out: %s", error)
        self._line.close()

    def _run(self) -> None:
        while not self._stop.wait(self._lease / _BEATS):
            try:
                if clock() - self.loop_turned_at < _STUCK:
                    self._beat()
            except StoreError as error:
                log.debug("The lease was not renewed: %s", error)
                if isinstance(error, Cut):  # whatever did that may have left the other one silent
                    self._database.cut()
            except Exception:
                log.exception("The lease was not renewed")

    def _ask(self, work: Callable[[Tx], T]) -> T:
        self._asked_at = clock()
        try:
            return self._line.run(work)
        finally:
            self._asked_at = None

    def _beat(self) -> None:
        node, now = self._database.node or 0, clock()
        renewed, members = self._ask(
            lambda tx: (leases.renew(tx, node, self._lease), leases.members(tx))
        )
        if not renewed:
            self.lost = node
            return
        self.renewed(node, now)
        # If the server was away, the others could not renew either. A new node cannot tell.
        if clock() - self._beat_at > self._lease / 2:
            self._patient_until = clock() + self._lease / 2
        self._beat_at = clock()
        for member in members:
            if member.seconds_left < 0 and self._beat_at > self._patient_until:
                self._dismiss_late(member)

    def _dismiss_late(self, member: leases.Member) -> None:
        if self._ask(lambda tx: leases.dismiss(tx, member.id, only_if_late=True)):
            log.warning("Node %s (%s) is silent, so its work is taken over", member.id, member.name)
            self.on_dismissal(member.id)
