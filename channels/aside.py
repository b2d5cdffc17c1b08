"""Calls that nothing waits for, and that can fail without harm."""

import asyncio
import logging
from collections.abc import Awaitable
from typing import Any

log = logging.getLogger(__name__)


class Aside:
    def __init__(self, what: str, level: int = logging.DEBUG) -> None:
        """`what` names them in the log line about one that fails."""
        self._what, self._level = what, level
        self._running: set[asyncio.Future[Any]] = set()

    def start(self, call: Awaitable[object]) -> None:
        self._running.add(task := asyncio.ensure_future(call))
        task.add_done_callback(self._ended)

    async def finish(self) -> None:
        if self._running:
            await asyncio.wait(self._running)

    async def cancel(self) -> None:
        for task in self._running:
            task.cancel()
        await self.finish()

    def _ended(self, task: asyncio.Future[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.log(self._level, "%s failed: %s", self._what, error)
