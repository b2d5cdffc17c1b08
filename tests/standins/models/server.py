"""Plays the script to whoever calls, in the caller's format."""

import asyncio
import inspect
from collections import defaultdict, deque
from functools import partial

from aiohttp import web

from ..serving import Server
from . import anthropic_wire, openai_wire
from .request import Refusal, require
from .script import Failure, Gate, Raw, say


def echo(request):
    return say("You said: " + request.user_text.rstrip().rpartition("\n")[2])


class Model(Server):
    key = "sk-stand-in-key-that-must-never-be-logged-0123456789"

    def __init__(self):
        super().__init__()
        self.script = deque()
        self.respond = echo  # asked when the script is empty
        self.hears = lambda data: f"Heard {data.decode()}"  # a transcript, or an error
        self.requests = []  # the valid ones
        self.last_query = ""
        self.window = None  # in characters: see Request.size
        self.extra_fields = set()  # a vendor's own fields, to be accepted
        self._thoughts = defaultdict(set)
        self._prefixes = set()
        self._route()

    def _route(self):
        self.app.router.add_post("/v1/chat/completions", partial(self._serve, openai_wire))
        self.app.router.add_post("/v1/messages", partial(self._serve, anthropic_wire))
        self.app.router.add_post("/v1/audio/transcriptions", self._transcribe)

    def will(self, *replies):
        self.script.extend(replies)

    def forget(self):
        """What it has been asked so far, so that a long run takes no more memory than a short."""
        for record in (self.requests, self._prefixes, self.client_ports):
            record.clear()

    def base_url(self, wire):
        return self.url + "/v1" if wire == "openai" else self.url

    async def _serve(self, wire, http):
        try:
            request = await self._accept(wire, http)
        except Refusal as refusal:
            self.refusals.append(f"{refusal.failure.status}: {refusal}")
            return _error(wire, refusal.failure)
        self.requests.append(request)
        self._cache(request)
        reply = self.script.popleft() if self.script else self.respond(request)
        if inspect.isawaitable(reply):
            reply = await reply
        gate = None
        if isinstance(reply, Gate):
            gate, reply = reply, reply.reply
            if not gate.after_chunks:
                await gate.pause()
        if isinstance(reply, Failure):
            return _error(wire, reply)
        if isinstance(reply, Raw):
            return await _stream_raw(http, reply, gate)
        if reply.reasoning:
            self._thoughts[wire, request.model].add("".join(reply.reasoning))
        return await _stream(http, wire, request, reply, gate)

    async def _transcribe(self, http):
        openai_wire.authorize(http.headers, self.key)
        form = await http.post()
        require(form["model"] and "." in form["file"].filename, "Unrecognized file format.")
        with form["file"].file as file:
            heard = self.hears(file.read())
        return (
            _error(openai_wire, heard)
            if isinstance(heard, Failure)
            else web.json_response(heard if isinstance(heard, dict) else {"text": heard})
        )

    async def _accept(self, wire, http):
        wire.authorize(http.headers, self.key)
        self.last_query = http.query_string
        try:
            body = await http.json()
            wire.check(body, self._thoughts[wire, body["model"]], self.extra_fields)
            request = wire.read(body)
            require(len(request.images) <= 100, "too many images")
        except (AttributeError, KeyError, TypeError, ValueError) as problem:
            raise Refusal(f"Malformed request: {problem!r}") from None
        require(body.get("stream"), "The stand-in only streams.")
        if self.window and request.size > self.window:
            raise wire.overflow(request.tokens + 1, self.window // 4)
        return request

    def _cache(self, request):
        prefix, cached = hash((request.wire, request.model)), 0
        for part in request.segments[: request.cacheable]:
            prefix = hash((prefix, part))
            cached += len(part) * (prefix in self._prefixes)
            self._prefixes.add(prefix)
        request.cached_tokens = cached // 4


def _error(wire, failure):
    headers = {} if failure.retry_after is None else {"retry-after": str(failure.retry_after)}
    return web.json_response(wire.error_body(failure), status=failure.status, headers=headers)


async def _stream(http, wire, request, reply, gate):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(http)
    sent = 0
    for is_chunk, event in wire.events(request, reply):
        await response.write(event)
        sent += is_chunk
        if reply.pause:
            await asyncio.sleep(reply.pause)
        if gate and is_chunk and sent == gate.after_chunks:
            await gate.pause()
        if sent == reply.cut_after:
            if reply.cut_with:
                await response.write(wire.error_event(reply.cut_with))
            elif not reply.cut_cleanly:
                await asyncio.sleep(0.05)  # or the client may see the loss before the chunks
                http.transport.abort()
            break
    return response


async def _stream_raw(http, reply, gate):
    response = web.StreamResponse(status=reply.status, headers={"Content-Type": reply.content_type})
    await response.prepare(http)
    for sent, chunk in enumerate(reply.chunks, 1):
        await response.write(chunk)
        await asyncio.sleep(0.001)  # so that the chunks arrive apart
        if gate and sent == gate.after_chunks:
            await gate.pause()
    return response
