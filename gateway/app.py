"""Wires the gateway's parts together, runs them, and stops them in order."""

import asyncio
import logging
import os
import signal
from collections.abc import Awaitable, Callable, Mapping

from channels.protocol import Channel, Composite
from gateway.cluster.node import RELOAD
from gateway.config.load import TERMINAL
from gateway.config.server import Server
from gateway.config.watching import Sources
from gateway.delivery.lanes import Lanes
from gateway.delivery.previews import Previews
from gateway.home import Fatal
from gateway.housekeeping import Housekeeper
from gateway.lulls import AT_ONCE, Lulls
from gateway.observing.observer import Observer
from gateway.reloading.reloader import Reloader
from gateway.sessions import Sessions
from gateway.store import lulls, outbox, turns
from gateway.store.database import Signal, StoreError, Tx
from gateway.switchboard import Switchboard
from gateway.toolbox import Toolbox
from gateway.turn import Services
from gateway.waiting import nap

log = logging.getLogger(__name__)

_SWEEP_EVERY = 2  # seconds
_GRACE = 4  # for tools, and again for sends: together under a container's usual ten seconds


class Gateway:
    def __init__(self, toolbox: Toolbox, channels: Mapping[str, Channel], sources: Sources) -> None:
        self.shop = shop = toolbox.shop
        self._database = shop.database
        self.toolbox = toolbox
        self.switchboard = board = Switchboard(shop, channels, self._busy)
        self.links = board.links
        self.lanes = Lanes(shop, self.links)
        previews = Previews(shop, board.channels, self.lanes)
        self.sessions = Sessions(Services(shop, toolbox, board.channels, previews))
        self.lulls = Lulls(shop)
        self.observer = Observer(self)
        self.listen: Callable[[Server], Awaitable[None]] | None = None  # moves the listener
        self._reloader = Reloader(self, sources)
        self._store_works = False
        self._sweep_due = asyncio.Event()
        shop.node.on_signal = self._signalled

    @property
    def config_problem(self) -> str:
        """Why the configuration's files are not in force. Empty while they are."""
        return self._reloader.problem

    def parts(self) -> dict[str, bool]:
        links = {f"channel {name}": link.works for name, link in self.links.items()}
        for link in self.links.values():
            links |= link.channel.parts if isinstance(link.channel, Composite) else {}
        if (trouble := self.shop.node.troubles().get("node")) is not None:  # Redis is not needed
            links["node"] = not trouble
        return {"database": self._store_works and not self._database.trouble} | links

    async def run(self) -> None:
        """Until a signal says to stop, a channel ends, or no channel can work."""
        board, loop = self.switchboard, asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, board.over.set)
        if TERMINAL not in self.links:
            loop.add_signal_handler(signal.SIGHUP, self._hung_up, os.isatty(2))
        self.shop.node.start(self)
        self.observer.start()
        self.toolbox.start()
        await self._sweep()
        board.connect()
        tasks = [asyncio.create_task(work) for work in (self._keep_house(), self._reloader.run())]
        housekeeper = Housekeeper(self.shop.home, self._database)
        tasks.append(asyncio.create_task(self.shop.node.alone("housekeeping", housekeeper.run)))
        await board.over.wait()
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await board.disconnect(self.links)
        await self.shop.node.hand_over()
        await asyncio.gather(self.sessions.close(_GRACE), self.lulls.workers.close(0))
        await asyncio.gather(self.toolbox.close(), self.lanes.close(_GRACE))
        await asyncio.gather(
            self.observer.close(),
            self._reloader.changeover.close(),
            self.shop.models.close(),
            *(k.channel.close() for k in self.links.values()),
        )
        await self.shop.node.close()
        if board.hopeless:
            raise Fatal("No channel can connect.")

    def in_use(self) -> tuple[set[int], set[int]]:
        """The chats and the conversations that this process is at work on."""
        chats = {*self.lanes.workers.tasks, *self.lanes.previews}
        chats.update(*(kit.attached() for kit in (*self.shop.kits, *self.shop.retiring)))
        return chats, set(self.sessions.workers.tasks)

    async def abandon(self) -> None:
        """End it all, and begin nothing until `resume`: other nodes have taken it."""
        for chat_id in self.in_use()[0]:
            self.toolbox.halt(chat_id, None)
        for preview in self.lanes.previews.values():
            preview.cancel()
        await asyncio.gather(self.sessions.workers.close(0), self.lanes.workers.close(0))

    def resume(self) -> None:
        self.sessions.workers.closing = self.lanes.workers.closing = self.switchboard.over.is_set()

    def _hung_up(self, had_terminal: bool) -> None:
        if had_terminal and not os.isatty(2):  # its window was closed
            self.switchboard.over.set()
        else:
            self.shop.node.route(RELOAD)

    def _signalled(self, news: Signal) -> None:
        match news.kind:
            case "work":
                self.sessions.workers.wake(news.id)
            case "interrupt":
                self.sessions.workers.cancel(news.id)
            case "halt":
                self.toolbox.halt(news.id, news.person_id)
            case "mail":
                self.lanes.workers.wake(news.id)
            case "sweep":
                self._sweep_due.set()
            case "reload":
                self._reloader.ask()
            case "erased":
                self.sessions.forget(news.id)
                self.lulls.workers.cancel(news.id)
            case _:
                for kit in self.shop.kits:
                    kit.signalled(news)

    def _busy(self) -> bool:
        return bool(self.sessions.workers.tasks or self.lanes.workers.tasks)

    async def _keep_house(self) -> None:
        while True:
            await nap(self._sweep_due, _SWEEP_EVERY)
            await self._reloader.glance()
            await self._sweep()
            await self.switchboard.revive()
            await self.switchboard.invite_owners()

    async def _sweep(self) -> None:
        """Pick up what no signal announced: left by an earlier process, or written by another."""
        names, quiet_for = list(self.links), self.shop.config.conversations.quiet_after

        def look(tx: Tx) -> list[Signal]:
            found = {
                "work": turns.conversations_with_work(tx, names),
                "mail": outbox.chats_owed(tx, names),
                "lull": lulls.due(tx, names, quiet_for, AT_ONCE - len(self.lulls.workers.tasks)),
            }
            signals = [Signal(kind, key) for kind, keys in found.items() for key in keys]
            return self.shop.node.share(tx, signals)

        try:
            due = await self._database.read(look)
        except StoreError as error:
            log.error("The database failed: %s", error)
            self._store_works = False
            return
        self._store_works = True
        crews = {
            "work": self.sessions.workers,
            "mail": self.lanes.workers,
            "lull": self.lulls.workers,
        }
        for each in due:
            crews[each.kind].ensure(each.id)
