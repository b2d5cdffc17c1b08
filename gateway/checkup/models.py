"""Tries a model with one tiny, real call."""

import io
import wave
from collections.abc import AsyncIterator
from urllib.parse import urlsplit

from channels.findings import Finding
from gateway.checkup.running import Check
from gateway.config.model import Config
from runtime.entries import Input
from runtime.history import History
from runtime.providers.caller import Caller
from runtime.providers.endpoint import Endpoint
from runtime.providers.errors import ModelError
from runtime.providers.models import Models
from runtime.providers.wire import Prompt
from runtime.tools.tool import tool

_REACH = "Check `base_url`, that this machine can reach {host}, and `proxy` if it needs one."
_MEANINGS = {
    "auth": ("refused the key", "Copy the key again, and check that it may use this model."),
    "quota": ("says that the account is out of credit", "Add credit, or raise its usage limit."),
    "no_model": ("has no such model", "Check the model's name, and then `base_url`."),
    "rate_limit": ("is limiting this key's rate", "Try again in a minute."),
    "unavailable": ("is failing just now", "Try again later, and consider `fallback_models`."),
    "network": ("cannot be reached", _REACH),
    "timeout": ("did not answer in time", _REACH),
    "garbled": ("did not answer as a model does", "Check that `base_url` is the API's address."),
}
_OTHERWISE = (
    "refused the request",
    "Choose a chat model that can call tools. Check `reasoning`, `max_tokens` and `extra_body`.",
)


@tool("read", repeatable=True)
def note(text: str) -> None:
    """Not needed now."""  # Every turn offers tools, and some models refuse that.


def check_model(config: Config, ref: str, listens: bool = False) -> Check:
    """`listens` is for a model that transcribes."""
    endpoint = next(each for each in config.providers if each.id == ref.partition("/")[0])
    models = Models([endpoint], retries=0)
    models.load(ref)
    host = urlsplit(endpoint.url).netloc.rpartition("@")[2]

    async def findings() -> AsyncIterator[Finding]:
        try:
            await (_transcribe if listens else _ask)(models, ref)
        except ModelError as error:
            yield _explained(error, endpoint, host)
        else:
            yield Finding("ok", f"It answers, at {host}.")
        finally:
            await models.close()

    slow = f"{_REACH.format(host=host)} A model that has to load first may need a longer --timeout."
    return Check(f"model {ref}", findings(), slow)


async def _ask(models: Models, ref: str) -> None:
    history = History()
    history.add(1, Input("Say OK.", "From the app"))
    prompt = Prompt("Answer in one word.", (note,))
    await Caller(models, [ref], []).reply(prompt, history, lambda source: None)


async def _transcribe(models: Models, ref: str) -> None:
    with wave.open(silence := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    await models.transcribe(ref, "silence.wav", silence.getvalue(), lambda charge: None)


def _explained(error: ModelError, endpoint: Endpoint, host: str) -> Finding:
    what, fix = _MEANINGS.get(error.reason, _OTHERWISE)
    if error.reason == "auth" and not endpoint.api_key:
        what, fix = "needs a key", "Give it one with `peergate setup`, or in `api_key`."
    text = f"{host} {what} ({str(error) or error.reason})."
    passes = error.reason == "rate_limit"
    return Finding("warning" if passes else "error", text, fix.format(host=host))
