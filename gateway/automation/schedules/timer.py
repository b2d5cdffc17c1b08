"""The one task that starts jobs. It sleeps until the earliest is due."""

import asyncio
import logging
import time

from channels.protocol import Note
from gateway.automation.schedules import jobs, runs
from gateway.kits.kit import Shop
from gateway.store import schedules
from gateway.store.database import Scope, StoreError
from gateway.store.notes import ChannelNotes
from gateway.waiting import nap

log = logging.getLogger(__name__)

# Seconds. A sleep notices no change of the clock, no suspend and no other process's job.
_LONGEST_SLEEP = 10
# At most 100 starts a second, so that nine o'clock leaves room for people who are talking.
_BATCH, _BREATH = 20, 0.2
_ZONE = "default zone"  # a note: the one by which the jobs were timed


class Timer:
    def __init__(self, shop: Shop) -> None:
        self._shop, self._database = shop, shop.database
        self.retimed = asyncio.Event()
        self._zone = ""

    async def run(self) -> None:
        while True:
            try:
                await self._follow_default_zone()
                wait = await self._fire_due()
            except StoreError as error:
                log.error("The database failed: %s", error)
                wait = 2
            await nap(self.retimed, min(wait, _LONGEST_SLEEP, self._shop.node.look_every))

    async def _follow_default_zone(self) -> None:
        """The operator may have changed it, by a reload or while the gateway was down."""
        config, notes = self._shop.config, ChannelNotes(self._database, "schedules")
        zone = config.defaults.timezone
        if zone != self._zone and zone != (await notes.get(_ZONE) or "UTC"):
            after: int | None = 0
            while after is not None:
                after = await self._database.run(jobs.follow_zones, config, after)
            await notes.put(Note(_ZONE, zone))
        self._zone = zone

    async def _fire_due(self) -> float:
        """Return the seconds until the next."""
        while coming := await self._database.read(schedules.soonest, self._shop.served, _BATCH):
            now = time.time()
            if not (due := [(job_id, at) for moment, job_id, at in coming if moment <= now]):
                return coming[0][0] - now + 0.001  # the loop's timers are in milliseconds
            firing = [self._fire(*each) for each in due]
            await asyncio.gather(*firing, asyncio.sleep(_BREATH * len(due) / _BATCH))
        return _LONGEST_SLEEP

    async def _fire(self, job_id: int, place: str) -> None:
        try:
            await self._database.within(Scope(places=[place]), runs.fire, self._shop.config, job_id)
        except StoreError:
            raise
        except Exception:  # or it would stay first in line, ahead of everyone's
            log.exception("The schedule %s cannot start, and is paused", job_id)
            await self._database.run(schedules.pause, job_id, "failed")
