"""Socket Mode: envelopes out, acknowledgements in, and Slack's schedule of repeats."""

import asyncio
import itertools
import json

from aiohttp import WSMsgType, web

from .chats import TEAM

DEADLINE = 3  # seconds for an acknowledgement
_REPEATS = (DEADLINE, 60, 300)  # seconds to each next try; after these, only history has it
_SUBSCRIPTIONS = {"im": "im", "mpim": "mpim", "channel": "channels", "group": "groups"}


class Sockets:
    def __init__(self, subscribed):
        self.connections = 0
        self.tickets = set()
        self.open = []  # queues of frames, the newest last
        self.owed = {}  # what to call on each envelope's acknowledgement
        self.deaf = False  # answers no pings, like a link that died with no close
        self._subscribed = subscribed
        self._transports = set()
        self._numbers = itertools.count(1)

    async def serve(self, request):
        self.tickets.remove(request.query["ticket"])  # each works once
        socket = web.WebSocketResponse(autoping=False)
        await socket.prepare(request)
        frames, transport = asyncio.Queue(), request.transport
        self.open.append(frames)
        self._transports.add(transport)
        self.send({"type": "hello", "num_connections": len(self.open)})
        writing = asyncio.create_task(_write(socket, frames))
        self.connections += 1
        try:
            async for frame in socket:
                if frame.type is WSMsgType.PING and not self.deaf:
                    await socket.pong(frame.data)
                elif frame.type is WSMsgType.TEXT:
                    self.owed.pop(frame.json()["envelope_id"], lambda: None)()
        finally:
            writing.cancel()
            self._transports.discard(transport)
            self.open = [each for each in self.open if each is not frames]
        return socket

    def cut(self):
        self.open = []
        for transport in self._transports:
            transport.abort()

    def send(self, frame):
        if self.open:
            self.open[-1].put_nowait(frame if isinstance(frame, str) else json.dumps(frame))

    def publish(self, event):
        kind = event["type"]
        name = f"message.{_SUBSCRIPTIONS[event['channel_type']]}" if kind == "message" else kind
        if name in self._subscribed:
            payload = {"type": "event_callback", "team_id": TEAM, "event": event}
            self._try(payload | {"event_id": f"Ev{next(self._numbers)}"}, 0)

    async def interact(self, kind, payload):
        """A press or a command. It is never repeated, and a late answer shows as an error."""
        assert self.open, "Slack shows an error, because the app is not connected"
        answered = asyncio.Event()
        payload = payload | {"trigger_id": f"trigger{next(self._numbers)}"}
        self._envelope({"type": kind, "payload": payload}, answered.set)
        await asyncio.wait_for(answered.wait(), DEADLINE)

    def _try(self, payload, attempt):
        loop, settle = asyncio.get_running_loop(), lambda: None
        if attempt < len(_REPEATS):
            wait = _REPEATS[attempt] if self.open or attempt else 0
            settle = loop.call_later(wait, self._try, payload, attempt + 1).cancel
        if self.open:
            envelope = {"type": "events_api", "payload": payload, "retry_attempt": attempt}
            self._envelope(envelope, settle)

    def _envelope(self, envelope, settle):
        envelope_id = f"envelope{next(self._numbers)}"
        self.owed[envelope_id] = settle
        self.send(envelope | {"envelope_id": envelope_id})


async def _write(socket, frames):
    try:
        while True:
            await socket.send_str(await frames.get())
    except ConnectionError:
        return
