"""The transport under qq-botpy's `BotAPI`: it verifies TLS, keeps error codes and has the token."""

import asyncio
import json as lenient_json
import time
from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import quote

import aiohttp
import msgspec

from channels.errors import BadCredentials, Rejected, Unavailable, Unreachable
from channels.http import Http, reaching
from channels.qq import QQSettings, wire
from channels.qq.codes import UNDER_REVIEW, BadToken, classified
from channels.qq.sdk import Route

T = TypeVar("T")

_RENEW = 45  # seconds before it expires; QQ issues a new token only in the last minute


class Api:
    def __init__(self, settings: QQSettings) -> None:
        self.http = Http(settings.proxy)
        self.origin = settings.api_origin
        self._keys = {"appId": settings.app_id, "clientSecret": settings.app_secret}
        self._token = ""
        self._renew_at = 0.0  # by the wall clock, which also runs while the host sleeps
        self._renewing = asyncio.Lock()

    async def authorization(self) -> str:
        async with self._renewing:
            if time.time() >= self._renew_at:
                try:
                    answer = await self._call("POST", "/app/getAppAccessToken", self._keys, {})
                except (Rejected, Unreachable) as error:
                    raise BadCredentials(f"check `app_id` and `app_secret`: {error}") from None
                grant = shaped(answer, wire.Grant)
                self._token = grant.access_token
                self._renew_at = time.time() + grant.expires_in - _RENEW
        return f"QQBot {self._token}"

    def forget_token(self) -> None:
        self._renew_at = 0

    async def request(self, route: Route, json: Mapping[str, object] | None = None) -> Any:
        """What `BotAPI` calls."""
        ids = {name: quote(value, safe="") for name, value in route.parameters.items()}
        # The SDK puts all of a call's arguments in its body, the unused and the path's too.
        body = json and {k: v for k, v in json.items() if v is not None and k not in ids}
        headers = {"Authorization": await self.authorization()}
        try:
            return await self._call(route.method, route.path.format_map(ids), body, headers)
        except BadToken:
            self.forget_token()
            raise

    async def post(self, path: str, qq_id: str, /, **body: object) -> Any:
        """For the routes that came after the SDK. `path` has `{id}` in it."""
        return await self.request(Route("POST", path, id=qq_id), body)

    async def _call(
        self, method: str, path: str, body: Mapping[str, object] | None, headers: dict[str, str]
    ) -> Any:
        with reaching():
            async with self.http.session.request(
                method,
                self.origin + path,
                data=_encoded(body) if body else None,
                headers=headers,
                allow_redirects=False,  # one would carry the secret to another host
            ) as response:
                status, raw = response.status, await response.read()
        try:
            answer = decoded(raw or b"{}")
            outcome = msgspec.convert(answer, wire.Outcome, strict=False)
        except ValueError:
            raise classified(status, set(), "the answer was not QQ's JSON") from None
        codes = {outcome.code, outcome.err_code} - {0}
        if codes & UNDER_REVIEW or (status < 300 and not codes):  # a failure may come as HTTP 200
            return answer
        raise classified(status, codes, outcome.message)


def decoded(raw: str | bytes) -> Any:
    """Without nulls. Unlike msgspec, the standard parser takes text with half an emoji in it."""
    return lenient_json.loads(
        raw, object_pairs_hook=lambda pairs: {k: v for k, v in pairs if v is not None}
    )


def shaped(answer: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(answer, kind, strict=False)  # numbers often come as strings
    except msgspec.ValidationError as error:
        raise Unavailable(f"QQ's answer was not understood: {error}") from None


def _encoded(body: Mapping[str, object]) -> aiohttp.FormData | aiohttp.BytesPayload:
    if "file_image" not in body:
        return aiohttp.BytesPayload(msgspec.json.encode(body), content_type="application/json")
    form = aiohttp.FormData()
    for name, value in body.items():
        form.add_field(name, value, filename="image" if isinstance(value, bytes) else None)
    return form
