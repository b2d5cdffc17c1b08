"""Calls to iLink, for which Tencent publishes no Python library."""

import base64
import json
import random
from collections.abc import Mapping
from typing import Any, TypeVar

import aiohttp
import msgspec
from yarl import URL

from channels.errors import RateLimited, Rejected, Unavailable
from channels.http import Http, reaching
from channels.wechat import WeChatSettings
from channels.wechat.account import Account

T = TypeVar("T")

# The release of Tencent's client whose protocol we speak, as text and as three bytes.
_BASE_INFO = {"channel_version": "2.4.9", "bot_agent": "Peergate/1"}
_APP = {"iLink-App-Id": "bot", "iLink-App-ClientVersion": str(0x020409)}


class Declined(Rejected):
    """Code -2. For a send it stands for the window, the quota and the rate limit alike."""


class Stale(Unavailable):
    """Code -14. From a poll it means the bot's token; from a send, perhaps only the chat's."""


class Failed(Unavailable):
    """Code -1, which names no cause."""


_ERRORS = {-1: Failed, -2: Declined, -3: Rejected, -14: Stale}


class Api:
    def __init__(self, settings: WeChatSettings) -> None:
        self.http = Http(settings.proxy)
        self._settings = settings

    def trusts(self, address: str) -> bool:
        """Whether an address that came in a payload is WeChat's, or one the operator gave."""
        try:
            url = URL(address)
            given = map(URL, (self._settings.api_origin, self._settings.cdn_base))
            if url.origin() in [each.origin() for each in given]:
                return True
        except ValueError:
            return False
        return url.scheme == "https" and (url.host or "").endswith(".weixin.qq.com")

    async def call(
        self, account: Account, path: str, answer: type[T], deadline: float = 20, /, **body: object
    ) -> T:
        origin = self._settings.api_base or account.origin
        body["base_info"] = _BASE_INFO
        return await self.request(origin, path, answer, deadline, body=body, token=account.token)

    async def request(
        self,
        origin: str,
        path: str,
        answer: type[T],
        deadline: float,
        *,
        query: Mapping[str, str] | None = None,
        body: Mapping[str, object] | None = None,
        token: str = "",
    ) -> T:
        with reaching():
            async with self.http.session.request(
                "GET" if body is None else "POST",
                f"{origin.rstrip('/')}/ilink/bot/{path}",
                params=query,
                data=None if body is None else msgspec.json.encode(body),
                headers=_APP if body is None else _headers(token),
                timeout=aiohttp.ClientTimeout(total=deadline, connect=10),
                allow_redirects=False,
            ) as response:
                check_status(response)
                data = await response.read()
        try:
            # Not msgspec's parser, which fails a whole batch on half an emoji in one message.
            fields = json.loads(data.decode(errors="replace").strip() or "{}")
            _check_code(path, msgspec.convert(fields, dict[str, Any]))
            return msgspec.convert(fields, answer, strict=False)
        except (ValueError, msgspec.ValidationError):
            raise Unavailable(f"the answer to {path} was not iLink's JSON") from None


def check_status(response: aiohttp.ClientResponse) -> None:
    if response.status == 429:
        wait = response.headers.get("Retry-After", "")
        raise RateLimited(max(int(wait), 1) if wait.isdecimal() else 5)
    if response.status != 200:
        refused = response.status in (400, 413)
        raise (Rejected if refused else Unavailable)(f"HTTP {response.status}")


def _check_code(path: str, fields: dict[str, Any]) -> None:
    """A failure comes as HTTP 200, with its code in either of two fields."""
    if codes := [code for code in (fields.get("ret"), fields.get("errcode")) if code]:
        kind = next((_ERRORS[code] for code in sorted(_ERRORS) if code in codes), Unavailable)
        raise kind(f"{path} failed with {codes[-1]} {fields.get('errmsg', '')}".strip())


def _headers(token: str) -> dict[str, str]:
    return {
        **_APP,
        "Content-Type": "application/json",
        "AuthorizationType": "ilink_bot_token",
        "X-WECHAT-UIN": base64.b64encode(b"%d" % random.getrandbits(32)).decode(),
        **({"Authorization": f"Bearer {token}"} if token else {}),
    }
