"""The live stream, as server-sent events."""

import asyncio
import contextlib
import time
from collections import deque

from aiohttp import web
from msgspec import Struct, json

from gateway.admin import sessions
from gateway.admin.calls import Asked, Refused
from gateway.admin.live import Live
from gateway.observing import events
from gateway.server import STREAMS
from gateway.store.database import StoreError

_BACKLOG = 1000  # events for each reader
_READERS = 32
_HEARTBEAT = 5  # seconds; the credentials are checked again as often
_STALLED = 60


class Missed(Struct, tag_field="event", tag="missed"):
    """The reader was too slow for this many events."""

    count: int


Event = events.Event | Missed


class Backlog:
    """The oldest events make way for the newest."""

    def __init__(self) -> None:
        self.filled = asyncio.Event()
        self._events: deque[Event] = deque(maxlen=_BACKLOG)
        self._missed = 0

    def add(self, event: Event) -> None:
        self._missed += len(self._events) == _BACKLOG
        self._events.append(event)
        self.filled.set()

    def take(self) -> list[Event]:
        taken = [*[Missed(self._missed)] * bool(self._missed), *self._events]
        self._events.clear()
        self._missed = 0
        self.filled.clear()
        return taken


async def stream_events(call: Live, asked: Asked) -> web.StreamResponse:
    """What happens from now on, with no text. Each `data:` line is one JSON object."""
    if len(streams := call.request.app[STREAMS]) >= _READERS:
        raise Refused(429, f"{_READERS} readers are connected already.")
    headers = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
    response, shop = web.StreamResponse(headers=call.headers | headers), call.gateway.shop
    backlog, task = Backlog(), asyncio.current_task()
    assert task
    streams.add(task)
    ends = ConnectionError, TimeoutError, Refused, StoreError
    try:
        with (
            shop.feed.listening(backlog.add),
            shop.node.following(backlog.add),
            contextlib.suppress(*ends),
        ):
            await response.prepare(call.request)
            check_at = time.monotonic() + _HEARTBEAT
            while True:
                text = "".join(f"data: {json.encode(each).decode()}\n\n" for each in backlog.take())
                async with asyncio.timeout(_STALLED):
                    await response.write(shop.config.redact(text or ":\n\n").encode())
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(backlog.filled.wait(), _HEARTBEAT)
                if time.monotonic() >= check_at:
                    await sessions.identify(shop, call.request)
                    check_at = time.monotonic() + _HEARTBEAT
    finally:
        streams.remove(task)
    if (transport := call.request.transport) and transport.get_write_buffer_size():
        transport.abort()  # a stalled reader would keep even the stream's end waiting
    return response
