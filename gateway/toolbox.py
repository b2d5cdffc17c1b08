"""All the kits, as one."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from msgspec import json

from channels.catalogue import Problem
from gateway.access import Seat
from gateway.config.model import Config
from gateway.home import Fatal, Home
from gateway.kits.basics import Basics
from gateway.kits.kit import ChatContext, Kit, Offer, Order, Told
from gateway.kits.mcp import Mcp
from gateway.kits.pictures import Pictures
from gateway.kits.plugins import Plugins, registered
from gateway.kits.skills import Skills
from gateway.kits.terminal import Terminal
from gateway.kits.undo import Undo
from gateway.kits.web import Web
from gateway.store.outbox import Post
from runtime.roles import Role
from runtime.tools.tool import Context, FunctionTool, Output, Tool
from runtime.workspace import Workspace

_KITS: tuple[type[Kit], ...] = (Basics, Terminal, Web, Pictures, Skills, Plugins, Mcp, Undo)
_BUILT_IN = frozenset(name for kit in _KITS for name in kit.names)


def tool_names() -> frozenset[str]:
    """What a role's `tools` can list. It selects MCP servers by their own names."""
    return _BUILT_IN | {point.name for point in registered()}


class Toolbox:
    def __init__(self, home: Home, config: Config) -> None:
        names = [point.name for point in registered()]
        if twice := [name for name in names if name in _BUILT_IN or names.count(name) > 1]:
            raise Fatal(f"An installed package registers the tool {twice[0]}, whose name is taken.")
        self._kits = [kit(home, config) for kit in _KITS]
        self.orders = {
            name: _as_tool(name, order) for kit in self._kits for name, order in kit.orders.items()
        }

    def start(self) -> None:
        for kit in self._kits:
            kit.start()

    def offer(self, seat: Seat, role: Role | None, workspace: Workspace) -> Offer:
        """Blocks."""
        offers = [kit.offer(seat, role, workspace) for kit in self._kits]
        left_out = tool_names() - role.tools if role and role.tools is not None else ()
        tools: dict[str, Tool] = {}
        for tool in (tool for offer in offers for tool in offer.tools if tool.name not in left_out):
            tools.setdefault(tool.name, tool)
        prompt = "\n\n".join(offer.prompt for offer in offers if offer.prompt)
        return Offer(
            list(tools.values()), prompt, [path for offer in offers for path in offer.folders]
        )

    @contextlib.asynccontextmanager
    async def changing(self, context: Context) -> AsyncIterator[None]:
        assert isinstance(context, ChatContext)
        async with contextlib.AsyncExitStack() as stack:
            for kit in self._kits:
                await stack.enter_async_context(kit.changing(context))
            yield

    def is_busy(self, chat_id: int, person_id: int | None) -> bool:
        return any(kit.is_busy(chat_id, person_id) for kit in self._kits)

    def halt(self, chat_id: int, person_id: int | None) -> None:
        for kit in self._kits:
            kit.halt(chat_id, person_id)

    async def close(self) -> None:
        await asyncio.gather(*(kit.close() for kit in self._kits))


def _as_tool(name: str, order: Order) -> Tool:
    async def run(context: ChatContext, words: str) -> Output:
        try:
            told = await order(context, words)
        except Problem as problem:
            told = Told([Post(blocks=[context.seat.voice.line(problem.key, **problem.values)])])
        return Output(told.note, posts=json.encode(told.posts).decode(), rewind_to=told.rewind_to)

    return FunctionTool(function=run, name=name, effect="talk", repeatable=True, seconds=600)
