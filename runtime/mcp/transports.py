"""The SDK's message streams over a process's pipes or HTTP, with a bound on each message.

The SDK's own stdio transport cannot start a process in a sandbox, reads lines of any length, and
leaves a server's children running.
"""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable
from typing import Any

import anyio
import httpx2
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCMessage, JSONRPCRequest, jsonrpc_message_adapter

from runtime.mcp.routes import MAX_MESSAGE, Address, Launch
from runtime.redact import Quoting

_TOO_LONG = f"it sent a message of over {MAX_MESSAGE >> 20} MB"
_WITHHELD = "it exited. Its last words may quote a call, so they take `log_content`"
_CHUNK = 1 << 16
_MAX_UNANSWERED = 1000  # of the server's requests, each of which holds a task


class Refused(httpx2.RequestError):
    """The server did not act on the request."""


@contextlib.asynccontextmanager
async def over_pipes(launch: Launch, lost: Callable[[str], None]) -> AsyncIterator[Any]:
    """`lost` is told why the server can no longer be heard."""
    arrive, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, depart = anyio.create_memory_object_stream[SessionMessage]()
    last_words, unanswered, called = b"", 0, False

    async def overhear(errors: asyncio.StreamReader) -> None:
        nonlocal last_words
        while chunk := await errors.read(_CHUNK):
            last_words = (last_words + chunk)[-4000:]
            await asyncio.sleep(0)

    async def read(output: asyncio.StreamReader, overhearing: asyncio.Task[None]) -> None:
        nonlocal unanswered
        with arrive, contextlib.suppress(anyio.BrokenResourceError):
            try:
                async for line in _lines(output):
                    with contextlib.suppress(ValueError):  # many servers print other things too
                        message = _message(line)
                        unanswered += isinstance(message, JSONRPCRequest)
                        if unanswered > _MAX_UNANSWERED:
                            raise OverflowError("it sends requests and waits for no answer")
                        await arrive.send(SessionMessage(message))
            except OverflowError as error:
                lost(str(error))
            else:
                await asyncio.wait([overhearing], timeout=0.5)
                lines = last_words.decode(errors="replace").strip().splitlines()[-3:]
                why = f"it exited, saying {' '.join(lines)!r}" if lines else "it exited"
                lost(Quoting.of(why, _WITHHELD) if lines and called else why)

    async def write(pipe: asyncio.StreamWriter) -> None:
        nonlocal unanswered, called
        with depart, contextlib.suppress(OSError, RuntimeError):  # uvloop's, for a closed pipe
            async for item in depart:
                unanswered -= not hasattr(item.message, "method")
                called |= getattr(item.message, "method", "") == "tools/call"
                text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
                pipe.write(text.encode() + b"\n")
                await pipe.drain()

    async with launch() as process:
        assert process.stdin
        assert process.stdout
        assert process.stderr
        tasks = [asyncio.create_task(overhear(process.stderr))]
        tasks.append(asyncio.create_task(read(process.stdout, tasks[0])))
        tasks.append(asyncio.create_task(write(process.stdin)))
        try:
            with incoming, outgoing:
                yield incoming, outgoing
        finally:
            for task in tasks:
                task.cancel()


def _message(line: bytearray) -> JSONRPCMessage:
    try:
        return jsonrpc_message_adapter.validate_json(line, by_name=False)
    except ValueError:
        # Text that was cut inside a character. Dropped, it would leave its call waiting.
        try:
            text = json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return jsonrpc_message_adapter.validate_json(whole, by_name=False)


async def _lines(stream: asyncio.StreamReader) -> AsyncIterator[bytearray]:
    line = bytearray()
    while chunk := await stream.read(_CHUNK):
        for piece in chunk.splitlines(keepends=True):
            line += piece
            if len(line) > MAX_MESSAGE:
                raise OverflowError(_TOO_LONG)
            if piece.endswith(b"\n"):
                yield line
                line = bytearray()
            await asyncio.sleep(0)  # a server that floods must not keep the loop to itself


@contextlib.asynccontextmanager
async def over_http(address: Address) -> AsyncIterator[Any]:
    def client() -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers={**address.headers, "accept-encoding": "identity"},
            timeout=httpx2.Timeout(30, read=None),  # each call has a deadline of its own
            transport=httpx2.AsyncHTTPTransport(proxy=address.proxy or None),
            event_hooks={"response": [_inspect]},
        )

    async with (
        await asyncio.to_thread(client) as http,  # it reads the system's certificates
        streamable_http_client(
            address.url,
            http_client=http,
            max_sse_event_size=MAX_MESSAGE,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


async def _inspect(response: httpx2.Response) -> None:
    """Tells apart the statuses that the SDK reports all alike."""
    status, request = response.status_code, response.request
    if response.headers.get("content-encoding", "identity") != "identity":
        raise httpx2.DecodingError("it compressed its answer unasked")
    if request.method == "POST":
        if status in (401, 403, 429):
            raise Refused(f"it answered HTTP {status}")
        if status in (502, 503, 504):
            raise httpx2.ReadError(f"it answered HTTP {status}")
        if status == 400 and MCP_SESSION_ID in request.headers:
            response.status_code = 404  # what many servers mean by it: the session is gone
    if not (status == 200 and response.headers.get("content-type", "").startswith("text/event-")):
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Bounded(response.stream)


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_MESSAGE:
                raise httpx2.ReadError(_TOO_LONG)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
