"""Renews a node's lease, and dismisses the nodes that have not renewed theirs.

It has a thread and a connection of its own, so that no amount of work makes a node look dead.
"""

import logging
import threading
import time
from collections.abc import Callable

from gateway.store import leases
from gateway.store.database import StoreError
from gateway.store.postgres import Postgres
from gateway.store.postgres_line import Line

log = logging.getLogger(__name__)

_BEATS = 6  # in one lease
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
        self._beat_at = self._patient_until = 0.0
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

    def start(self) -> None:
        self._thread.start()

    def stop(self, node: int) -> None:
        """And give up the lease."""
        if self._stop.is_set():
            return
        self._stop.set()
        self._thread.join()
        try:
            self._line.run(lambda tx: leases.dismiss(tx, node))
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
            except Exception:
                log.exception("The lease was not renewed")

    def _beat(self) -> None:
        node, now = self._database.node or 0, clock()
        renewed, members = self._line.run(
            lambda tx: (leases.renew(tx, node, self._lease), leases.members(tx))
        )
        if not renewed:
            self.lost = node
            return
        self.renewed(node, now)
        # If the server was away, the others could not renew either.
        if self._beat_at and clock() - self._beat_at > self._lease / 2:
            self._patient_until = clock() + self._lease / 2
        self._beat_at = clock()
        for member in members:
            if member.seconds_left < 0 and self._beat_at > self._patient_until:
                self._dismiss_late(member)

    def _dismiss_late(self, member: leases.Member) -> None:
        if self._line.run(lambda tx: leases.dismiss(tx, member.id, only_if_late=True)):
            log.warning("Node %s (%s) is silent, so its work is taken over", member.id, member.name)
            self.on_dismissal(member.id)
