"""Keeps one channel receiving, and knows whether it is."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from channels.errors import BadCredentials, ChannelError, RateLimited, SignedOut
from channels.events import Chat, Event, Sender
from channels.protocol import Channel, Note, Receipt
from gateway import commands
from gateway.observing.events import ChannelChanged
from gateway.router import Router
from gateway.store.database import StoreError
from gateway.waiting import backoff

log = logging.getLogger(__name__)

_STEADY = 60  # seconds; a link that lasted this long starts its backoff afresh
STANDBY = "standby"  # another node receives


class Link:
    """The channel's `Inbox`."""

    def __init__(self, channel: Channel, router: Router, busy: Callable[[], bool]) -> None:
        self.name = router.channel
        self.channel = channel
        self.up = False
        self.cause = "connecting"  # why it is not up
        self.since = time.time()  # when it last went up or down
        self._router = router
        self._busy = busy
        self._complaint = ""

    async def accept(self, events: Sequence[Event], notes: Sequence[Note] = ()) -> list[Receipt]:
        return await self._router.accept(events, notes)

    async def suggest(self, chat: Chat, sender: Sender, command: str, typed: str) -> list[str]:
        return await self._router.suggest(chat, sender, command, typed)

    async def admits(self, chat: Chat, sender: Sender) -> bool:
        return await self._router.admits(chat, sender)

    async def folder(self, chat: Chat, sender: Sender) -> Path | None:
        return await self._router.folder(chat, sender)

    @property
    def works(self) -> bool:
        """As far as this node knows."""
        return self.up or self.cause == STANDBY

    def stand_by(self) -> None:
        self._become(STANDBY)

    def connected(self) -> None:
        if not self.up:
            log.info("%s is connected", self.name)
        self._complaint = ""
        self._become("")

    async def drained(self) -> None:
        while self._busy():  # noqa: ASYNC110 - only a script on the terminal waits here
            await asyncio.sleep(0.01)

    async def run(self) -> bool:
        """Reconnect for ever. Return True if the channel ended, False if it cannot work."""
        failures = 0
        while True:
            began, wait = time.monotonic(), 0.0
            cause = "stopped"
            try:
                await self.channel.run(self, commands.menu())
                return True
            except SignedOut as error:
                if self._complaint != str(error):
                    log.error(
                        "%s is signed out: %s. Run: peergate login %s", self.name, error, self.name
                    )
                self._complaint, wait, cause = str(error), 1, "signed_out"
            except BadCredentials as error:
                log.error("%s has stopped: %s", self.name, error)
                cause = "bad_credentials"
                return False
            except RateLimited as error:
                wait, cause = error.seconds, "rate_limited"
            except (ChannelError, StoreError) as error:
                log.warning("%s is down, and will reconnect: %s", self.name, error)
                cause = "database" if isinstance(error, StoreError) else "unreachable"
            except Exception:
                log.exception("%s failed, and will reconnect", self.name)
                cause = "fault"
            finally:
                self._become(cause)
            failures = 0 if time.monotonic() - began > _STEADY else failures
            await asyncio.sleep(wait or backoff(failures, 0.5, 30))
            failures += 1

    def _become(self, cause: str) -> None:
        """Down for this cause, or up if there is none."""
        if self.up == bool(cause):
            self.since = time.time()
        before, self.up, self.cause = self.cause, not cause, cause
        if cause != before:
            self._router.shop.feed.publish(ChannelChanged(self.name, self.up, cause))
