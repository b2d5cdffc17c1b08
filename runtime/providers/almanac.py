"""Finds each model's facts once.

The price list takes half a second and much memory to load, so a child process reads it, and what
it found is kept in a file until another version of the list is installed.
"""

import asyncio
import contextlib
import hashlib
import logging
import math
import time
from collections import defaultdict
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from runtime.child import Unworkable, in_child
from runtime.providers.endpoint import Endpoint, is_local
from runtime.providers.facts import Facts, ModelSettings
from runtime.providers.price_list import Query, look_up

log = logging.getLogger(__name__)

_FORMAT = 1  # of the files; raise it when `look_up` would answer otherwise
_RETRY_AFTER = 60  # seconds
_FORMATS = ("anthropic", "openai")  # with another address, these name no vendor
_SELF_HOSTED = ("ollama", "vllm")


class Almanac:
    def __init__(self, stated: Mapping[str, ModelSettings], folder: Path | None) -> None:
        self._stated = stated
        self._folder = folder
        self._known: dict[str, tuple[Facts, float]] = {}  # and until when
        self._looking = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def facts(self, endpoint: Endpoint, ref: str) -> Facts:
        async with self._looking[ref]:
            if ref not in self._known or self._known[ref][1] < time.monotonic():
                self._known[ref] = await self._find(endpoint, ref)
            return self._known[ref][0]

    async def _find(self, endpoint: Endpoint, ref: str) -> tuple[Facts, float]:
        stated = self._stated.get(ref) or ModelSettings()
        query = _query(endpoint, ref.partition("/")[2], stated.same_as)
        try:
            facts = stated.over(await self._listed(query) if query else Facts())
        except (Unworkable, OSError) as error:
            log.warning("The price list could not be read for %s: %s", ref, error)
            return stated.over(Facts()), time.monotonic() + _RETRY_AFTER
        if facts.tariffs == Facts().tariffs:
            log.info('The price of %s is unknown. It can be set under [models."%s"].', ref, ref)
        return facts, math.inf

    async def _listed(self, query: Query) -> Facts:
        file, facts = await asyncio.to_thread(self._recall, query)
        if facts is None:
            facts = await in_child(look_up, query, whose=__name__)
            if file:
                await asyncio.to_thread(_keep, file, facts)
        return facts

    def _recall(self, query: Query) -> tuple[Path | None, Facts | None]:
        if self._folder is None:
            return None, None
        asked = msgspec.json.encode([_FORMAT, metadata.version("genai-prices"), query])
        file = self._folder / f"{hashlib.sha256(asked).hexdigest()[:32]}.json"
        try:
            return file, msgspec.json.decode(file.read_bytes(), type=Facts)
        except (OSError, ValueError):  # not there yet, or half written
            return file, None


def _keep(file: Path, facts: Facts) -> None:
    with contextlib.suppress(OSError):  # the next start looks it up again
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(msgspec.json.encode(facts))


def _query(endpoint: Endpoint, model: str, same_as: str | None) -> Query | None:
    """None for the operator's own server, which can give any model any name."""
    if same_as:
        vendor, _, model = same_as.partition("/")
        return Query(model, vendor=vendor)
    parts = urlsplit(endpoint.url)
    vendor = "" if endpoint.provider in _FORMATS else endpoint.provider
    if vendor in _SELF_HOSTED or (not vendor and is_local(parts.hostname or "")):
        return None
    return Query(model, f"{parts.scheme}://{parts.hostname}{parts.path}", vendor)
