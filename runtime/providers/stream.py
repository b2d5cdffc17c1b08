"""Reads the JSON events out of a response, however loosely a server frames them."""

import json
from collections.abc import Iterator
from typing import Any

from runtime.providers.errors import ModelError

_MAX_PENDING = 16 << 20
_IGNORED = (b":", b"event:", b"id:", b"retry:")
_decode = json.JSONDecoder(strict=False).decode


class EventReader:
    """Takes server-sent events, with or without blank lines, JSON lines, or one JSON document."""

    def __init__(self) -> None:
        self.done = False  # the server said [DONE]
        self._line = bytearray()
        self._lines: list[bytes] = []  # of an event that is not whole yet
        self._size = 0
        self._reread = 0  # bytes of it, over all tries; a web page's styles can cause one a line

    def feed(self, chunk: bytes) -> Iterator[dict[str, Any]]:
        """Lazily, so that what came before a fault counts wherever the chunk began."""
        # Split as bytes: a chunk can end inside a character, and text has more line breaks.
        *whole, rest = chunk.replace(b"\r", b"\n").split(b"\n")
        if whole:
            whole[0], self._line = bytes(self._line) + whole[0], bytearray()
        self._line += rest
        if len(self._line) + self._size > _MAX_PENDING:
            raise ModelError("garbled", "an event of over 16 MB")
        return (event for line in whole if line and (event := self._take(line)))

    def close(self) -> list[dict[str, Any]]:
        events = list(self.feed(b"\n"))
        if self._lines:
            page = self._lines[0].startswith(b"<")  # anything else may hold the reply's text
            raise ModelError("garbled", "a web page came instead" if page else "it is not JSON")
        return events

    def _take(self, line: bytes) -> dict[str, Any] | None:
        data = line.removeprefix(b"\xef\xbb\xbf").removeprefix(b"data:").strip()
        if data == b"[DONE]":
            self.done = True
        if self.done or line.startswith(_IGNORED):
            return None
        if not self._lines:
            if not data.startswith((b"{", b"<")):
                return None  # a keep-alive of some kind
            if (event := _parsed(data)) is not None:
                return event
        self._lines.append(data)
        self._size += len(data)
        # An indented line cannot be the last, which spares a parse for each line of a document.
        closing = data.endswith(b"}") and not line.startswith((b" ", b"\t"))
        self._reread += (self._size + 16 * len(self._lines)) * closing  # a line has its own cost
        closing = closing and self._reread <= 2 * _MAX_PENDING
        if closing and (event := _parsed(b"\n".join(self._lines))) is not None:
            self._lines, self._size, self._reread = [], 0, 0
            return event
        if len(self._lines) > 1 and line.startswith(b"data: {") and _parsed(data) is not None:
            raise ModelError("garbled", "an event was cut short, so the reply has a hole")
        return None


def _parsed(data: bytes) -> dict[str, Any] | None:
    try:
        event: dict[str, Any] = _decode(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return event
