"""A local Ollama drops the start of a prompt that is too long, and does not say so.

How much it keeps depends on its machine and its settings, so it is asked.
"""

import asyncio
import json
import logging
import re
import time
from urllib.parse import urlsplit

import msgspec

from runtime.history import History
from runtime.messages import tokens_in
from runtime.providers.endpoint import Endpoint
from runtime.providers.errors import ModelError
from runtime.providers.presets import PRESETS
from runtime.providers.wire import Prompt, Wire

log = logging.getLogger(__name__)

_SMALLEST_DEFAULT = 4096  # tokens, for a server that does not say
_CRAMPED = 16_000
_FRESH = 60  # seconds; it may have been restarted with another size
_REMEDY = "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, such as 64000."


class _Loaded(msgspec.Struct):
    name: str
    context_length: int = 0


class _Running(msgspec.Struct):
    models: list[_Loaded] | None = None


def cuts_prompts(endpoint: Endpoint, model: str) -> bool:
    """By its port too, since it is often named in OPENAI_BASE_URL. Its cloud has full windows."""
    address = urlsplit(endpoint.url)
    is_ollama = endpoint.provider == "ollama" or address.port == PRESETS["ollama"].port
    in_cloud = address.hostname == "ollama.com" or model.endswith((":cloud", "-cloud"))
    return is_ollama and not in_cloud


def check_fit(prompt: Prompt, history: History, window: int) -> None:
    """Refuse what other servers would, so that it is summarised or the person is told."""
    tools = json.dumps([(tool.name, tool.description, tool.schema) for tool in prompt.tools])
    high = tokens_in(prompt.system + tools) + sum(message.tokens for message in history.messages)
    if (likely := high * 3 // 4) > window:
        detail = f"About {likely:,} tokens do not fit in a window of {window:,}. {_REMEDY}"
        raise ModelError("too_long", detail)


class Window:
    """One model's, as its server last gave it."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._size: int | None = None
        self._until = 0.0
        self._asking = asyncio.Lock()

    async def size(self, wire: Wire) -> int | None:
        """None if the server has never been reached, which the call itself will report."""
        async with self._asking:
            if self._until < time.monotonic():
                try:
                    size = await self._ask(wire)
                except ModelError as error:
                    if error.passing:
                        return self._size
                    size = None
                size = size or self._size or _SMALLEST_DEFAULT
                if size != self._size and size < _CRAMPED:
                    log.warning("%s has a window of only %s tokens. %s", self._model, size, _REMEDY)
                self._size, self._until = size, time.monotonic() + _FRESH
            return self._size

    async def _ask(self, wire: Wire) -> int | None:
        size = await self._listed(wire)
        if size is None and self._size is None:  # only a model in memory has a size
            await wire.exchange(f"{_root(wire)}/api/generate", {"model": self._model})
            size = await self._listed(wire)
        return size

    async def _listed(self, wire: Wire) -> int | None:
        try:
            answer = await wire.exchange(f"{_root(wire)}/api/ps")
            running = msgspec.json.decode(answer, type=_Running).models or ()
        except msgspec.DecodeError:  # a relay, with a page of its own there
            return 0
        names = (self._model.lower(), f"{self._model.lower()}:latest")
        return next((each.context_length for each in running if each.name.lower() in names), None)


def _root(wire: Wire) -> str:
    return re.sub(r"(/v1)?/(chat/completions|messages).*", "", wire.endpoint.url)
