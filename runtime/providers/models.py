"""Gets a reply from the first model that will give one, with retries."""

import asyncio
import importlib
import logging
import random
from collections.abc import Iterable, Sequence

from runtime.entries import Reply
from runtime.history import History
from runtime.providers.endpoint import Endpoint
from runtime.providers.errors import ModelError
from runtime.providers.wire import Prompt, Watcher, Wire

log = logging.getLogger(__name__)

_WIRES = {"anthropic": "Messages", "openai": "ChatCompletions"}
_LONGEST_WAIT = 60  # seconds; past this a fallback, or the truth, serves the person better
_SLOW = ("timeout", "empty")  # each try costs minutes or tokens, so there is only one more


class Models:
    """A model is named by its provider's id, a slash, and the provider's name for it."""

    def __init__(self, endpoints: Iterable[Endpoint], retries: int) -> None:
        self._endpoints = {endpoint.id: endpoint for endpoint in endpoints}
        self._retries = retries
        self._wires: dict[str, Wire] = {}
        self._loading = asyncio.Lock()

    def load(self, ref: str) -> Wire:
        """Import the model's SDK, which blocks for a second or so."""
        endpoint = self._endpoints[ref.partition("/")[0]]
        if endpoint.id not in self._wires:
            module = importlib.import_module(f"runtime.providers.{endpoint.provider}")
            self._wires[endpoint.id] = getattr(module, _WIRES[endpoint.provider])(endpoint)
        return self._wires[endpoint.id]

    async def reply(
        self, refs: Sequence[str], prompt: Prompt, history: History, watch: Watcher
    ) -> Reply:
        """If all fail, raises the first model's error, since that is the one the person chose."""
        errors = []
        for ref in refs:
            try:
                return await self._persist(ref, prompt, history, watch)
            except ModelError as error:
                log.warning("%s failed (%s): %s", ref, error.reason, error)
                errors.append(error)
                if error.reason == "too_long" and ref == refs[0]:
                    raise  # the loop shortens the history and asks again
        raise errors[0]

    async def _persist(self, ref: str, prompt: Prompt, history: History, watch: Watcher) -> Reply:
        wire = self._wires.get(ref.partition("/")[0])
        if wire is None:
            async with self._loading:
                wire = await asyncio.to_thread(self.load, ref)
        native_from, failures = history.native_from, 0
        while True:
            options = dict(wire.options)
            try:
                return await wire.reply(ref, prompt, history, watch)
            except ModelError as error:
                if error.reason == "rejected":
                    wire.adapt(error)  # or another call already has
                    if wire.options != options or _drop_native(history, ref):
                        continue
                failures += 1
                allowed = min(self._retries, 1) if error.reason in _SLOW else self._retries
                if not error.passing or failures > allowed or error.retry_after > _LONGEST_WAIT:
                    history.native_from = native_from
                    raise
                backoff = min(2**failures / 4, 15) * random.uniform(0.75, 1.25)
                await asyncio.sleep(max(backoff, error.retry_after))

    async def close(self) -> None:
        for wire in self._wires.values():
            await wire.close()


def _drop_native(history: History, ref: str) -> bool:
    """Old reasoning may be what was refused: signatures expire, and some servers take none."""
    if not any(history.replays_native(message, ref) for message in history.messages):
        return False
    history.native_from = history.head
    return True
