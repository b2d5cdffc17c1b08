"""One node of a cluster: how it joins, what work is its own, and how it leaves."""

import asyncio
import contextlib
import logging
import socket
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
from gateway.cluster.node import SWEEP, Listed, Node
from gateway.cluster.notices import BLOCK, Notices
from gateway.cluster.pulse import Pulse, clock
from gateway.cluster.rates import Rates
from gateway.cluster.relay import Relay
from gateway.cluster.volume import Volume
from gateway.config.cluster import ClusterSettings
from gateway.home import Fatal, Home
from gateway.observing.feed import Listener
from gateway.store import erasures, leases, leftovers, memories
from gateway.store.database import Scope, Signal, StoreError, Tx
from gateway.store.postgres import NO_NODE, Postgres
from gateway.waiting import nap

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
        self.name = f"{socket.gethostname()} {listen}"
        self.leaving = False
        self._volume = Volume(home, workspaces)
        self._pulse = Pulse(database, settings.lease)
        self._duties = Duties(self, database, self._pulse)
        self._tasks: set[asyncio.Task[None]] = set()
        self._due = asyncio.Event()
        self._erasing = asyncio.Event()
        self._unheld: dict[Signal, int] = {}  # and for how many sweeps
        self._unannounced_until = 0.0  # a node has left work behind, which has no notices
        greet(settings)  # an outage is logged once the node listens
        asked_at = clock()
        try:
            self.id, others, self._dismissed = database.run_now(self._join)
        except StoreError as error:
            raise Fatal(f"Cannot join the cluster: {error}") from None
        except OSError as error:
            raise Fatal(f"Cannot share {home.path}: {error.strerror}.") from None
        self.prefix = f"peergate:{home.token}:"  # of its keys, so that clusters can share a Redis
        self.redis = Redis.from_url(
            settings.redis_url,
            protocol=2,
            retry=Retry(NoBackoff(), 0),
            socket_timeout=2 * BLOCK,
            socket_connect_timeout=BLOCK,
        )
        self.notices = Notices(self.redis, self.prefix, self._hear)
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
        self._become(self.id, asked_at)
        self._pulse.on_dismissal = self._dismissed.append
        self._pulse.start()
        try:  # only now, so that nodes which start together see each other
            self._volume.verify(lambda: database.run_now(leases.ends), others, settings.lease)
        except BaseException:
            self.leave()
            self._volume.forget(self.id)
            raise

    def route(self, signal: Signal) -> None:
        # Work goes by Redis even to this node, so one node runs as any number do.
        if signal.kind == "work" or (signal.kind == "mail" and signal.holder not in self._us):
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
        for node in self._dismissed:
            dismissed(node)
        self._reader = self._begin(self.notices.read_work())
        for work in (self.notices.send(), self.notices.read_news(), self._tend()):
            self._begin(work)
        for work in (self._relay.answer(gateway.shop.feed), self._relay.keep_asking()):
            self._begin(work)
        for work in (self._bus.send(), self._bus.read(), self._roster.run(gateway)):
            self._begin(work)
        self._watch()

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
        """What it holds, a part of what nobody holds, and all that has waited through a sweep more.

        Work that has only just appeared is left to the node that its notice has reached.
        """
        found, _ = leases.locate(tx, found)
        self._unheld = {each: self._unheld.get(each, 0) + 1 for each in found if not each.holder}
        ours = [each for each in found if each.holder == tx.node]
        if self.leaving or not self._unheld:
            return ours
        able = [m.id for m in leases.members(tx) if m.seconds_left > 0 and not m.leaving]
        announced = len(able) > 1 and not self.notices.trouble and clock() > self._unannounced_until
        for each, sweeps in self._unheld.items():
            sweeps -= announced and each.kind != "lull"
            if sweeps > 1 or (sweeps and able and able[each.id % len(able)] == tx.node):
                ours.append(each)
        return ours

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
        self.leaving, sessions = True, self._gateway.sessions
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
        self._pulse.stop(self.id)

    @property
    def _us(self) -> tuple[int | None, ...]:
        return None, self.id

    def _join(self, tx: Tx) -> tuple[int, list[leases.Member], list[int]]:
        others = leases.members(tx)
        # After a crash and a restart in the same place, there is no need to wait out the lease.
        ended = [m.id for m in others if m.name == self.name and self._volume.has_ended(m.id)]
        for node in ended:
            leases.dismiss(tx, node)
        self._volume.mark_workspaces(others := leases.live(tx))
        return self._sign_on(tx), others, ended

    def _sign_on(self, tx: Tx) -> int:
        self._volume.sign(node := leases.join(tx, self.name, self._settings.lease))
        return node

    def _become(self, node: int, asked_at: float) -> None:
        self.id = self._database.node = self.notices.node = node
        self._pulse.renewed(node, asked_at)
        log.info("This is node %s of the cluster", node)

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
            self._unannounced_until = clock() + 3 * _TICK
            self._duties.look_again()
        self.on_signal(signal)

    def _watch(self) -> None:
        """For as long as the loop runs, since every other task may be waiting for the database."""
        self._database.stopping = self._gateway.switchboard.over.is_set()
        self._pulse.cut_if_silent()
        asyncio.get_running_loop().call_later(_TICK, self._watch)

    async def _tend(self) -> None:
        while True:
            await nap(self._due, _TICK)
            self._pulse.loop_turned_at = clock()
            try:
                if self._pulse.lost == self.id or self._database.node != self.id:
                    await self._rejoin()
                await self._gateway.sessions.drop_overtaken()
                await self._leftovers.tend()
                await self._release_idle()
            except (StoreError, OSError) as error:
                log.debug("The node's leases were not tended: %s", error)

    async def _release_idle(self) -> None:
        """Work that begins later is queued behind this, and takes its chat again."""
        in_use = self._gateway.in_use()
        if await self._database.within(Scope(), leases.release_chats, *in_use) and self.leaving:
            self.route(SWEEP)

    async def _rejoin(self) -> None:
        """As a new node, once nothing is left that believes in the old one's leases."""
        former = self.id
        if self._database.node != NO_NODE:
            log.error("This node has lost its lease, so it drops its work and joins again")
        self._database.node = NO_NODE
        await self._gateway.abandon()
        if self.leaving:
            return
        asked_at = clock()

        def again(tx: Tx) -> int:
            leases.dismiss(tx, former)
            return self._sign_on(tx)

        await self._database.read(lambda tx: None)  # so that all the old work has been fenced
        self._become(await asyncio.to_thread(self._database.run_unfenced, again), asked_at)
        self._gateway.resume()
        self._reader.cancel()
        self._reader = self._begin(self.notices.read_work())
        await self._clear_up_after(former)

    async def _clear_up_after(self, node: int) -> None:
        self.route(SWEEP)
        await self.notices.forget(node)
        with contextlib.suppress(OSError):
            await asyncio.to_thread(self._volume.forget, node)
