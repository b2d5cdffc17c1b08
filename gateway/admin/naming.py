"""Asks platforms for the names that their events left out, while someone has the console open."""

import asyncio
import logging
import time

from channels.catalogue import shorten
from channels.errors import ChannelError, RateLimited, Unavailable
from channels.protocol import Directory
from gateway.app import Gateway
from gateway.store import names
from gateway.store.database import StoreError

log = logging.getLogger(__name__)

_MOST, _EVERY = 20, 30  # for each channel, and seconds; Slack allows 50 a minute
_CONFIGURED = 1000  # of a longer list, the rest are named once they write


class Naming:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._task: asyncio.Task[None] | None = None
        self._next = 0.0

    def nudge(self) -> None:
        """No page waits for a platform. It has the names at its next update."""
        if time.monotonic() >= self._next and (self._task is None or self._task.done()):
            self._task, self._next = asyncio.create_task(self._run()), time.monotonic() + _EVERY

    async def _run(self) -> None:
        for name, link in list(self._gateway.links.items()):
            if link.works and isinstance(link.channel, Directory):
                try:
                    await self._ask(name, link.channel)
                except (RateLimited, Unavailable, StoreError) as error:
                    log.debug("Names on %s are left for later: %r", name, error)

    async def _ask(self, channel: str, directory: Directory) -> None:
        shop = self._gateway.shop
        settings = shop.config.channels.get(channel)
        listed = sorted((settings.allow | settings.owners) - {"*"}) if settings else []
        wanted = await shop.database.read(names.wanted, channel, listed[:_CONFIGURED], _MOST)
        if not wanted or await shop.node.reserve(f"names {channel}", _EVERY, 0):
            return
        for address in wanted:
            try:
                name = shorten(await directory.name_of(address), 60)
            except (RateLimited, Unavailable):
                raise
            except ChannelError:  # such as for someone who has never written
                name = ""
            await shop.database.run(names.keep, channel, address, name)
