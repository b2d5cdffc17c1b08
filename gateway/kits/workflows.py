"""Work that the configuration declares."""

import functools
from collections.abc import Mapping
from typing import Self

from gateway.automation.workflows import clock, runs
from gateway.automation.workflows.watching import Watchers
from gateway.config.model import Config
from gateway.kits.history import Past
from gateway.kits.kit import ChatContext, Kit, Order, Shop, Told
from gateway.kits.memory import Memory
from gateway.kits.schedules import Schedules
from gateway.store import workflows as store
from gateway.store.database import Signal, Tx


class Workflows(Kit):
    def __init__(self, shop: Shop) -> None:
        super().__init__(shop)
        self.watchers = Watchers()

    @property
    def orders(self) -> Mapping[str, Order]:
        return {runs.ORDER: self._run}

    @functools.cached_property
    def withheld(self) -> tuple[str, ...]:
        """The tools by which one run's payload could reach another, or outlive its run.

        Also `send_file`, which has no chat to send to.
        """
        kits = (kit for kit in self.shop.kits if isinstance(kit, Memory | Past | Schedules))
        return ("create_role", "send_file", *(name for kit in kits for name in kit.names))

    def take_over(self, former: Self, before: Config) -> None:
        self.start()

    def start(self) -> None:
        # Here, since there is no channel for workflows once the last has been removed.
        tidying = self.shop.database.run(clock.forget_removed, self.shop.config)
        tidying.add_done_callback(lambda done: done.exception())  # others report a failing database

    def signalled(self, signal: Signal) -> None:
        if signal.kind in (runs.CHANGED, runs.POSTPONED):
            self.watchers.tell(signal.kind, signal.id)

    def erase(self, tx: Tx, peer_id: int) -> None:
        store.erase(tx, peer_id)

    async def _run(self, context: ChatContext, words: str) -> Told:
        from gateway.automation.workflows import steps

        return await steps.advance(context, int(words), self.withheld)
