"""One node of a cluster: it wires the cluster's parts together, and runs them."""

import asyncio
import contextlib
import logging
from collections.abc import (
    Awaitable,
    Callable,
    Collection,
    Coroutine,
    Mapping,
    Sequence,
)
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from channels.settings import ChannelSettings
from gateway.cluster import roster, verdicts
from gateway.cluster.bus import Bus
from gateway.cluster.duties import Duties
from gateway.cluster.erasing import let_go
from gateway.cluster.greeting import greet
from gateway.cluster.leftovers import Leftovers
from gateway.cluster.membership import Membership
from gateway.cluster.node import SWEEP, Listed, Node
from gateway.cluster.notices import BLOCK, Notices
from gateway.cluster.pulse import clock
from gateway.cluster.rates import Rates
from gateway.cluster.relay import Relay
from gateway.cluster.shares import Shares
from gateway.config.cluster import ClusterSettings
from gateway.home import Home
from gateway.observing.feed import Listener
from gateway.store import erasures, leases, leftovers, memories
from gateway.store.database import Scope, Signal, StoreError, Tx
from gateway.store.postgres import Postgres

if TYPE_CHECKING:
    from gateway.app import Gateway
    from gateway.kits.kit import ChatContext

log = logging.getLogger(__name__)

T = TypeVar("T")

_TICK = 1  # seconds
_GLANCE = 0.05


class Member(Node):
    """It has joined once it is made, and is a member until `leave`."""

    look_every = _TICK
    shares_places = True
    _gateway: "Gateway"

    def __init__(
        self,
        home: Home,
        database: Postgres,
        settings: ClusterSettings,
        listen: str,
        workspaces: Sequence[Path] = (),
    ) -> None:
        super().__init__(database)
        self._database, self._settings = database, settings
        greet(settings)  # an outage is logged once the node listens
        self._membership = Membership(home, database, settings.lease, listen, workspaces)
        self._pulse = self._membership.pulse
        self._duties = Duties(self._membership, database, freed=lambda: self.route(SWEEP))
        self._shares = Shares()
        self._tasks: set[asyncio.Task[None]] = set()
        self._due = asyncio.Event()
        self._erasing = asyncio.Event()
        self.prefix = f"peergate:{home.token}:"  # of its keys, so that clusters can share a Redis
        self.redis = Redis.from_url(
            settings.redis_url,
            protocol=2,
            retry=Retry(NoBackoff(), 0),
            socket_timeout=2 * BLOCK,
            socket_connect_timeout=BLOCK,
        )
        self.notices = Notices(self.redis, self.prefix, self.id, self._hear)
        self._roster = roster.Roster(settings.lease)
        self._bus = Bus(self.redis, self.prefix, self.id)
        self._relay = Relay(self._bus)
        self._rates = Rates(
            self.redis,
            self.prefix,
            is_down=lambda: bool(self.notices.trouble),
            size=lambda: self.size,
            begin=self._begin,
        )

    @property
    def id(self) -> int:
        return self._membership.id

    def route(self, signal: Signal) -> None:
        # Work goes by Redis even to this node, so one node runs as any number do.
        is_elsewhere = signal.holder not in (None, self.id)
        if signal.kind == "work" or (signal.kind == "mail" and is_elsewhere):
            self.notices.offer(signal)
            return
        self._hear(signal, from_here=True)
        if signal.kind not in ("mail", memories.CHANGED):
            self.notices.tell_others(signal)

    def start(self, gateway: "Gateway") -> None:
        self._gateway, loop = gateway, asyncio.get_running_loop()

        def dismissed(node: int) -> None:
            loop.call_soon_threadsafe(lambda: self._begin(self._clear_up_after(node)))

        self._leftovers = Leftovers(gateway)
        self._begin(let_go(self, gateway, self._erasing))
        self._pulse.on_dismissal = dismissed
        for node in self._membership.dismissed:
            dismissed(node)
        self._reader = self._begin(self.notices.read_work())
        for work in (self.notices.send(), self.notices.read_news(), self._tend()):
            self._begin(work)
        for work in (self._relay.answer(gateway.shop.feed), self._relay.keep_asking()):
            self._begin(work)
        for work in (self._bus.send(), self._bus.read(), self._roster.run(gateway)):
            self._begin(work)
        self._tick()

    @property
    def is_sure(self) -> bool:
        return self._pulse.sure_for > 0

    async def sure(self) -> None:
        while not self.is_sure:  # noqa: ASYNC110 - the lease is renewed by another thread
            await asyncio.sleep(_GLANCE)

    async def alone(
        self,
        name: str,
        work: Callable[[], Awaitable[T]],
        elsewhere: Callable[[], None] | None = None,
    ) -> T:
        return await self._duties.alone(name, work, elsewhere)

    def keeping(self, names: Collection[str]) -> AbstractAsyncContextManager[None]:
        return self._duties.keeping(names)

    async def tell_refused(self, name: str, settings: ChannelSettings) -> None:
        with contextlib.suppress(StoreError):  # then the others give up waiting for a verdict
            await self._database.within(Scope(), verdicts.refuse, name, settings)

    async def verdicts(self, settings: Mapping[str, ChannelSettings]) -> dict[str, str]:
        return await self._database.read(verdicts.on, settings)

    def running(self, context: "ChatContext", lasting: bool) -> AbstractAsyncContextManager[object]:
        return self._leftovers.running(context, lasting)

    async def writes_elsewhere(self, context: "ChatContext", folder: Path) -> bool:
        if folder == context.workspace.private:
            return False
        found = await self._database.read(leftovers.folders_elsewhere, context.seat.peer.id)
        return any(folder.is_relative_to(f) or Path(f).is_relative_to(folder) for f in found)

    def share(self, tx: Tx, found: list[Signal]) -> list[Signal]:
        return self._shares.ours(tx, found, self._membership.leaving, not self.notices.trouble)

    @property
    def size(self) -> int:
        return len({self.id, *self._roster.able})

    @property
    def leads(self) -> bool:
        return self._roster.able[:1] == [self.id] and not self._gateway.switchboard.over.is_set()

    def troubles(self) -> dict[str, str]:
        if not self._tasks:  # it listens before it starts
            return {"node": "starting"}
        stops = self._gateway.switchboard.over.is_set()
        return {
            "node": "leaving" if stops else "" if self.is_sure else "no_lease",
            "redis": "unreachable" if self.notices.trouble else "",
        }

    def listed(self, tx: Tx) -> list[Listed]:
        return roster.listed(tx)

    def tell(self, topic: str, word: bytes) -> None:
        self._bus.tell(topic, word)

    def hearing(
        self, topic: str, listener: Callable[[bytes], None]
    ) -> AbstractContextManager[None]:
        return self._bus.hearing(topic, listener)

    def following(self, listener: Listener) -> AbstractContextManager[None]:
        return self._relay.following(listener)

    async def reserve(self, name: str, gap: float, patience: float) -> float:
        return await self._rates.reserve(name, gap, patience)

    def hold_back(self, name: str, seconds: float) -> None:
        self._rates.hold_back(name, seconds)

    def place(self, name: str, most: int) -> AbstractAsyncContextManager[bool]:
        return self._rates.place(name, most)

    async def hand_over(self) -> None:
        """Steps that are under way may end. Each chat goes to another node as soon as it can."""
        self._membership.leaving, sessions = True, self._gateway.sessions
        self._reader.cancel()
        sessions.wind_down()
        with contextlib.suppress(StoreError, TimeoutError):
            async with asyncio.timeout(self._settings.handover):
                await self._database.within(Scope(), leases.set_leaving)
                while sessions.workers.tasks or self._gateway.lanes.is_sending:
                    await self._release_idle()
                    await asyncio.sleep(_GLANCE)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        with contextlib.suppress(StoreError):
            await self._database.read(lambda tx: None)  # what is still queued commits first
        await asyncio.to_thread(self.leave)
        await self._clear_up_after(self.id)
        await self.notices.flush()
        await self.redis.aclose()

    def leave(self) -> None:
        self._membership.leave()

    def _begin(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("This node has failed, and leaves the cluster", exc_info=error)
            self._gateway.switchboard.over.set()

    def _hear(self, signal: Signal, from_here: bool = False) -> None:
        if signal.kind in ("interrupt", "halt") and not from_here:
            self._due.set()  # it may come late, when the next turn is running already
            return
        if signal.kind == erasures.BEGUN:
            self._erasing.set()
        if signal.kind == SWEEP.kind:
            self._shares.left_behind()
            self._duties.look_again()
        self.on_signal(signal)

    def _tick(self) -> None:
        """For as long as the loop runs, since every task may be waiting for the database.

        All that looks once a second is woken here, so that the looks share a transaction.
        """
        self._database.stopping = self._gateway.switchboard.over.is_set()
        self._pulse.cut_if_silent()
        for due in (self._due, self._erasing, self._roster.due):
            due.set()
        asyncio.get_running_loop().call_later(_TICK, self._tick)

    async def _tend(self) -> None:
        while await self._due.wait():
            self._due.clear()
            self._pulse.loop_turned_at = clock()
            try:
                if self._membership.is_lost:
                    await self._rejoin()
                await asyncio.gather(
                    self._gateway.sessions.drop_overtaken(),
                    self._leftovers.tend(),
                    self._release_idle(),
                    self._duties.tend(),
                )
            except (StoreError, OSError) as error:
                log.debug("The node's leases were not tended: %s", error)

    async def _release_idle(self) -> None:
        """Work that begins later is queued behind this, and takes its chat again."""
        in_use = self._gateway.in_use()
        released = await self._database.within(Scope(), leases.release_chats, *in_use)
        if released and self._membership.leaving:
            self.route(SWEEP)

    async def _rejoin(self) -> None:
        former = self.id
        self._membership.give_up()
        await self._gateway.abandon()
        if self._membership.leaving:
            return
        await self._membership.rejoin()
        self.notices.node = self.id
        self._gateway.resume()
        self._reader.cancel()
        self._reader = self._begin(self.notices.read_work())
        await self._clear_up_after(former)

    async def _clear_up_after(self, node: int) -> None:
        self.route(SWEEP)
        await self.notices.forget(node)
        await self._membership.forget(node)
