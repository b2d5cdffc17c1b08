"""What a test tells the model to do, in neither wire format."""

import asyncio
import json
from dataclasses import dataclass, replace

from ..serving import PATIENCE


@dataclass
class Call:
    name: str
    arguments: str
    id: str | None = None  # None: a fresh one each time it is sent

    @property
    def pieces(self):
        return _split(self.arguments, 2)


@dataclass
class Failure:
    status: int
    message: str
    type: str | None = None
    code: str | None = None
    retry_after: float | None = None


@dataclass
class Reply:
    """`text` and `reasoning` are lists of chunks. A call's arguments are two more chunks."""

    text: list
    reasoning: list
    calls: list
    finish: str | None = None
    cut_after: int | None = None
    cut_with: Failure | None = None
    cut_cleanly: bool = False
    pause: float = 0  # seconds after each chunk

    @property
    def tokens(self):
        parts = [*self.text, *self.reasoning, *(call.arguments for call in self.calls)]
        return sum(map(len, parts)) // 4 + 1


@dataclass
class Raw:
    chunks: list
    content_type: str
    status: int


class Gate:
    def __init__(self, reply, after_chunks):
        self.reply, self.after_chunks = reply, after_chunks
        self.arrivals = 0
        self.abandoned = 0  # callers that hung up while held
        self._reached, self._open = asyncio.Event(), asyncio.Event()

    @property
    def reached(self):
        return asyncio.wait_for(self._reached.wait(), PATIENCE)

    def release(self):
        self._open.set()

    async def pause(self):
        self.arrivals += 1
        self._reached.set()
        try:
            await self._open.wait()
        except asyncio.CancelledError:
            self.abandoned += 1
            raise


def reply(text="", reasoning="", calls=(), finish=None, chunks=4):
    """`finish` is "length", "content_filter" or a vendor's own word. `text` may be a list."""
    calls = [one for item in calls for one in item.calls]
    return Reply(_split(text, chunks), _split(reasoning, chunks), calls, finish)


def say(text, chunks=4):
    return reply(text, chunks=chunks)


def call(name, /, **arguments):
    return raw_call(name, json.dumps(arguments, ensure_ascii=False))


def raw_call(name, arguments, id=None):  # noqa: A002
    """A call whose argument string, and id if given, are sent as they are."""
    return Reply([], [], [Call(name, arguments, id)])


def error(status, message="Something went wrong", **details):
    """An HTTP error. `details` are `type`, `code` and `retry_after`."""
    return Failure(status, message, **details)


def cut_off(reply, after_chunks=1, error=None, cleanly=False):
    """End a stream early: with an error event, a well-formed end of body or a lost connection."""
    return replace(reply, cut_after=after_chunks, cut_with=error, cut_cleanly=cleanly)


def raw(data, content_type="text/event-stream", status=200):
    chunks = [data] if isinstance(data, bytes | str) else data
    return Raw([c.encode() if isinstance(c, str) else c for c in chunks], content_type, status)


def hold(reply, after_chunks=0):
    """A reply that pauses until released: before its headers, or after some chunks."""
    return Gate(reply, after_chunks)


def _split(text, count):
    if not isinstance(text, str):
        return list(text)
    pieces = (text[len(text) * i // count : len(text) * (i + 1) // count] for i in range(count))
    return [piece for piece in pieces if piece]
