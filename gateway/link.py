"""Keeps one channel receiving, and knows whether it is."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from channels.errors import BadCredentials, ChannelError, RateLimited, SignedOut
from channels.events import Chat, Event, Sender, storable
from channels.protocol import Channel, Note, Receipt, Resuming
from gateway import commands
from gateway.observing.events import ChannelChanged
from gateway.router import Router
from gateway.store.database import StoreError
from gateway.waiting import backoff

log = logging.getLogger(__name__)

_STEADY = 60  # seconds; a link that lasted this long starts its backoff afresh
_FORGIVEN = 10  # seconds of a shorter one that make up for one failure
STANDBY = "standby"  # another node receives
_UNRECEIVED = "unreceived"  # none does
CONNECTING, REFUSED = "connecting", "bad_credentials"


class Link:
    """The channel's `Inbox`."""

    def __init__(self, channel: Channel, router: Router, busy: Callable[[], bool]) -> None:
        self.name = router.channel
        self.channel = channel
        self.up = False
        self.cause = CONNECTING  # why it is not up
        self.trouble = self.cause  # why the channel does not work, on whichever node receives it
        self.since = time.time()  # when it last began or ceased to work
        self._elsewhere: str | None = None  # the cause on the other node that receives
        self._patient_until = 0.0
        self._router = router
        self._busy = busy
        self._complaint = ""

    async def accept(self, events: Sequence[Event], notes: Sequence[Note] = ()) -> list[Receipt]:
        return await self._router.accept([*map(storable, events)], [*map(storable, notes)])

    async def suggest(self, chat: Chat, sender: Sender, command: str, typed: str) -> list[str]:
        return await self._router.suggest(chat, sender, command, typed)

    async def admits(self, chat: Chat, sender: Sender) -> bool:
        return await self._router.admits(chat, sender)

    async def folder(self, chat: Chat, sender: Sender) -> Path | None:
        return await self._router.folder(chat, sender)

    @property
    def works(self) -> bool:
        return not self.trouble

    def stand_by(self) -> None:
        if self.cause != STANDBY and isinstance(self.channel, Resuming):
            self.channel.stand_by()
        self.up, self.cause = False, STANDBY

    def hear_of(self, cause: str | None, patience: float) -> None:
        """How it is on another node, if one receives. A move may take `patience` seconds."""
        self._elsewhere = cause
        if cause == "" or self.up:
            self._patient_until = time.monotonic() + patience
        self._judge()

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
        if self.cause == STANDBY:
            self.cause, self._elsewhere = CONNECTING, None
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
                cause = REFUSED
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
            lasted = time.monotonic() - began
            failures = 0 if lasted > _STEADY else max(failures - int(lasted / _FORGIVEN), 0)
            await asyncio.sleep(wait or backoff(failures, 0.5, 30))
            failures += 1

    def _become(self, cause: str) -> None:
        """Down for this cause, or up if there is none."""
        before, self.up, self.cause = self.cause, not cause, cause
        self._judge()
        if cause != before:
            self._router.shop.feed.publish(ChannelChanged(self.name, self.up, cause))

    def _judge(self) -> None:
        trouble = _UNRECEIVED if self.cause == STANDBY else self.cause
        if trouble and self._elsewhere is not None:
            trouble = self._elsewhere
        is_moving = trouble in (_UNRECEIVED, CONNECTING) and self.works
        if is_moving and time.monotonic() < self._patient_until:
            return
        if self.works == bool(trouble):
            self.since = time.time()
        self.trouble = trouble
