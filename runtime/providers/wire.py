"""One streamed call through an SDK.

The SDK carries the request: address, credentials, proxies and status errors. The body is joined
from messages that were encoded once, and events are read as plain JSON, because the SDKs' typed
models cost CPU for every message of the history and refuse what compatible servers send.
"""

import asyncio
import contextlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import aiohttp
import httpx2
import msgspec

from runtime.entries import Reply, Usage
from runtime.history import History
from runtime.messages import tokens_in
from runtime.providers.draft import Draft
from runtime.providers.endpoint import Endpoint
from runtime.providers.errors import ModelError, classify
from runtime.providers.stream import EventReader
from runtime.tools.tool import Tool

# Called as each try begins, with a function that gives the text so far.
Watcher = Callable[[Callable[[], str]], None]

_MAX_SECONDS = 30 * 60  # keep-alives can defeat the limit on silence
_MAX_BYTES = 128 << 20  # some models never stop
_LINGER = 0.25


@dataclass(frozen=True, slots=True)
class Prompt:
    system: str
    tools: tuple[Tool, ...]


@dataclass(frozen=True, slots=True)
class Transcript:
    text: str
    # As far as the provider says.
    usage: Usage | None
    seconds: float


class Wire(ABC):
    def __init__(self, endpoint: Endpoint, sdk: Any, client: Any, **options: object) -> None:
        self.endpoint = endpoint
        self._url = endpoint.url
        self._sdk = sdk
        self.options: dict[str, Any] = {}  # fields of every request
        # The quicker transport knows no SOCKS.
        socks = endpoint.proxy.startswith("socks")
        transport = sdk.DefaultAsyncHttpxClient if socks else sdk.DefaultAioHttpClient
        limits = httpx2.Limits(max_connections=endpoint.max_connections, keepalive_expiry=30)
        headers: dict[str, object] = dict(endpoint.preset.headers)
        if key_header := endpoint.preset.key_header:
            headers |= {key_header: endpoint.api_key, "Authorization": sdk.omit}
        self._client = client(
            api_key=endpoint.api_key or "none",  # or the SDK would send a key that it finds itself
            base_url=self._url,
            http_client=transport(
                limits=limits,
                follow_redirects=False,
                proxy=endpoint.proxy or None,
                trust_env=False,
                verify=httpx2.create_ssl_context(),
            ),
            timeout=httpx2.Timeout(endpoint.timeout, connect=10, pool=None),
            max_retries=0,  # the SDKs do not retry a stream that breaks, so `Models` retries all
            default_headers=headers,
            **options,
        )
        if not _is_the_sdks_own(endpoint):
            # From their variables the SDKs add headers, even credentials, and no option stops them.
            self._client._custom_headers = headers
            self._client.organization = self._client.project = None

    @abstractmethod
    def request(self, ref: str, prompt: Prompt, history: History) -> dict[str, Any]:
        """The body, without the model's name."""

    @abstractmethod
    def draft(self) -> Draft: ...

    def adapt(self, error: ModelError) -> None:  # noqa: B027
        """Drop or rename an option that the server has just refused."""

    async def reply(
        self,
        ref: str,
        prompt: Prompt,
        history: History,
        watch: Watcher,
        used: Callable[[Usage], None],
    ) -> Reply:
        body = {"model": ref.partition("/")[2], "stream": True} | self.request(ref, prompt, history)
        content = msgspec.json.encode(body | self.endpoint.extra_body)
        draft = self.draft()
        watch(draft.text)
        abandoned = False
        try:
            with self.classified():
                await self._stream(content, draft)
        except ModelError as error:
            # Once the reply is finished, a broken stream costs only the usage figures.
            if not (draft.finished and error.reason in ("network", "timeout")):
                raise
        except asyncio.CancelledError:
            abandoned = True  # the provider has the request, and bills it
            raise
        finally:
            if abandoned or draft.finished or draft.usage.input or draft.pieces or draft.calls:
                used(_usage(draft, prompt, history))
        if not draft.finished:
            raise ModelError("garbled", "the stream ended before the reply did")
        with _known_shapes():
            return draft.reply(ref, history.call_ids)

    async def transcribe(self, model: str, name: str, data: bytes) -> Transcript:
        raise ModelError("no_model", "this format has no transcription")

    async def exchange(self, url: str, body: object = None) -> bytes:
        """A plain request to another of the server's paths. With a body, it is a POST."""
        with self.classified():
            if body is None:
                response = await self._client.get(url, cast_to=httpx2.Response)
            else:
                response = await self._client.post(url, cast_to=httpx2.Response, body=body)
        return bytes(response.content)

    @contextlib.contextmanager
    def classified(self) -> Iterator[None]:
        try:
            yield
        except self._sdk.APIStatusError as error:
            raise classify(error.status_code, error.body, _retry_after(error.response)) from None
        except (self._sdk.APIError, httpx2.HTTPError, aiohttp.ClientError, OSError) as error:
            raise _broken(error) from None

    async def _stream(self, content: bytes, draft: Draft) -> None:
        async with asyncio.timeout(_MAX_SECONDS) as limit:
            response = await self._client.post(
                self._url, cast_to=httpx2.Response, content=content, stream=True
            )
            reader, size = EventReader(), 0
            try:
                async for chunk in response.aiter_bytes():
                    with _known_shapes():
                        _feed(draft, reader.feed(chunk))
                    if (size := size + len(chunk)) > _MAX_BYTES:
                        draft.finished = draft.cut_off = True
                        return
                    draft.finished |= reader.done
                    if draft.finished:
                        # Reading to the end keeps the connection, but not every server ends.
                        wait = _LINGER if reader.done else 8 * _LINGER
                        limit.reschedule(asyncio.get_running_loop().time() + wait)
                if not draft.finished:
                    with _known_shapes():
                        _feed(draft, reader.close())
                    draft.finished |= reader.done
            finally:
                await response.aclose()

    async def close(self) -> None:
        await self._client.close()


def _is_the_sdks_own(endpoint: Endpoint) -> bool:
    """Whether this is the server that the SDK's variables were set for."""
    preset = endpoint.preset
    meant = os.environ.get(preset.url_variable, "").strip() or preset.origin
    hosts = {url.split("://", 1)[-1].partition("/")[0] for url in (meant, endpoint.url)}
    return endpoint.provider == endpoint.wire and len(hosts) == 1


def joined(messages: list[bytes]) -> msgspec.Raw:
    return msgspec.Raw(b"[%b]" % b",".join(messages))


def _usage(draft: Draft, prompt: Prompt, history: History) -> Usage:
    """With a guess for what the server did not count, or had not yet."""
    usage = draft.usage
    if draft.finished and usage.input and usage.output:
        return usage
    written = [*draft.pieces, *(piece for call in draft.calls for piece in call.arguments)]
    return msgspec.structs.replace(
        usage,
        input=usage.input or max(history.tokens, tokens_in(prompt.system)),
        output=max(usage.output, tokens_in("".join(written))),
    )


def _feed(draft: Draft, events: Iterable[dict[str, Any]]) -> None:
    for event in events:
        if event.get("error") or event.get("object") == "error":
            raise classify(200, event)
        draft.take(event)


@contextlib.contextmanager
def _known_shapes() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise ModelError("garbled", f"an event had an unknown shape ({error!r})") from None


def _broken(error: BaseException) -> ModelError:
    # The SDKs' transport reports a dropped connection as a time-out, so look at the first cause.
    while error.__cause__ and not isinstance(error, aiohttp.ClientError | OSError):
        error = error.__cause__
    return ModelError("timeout" if isinstance(error, TimeoutError) else "network", str(error))


def _retry_after(response: httpx2.Response) -> float:
    with contextlib.suppress(KeyError, ValueError):
        return float(response.headers["retry-after"])
    return 0
