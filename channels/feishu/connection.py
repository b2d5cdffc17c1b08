"""The long connection: frames in, acknowledgements out.

The SDK's client cannot wait for a commit before it acknowledges, so only its frames are used.
"""

import asyncio
import base64
import logging
import time
from collections.abc import AsyncIterator
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

import aiohttp
import msgspec

from channels.errors import Unavailable
from channels.feishu import sdk, wire
from channels.feishu.wire import Json
from channels.http import reaching

log = logging.getLogger(__name__)

_CONTROL, _DATA = 0, 1
_HEARTBEAT = 30  # seconds; a link that leaves a ping unanswered for half of this is dead
_PARTS_WAIT = 10  # seconds; by then the event has been given up, and will be sent afresh


class Delivery(NamedTuple):
    payload: bytes
    frame: Any  # goes back as the acknowledgement


class Connection:
    def __init__(self, endpoint: wire.Endpoint) -> None:
        self._url = endpoint.url
        self._service = int(parse_qs(urlsplit(self._url).query)[sdk.ws.SERVICE_ID][0])
        self._interval = max(1, (endpoint.config or wire.ClientConfig()).ping_interval)
        self._parts: dict[str, tuple[float, dict[int, bytes]]] = {}

    async def open(self, session: aiohttp.ClientSession) -> None:
        with reaching():
            self._socket = await session.ws_connect(
                self._url,
                heartbeat=min(self._interval, _HEARTBEAT),
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
            )

    async def aclose(self) -> None:
        await self._socket.close()

    async def deliveries(self) -> AsyncIterator[Delivery]:
        async for message in self._socket:
            if message.type is not aiohttp.WSMsgType.BINARY:
                continue
            try:
                delivery = self._read(sdk.Frame.FromString(message.data))
            except Exception as error:  # noqa: BLE001 - protobuf's errors share no base of ours
                log.warning("A Feishu frame could not be read: %r", error)
                continue
            if delivery:
                yield delivery
        raise Unavailable(f"the long connection was lost ({self._socket.close_code})")

    async def acknowledge(self, delivery: Delivery, code: int, answer: Json | None = None) -> None:
        data = {"data": base64.b64encode(msgspec.json.encode(answer)).decode()} if answer else {}
        delivery.frame.payload = msgspec.json.encode({"code": code, **data})
        await self._write(delivery.frame)

    async def keep_alive(self) -> None:
        """Feishu wants pings of its own, beside the WebSocket's."""
        ping = sdk.Frame(SeqID=0, LogID=0, service=self._service, method=_CONTROL)
        ping.headers.add(key=sdk.ws.HEADER_TYPE, value="ping")
        while True:
            await self._write(ping)
            await asyncio.sleep(self._interval)

    async def _write(self, frame: Any) -> None:
        with reaching():
            await self._socket.send_bytes(frame.SerializeToString())

    def _read(self, frame: Any) -> Delivery | None:
        if frame.method != _DATA:
            if frame.payload:  # a pong can change the pace
                config = msgspec.json.decode(frame.payload, type=wire.ClientConfig)
                self._interval = max(1, config.ping_interval)
            return None
        headers = {header.key: header.value for header in frame.headers}
        if (count := int(headers.get(sdk.ws.HEADER_SUM, 1))) <= 1:
            return Delivery(frame.payload, frame)
        now, whole = time.monotonic(), headers[sdk.ws.HEADER_MESSAGE_ID]
        self._parts = {key: kept for key, kept in self._parts.items() if kept[0] > now}
        _, parts = self._parts.setdefault(whole, (now + _PARTS_WAIT, {}))
        parts[int(headers[sdk.ws.HEADER_SEQ])] = frame.payload
        if len(parts) < count:
            return None
        del self._parts[whole]
        return Delivery(b"".join(parts[index] for index in range(count)), frame)
