"""The gateway socket. A resumed session is sent what it missed, and a new one nothing."""

import asyncio
import contextlib
import json
import uuid
import zlib
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from .chats import APPLICATION, BOT, ROLE, SERVER

GUILDS, GUILD_MESSAGES, DIRECT_MESSAGES, CONTENT = 1, 1 << 9, 1 << 12, 1 << 15


@dataclass
class Session:
    intents: int
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    frames: list = field(default_factory=list)


class Link:
    def __init__(self, request, socket):
        self.transport, self.socket = request.transport, socket
        self.frames = asyncio.Queue()
        self.silent = False
        self._zlib = zlib.compressobj(1) if request.query.get("compress") == "zlib-stream" else None

    def send(self, op, data=None):
        self.frames.put_nowait(json.dumps({"op": op, "d": data}))

    async def pump(self):
        with contextlib.suppress(ConnectionError):
            while frame := await self.frames.get():
                if self.silent:
                    continue
                if self._zlib:
                    packed = self._zlib.compress(frame.encode())
                    await self.socket.send_bytes(packed + self._zlib.flush(zlib.Z_SYNC_FLUSH))
                else:
                    await self.socket.send_str(frame)


class Socket:
    def __init__(self, discord):
        self._discord = discord
        self.session = self.link = None
        self.identifies = self.resumes = 0
        self.heartbeat = 41_250  # milliseconds
        self.resume_url = None

    def dispatch(self, kind, data):
        if session := self.session:
            frame = {"op": 0, "t": kind, "s": len(session.frames) + 1, "d": data}
            session.frames.append(json.dumps(frame))
            if self.link:
                self.link.frames.put_nowait(session.frames[-1])

    def announce(self, message):
        chat, intents = message.chat, self.session.intents if self.session else 0
        wanted = intents & (GUILD_MESSAGES if chat.server else DIRECT_MESSAGES)
        if wanted and "view" not in chat.denied:
            self.dispatch("MESSAGE_CREATE", message.wire(intents & CONTENT) | chat.server)

    def cut(self):
        if self.link:
            self.link.transport.abort()
        self.link = None

    async def serve(self, request):
        socket = web.WebSocketResponse(compress=False)
        await socket.prepare(request)
        link = Link(request, socket)
        pump = asyncio.create_task(link.pump())
        link.send(10, {"heartbeat_interval": self.heartbeat})
        try:
            async for frame in socket:
                if frame.type == WSMsgType.TEXT and (
                    code := self._take(link, request, frame.json())
                ):
                    self._discord.refusals.append(f"the socket, with code {code}")
                    await socket.close(code=code)
        finally:
            pump.cancel()
            if self.link is link:
                self.link = None
        return socket

    def _take(self, link, request, frame):
        """Return a code to close with."""
        op, data = frame["op"], frame["d"]
        if op == 1:
            return link.send(11)
        if request.query.get("v") != "10":
            return 4012
        if op not in (2, 6) or link is self.link:
            return 4005 if op in (2, 6) else 4001
        if data["token"] != self._discord.token:
            return 4004
        return self._identify(link, data) if op == 2 else self._resume(link, data)

    def _identify(self, link, data):
        discord = self._discord
        if data["intents"] & CONTENT and not discord.content_intent:
            return 4014
        self.session, self.link = Session(data["intents"]), link
        self.identifies += 1
        ready = {"v": 10, "user": BOT, "application": {"id": APPLICATION, "flags": 0}}
        ready["guilds"] = [{"id": SERVER, "unavailable": True}]
        ready["resume_gateway_url"] = self.resume_url or discord.settings()["gateway_url"]
        self.dispatch("READY", ready | {"session_id": self.session.id})
        if data["intents"] & GUILDS:
            self.list_server()
        return None

    def list_server(self):
        listed = [c for c in self._discord.channels.values() if c.server and not c.archived]
        server = {"id": SERVER, "name": "Home"}
        server["roles"] = [{"id": SERVER}, {"id": ROLE, "tags": {"bot_id": BOT["id"]}}]
        server["channels"] = [chat.wire() for chat in listed if not chat.parent]
        server["threads"] = [chat.wire() for chat in listed if chat.parent]
        self.dispatch("GUILD_CREATE", server)

    def _resume(self, link, data):
        if not self.session or data["session_id"] != self.session.id:
            return link.send(9, False)
        if not 0 <= data["seq"] <= len(self.session.frames):
            return 4007
        self.link = link
        self.resumes += 1
        for frame in self.session.frames[data["seq"] :]:
            link.frames.put_nowait(frame)
        return self.dispatch("RESUMED", {})
