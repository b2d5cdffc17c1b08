"""Keeps one channel receiving, and knows whether it is."""

import asyncio
import logging
import random
from collections.abc import Callable, Sequence

from channels.errors import BadCredentials, ChannelError, RateLimited
from channels.events import Event
from channels.protocol import Channel
from gateway import commands
from gateway.router import Router
from gateway.store.database import StoreError

log = logging.getLogger(__name__)


class Link:
    """The channel's `Inbox`."""

    def __init__(self, channel: Channel, router: Router, busy: Callable[[], bool]) -> None:
        self.name = router.channel
        self.channel = channel
        self.up = False
        self._router = router
        self._busy = busy
        self._failures = 0

    async def accept(self, events: Sequence[Event]) -> list[str]:
        notices = await self._router.accept(events)
        self._failures = 0
        return notices

    def connected(self) -> None:
        if not self.up:
            log.info("%s is connected", self.name)
        self.up = True

    async def drained(self) -> None:
        while self._busy():  # noqa: ASYNC110 - only a script on the terminal waits here
            await asyncio.sleep(0.01)

    async def run(self) -> bool:
        """Reconnect for ever. Return True if the channel ended, False if it cannot work."""
        while True:
            wait = min(2 ** min(self._failures, 9) / 2, 30) * random.uniform(0.8, 1)
            try:
                await self.channel.run(self, commands.menu())
                return True
            except BadCredentials as error:
                log.error("%s has stopped: %s", self.name, error)
                return False
            except RateLimited as error:
                wait = error.seconds
            except (ChannelError, StoreError) as error:
                log.warning("%s is down, and will reconnect: %s", self.name, error)
            except Exception:
                log.exception("%s failed, and will reconnect", self.name)
            finally:
                self.up = False
            self._failures += 1
            await asyncio.sleep(wait)
