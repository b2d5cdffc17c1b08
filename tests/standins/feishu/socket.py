"""The long connection: an event is pushed until it is acknowledged in time."""

import asyncio
import base64
import itertools
import json
from dataclasses import dataclass

from aiohttp import WSMsgType, web

from .frames import CONTROL, DATA, SERVICE, Frame

DEADLINE = 3
REPEATS = 4
PAUSE = 1.5  # before a repeat; the real pauses are 15 s, 5 min, 1 h and 6 h
PART = 32 << 10


@dataclass
class Push:
    payload: bytes
    repeats: int
    answer: asyncio.Future  # of the acknowledgement's data, or of None if it never came


class Socket:
    def __init__(self, feishu):
        self.connections = 0
        self.pings = 0
        self.ping_interval = 120
        self.repeating = True  # whether an event that finds nobody connected comes again
        self.silent = False  # this connection is dead, and the bot has not been told
        self._feishu = feishu
        self._numbers = itertools.count(1)
        self._outgoing = self._transport = None
        self._unacknowledged = {}
        self._waiting = []

    def push(self, kind, event, repeats=REPEATS):
        header = {"event_id": f"event{next(self._numbers)}", "event_type": kind}
        payload = json.dumps({"schema": "2.0", "header": header, "event": event})
        return self.push_raw(payload.encode(), repeats)

    def push_raw(self, payload, repeats=REPEATS):
        push = Push(payload, repeats, asyncio.get_running_loop().create_future())
        self._deliver(push)
        return push.answer

    def write(self, data):
        self._outgoing.put_nowait(data)

    def drop(self):
        if self._transport:
            self._transport.abort()
        self._outgoing = None

    async def serve(self, request):
        socket = web.WebSocketResponse(autoping=False)
        await socket.prepare(request)
        outgoing = self._outgoing = asyncio.Queue()
        self._transport, self.silent = request.transport, False
        self.connections += 1
        waiting, self._waiting = self._waiting, []
        for push in reversed(waiting):  # repeats keep no order
            self._later(PAUSE, self._deliver, push)
        writer = asyncio.create_task(_write(socket, outgoing))
        try:
            async for message in socket:
                if self.silent:
                    continue
                if message.type is WSMsgType.PING:
                    await socket.pong(message.data)
                elif message.type is WSMsgType.BINARY:
                    self._read(Frame.decode(message.data), outgoing)
        finally:
            writer.cancel()
            if self._outgoing is outgoing:
                self._outgoing = None
        return socket

    def _deliver(self, push):
        if self._outgoing is None or self.silent:
            self._failed(push, connected=False)
            return
        name = f"frame{next(self._numbers)}"
        parts = [push.payload[at : at + PART] for at in range(0, len(push.payload), PART)]
        for index, part in reversed(list(enumerate(parts))):
            headers = {"type": "event", "message_id": name, "trace_id": name}
            headers |= {"sum": str(len(parts)), "seq": str(index)}
            self.write(Frame(DATA, headers, part).encode())
        timer = self._later(DEADLINE, self._overdue, name, self._outgoing)
        self._unacknowledged[name] = push, timer

    def _read(self, frame, outgoing):
        if frame.method == CONTROL:
            assert (frame.headers, frame.service) == ({"type": "ping"}, SERVICE)
            self.pings += 1
            config = json.dumps({"PingInterval": self.ping_interval}).encode()
            outgoing.put_nowait(Frame(CONTROL, {"type": "pong"}, config).encode())
        elif found := self._unacknowledged.pop(frame.headers["message_id"], None):
            (push, timer), answer = found, json.loads(frame.payload)
            timer.cancel()
            if answer["code"] != 200:
                self._failed(push)
            elif not push.answer.done():
                push.answer.set_result(json.loads(base64.b64decode(answer.get("data", "e30="))))

    def _overdue(self, name, outgoing):
        if self._feishu.validate and outgoing is self._outgoing and not self.silent:
            self._feishu.refusals.append(f"an event was not acknowledged within {DEADLINE} s")
        self._failed(self._unacknowledged.pop(name)[0])

    def _failed(self, push, connected=True):
        if not (push.repeats and self.repeating):
            if not push.answer.done():
                push.answer.set_result(None)
        elif connected:
            push.repeats -= 1
            self._later(PAUSE, self._deliver, push)
        else:
            self._waiting.append(push)

    def _later(self, seconds, *call):
        return asyncio.get_running_loop().call_later(seconds, *call)


async def _write(socket, outgoing):
    try:
        while True:
            await socket.send_bytes(await outgoing.get())
    except ConnectionError:  # tests kill the bot on purpose
        return
