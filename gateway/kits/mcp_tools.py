"""A server's tool as one of ours, and the pair through which a large catalogue is reached."""

import asyncio
import contextlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from gateway.kits.kit import NOT_PERMITTED, ChatContext, permit
from gateway.kits.mcp_calls import Calls
from gateway.kits.mcp_servers import Source
from runtime.history import History
from runtime.mcp.catalogue import Listed, search
from runtime.mcp.schemas import faults
from runtime.messages import Exchange
from runtime.tools.tool import MAX_OUTPUT, Context, Output, Plan, ToolError, in_thread

_FOUND = 8
_STARTING = 150  # seconds that a call may spend on opening sessions, beyond its own limit
_SEARCH_PATIENCE = 30


@dataclass(frozen=True, slots=True)
class Remote:
    source: Source
    listed: Listed
    calls: Calls
    relayed: bool = False
    blocks: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return self.listed.name

    @property
    def description(self) -> str:
        return self.listed.description

    @property
    def schema(self) -> dict[str, Any]:
        return self.listed.schema

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return _checked(self.schema, arguments)

    def plan(self, context: Context, arguments: dict[str, Any]) -> Plan:
        assert isinstance(context, ChatContext)
        settings, seat = self.source.settings, context.seat
        effect = settings.effect_of(self.listed.tool, self.listed.read_only)
        permit(seat, settings.allow, writes=effect == "workspace")
        if effect == "workspace" and settings.sandbox and seat.profile.network:
            effect = "outside"  # as for the terminal
        if effect == "outside":
            self._check_repeat(context.history)
        # One that may ask is never run beside others, which would hold up its form.
        repeatable = effect == "read" and not settings.forms
        writes = effect == "workspace" or (settings.sandbox and effect != "read")
        return Plan(effect, repeatable, writes, seconds=settings.timeout + _STARTING)

    def _check_repeat(self, history: History) -> None:
        """A repeat needs approval, but the executor knows it only by the name that was called."""
        own, other = (Relay.name, self.name) if self.relayed else (self.name, Relay.name)
        if other not in history.unknown or own in history.unknown:
            return
        if self.relayed or any(
            call.name == other
            and f'"{self.name}"' in call.arguments
            and message.results[call.id].status == "unknown"
            for message in history.messages
            if isinstance(message, Exchange)
            for call in message.reply.calls
        ):
            raise ToolError(f"An earlier call's outcome is unknown. Call {other} to repeat it.")

    async def run(self, context: Context, arguments: dict[str, Any]) -> Output:
        assert isinstance(context, ChatContext)
        route = self.source.route(context)
        async with context.shop.node.running(context, lasting=bool(self.source.sandbox)):
            return await self.calls.run(context, self.source.server, route, self.listed, arguments)


@dataclass(frozen=True, slots=True)
class Search:
    sources: Sequence[Source]
    name: ClassVar[str] = "mcp_search"
    blocks: ClassVar[bool] = False
    schema: ClassVar[dict[str, Any]] = {
        "type": "object",
        "properties": {"query": {"type": "string"}},
        "required": ["query"],
    }

    @property
    def description(self) -> str:
        names = ", ".join(source.name for source in self.sources)
        return f"Find more tools by keywords, on the servers: {names}. Run them with mcp_call."

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return _checked(self.schema, arguments)

    def plan(self, context: Context, arguments: dict[str, Any]) -> Plan:
        return Plan("read", repeatable=True)

    async def run(self, context: Context, arguments: dict[str, Any]) -> Output:
        assert isinstance(context, ChatContext)
        sources = [s for s in self.sources if context.seat.may_use(s.settings.allow)]
        if not sources:
            raise ToolError(NOT_PERMITTED)
        listings = await asyncio.gather(*(_listing(source, context) for source in sources))
        tools = [tool for listing in listings for tool in (listing or {}).values()]
        lines = [
            f"The server {source.name} is unavailable."
            for source, listing in zip(sources, listings, strict=True)
            if listing is None
        ]
        found = await in_thread(lambda: search(tools, arguments["query"], _FOUND))
        if not found:
            names = ", ".join(tool.name for tool in tools[:: len(tools) // 40 + 1])
            lines.append(f"No match among {len(tools)} tools. Some of them: {names or 'none'}")
        for tool in found:
            shown = {"tool": tool.name, "description": tool.description, "arguments": tool.schema}
            line = json.dumps(shown, ensure_ascii=False, separators=(",", ":"))
            if sum(map(len, lines)) + len(line) < MAX_OUTPUT - _FOUND:
                lines.append(line)
        return Output("\n".join(lines))


async def _listing(source: Source, context: ChatContext) -> Mapping[str, Listed] | None:
    route = source.route(context)
    if route.catalogue.tools is None:
        with contextlib.suppress(ToolError, TimeoutError):
            async with asyncio.timeout(min(_SEARCH_PATIENCE, source.settings.timeout)):
                await source.server.connect(route)
    return route.catalogue.tools


@dataclass(frozen=True, slots=True)
class Relay:
    sources: Sequence[Source]
    peer: int
    calls: Calls
    name: ClassVar[str] = "mcp_call"
    description: ClassVar[str] = "Run a tool that mcp_search found."
    blocks: ClassVar[bool] = False
    schema: ClassVar[dict[str, Any]] = {
        "type": "object",
        "properties": {"tool": {"type": "string"}, "arguments": {"type": "object"}},
        "required": ["tool"],
    }

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if isinstance(text := arguments.get("arguments"), str):  # as some models write an object
            with contextlib.suppress(ValueError, RecursionError):
                arguments = arguments | {"arguments": json.loads(text)}
        given = _checked(self.schema, arguments)
        if stray := given.keys() - self.schema["properties"].keys():
            raise ToolError(f"Invalid arguments. Put {min(stray)} inside `arguments`.")
        name, inner = given.get("tool"), given.get("arguments", {})
        for source in self.sources:
            listed = (source.catalogue(self.peer).tools or {}).get(str(name))
            if listed and isinstance(inner, dict):
                tool = Remote(source, listed, self.calls, relayed=True)
                return {"tool": tool, "arguments": tool.validate(inner)}
        raise ToolError("There is no such tool. Find its name with mcp_search.")

    def plan(self, context: Context, arguments: dict[str, Any]) -> Plan:
        tool: Remote = arguments["tool"]
        return tool.plan(context, arguments["arguments"])._replace(scope=tool.name)

    async def run(self, context: Context, arguments: dict[str, Any]) -> Output:
        tool: Remote = arguments["tool"]
        return await tool.run(context, arguments["arguments"])


def _checked(schema: dict[str, Any], arguments: dict[str, Any]) -> dict[str, Any]:
    # Models write null for what they mean to leave out, but some tools give it a meaning.
    given = {
        name: value
        for name, value in arguments.items()
        if value is not None or not faults(schema["properties"].get(name, {"enum": []}), None)
    }
    if found := faults(schema, given):
        raise ToolError(f"Invalid arguments. {'; '.join(found)}")
    return given
