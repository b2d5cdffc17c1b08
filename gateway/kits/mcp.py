"""The tools of the operator's MCP servers."""

import asyncio
import logging
from typing import Self

from channels.recent import Recent
from gateway.access import Seat
from gateway.config.model import Config
from gateway.kits.kit import Kit, Offer, Shop
from gateway.kits.mcp_calls import Calls
from gateway.kits.mcp_servers import Source
from gateway.kits.mcp_tools import Relay, Remote, Search
from gateway.store.leftovers import Origin
from runtime.roles import Role
from runtime.tools.tool import Tool, in_thread
from runtime.workspace import Workspace

log = logging.getLogger(__name__)

# What one peer's prompt holds of them. A server that does not fit is reached by search.
_MAX_TOOLS = 30
_MAX_BYTES = 16_000


class Mcp(Kit):
    sections = ("mcp",)

    def __init__(self, shop: Shop) -> None:
        super().__init__(shop)
        self._sources = [Source(shop.home, shop.config, name) for name in shop.config.mcp]
        self._calls = Calls()
        self._tasks: dict[Source, asyncio.Task[None]] = {}
        # Peers keep the pair once they have had it, as a card may be waiting on one of its calls.
        self._searching = Recent[int, bool]()

    @property
    def connected(self) -> dict[str, bool | None]:
        """By server. None for one that runs in a peer's sandbox, and only when it is used."""
        return {s.name: s.server.connected if s.shared else None for s in self._sources}

    def start(self) -> None:
        for source in self._sources:
            if source not in self._tasks:
                self._tasks[source] = asyncio.create_task(_keep(source))

    def take_over(self, former: Self, before: Config) -> None:
        """The servers that have not changed go on running. `former` is left with the others."""
        if former is self:
            return
        self._calls, self._searching = former._calls, former._searching
        running = {source.name: source for source in former._sources}
        for number, wanted in enumerate(self._sources):
            if (source := running.get(wanted.name)) and source.runs_as(wanted.settings):
                source.settings = wanted.settings
                self._sources[number] = running.pop(source.name)
                self._tasks[source] = former._tasks.pop(source)
        former._sources = list(running.values())
        self.start()

    def offer(self, seat: Seat, role: Role | None, workspace: Workspace) -> Offer:
        sources = [source for source in self._sources if source.is_offered(seat, role)]
        tools: list[Tool] = []
        peer, room = seat.peer.id, _MAX_BYTES
        for source in sources:
            listing = source.catalogue(peer).tools
            fits = listing is not None and len(tools) + len(listing) <= _MAX_TOOLS
            plain = [tool for tool in listing.values() if tool.plain] if listing and fits else []
            if (size := sum(tool.size for tool in plain)) > room:
                plain, size = [], 0
            tools += [Remote(source, tool, self._calls) for tool in plain]
            room -= size
            # One in a sandbox is first used through them, and that card must outlast a restart.
            if listing is None or len(plain) < len(listing) or source.sandbox:
                self._searching[peer] = True
        if sources and peer in self._searching:
            tools += [Search(sources), Relay(sources, peer, self._calls)]
        return Offer(tools)

    def is_busy(self, chat_id: int, person_id: int | None) -> bool:
        def theirs(origin: Origin) -> bool:
            return origin.is_within(chat_id, person_id)

        left = (source.server.left_by(theirs) for source in self._sources)
        return bool(self._calls.running(theirs)) or any(left)

    def attached(self) -> set[int]:
        left = (s.last for each in self._sources for s in each.server.left_by(lambda _: True))
        return self._calls.chats() | {at.chat for at in left if isinstance(at, Origin)}

    def halt(self, chat_id: int, person_id: int | None) -> None:
        for call in self._calls.running(lambda origin: origin.is_within(chat_id, person_id)):
            call.task.cancel()
        for source in self._sources:
            for session in source.server.left_by(lambda at: at.is_within(chat_id, person_id)):
                session.end()

    async def release(self, peer_id: int) -> None:
        await asyncio.gather(*(source.release(peer_id) for source in self._sources))

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        self._calls.cancel([source.server for source in self._sources])
        await asyncio.gather(*(source.server.close() for source in self._sources))


async def _keep(source: Source) -> None:
    if source.shared:
        await source.server.keep(source.shared)
    elif source.sandbox and (problem := await in_thread(source.sandbox.problem)):
        log.warning("MCP server %s is not offered: %s", source.name, problem)
    else:
        await source.server.prepare()
