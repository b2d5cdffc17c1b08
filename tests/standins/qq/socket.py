"""QQ's gateway: a session outlives its socket for a while, and replays what was missed."""

import asyncio
import json
from collections import deque
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from .chats import new_id

BASIC, GUILDS = 1 << 25 | 1 << 26, 1 << 12 | 1 << 30
RESUMABLE = 300  # seconds

_INTENTS = {
    "INTERACTION_CREATE": 1 << 26,
    "AT_MESSAGE_CREATE": 1 << 30,
    "DIRECT_MESSAGE_CREATE": 1 << 12,
}


@dataclass
class Session:
    intents: int
    id: str = field(default_factory=new_id)
    sequence: int = 0
    unconfirmed: deque = field(default_factory=deque)  # a heartbeat confirms
    left_at: float | None = None


class Socket:
    def __init__(self, platform):
        self.platform = platform
        self.allowed = BASIC | GUILDS
        self.heartbeat_ms = 41250
        self.identified = self.resumed = self.heartbeats = 0
        self.session = None
        self._queue = self._transport = None  # of the connection that has the session

    @property
    def online(self):
        return self._queue is not None

    def dispatch(self, kind, data, event_id=None):
        """With no session, it is lost."""
        if self.session and self.session.intents & _INTENTS.get(kind, 1 << 25):
            self.session.sequence += 1
            frame = {"op": 0, "s": self.session.sequence, "t": kind, "d": data}
            text = json.dumps(frame | {"id": event_id or new_id(f"{kind}:")})
            self.session.unconfirmed.append((self.session.sequence, text))
            self.write(text)

    def write(self, text_or_close_code):
        if self.online:
            self._queue.put_nowait(text_or_close_code)

    def drop(self):
        if self.online:
            self._transport.abort()
            self.fall_silent()

    def fall_silent(self):
        """The connection stays open, and nothing more comes through it."""
        self._queue = None
        self.session.left_at = self.platform.now()

    async def serve(self, request):
        socket, queue = web.WebSocketResponse(), asyncio.Queue()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": self.heartbeat_ms}})
        writing = asyncio.create_task(_write(socket, queue))
        try:
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    self._hear(json.loads(message.data), queue, request.transport)
        finally:
            writing.cancel()
            if self._queue is queue:
                self.fall_silent()
        return socket

    def _hear(self, frame, queue, transport):
        data = frame["d"]
        if frame["op"] == 1:
            if self._queue is queue:
                self.heartbeats += 1
                self._confirm(data or 0)
                self.write('{"op": 11, "d": null}')
        elif code := self._objection(frame["op"], data):
            if code != 4004:
                queue.put_nowait('{"op": 9, "d": false}')
            queue.put_nowait(code)
            if not self.platform.revoked:
                self.platform.refusals.append(f"op {frame['op']}: {code}")
        elif frame["op"] == 2:
            self.session, self._queue, self._transport = Session(data["intents"]), queue, transport
            self.dispatch("READY", {"session_id": self.session.id, "user": self.platform.me})
            self.identified += 1
        else:
            self._queue, self._transport, self.session.left_at = queue, transport, None
            self._confirm(data["seq"])
            for _, text in self.session.unconfirmed:
                self.write(text)
            self.dispatch("RESUMED", "")
            self.resumed += 1

    def _objection(self, op, data):
        session = self.session
        if op not in (2, 6):
            return 4001
        if not self.platform.authorises(data["token"]):
            return 4004
        if op == 2:
            return 4010 if data["shard"] != [0, 1] else 4014 * bool(data["intents"] & ~self.allowed)
        if not session or session.id != data["session_id"]:
            return 4006
        if session.left_at and self.platform.now() - session.left_at > RESUMABLE:
            return 4006
        return 4007 if data["seq"] > session.sequence else None

    def _confirm(self, sequence):
        unconfirmed = self.session.unconfirmed
        while unconfirmed and unconfirmed[0][0] <= sequence:
            unconfirmed.popleft()


async def _write(socket, queue):
    try:
        while isinstance(item := await queue.get(), str):
            await socket.send_str(item)
        await socket.close(code=item)
    except ConnectionError:  # tests kill the gateway on purpose
        pass
