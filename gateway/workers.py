"""One task for each key that has work, and none for a key that has not."""

import asyncio
import contextvars
import logging
from collections.abc import Awaitable, Callable

from gateway.store.database import Fenced, StoreError

log = logging.getLogger(__name__)


class Workers:
    def __init__(self, work: Callable[[int], Awaitable[None]]) -> None:
        self._work = work
        self._due: set[int] = set()
        self.tasks: dict[int, asyncio.Task[None]] = {}
        self.closing = False

    def wake(self, key: int) -> None:
        """Have the work run once more, after any run that is under way."""
        self._due.add(key)
        if key not in self.tasks and not self.closing:
            # Not in the waker's context, or the work would be logged as part of its turn.
            task = asyncio.create_task(self._work_once(key), context=contextvars.Context())
            self.tasks[key] = task
            task.add_done_callback(lambda _: self._finished(key))

    def ensure(self, key: int) -> None:
        if key not in self.tasks:
            self.wake(key)

    def cancel(self, key: int) -> None:
        if task := self.tasks.get(key):
            task.cancel()

    async def close(self, grace: float) -> None:
        self.closing = True
        if tasks := list(self.tasks.values()):
            _, late = await asyncio.wait(tasks, timeout=grace)
            for task in late:
                task.cancel()
            await asyncio.wait(tasks)

    async def _work_once(self, key: int) -> None:
        self._due.discard(key)
        try:
            await self._work(key)
        except Fenced:  # the node says so once, for all its work
            pass
        except StoreError as error:  # what is left undone is stored, and the next sweep finds it
            log.error("The database failed: %s", error)
        except Exception:
            log.exception("%s failed for %s", self._work.__qualname__, key)

    def _finished(self, key: int) -> None:
        del self.tasks[key]
        if key in self._due:
            self.wake(key)
