"""Which nodes there are, and how each channel fares on the one that receives it.

It goes through PostgreSQL, so health and alerts are right while Redis is down.
"""

import asyncio
import contextlib
from typing import TYPE_CHECKING

from gateway.cluster import verdicts
from gateway.cluster.node import Listed
from gateway.link import STANDBY
from gateway.observing.events import ChannelChanged, Event
from gateway.store import leases, roster
from gateway.store.database import Scope, StoreError, Tx

if TYPE_CHECKING:
    from gateway.app import Gateway

_TO_CONNECT = 4  # seconds, for a node that has taken a channel over


class Roster:
    def __init__(self, lease: float) -> None:
        self._patience = lease + _TO_CONNECT
        self.able: list[int] = []  # the nodes that take work, oldest first
        self.due = asyncio.Event()
        self._view: object = None  # all that alerts go by

    async def run(self, gateway: "Gateway") -> None:
        def hear(event: Event) -> None:
            if isinstance(event, ChannelChanged):
                self.due.set()

        with gateway.shop.feed.listening(hear, to_trouble=True):
            while await self.due.wait():
                self.due.clear()
                with contextlib.suppress(StoreError):
                    await self._look(gateway)

    async def _look(self, gateway: "Gateway") -> None:
        database = gateway.shop.database
        us, members, receivers = await database.read(
            lambda tx: (tx.node, leases.members(tx), roster.receivers(tx))
        )
        alive = {each.id for each in members if each.seconds_left > 0}
        self.able = [each.id for each in members if each.id in alive and not each.leaving]
        untold = {}
        for name, link in gateway.links.items():
            node, cause, tried = receivers.get(name, (None, "", ""))
            if node == us:
                state = link.cause, verdicts.digest(gateway.shop.config.channels[name])
                if state != (cause, tried):
                    untold[name] = state
            is_elsewhere = node in alive and node != us and cause not in ("stopped", STANDBY)
            link.hear_of(cause if is_elsewhere else None, self._patience)
        if (view := (self.able, [link.trouble for link in gateway.links.values()])) != self._view:
            self._view = view
            gateway.observer.news.set()
        if untold:
            await database.within(Scope(), roster.report, untold)


def listed(tx: Tx) -> list[Listed]:
    receivers, chats = roster.receivers(tx), roster.chats_held(tx)
    return [
        Listed(
            each.id,
            each.name,
            "silent" if each.seconds_left <= 0 else "leaving" if each.leaving else "up",
            each.joined_at,
            sorted(name for name, (node, *_) in receivers.items() if node == each.id),
            chats.get(each.id, 0),
            each.id == tx.node,
        )
        for each in leases.members(tx)
    ]
