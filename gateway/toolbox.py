"""All the kits, as one."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator

from msgspec import json

from channels.catalogue import Problem
from gateway.access import Seat
from gateway.config.mistakes import blamed
from gateway.config.model import Config
from gateway.home import Fatal
from gateway.kits.basics import Basics
from gateway.kits.connections import Connections
from gateway.kits.delegation import Delegation
from gateway.kits.history import Past
from gateway.kits.kit import ChatContext, Kit, Offer, Order, Shop, Told
from gateway.kits.mcp import Mcp
from gateway.kits.memory import Memory
from gateway.kits.notes import Notes
from gateway.kits.pictures import Pictures
from gateway.kits.plugins import Plugins
from gateway.kits.schedules import Schedules
from gateway.kits.scripts import Scripts
from gateway.kits.skills import Skills
from gateway.kits.terminal import Terminal
from gateway.kits.undo import Undo
from gateway.kits.web import Web
from gateway.kits.workflows import Workflows
from gateway.store.outbox import Post
from runtime.entries import Recalled
from runtime.roles import Role
from runtime.tools.tool import Context, FunctionTool, Output, Tool
from runtime.workspace import Workspace

_KITS: tuple[type[Kit], ...] = (
    *(Basics, Terminal, Web, Pictures, Memory, Past, Delegation, Schedules),
    *(Scripts, Connections, Skills, Plugins, Mcp, Undo, Notes, Workflows),
)


class Toolbox:
    def __init__(self, shop: Shop) -> None:
        self.shop = shop
        self._kits = shop.kits
        self._kits += [kit(shop) for kit in _KITS]
        uses = Counter(name for kit in self._kits for name in kit.names)
        if twice := [name for name, count in uses.items() if count > 1]:
            raise Fatal(f"An installed package registers the tool {twice[0]}, whose name is taken.")
        self.orders = _orders(self._kits)

    def start(self) -> None:
        for kit in self._kits:
            kit.start()

    def renewed(self, before: Config) -> list[Kit]:
        """For a configuration on trial. Blocks, and changes nothing."""
        kits = []
        for kit in self._kits:
            with blamed(self.shop.home.config, next(iter(kit.sections), "")):
                kits.append(kit.renewed(before))
        return kits

    def replace(self, kits: list[Kit], before: Config) -> list[Kit]:
        """Return those that are to `retire`."""
        formers, self._kits[:] = list(self._kits), kits
        self.orders = _orders(kits)
        for kit, former in zip(kits, formers, strict=True):
            kit.take_over(former, before)
        replaced = [former for former in formers if former not in kits]
        self.shop.retiring += replaced
        return replaced

    async def retire(self, kits: list[Kit]) -> None:
        try:
            await asyncio.gather(*(kit.close() for kit in kits))
        finally:
            self.shop.retiring = [kit for kit in self.shop.retiring if kit not in kits]

    def offer(self, seat: Seat, role: Role | None, workspace: Workspace) -> Offer:
        """Blocks."""
        offers = [kit.offer(seat, role, workspace) for kit in self._kits]
        left_out = role.withheld if role else frozenset[str]()
        if role and role.tools is not None:
            left_out |= self.shop.tool_names - role.tools
        tools: dict[str, Tool] = {}
        for tool in (tool for offer in offers for tool in offer.tools if tool.name not in left_out):
            tools.setdefault(tool.name, tool)
        prompt = "\n\n".join(offer.prompt for offer in offers if offer.prompt)
        return Offer(
            list(tools.values()), prompt, [path for offer in offers for path in offer.folders]
        )

    async def recall(self, context: ChatContext) -> list[Recalled]:
        return [recalled for kit in self._kits if (recalled := await kit.recall(context))]

    @contextlib.asynccontextmanager
    async def changing(self, context: Context) -> AsyncIterator[None]:
        assert isinstance(context, ChatContext)
        async with contextlib.AsyncExitStack() as stack:
            for kit in self._kits:
                await stack.enter_async_context(kit.changing(context))
            yield

    def halt(self, chat_id: int, person_id: int | None) -> None:
        for kit in (*self._kits, *self.shop.retiring):
            kit.halt(chat_id, person_id)

    async def close(self) -> None:
        await asyncio.gather(*(kit.close() for kit in self._kits))


def _orders(kits: list[Kit]) -> dict[str, Tool]:
    return {name: _as_tool(name, order) for kit in kits for name, order in kit.orders.items()}


def _as_tool(name: str, order: Order) -> Tool:
    async def run(context: ChatContext, words: str) -> Output:
        try:
            told = await order(context, words)
        except Problem as problem:
            told = Told([Post(blocks=[context.seat.voice.line(problem.key, **problem.values)])])
        return Output(told.note, posts=json.encode(told.posts).decode())

    return FunctionTool(function=run, name=name, effect="talk", repeatable=True, seconds=600)
