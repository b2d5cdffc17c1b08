"""Carries the SDK's requests on one shared session, with Feishu's codes turned into our errors.

The SDK's own transport builds a client for each call, and blocks the loop to fetch a token.
"""

import asyncio
import logging
import time
from typing import Any
from urllib.parse import quote

import aiohttp
import msgspec

from channels import errors
from channels.feishu import FeishuSettings, sdk, wire
from channels.feishu.wire import Json
from channels.http import MAX_DOWNLOAD, TRANSFER, Http, reaching, read_bounded

log = logging.getLogger(__name__)


class StreamClosed(errors.Rejected):
    """Streaming mode ends by itself after ten minutes."""


class NoPermission(errors.BadCredentials):
    """A message waits for the operator to add it. What a chat can do without must not."""


_RATE_LIMITS = {99991400, 230020}
_STALE_TOKEN = {99991661, 99991663, 99991664, 99991665, 99991668}
_NO_SCOPE = 99991672
_DOWNLOAD_TOO_LARGE = 234037
_KINDS: dict[int, type[errors.ChannelError]] = {
    # Still being sent, card busy, sequence behind, and faults of theirs that come as HTTP 400.
    **dict.fromkeys([230049, 200810, 300317, 300120, 234019], errors.Unavailable),
    **dict.fromkeys([sdk.ws.SYSTEM_BUSY, sdk.ws.INTERNAL_ERROR], errors.Unavailable),
    sdk.ws.EXCEED_CONN_LIMIT: errors.Unavailable,
    # Recalled, deleted, hidden from the bot, or too old to change.
    **dict.fromkeys([230011, 231003, 230110, 230050, 230031, 200740, 200750], errors.MessageGone),
    **dict.fromkeys([230019, 230071], errors.ThreadGone),
    # Removed, blocked or muted, or the person or the group is gone.
    **dict.fromkeys([230002, 230006, 230013, 230018, 230027, 230029], errors.Unreachable),
    **dict.fromkeys([230034, 230035, 230038, 230053, 232009], errors.Unreachable),
    **dict.fromkeys([200850, 300309], StreamClosed),
}


class Api:
    def __init__(self, settings: FeishuSettings) -> None:
        self.http = Http(settings.proxy)
        self._settings = settings
        self._origin = settings.api_origin
        self._token, self._fresh_until = "", 0.0
        self._renewing = asyncio.Lock()
        self._reported: set[str] = set()

    async def call(self, builder: Any) -> Json:
        """Send what one of the SDK's builders holds. Its body is a dict, or a form with a file."""
        request = builder.build()
        method, path, headers = request.http_method.name, _path(request), await self._authorised()
        answer = await self._exchange(method, path, request.body, headers, params=request.queries)
        return answer.get("data") or {}

    async def download(self, builder: Any) -> bytes:
        request, headers = builder.build(), await self._authorised()
        with reaching():
            async with self.http.session.get(
                self._origin + _path(request),
                params=request.queries,
                headers=headers,
                timeout=TRANSFER,
            ) as response:
                data = await read_bounded(response)
        if response.status != 200:
            raise self._error(response, _decoded(data))
        return data

    async def own_id(self) -> str:
        try:
            answer = await self._exchange(
                "GET", "/open-apis/bot/v3/info", None, await self._authorised()
            )
            if not (account := answer.get("bot", {}).get("open_id")):
                raise errors.Rejected("it has no id")
        except (errors.Rejected, errors.Unreachable) as error:
            raise errors.BadCredentials(
                f"the app has no bot; add the Bot feature and publish a version ({error})"
            ) from None
        return str(account)

    async def endpoint(self) -> wire.Endpoint:
        settings = self._settings
        credentials = {"AppID": settings.app_id, "AppSecret": settings.app_secret}
        answer = await self._sign_in(sdk.ws.GEN_ENDPOINT_URI, credentials)
        endpoint = msgspec.convert(answer["data"], wire.Endpoint)
        if self._origin.startswith("https:") and not endpoint.url.startswith("wss:"):
            raise errors.Unavailable("the long connection was offered without TLS")
        return endpoint

    async def _authorised(self) -> dict[str, str]:
        async with self._renewing:
            if time.time() > self._fresh_until:
                settings = self._settings
                answer = await self._sign_in(
                    "/open-apis/auth/v3/tenant_access_token/internal",
                    {"app_id": settings.app_id, "app_secret": settings.app_secret},
                )
                self._token = answer["tenant_access_token"]
                self._fresh_until = time.time() + answer["expire"] * 0.9
        return {"Authorization": f"Bearer {self._token}"}

    async def _sign_in(self, path: str, credentials: Json) -> Json:
        try:
            return await self._exchange("POST", path, credentials, {})
        except errors.Rejected as error:
            raise errors.BadCredentials(
                f"{self._origin} refused the app ({error}); copy `app_id` and `app_secret` from "
                'Credentials & Basic Info, and set `domain = "lark"` if it is a Lark app'
            ) from None

    async def _exchange(
        self, method: str, path: str, body: object, headers: dict[str, str], **options: Any
    ) -> Json:
        if isinstance(body, aiohttp.FormData):
            options |= {"data": body, "timeout": TRANSFER}
        elif body is not None:
            options["data"] = msgspec.json.encode(body)
            headers["Content-Type"] = "application/json; charset=utf-8"
        with reaching():
            async with self.http.session.request(
                method, self._origin + path, headers=headers, allow_redirects=False, **options
            ) as response:
                answer = _decoded(await response.read())
        if answer.get("code") != 0:
            raise self._error(response, answer)
        return answer

    def _error(self, response: aiohttp.ClientResponse, answer: Json) -> errors.ChannelError:
        """The code decides: most refusals share HTTP 400, and some come as HTTP 200."""
        code = answer.get("code")
        if response.status == 429 or code in _RATE_LIMITS:
            wait = response.headers.get("x-ogw-ratelimit-reset", "")
            return errors.RateLimited(max(1, int(wait)) if wait.isdecimal() else 1)
        if code is None:
            kind = errors.Rejected if response.status == 413 else errors.Unavailable
            return kind(f"HTTP {response.status}, and not from the Feishu API")
        text = f"{code}: {answer.get('msg', '')}"
        if code in _STALE_TOKEN:
            self._fresh_until = 0
            return errors.Unavailable(f"the access token is out of date ({code})")
        if code == _NO_SCOPE:
            text = f"the app lacks a permission; add it and publish a version ({text})"
            if text not in self._reported:  # a preview or a reaction fails without a word
                self._reported.add(text)
                log.warning("Feishu app %s: %s", self._settings.app_id, text)
            return NoPermission(text)
        if code == _DOWNLOAD_TOO_LARGE:
            return errors.TooLarge(MAX_DOWNLOAD)
        unknown = errors.Unavailable if response.status >= 500 else errors.Rejected
        return _KINDS.get(code, unknown)(text)


def _path(request: Any) -> str:
    return "/".join(
        quote(request.paths[part[1:]], safe="") if part.startswith(":") else part
        for part in request.uri.split("/")
    )


def _decoded(data: bytes) -> Json:
    try:
        answer = wire.loads(data)
    except ValueError:
        return {}
    return answer if isinstance(answer, dict) else {}
