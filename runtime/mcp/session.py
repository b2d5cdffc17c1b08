"""One connection to a server, held open by a task of its own."""

import asyncio
import contextlib
import contextvars
import logging
import time
from collections.abc import AsyncIterator, Hashable
from typing import Any

import httpx2
import mcp_types as types
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from msgspec import json

from runtime.mcp.calls import Call, NotSent
from runtime.mcp.catalogue import MAX_TOOLS
from runtime.mcp.routes import MAX_MESSAGE, Address, Route
from runtime.mcp.transports import Refused, over_http, over_pipes
from runtime.tools.tool import OutcomeUnknown, ToolError, in_thread

# The SDK logs a traceback for whatever a server gets wrong. We report the cause in one line.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).setLevel(logging.CRITICAL)

_START = 60  # seconds; a first `npx` or `uvx` downloads the server
_MAX_PAGES = 200
_MAX_BLOCKS = 1000  # in a result
_calling: contextvars.ContextVar[Call] = contextvars.ContextVar("calling")


class Session:
    def __init__(self, route: Route, forms: bool, lists: bool, patience: float) -> None:
        self.route = route
        self.owner: Hashable = None  # of one that is `personal`
        self.last: Hashable = None  # where its latest call came from
        self.why = ""  # it ended; empty if we ended it
        self.users = 0
        self.used = time.monotonic()
        self.settled = asyncio.Event()  # it is ready, or has ended
        self.ended = asyncio.Event()
        self._forms, self._lists = forms, lists
        self._patience = patience  # for a list of tools, which is also the sign of life
        self._client: Client | None = None
        self._modern = False
        self._stale = asyncio.Event()
        self._turn = asyncio.Lock()
        self._current: Call | None = None
        self._page: list[dict[str, Any]] = []
        # An empty context, so that no later request is taken for the call that opened it.
        self.task = asyncio.create_task(self._hold(), context=contextvars.Context())

    @property
    def personal(self) -> bool:
        """Before the 2026 protocol, a request for a form does not say which call it is from.

        Such a session therefore serves one person, one call at a time.
        """
        return self._forms and not self._modern

    def end(self, why: str = "") -> None:
        if not self.ended.is_set():
            self.why = why
            self.ended.set()
            self.settled.set()
            self.task.cancel()
            # The SDK waits without a limit for an HTTP server to hear that we are leaving.
            if isinstance(self.route.target, Address):
                asyncio.get_running_loop().call_later(2, self.task.cancel)

    def suspect(self) -> None:
        """See whether it still answers, and end it if not."""
        self._stale.set()

    async def _hold(self) -> None:
        target = self.route.target
        client = Client(
            over_http(target) if isinstance(target, Address) else over_pipes(target, self.end),
            client_info=types.Implementation(name="peergate", version="1"),
            elicitation_callback=self._elicit if self._forms else None,
            elicitation_capabilities=types.ElicitationCapability(
                form=types.FormElicitationCapability()
            ),
            message_handler=self._hear,
            middleware=[self._sift],
            validate_tool_results=False,
            cache=None,
        )
        try:
            async with asyncio.timeout(_START) as clock, client:
                try:
                    self._modern = client.session.discover_result is not None
                    await self._list(client, self._lists)
                    clock.reschedule(None)
                    self._client = client
                    self.settled.set()
                    await self._follow(client)
                except Exception as error:  # noqa: BLE001 - here, as closing may take a while
                    self.end(_cause(error))
                    await asyncio.sleep(0)  # so that the cancellation does not land in the closing
        except Exception as error:  # noqa: BLE001 - whatever a server does ends only its session
            self.end(_cause(error))
        finally:
            self.ended.set()
            self.settled.set()

    async def _follow(self, client: Client) -> None:
        async with asyncio.TaskGroup() as group:
            tools = client.server_capabilities.tools
            if self._modern and self._lists and tools and tools.list_changed:
                group.create_task(self._subscribe(client))
            while True:
                await self._stale.wait()
                self._stale.clear()
                async with asyncio.timeout(self._patience):
                    await self._list(client, self._lists)
                await asyncio.sleep(1)

    async def _subscribe(self, client: Client) -> None:
        with contextlib.suppress(Exception):  # it is optional, and calls work without it
            async with client.listen(tools_list_changed=True) as changes:
                async for _ in changes:
                    self._stale.set()

    async def _hear(self, message: object) -> None:
        if self._lists and isinstance(message, types.ToolListChangedNotification):
            self._stale.set()

    async def _list(self, client: Client, keep: bool) -> None:
        tools: list[dict[str, Any]] = []
        cursor, size = None, 0
        for _ in range(_MAX_PAGES if client.server_capabilities.tools else 0):
            page = await client.list_tools(cursor=cursor)
            tools += self._page
            size += len(json.encode(self._page))
            if not keep or page.next_cursor in (None, "", cursor):
                break
            if len(tools) > MAX_TOOLS or size > MAX_MESSAGE:
                break
            cursor = page.next_cursor
        self._page = []
        if keep:
            await in_thread(lambda: self.route.catalogue.update(tools[:MAX_TOOLS]))

    async def _sift(self, message: Any, send: Any) -> Any:
        """The SDK would refuse a whole list for one odd tool, and build models of all of it."""
        result = await send(message) or {}
        if isinstance(blocks := result.get("content"), list) and len(blocks) > _MAX_BLOCKS:
            rest = {"type": "text", "text": f"[{len(blocks) - _MAX_BLOCKS} more parts left out]"}
            return result | {"content": [*blocks[:_MAX_BLOCKS], rest]}
        if message.method != "tools/list":
            return result
        given = result.get("tools")
        page = list(filter(None, map(_sound, given[:MAX_TOOLS] if isinstance(given, list) else ())))
        if not _calling.get(None):  # a call may make the SDK list again, for itself
            self._page = page
        # It needs only those whose arguments it must repeat in headers.
        mirrored = [t for t in page if self._modern and b'"x-mcp-header"' in json.encode(t)]
        return result | {"tools": mirrored}

    async def _elicit(self, context: object, params: types.ElicitRequestParams) -> Any:
        call = self._current if self.personal else _calling.get(None)
        if call is None or not isinstance(params, types.ElicitRequestFormParams):
            return types.ElicitResult(action="decline")
        action, content = await call.ask(params.message, params.requested_schema)
        return types.ElicitResult(action=action, content=content)

    async def call(self, call: Call) -> dict[str, Any]:
        assert self._client
        try:
            async with self._taken(call):
                if self.ended.is_set():
                    raise NotSent(self.why or "it was stopped")
                result = await self._client.call_tool(call.tool, call.arguments)
        except (SessionNotFoundError, ConnectionClosedError) as error:
            cause = error.__cause__
            if isinstance(cause, Refused):
                raise ToolError(f"The server refused the call: {cause}.") from None
            if isinstance(error, SessionNotFoundError) or isinstance(
                cause, httpx2.ConnectError | httpx2.ConnectTimeout
            ):
                self.end(_cause(error))
                raise NotSent(self.why) from None
            self.suspect()
            raise OutcomeUnknown("The connection to the server was lost.") from None
        except MCPError as error:
            if error.code in (types.PARSE_ERROR, types.INTERNAL_ERROR, types.CONNECTION_CLOSED):
                raise OutcomeUnknown(f"The server failed: {error}.") from None
            raise ToolError(f"The server refused the call: {error}") from None
        except (ValueError, RuntimeError):
            raise OutcomeUnknown("The server's answer was not valid MCP.") from None
        return result.model_dump(by_alias=True, exclude_none=True)

    @contextlib.asynccontextmanager
    async def _taken(self, call: Call) -> AsyncIterator[None]:
        if self.personal and self._current and self._current.is_asking:
            raise ToolError("Not run: this server is waiting for the person to answer its form.")
        async with self._turn if self.personal else contextlib.nullcontext():
            _calling.set(call)
            self._current, self.last = call, call.origin
            try:
                yield
            except asyncio.CancelledError:
                # Ending it stops the work for certain, and no late form can meet the next call.
                if self.personal:
                    self.end()
                raise
            finally:
                self._current = None


def _sound(tool: object) -> dict[str, Any] | None:
    if not (isinstance(tool, dict) and isinstance(name := tool.get("name"), str)):
        return None
    schema, text, hints = (tool.get(key) for key in ("inputSchema", "description", "annotations"))
    sound = {
        "name": name,
        "description": text if isinstance(text, str) else "",
        "inputSchema": (schema if isinstance(schema, dict) else {}) | {"type": "object"},
        "annotations": {
            "readOnlyHint": isinstance(hints, dict) and hints.get("readOnlyHint") is True
        },
    }
    return sound if 0 < len(name) <= 256 else None


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return "it does not answer"
    if isinstance(error, ConnectionClosedError) and error.__cause__:
        error = error.__cause__
    return " ".join(str(error).split())[:2000] or type(error).__name__
