"""Which node begins the work that every node's sweep finds."""

from gateway.cluster.pulse import clock
from gateway.store import leases
from gateway.store.database import Signal, Tx

_LEFT_BEHIND = 3  # seconds, in which at least one sweep begins


class Shares:
    def __init__(self) -> None:
        self._unheld: dict[Signal, int] = {}  # and for how many sweeps
        self._unannounced_until = 0.0

    def left_behind(self) -> None:
        """A node has given up work, which has no notices."""
        self._unannounced_until = clock() + _LEFT_BEHIND

    def ours(self, tx: Tx, found: list[Signal], leaving: bool, notices_work: bool) -> list[Signal]:
        """What it holds, a part of what nobody holds, and all that has waited through a sweep more.

        Work that has only just appeared is left to the node that its notice has reached.
        """
        found, _ = leases.locate(tx, found)
        self._unheld = {each: self._unheld.get(each, 0) + 1 for each in found if not each.holder}
        ours = [each for each in found if each.holder == tx.node]
        if leaving or not self._unheld:
            return ours
        able = [m.id for m in leases.live(tx) if not m.leaving]
        announced = len(able) > 1 and notices_work and clock() > self._unannounced_until
        for each, sweeps in self._unheld.items():
            sweeps -= announced and each.kind != "lull"
            if sweeps > 1 or (sweeps and able and able[each.id % len(able)] == tx.node):
                ours.append(each)
        return ours
