"""How a node joins the cluster, joins again under a new id once it is dismissed, and leaves."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import Sequence
from pathlib import Path

from gateway.cluster.pulse import Pulse, clock
from gateway.cluster.volume import Volume
from gateway.home import Fatal, Home
from gateway.store import leases
from gateway.store.database import StoreError, Tx
from gateway.store.postgres import NO_NODE, Postgres

log = logging.getLogger(__name__)


class Membership:
    """It has joined once it is made."""

    def __init__(
        self, home: Home, database: Postgres, lease: float, listen: str, workspaces: Sequence[Path]
    ) -> None:
        self._database, self._lease = database, lease
        self._name = f"{socket.gethostname()} {listen}"
        self._volume = Volume(home, workspaces)
        self.pulse = Pulse(database, lease)
        self.leaving = False
        asked_at = clock()
        try:
            # `dismissed` has the nodes to clear up after, until there is an event loop for that.
            self.id, others, self.dismissed = database.run_now(self._join)
        except StoreError as error:
            raise Fatal(f"Cannot join the cluster: {error}") from None
        except OSError as error:
            raise Fatal(f"Cannot share {home.path}: {error.strerror}.") from None
        self._become(self.id, asked_at)
        self.pulse.on_dismissal = self.dismissed.append
        self.pulse.start()
        try:  # only now, so that nodes which start together see each other
            self._volume.verify(lambda: database.run_now(leases.ends), others, lease)
        except BaseException:
            self.leave()
            self._volume.forget(self.id)
            raise

    @property
    def is_lost(self) -> bool:
        return self.pulse.lost == self.id or self._database.node != self.id

    def give_up(self) -> None:
        """From now on it commits nothing, and is sure of nothing."""
        if self._database.node != NO_NODE:
            log.error("This node has lost its lease, so it drops its work and joins again")
        self._database.node = NO_NODE

    async def rejoin(self) -> None:
        """Once nothing is left that believes in the old id's leases."""

        def again(tx: Tx) -> int:
            leases.dismiss(tx, self.id)
            return self._sign_on(tx)

        await self._database.read(lambda tx: None)  # so that all the old work has been fenced
        asked_at = clock()
        self._become(await asyncio.to_thread(self._database.run_unfenced, again), asked_at)

    def leave(self) -> None:
        self.pulse.stop(self.id)

    async def forget(self, node: int) -> None:
        with contextlib.suppress(OSError):
            await asyncio.to_thread(self._volume.forget, node)

    def _join(self, tx: Tx) -> tuple[int, list[leases.Member], list[int]]:
        others = leases.members(tx)
        # After a crash and a restart in the same place, there is no need to wait out the lease.
        ended = [m.id for m in others if m.name == self._name and self._volume.has_ended(m.id)]
        for node in ended:
            leases.dismiss(tx, node)
        self._volume.mark_workspaces(others := leases.live(tx))
        return self._sign_on(tx), others, ended

    def _sign_on(self, tx: Tx) -> int:
        self._volume.sign(node := leases.join(tx, self._name, self._lease))
        return node

    def _become(self, node: int, asked_at: float) -> None:
        self.id = self._database.node = node
        self.pulse.renewed(node, asked_at)
        log.info("This is node %s of the cluster", node)
