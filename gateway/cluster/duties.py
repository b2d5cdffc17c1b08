"""What one node at a time does, such as receiving a channel, under a lease of that name."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from typing import TypeVar

from gateway.cluster.membership import Membership
from gateway.store import leases
from gateway.store.database import Database, Scope, StoreError

T = TypeVar("T")

_TICK = 1  # seconds


class Duties:
    def __init__(self, member: Membership, database: Database, freed: Callable[[], None]) -> None:
        self._member, self._database, self._pulse = member, database, member.pulse
        self._freed = freed
        self._unreleased: set[str] = set()  # since the database failed
        self._waiting: dict[str, asyncio.Event] = {}  # for a lease
        self._elsewhere: set[str] = set()  # of those, the ones that another node was seen to hold
        self._alone: set[str] = set()  # what it runs, or waits to
        self._kept: Collection[str] = ()
        self._one_by_one = defaultdict[str, asyncio.Lock](asyncio.Lock)

    def look_again(self) -> None:
        """A lease may have become free."""
        for news in self._waiting.values():
            news.set()

    async def tend(self) -> None:
        """Once a second, and with one look for all that wait."""
        names = list(self._elsewhere)
        held = await self._database.read(leases.held_elsewhere, names) if names else ()
        for name, news in self._waiting.items():
            if name not in held:
                news.set()
        for name in list(self._unreleased):  # or no other node could take it while this one lives
            await self._release(name)

    async def alone(
        self,
        name: str,
        work: Callable[[], Awaitable[T]],
        elsewhere: Callable[[], None] | None = None,
    ) -> T:
        # Or a task that a reload has cancelled would give up its successor's lease.
        async with self._one_by_one[name]:
            return await self._while_held(name, work, elsewhere)

    @contextlib.asynccontextmanager
    async def keeping(self, names: Collection[str]) -> AsyncIterator[None]:
        self._kept = names
        try:
            yield
        finally:
            self._kept = ()
            await asyncio.sleep(0)  # for a task that has just been made to run one again
            for name in names:
                await self._release(name)

    async def _while_held(
        self, name: str, work: Callable[[], Awaitable[T]], elsewhere: Callable[[], None] | None
    ) -> T:
        self._alone.add(name)
        try:
            while True:
                node = await self._take(name, elsewhere)
                task = asyncio.ensure_future(work())
                try:
                    while self._member.id == node and (seconds := self._pulse.sure_for) > 0:
                        if (await asyncio.wait([task], timeout=min(seconds, _TICK)))[0]:
                            return task.result()
                finally:
                    task.cancel()
                    await asyncio.wait([task])
                    if elsewhere and task.cancelled():
                        elsewhere()
        finally:
            self._alone.discard(name)
            await self._release(name)

    async def _take(self, name: str, elsewhere: Callable[[], None] | None) -> int:
        news = self._waiting[name] = asyncio.Event()
        try:
            while True:
                self._elsewhere.discard(name)
                with contextlib.suppress(StoreError):
                    if self._pulse.sure_for > 0 and not self._member.leaving:
                        node = self._member.id
                        if await self._database.within(Scope(), leases.take, name):
                            return node
                        self._elsewhere.add(name)
                        if elsewhere:
                            elsewhere()
                await news.wait()
                news.clear()
        finally:
            del self._waiting[name]
            self._elsewhere.discard(name)

    async def _release(self, name: str) -> None:
        self._unreleased.discard(name)
        if name not in self._kept and name not in self._alone:
            try:
                if await self._database.within(Scope(), leases.release, name):
                    self._freed()
            except StoreError:
                self._unreleased.add(name)
