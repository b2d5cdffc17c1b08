"""The tools that a server lists, under names that are safe, and a search through them."""

import contextlib
import hashlib
import heapq
import logging
import math
import re
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, json

from runtime.mcp.schemas import Schema, rebuilt

log = logging.getLogger(__name__)

MAX_TOOLS = 2000
_MAX_SCHEMA = 20_000  # bytes, so that one search result holds any tool
_PROPERTY = re.compile(r"[A-Za-z0-9_.-]{1,64}")  # all that Anthropic takes
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]")


class Listed(Struct, frozen=True):
    name: str  # for the model
    tool: str  # the server's own name for it
    description: str
    schema: Schema
    read_only: bool  # so the server says
    size: int  # in a prompt
    plain: bool  # every provider takes the names of its arguments
    heading: str  # the words of its name, and then of the rest, between spaces
    words: str


class _Kept(Struct):
    source: str
    tools: list[Listed]


class Catalogue:
    """Kept in a file, so that a restart changes no prompt and open cards find their tools."""

    def __init__(self, server: str, source: str, path: Path, redact: Callable[[str], str]) -> None:
        """`source` tells whether the file is of the same server. Blocks."""
        self.server = server
        self.tools: dict[str, Listed] | None = None  # None: it has never answered
        self._source, self._path, self._redact = _digest(source), path, redact
        with contextlib.suppress(OSError, msgspec.DecodeError):
            kept = json.decode(path.read_bytes(), type=_Kept)
            if kept.source == self._source:
                self.tools = {tool.name: tool for tool in kept.tools}

    def update(self, listing: Sequence[dict[str, Any]]) -> None:
        """Blocks."""
        found = {tool.name: tool for tool in map(self._listed, listing)}
        if found == self.tools:
            return
        self.tools = dict(sorted(found.items()))
        draft = self._path.with_suffix(f".{secrets.token_hex(4)}")
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.write_bytes(json.encode(_Kept(self._source, list(self.tools.values()))))
            draft.replace(self._path)
        except OSError as error:
            log.warning("Cannot keep the tools of %s: %s", self.server, error.strerror)

    def _listed(self, given: dict[str, Any]) -> Listed:
        tool = given["name"]
        description = self._redact(given["description"])[:2000].strip() or tool
        schema = rebuilt(self._redacted(given["inputSchema"]))
        if len(json.encode(schema)) > _MAX_SCHEMA:
            names = list(schema["properties"])[:80]
            schema = {"type": "object", "properties": {name: {} for name in names}}
        return Listed(
            name=tool_name(self.server, tool),
            tool=tool,
            description=description,
            schema=schema,
            read_only=given["annotations"]["readOnlyHint"],
            size=len(json.encode([tool, description, schema])),
            plain=all(map(_PROPERTY.fullmatch, schema["properties"])),
            heading=f" {' '.join(_words(f'{self.server} {tool}'))} ",
            words=f" {' '.join(_words(' '.join([description, *schema['properties']])[:1500]))} ",
        )

    def _redacted(self, schema: Schema) -> Schema:
        try:
            return json.decode(self._redact(json.encode(schema).decode()), type=Schema)
        except (msgspec.DecodeError, OverflowError):
            return {}


def prefix(server: str) -> str:
    """It holds no double underscore, so no server can list a name that is another's."""
    if len(server) <= 24 and re.fullmatch(r"[A-Za-z][A-Za-z0-9-]*(_[A-Za-z0-9-]+)*", server):
        return server
    return f"mcp-{re.sub('[^A-Za-z0-9]+', '-', server)[:13]}-{_digest(server)[:6]}"


def tool_name(server: str, tool: str) -> str:
    name = f"{prefix(server)}__{tool}"
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return name if name == safe and len(name) <= 64 else f"{safe[:55]}-{_digest(tool)[:8]}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _words(text: str) -> list[str]:
    """Without case or plural. Beyond ASCII, each letter is a word, as Chinese needs."""
    return list(dict.fromkeys(w.lower().removesuffix("s") or "s" for w in _WORD.findall(text)))


def search(tools: Sequence[Listed], query: str, most: int) -> list[Listed]:
    """Rare words count for more than common ones, and a name for more than a description."""
    scores = [100.0 * (query.strip() in (tool.name, tool.tool)) for tool in tools]
    for word in _words(query[:300])[:20]:
        whole, start = f" {word} ", f" {word}" if len(word) > 3 else f" {word} "
        hits = {
            number: 2 * (whole in tool.heading) + (start in tool.heading) + (start in tool.words)
            for number, tool in enumerate(tools)
            if start in tool.heading or start in tool.words
        }
        for number, weight in hits.items():
            scores[number] += weight * math.log(1 + len(tools) / len(hits))
    best = heapq.nlargest(most, range(len(tools)), key=scores.__getitem__)
    return [tools[number] for number in best if scores[number]]
