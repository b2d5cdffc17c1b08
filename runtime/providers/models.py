"""Gets a reply from the first model that will give one, with retries."""

import asyncio
import contextlib
import importlib
import logging
import random
import re
import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from runtime.entries import Reply, Usage
from runtime.history import History
from runtime.messages import Exchange, Heard, tokens_in
from runtime.providers import ollama
from runtime.providers.almanac import Almanac
from runtime.providers.endpoint import Endpoint
from runtime.providers.errors import ModelError
from runtime.providers.facts import Facts, ModelSettings
from runtime.providers.wire import Prompt, Watcher, Wire

log = logging.getLogger(__name__)

_WIRES = {"anthropic": "Messages", "openai": "ChatCompletions"}
_LONGEST_WAIT = 60  # seconds; past this a fallback, or the truth, serves the person better
_SLOW = ("timeout", "empty")  # each try costs minutes or tokens, so there is only one more
# For a transcription whose size the provider does not report.
_VOICE_BYTES_A_SECOND = 3000
_AUDIO_TOKENS_A_MINUTE = 1000


class Charge(NamedTuple):
    model: str
    usage: Usage
    dollars: float | None  # none if the price is unknown


Meter = Callable[[Charge], None]


@dataclass(slots=True)
class Tally:
    """The charges of one call to one model, over all its tries, and how it ended."""

    model: str
    meter: Meter
    history: History | None = None  # none for a transcription
    began: float = field(default_factory=time.monotonic)
    charges: list[Charge] = field(default_factory=list)
    outcome: str = "internal"
    reply: Reply | None = None

    def add(self, charge: Charge) -> None:
        self.charges.append(charge)
        self.meter(charge)


class Models:
    """A model is named by its provider's id, a slash, and the provider's name for it."""

    def __init__(
        self,
        endpoints: Iterable[Endpoint],
        retries: int,
        stated: Mapping[str, ModelSettings] | None = None,
        cache: Path | None = None,
    ) -> None:
        self._stated, self._cache = stated or {}, cache
        self._almanac = Almanac(self._stated, cache)
        self._endpoints = {endpoint.id: endpoint for endpoint in endpoints}
        self._retries = retries
        self._wires: dict[str, Wire] = {}
        self._windows: dict[str, ollama.Window | None] = {}
        self._loading = asyncio.Lock()
        self.on_call: Callable[[Tally], None] = lambda call: None
        self._callers = defaultdict[Wire, weakref.WeakSet[asyncio.Task[object]]](weakref.WeakSet)
        self._retiring: dict[Wire, asyncio.Task[None]] = {}

    def reconfigure(
        self, endpoints: Iterable[Endpoint], retries: int, stated: Mapping[str, ModelSettings]
    ) -> None:
        """Calls in flight finish as they began. A removed provider stays known, for their sake."""
        given = {endpoint.id: endpoint for endpoint in endpoints}
        changed = {name: each for name, each in given.items() if each != self._endpoints.get(name)}
        if changed or stated != self._stated:
            self._almanac = Almanac(stated, self._cache)
        self._windows = {}
        self._endpoints, self._retries, self._stated = self._endpoints | changed, retries, stated
        for name in [name for name in list(self._wires) if name in changed or name not in given]:
            self._retire(self._wires.pop(name))

    def _retire(self, wire: Wire) -> None:
        async def close() -> None:
            if callers := list(self._callers.pop(wire, ())):
                await asyncio.wait(callers)
            await wire.close()
            del self._retiring[wire]

        self._retiring[wire] = asyncio.create_task(close())

    def load(self, ref: str) -> Wire:
        """Import the model's SDK, which blocks for a second or so."""
        endpoint = self._endpoints[ref.partition("/")[0]]
        if not (wire := self._wires.get(endpoint.id)):
            module = importlib.import_module(f"runtime.providers.{endpoint.wire}")
            build: Callable[[Endpoint], Wire] = getattr(module, _WIRES[endpoint.wire])
            wire = self._wires[endpoint.id] = build(endpoint)
        return wire

    async def facts(self, ref: str) -> Facts:
        facts = await self._almanac.facts(self._endpoints[ref.partition("/")[0]], ref)
        if facts.window is None and (window := self._silent_window(ref)):
            return Facts(await window.size(await self._wire(ref)), facts.tariffs)
        return facts

    def _silent_window(self, ref: str) -> ollama.Window | None:
        """For a model whose server would not refuse a prompt that is too long."""
        if ref not in self._windows:
            provider, _, model = ref.partition("/")
            cuts = ollama.cuts_prompts(self._endpoints[provider], model)
            self._windows[ref] = ollama.Window(model) if cuts else None
        return self._windows[ref]

    async def reply(
        self, refs: Sequence[str], prompt: Prompt, history: History, watch: Watcher, meter: Meter
    ) -> Reply:
        """If all fail, raises the first model's error, since that is the one the person chose."""
        errors = []
        for ref in refs:
            try:
                with self._reporting(Tally(ref, meter, history)) as call:
                    call.reply = await self._persist(ref, prompt, history, watch, call.add)
                    return call.reply
            except ModelError as error:
                log.warning("%s failed: %s", ref, error)
                errors.append(error)
                if error.reason == "too_long" and ref == refs[0]:
                    raise  # the loop summarises the history and asks again
        raise errors[0]

    async def transcribe(self, ref: str, name: str, data: bytes, meter: Meter) -> str:
        with self._reporting(Tally(ref, meter)) as call:
            return await self._transcribe(ref, name, data, call.add)

    @contextlib.contextmanager
    def _reporting(self, call: Tally) -> Iterator[Tally]:
        try:
            yield call
            call.outcome = "ok"
        except (ModelError, asyncio.CancelledError) as error:
            call.outcome = error.reason if isinstance(error, ModelError) else "cancelled"
            raise
        finally:
            self.on_call(call)

    async def _transcribe(self, ref: str, name: str, data: bytes, meter: Meter) -> str:
        wire, facts, failures = await self._wire(ref), await self.facts(ref), 0

        def used(text: str = "", usage: Usage | None = None, seconds: float = 0) -> None:
            seconds = seconds or len(data) / _VOICE_BYTES_A_SECOND
            usage = usage or Usage(round(seconds * _AUDIO_TOKENS_A_MINUTE / 60), tokens_in(text))
            meter(Charge(ref, usage, facts.tariff().cost_of_audio(usage, seconds)))

        while True:
            try:
                heard = await wire.transcribe(ref.partition("/")[2], name, data)
            except asyncio.CancelledError:
                used()  # the provider has the audio, and bills it
                raise
            except ModelError as error:
                if error.reason in ("timeout", "garbled"):
                    used()
                if not await self._waited(error, failures := failures + 1):
                    raise
            else:
                used(heard.text, heard.usage, heard.seconds)
                return heard.text

    async def _persist(
        self, ref: str, prompt: Prompt, history: History, watch: Watcher, meter: Meter
    ) -> Reply:
        wire, facts = await self._wire(ref), await self.facts(ref)
        if facts.window and self._silent_window(ref):
            ollama.check_fit(prompt, history, facts.window)

        def used(usage: Usage) -> None:
            meter(Charge(ref, usage, facts.cost(usage)))

        before, failures = (history.native_from, dict(history.pictures_from)), 0
        while True:
            options = dict(wire.options)
            try:
                return await wire.reply(ref, prompt, history, watch, used)
            except ModelError as error:
                if error.reason == "rejected":
                    wire.adapt(error)  # or another call already has
                if (error.reason == "rejected" and wire.options != options) or _lighten(
                    history, ref, error
                ):
                    continue
                failures += 1
                if not await self._waited(error, failures):
                    history.native_from, history.pictures_from = before
                    raise

    async def _wire(self, ref: str) -> Wire:
        name = ref.partition("/")[0]
        while not (wire := self._wires.get(name)) or wire.endpoint is not self._endpoints[name]:
            if wire:  # its settings changed while it was being built
                self._retire(self._wires.pop(name))
            async with self._loading:
                await asyncio.to_thread(self.load, ref)
        if task := asyncio.current_task():
            self._callers[wire].add(task)
        return wire

    async def _waited(self, error: ModelError, failures: int) -> bool:
        """Back off, or say that another try is not worth it."""
        allowed = min(self._retries, 1) if error.reason in _SLOW else self._retries
        if not error.passing or failures > allowed or error.retry_after > _LONGEST_WAIT:
            return False
        backoff = min(2**failures / 4, 15) * random.uniform(0.75, 1.25)
        await asyncio.sleep(max(backoff, error.retry_after))
        return True

    async def close(self) -> None:
        for task in self._retiring.values():
            task.cancel()
        for wire in (*self._wires.values(), *self._retiring):
            await wire.close()


def _lighten(history: History, ref: str, error: ModelError) -> bool:
    """Leave out what may have been refused: signatures expire, and some models have no eyes."""
    said = str(error).lower()
    # Some servers call this a fault of their own, but so would one whose image store is down.
    lasting = not error.passing or "support" in said
    about_pictures = lasting and re.search(r"\b(image|vision|multimodal)", said)
    if error.reason != "rejected" and not about_pictures:
        return False
    carried = {type(m) for m in history.messages if history.replays_native(m, ref)}
    if Heard in carried and (about_pictures or Exchange not in carried):
        history.pictures_from[ref] = history.head
    elif Exchange in carried and error.reason == "rejected":
        history.native_from = history.head
    else:
        return False
    return True
