"""The channels that this process serves, each of which can come and go by itself."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Collection, Mapping

from channels.events import Chat
from channels.protocol import Channel, Serving
from gateway import admission, invitations
from gateway.config.model import Config
from gateway.config.workflows import WORKFLOW
from gateway.kits.kit import Shop
from gateway.link import CONNECTING, REFUSED, STANDBY, Link
from gateway.owners import owners
from gateway.router import Router
from gateway.store.database import StoreError, Tx

log = logging.getLogger(__name__)

_TO_CONNECT = 10  # seconds for which a platform is given the chance to refuse a new credential
_ASK_EVERY = 0.1  # seconds, meanwhile, between looks at what other nodes have found


class Switchboard:
    def __init__(
        self, shop: Shop, channels: Mapping[str, Channel], busy: Callable[[], bool]
    ) -> None:
        self._shop, self._busy = shop, busy
        # Both are changed in place, since sessions and lanes hold them.
        self.channels: dict[str, Channel] = {}
        self.links: dict[str, Link] = {}
        self.over = asyncio.Event()  # a channel has ended, or none can work
        self.hopeless = False
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._refused: set[str] = set()
        self._uninvited: list[str] = []
        self._reloaded = False
        self.replace(channels, ())

    def replace(self, opened: Mapping[str, Channel], removed: Collection[str]) -> None:
        for name in removed:
            del self.channels[name], self.links[name]
        for name, channel in opened.items():
            if isinstance(channel, Serving):
                channel.serve_with(self._shop.node, name)
            router = Router(self._shop, name, channel.capabilities)
            self.channels[name], self.links[name] = channel, Link(channel, router, self._busy)

    def connect(self) -> None:
        """Each that is not receiving, so one that was refused is tried again."""
        for name in self.links:
            self._connect(name)

    def keeping(self, names: Collection[str]) -> contextlib.AbstractAsyncContextManager[None]:
        """Those that this node receives for stay with it, however often they reconnect."""
        return self._shop.node.keeping([f"channel {name}" for name in names])

    async def revive(self) -> None:
        """A link that was refused stands by again, once its settings work on another node."""
        for name, cause in (await self._verdicts(self._refused)).items():
            if not cause and name in self._refused:
                self._connect(name)

    async def disconnect(self, names: Collection[str]) -> None:
        self._reloaded = True
        self._refused.difference_update(names)
        if tasks := [self._tasks.pop(name) for name in names if name in self._tasks]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def judged(self, names: Collection[str]) -> tuple[list[str], list[str]]:
        """Those whose credentials are refused at the first try, and those that no node tries."""
        deadline = time.monotonic() + _TO_CONNECT
        while True:
            afar = [name for name in names if self.links[name].cause == STANDBY]
            heard = await self._verdicts(afar)
            causes = {n: heard.get(n) if n in afar else self.links[n].cause for n in sorted(names)}
            if time.monotonic() > deadline or not {None, STANDBY, CONNECTING} & {*causes.values()}:
                refused = [name for name, cause in causes.items() if cause == REFUSED]
                return refused, [name for name, cause in causes.items() if cause is None]
            await asyncio.sleep(_ASK_EVERY if afar else 0.02)

    async def invite_owners(self, names: Collection[str] = ()) -> None:
        """Print a pairing code for each that has no owner, and the way in to each web chat.

        Codes are stored, so those that a full disk keeps back are left for the next call.
        """
        due, self._uninvited = [n for n in (*self._uninvited, *names) if n in self.channels], []
        try:
            if due:
                await self._invite(list(dict.fromkeys(due)))
        except StoreError as error:
            self._uninvited += due
            if names:
                log.error("Pairing codes and links wait for the database: %s", error)

    async def _invite(self, names: list[str]) -> None:
        def codes(tx: Tx, config: Config) -> list[tuple[str, str]]:
            admission.forget_listed_knocks(tx, config)
            ownerless = [name for name in names if not owners(tx, config, name)]
            return [(name, admission.new_code(tx, f"owner {name}")) for name in ownerless]

        prefixes = {name: self.channels[name].capabilities(Chat("")).prefix for name in names}
        for name, code in await self._shop.database.run(codes, self._shop.config):
            print(f"To own {name}, send this to the bot: {prefixes[name]}pair {code}", flush=True)
        await invitations.welcome(self._shop.database, self._shop.config, names)

    async def _verdicts(self, names: Collection[str]) -> dict[str, str]:
        settings = {name: self._shop.config.channels[name] for name in names}
        with contextlib.suppress(StoreError):
            return await self._shop.node.verdicts(settings) if names else {}
        return {}

    def _connect(self, name: str) -> None:
        if name not in self._tasks or self._tasks[name].done():
            self._refused.discard(name)
            self._tasks[name] = asyncio.create_task(self._receive(self.links[name]))

    async def _receive(self, link: Link) -> None:
        node = self._shop.node

        async def run() -> bool:
            if not (ended := await link.run()):
                await node.tell_refused(link.name, self._shop.config.channels[link.name])
            return ended

        # Any node takes what comes by HTTP. A platform is connected to by one.
        if isinstance(link.channel, Serving) or link.name == WORKFLOW:
            ended = await link.run()
        else:
            ended = await node.alone(f"channel {link.name}", run, link.stand_by)
        if ended:
            self.over.set()
            return
        self._refused.add(link.name)
        # Someone who is editing the file must not bring the gateway down with a wrong token.
        if self._refused >= self.links.keys() and not self._reloaded:
            self.hopeless = True
            self.over.set()
