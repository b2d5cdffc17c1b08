"""Keeps the home from growing without bound, and notices when a full disk has room again."""

import asyncio
import contextlib
import logging
import math
import os
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gateway.home import Home
from gateway.pruning import prune_once
from gateway.store import reserve, snapshots, upkeep
from gateway.store.database import Database, StoreError

log = logging.getLogger(__name__)

_TICK = 2  # seconds
_RESERVE_EVERY = 60
_BREATH = 0.01  # between pages, so that pruning takes a small share of the database's time
_STRAY_AFTER = 86400  # far longer than from a copy's making to its row's commit


@dataclass(slots=True)
class _Job:
    name: str  # under which its last pass is stored, if it is
    work: Callable[[], Awaitable[None]]
    period: float
    due: float = -math.inf  # on the monotonic clock


class Housekeeper:
    def __init__(self, home: Home, database: Database) -> None:
        self._home, self._database = home, database

    async def run(self) -> None:
        jobs = [
            _Job("rows", self.prune_rows, 3600),
            _Job("files", self.prune_files, 6 * 3600),
            _Job("", self._keep_reserve, _RESERVE_EVERY, time.monotonic() + _RESERVE_EVERY),
        ]
        while True:
            await asyncio.sleep(_TICK)
            if self._database.trouble:
                with contextlib.suppress(StoreError):
                    await self._database.run(upkeep.probe)
            for job in jobs:
                if time.monotonic() >= job.due:
                    job.due = time.monotonic() + job.period
                    try:
                        if job.name:
                            job.due -= await prune_once(
                                self._database, job.name, job.period, job.work
                            )
                        else:
                            await job.work()
                    except (OSError, StoreError) as error:
                        log.warning("Housekeeping is put off: %s", error)
                    except Exception:  # the other jobs must go on
                        log.exception("Housekeeping failed")

    async def prune_rows(self) -> None:
        for chore in upkeep.CHORES:
            place = None
            while place := await self._database.run(chore, place):  # noqa: ASYNC110
                await asyncio.sleep(_BREATH)

    async def prune_files(self) -> None:
        """Old automatic backups, and files for chats that `/stop` or a crash left with no row."""
        await asyncio.to_thread(snapshots.expire, self._home.path)
        if self._database.trouble:  # a row may be waiting to be written
            return
        stray, after = await asyncio.to_thread(self._old_outgoing), -1
        while stray and after:
            owed, after = await self._database.run(upkeep.files_owed, after)
            stray -= {self._home.path / ref for ref in owed}
        for path in stray:
            await asyncio.to_thread(path.unlink, missing_ok=True)

    def _old_outgoing(self) -> set[Path]:
        old = set()
        for peer in _entries(f"{self._home.path}/peers"):
            for file in _entries(f"{peer.path}/outgoing"):
                with contextlib.suppress(FileNotFoundError):
                    if file.stat().st_mtime < time.time() - _STRAY_AFTER:
                        old.add(Path(file))
        return old

    async def _keep_reserve(self) -> None:
        await asyncio.to_thread(reserve.keep, self._home.path)


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    """One at a time, where a glob would hold them all."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        yield from entries
