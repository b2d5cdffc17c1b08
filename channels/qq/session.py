"""One connection to QQ's gateway. It resumes from the last event that was stored."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Sequence

import aiohttp
import msgspec
from yarl import URL

from channels.errors import BadCredentials, ChannelError, RateLimited, Unavailable
from channels.http import reaching
from channels.protocol import Note, Notes
from channels.qq import QQSettings, wire
from channels.qq.api import Api, decoded, shaped
from channels.qq.sdk import BotAPI, Intents

log = logging.getLogger(__name__)

Socket = aiohttp.ClientWebSocketResponse
Store = Callable[[Sequence[wire.Frame], Note], Awaitable[None]]

_DISPATCH, _HEARTBEAT, _IDENTIFY, _RESUME, _RECONNECT, _INVALID = 0, 1, 2, 6, 7, 9
_BATCH = 200  # frames in one commit
_NO_INTENT = "the bot may not have these events; set `guilds = false`, or apply at https://q.qq.com"
_FIXES = {
    4013: _NO_INTENT,
    4014: _NO_INTENT,
    4914: "QQ has taken this bot offline; publish it again at https://q.qq.com",
    4915: "QQ has banned this bot; see https://q.qq.com",
}
_BAD_TOKEN, _TOO_FAST, _TIMED_OUT = 4004, 4008, 4009


class _SessionOver(Unavailable):
    """It cannot be resumed."""


class Session:
    def __init__(self, settings: QQSettings, api: Api, notes: Notes) -> None:
        self._api = api
        self._notes = notes
        guilds = dict.fromkeys(["public_guild_messages", "direct_message"], settings.guilds)
        self._intents = Intents(public_messages=True, interaction=True, **guilds).value
        self._key = f"session {settings.app_id} {self._intents}"  # a resume keeps its intents
        self._url = ""  # kept, since QQ allows few requests for it
        self._id = ""
        self._stored = 0  # the last sequence number; QQ is never told of a later one

    def forget(self) -> None:
        """Resuming a session that another node has replaced would cost the one that is stored."""
        self._id, self._stored = "", 0

    async def run(self, store: Store, connected: Callable[[], None]) -> None:
        if not self._id and (cursor := await self._notes.get(self._key)):
            self._id, stored = cursor.split()
            self._stored = int(stored)
        try:
            async with await self._connect() as socket:
                await self._receive(socket, await self._greet(socket), store, connected)
        except _SessionOver:
            if self._id:
                log.warning("QQ has ended the session; what was said since it broke off is lost")
                self.forget()
                await self._notes.put(Note(self._key, None))
            raise

    async def _connect(self) -> Socket:
        url, self._url = self._url or await self._address(), ""
        with reaching():
            deadline = aiohttp.ClientWSTimeout(ws_close=1)
            socket = await self._api.http.session.ws_connect(url, timeout=deadline)
        self._url = url
        return socket

    async def _address(self) -> str:
        """The socket gets the token, so it must be QQ's or the configured server's."""
        url = URL(shaped(await BotAPI(self._api).get_ws_url(), wire.Gateway).url)
        origin = URL(self._api.origin)
        configured = (url.host, url.port) == (origin.host, origin.port)
        if url.scheme == "wss":
            trusted = configured or (url.host or "").endswith(".qq.com")
        else:
            trusted = configured and origin.scheme == "http"
        if not trusted:
            raise BadCredentials(f"the socket at {url.origin()} is not QQ's; check `api_base`")
        return str(url)

    async def _greet(self, socket: Socket) -> float:
        """Return the seconds between heartbeats."""
        hello = shaped((await self._next(socket, 20)).d, wire.Hello)
        token = await self._api.authorization()
        if self._id:
            await _send(
                socket, _RESUME, {"token": token, "session_id": self._id, "seq": self._stored}
            )
        else:
            await _send(
                socket, _IDENTIFY, {"token": token, "intents": self._intents, "shard": [0, 1]}
            )
        return hello.heartbeat_interval / 1000

    async def _receive(
        self, socket: Socket, every: float, store: Store, connected: Callable[[], None]
    ) -> None:
        """What arrives during one commit goes into the next, also after the socket has closed."""
        frames: list[wire.Frame] = []
        news = asyncio.Event()
        listening = asyncio.create_task(self._listen(socket, every, frames, news))
        listening.add_done_callback(lambda _: news.set())
        beating = asyncio.create_task(self._beat(socket, every))
        try:
            while frames or not listening.done():
                if not frames:
                    news.clear()
                    await news.wait()
                    continue
                batch, frames[:_BATCH] = frames[:_BATCH], []
                await self._commit(batch, store)
                if any(frame.t in ("READY", "RESUMED") for frame in batch):
                    connected()
            await listening
        finally:
            listening.cancel()
            beating.cancel()
            await asyncio.gather(listening, beating, return_exceptions=True)

    async def _commit(self, batch: Sequence[wire.Frame], store: Store) -> None:
        for frame in batch:
            if frame.t == "READY":
                self._id = shaped(frame.d, wire.Ready).session_id
        reached = max(self._stored, *(frame.s for frame in batch))
        await store(batch, Note(self._key, f"{self._id} {reached}" if self._id else None))
        self._stored = reached

    async def _listen(
        self, socket: Socket, every: float, frames: list[wire.Frame], news: asyncio.Event
    ) -> None:
        while True:
            frame = await self._next(socket, every * 1.5)  # each heartbeat is answered
            if frame.op == _DISPATCH:
                frames.append(frame)
                news.set()
            elif frame.op == _RECONNECT:
                raise Unavailable("QQ asked for a new connection")
            elif frame.op == _INVALID:
                self._api.forget_token()
                with contextlib.suppress(Unavailable):
                    await self._next(socket, 1)  # a close may follow, with a cause to report
                raise _SessionOver("QQ refused the session")

    async def _beat(self, socket: Socket, every: float) -> None:
        while True:
            await asyncio.sleep(every)
            await _send(socket, _HEARTBEAT, self._stored or None)

    async def _next(self, socket: Socket, patience: float) -> wire.Frame:
        while True:
            try:
                message = await socket.receive(patience)
            except TimeoutError:
                raise Unavailable("the socket has gone silent") from None
            if message.type not in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
                closed = message.type is aiohttp.WSMsgType.CLOSE
                raise self._why_closed(message.data if closed else 1006)
            try:
                return msgspec.convert(decoded(message.data), wire.Frame)
            except (ValueError, RecursionError) as error:
                log.warning("A frame from QQ could not be read: %s", error)

    def _why_closed(self, code: int) -> ChannelError:
        if code in _FIXES:
            return BadCredentials(_FIXES[code])
        if code == _TOO_FAST:
            return RateLimited(60)
        if code == _BAD_TOKEN:
            self._api.forget_token()
        resumable = code < 4000 or code in (_BAD_TOKEN, _TIMED_OUT)
        return (Unavailable if resumable else _SessionOver)(f"the socket closed with code {code}")


async def _send(socket: Socket, op: int, data: object) -> None:
    with reaching():
        await socket.send_json({"op": op, "d": data})
