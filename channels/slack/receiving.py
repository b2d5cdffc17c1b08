"""Socket Mode: each envelope is stored, and then acknowledged."""

import asyncio
import contextlib
import json
import logging
from collections.abc import Sequence
from typing import Any

from aiohttp import ClientWebSocketResponse, WSMsgType
from slack_bolt.request.async_request import AsyncBoltRequest

from channels.errors import MISSHAPEN, ChannelError, Unavailable
from channels.events import Message
from channels.protocol import Inbox, Notes, Receipt
from channels.slack.api import Api
from channels.slack.catchup import CatchUp
from channels.slack.listeners import build_app
from channels.slack.posting import Poster
from channels.slack.reading import Heard, Reader

log = logging.getLogger(__name__)

_FAREWELL = 15  # seconds that a socket is still read after Slack has asked for a new one


class Receiver:
    """One link, from connecting until it fails."""

    def __init__(
        self, api: Api, poster: Poster, notes: Notes, reader: Reader, inbox: Inbox
    ) -> None:
        self._api = api
        self._poster = poster
        self._app = build_app(api.client, reader, self._store)
        self._inbox = inbox
        self._catch_up = CatchUp(api, notes, reader, self._accept)
        self._tasks = asyncio.TaskGroup()
        self._greeted = False

    async def run(self) -> None:
        await self._catch_up.prepare()
        try:
            async with self._tasks:
                self._tasks.create_task(self._listen())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _listen(self) -> None:
        """Slack replaces a socket every few hours. The two overlap, so that there is no gap."""
        async with await self._api.socket() as socket:
            await self._read(socket)
            self._tasks.create_task(self._listen())
            with contextlib.suppress(Unavailable, TimeoutError):
                async with asyncio.timeout(_FAREWELL):
                    while True:
                        await self._read(socket)

    async def _read(self, socket: ClientWebSocketResponse) -> None:
        """Until Slack asks for a new socket."""
        async for frame in socket:
            match _decoded(frame.data) if frame.type is WSMsgType.TEXT else None:
                case {"envelope_id": str(envelope), "payload": payload}:
                    # A task each, so that a burst shares one commit. They start in order.
                    self._tasks.create_task(self._take(socket, envelope, payload))
                case {"type": "hello", **hello} if not self._greeted:
                    self._begin(hello.get("num_connections", 1))
                case {"type": "disconnect", "reason": "warning" | "refresh_requested"}:
                    return
                case {"type": "disconnect", "reason": "link_disabled"}:
                    raise Unavailable("Socket Mode is switched off in the app's settings")
                case {"type": "disconnect", "reason": reason}:
                    raise Unavailable(f"Slack ended the link ({reason})")
        raise Unavailable("the socket closed, or stopped answering pings")

    def _begin(self, sockets: object) -> None:
        self._greeted = True
        self._inbox.connected()
        self._tasks.create_task(self._catch_up.run())
        if sockets != 1:
            log.info(
                "This Slack app has %s sockets open. If another program uses its token, "
                "Slack shares the messages out between them.",
                sockets,
            )

    async def _take(self, socket: ClientWebSocketResponse, envelope: str, payload: Any) -> None:
        try:
            request = AsyncBoltRequest(mode="socket_mode", body=payload)
            response = await self._app.async_dispatch(request)  # its error handler can fail too
        except MISSHAPEN as error:
            log.warning("A Slack event could not be read: %r", error)
            return
        # What has no listener is acknowledged too, or Slack would repeat it.
        if response.status >= 500:
            return
        with contextlib.suppress(ConnectionError):  # Slack repeats it, and the inbox drops that
            await socket.send_json({"envelope_id": envelope})
        if "notice" in request.context:
            press, notice = request.context["notice"]
            try:
                await self._poster.whisper(press.chat, press.sender.id, notice)
            except ChannelError as error:
                log.debug("A notice was dropped: %s", error)

    async def _store(self, heard: Heard) -> Receipt:
        """Bolt would swallow a failure. In a task, it ends the link, and catching up mends it."""

        async def store() -> Receipt:
            if isinstance(heard.event, Message) and heard.event.id:
                await self._catch_up.make_way_for((heard.channel, heard.event.opener_id))
            return (await self._accept([heard]))[0]

        return await self._tasks.create_task(store())

    async def _accept(self, heard: Sequence[Heard]) -> list[Receipt]:
        notes = [note for each in heard for note in each.notes + self._poster.learn(each)]
        return await self._inbox.accept([each.event for each in heard], notes)


def _decoded(frame: str) -> Any:
    try:
        return json.loads(frame)  # msgspec would refuse a whole frame for half an emoji
    except (ValueError, RecursionError):
        log.warning("A frame from Slack could not be read")
        return None
