"""Discord's REST API: one attempt a call, with its errors turned into ours.

discord.py's own client sleeps and retries inside a call, and has one address for the whole process.
"""

import asyncio
import io
import json
import re
import time
from collections.abc import Mapping
from typing import Any

import aiohttp
import discord

from channels import errors
from channels.discord import DiscordSettings
from channels.http import TRANSFER, Http, reaching
from channels.outgoing import Upload
from channels.recent import Recent

Json = dict[str, Any]

MAX_UPLOAD = 10 << 20
BAD_TOKEN = "Discord refused the token; reset it on the Bot page of the Developer Portal"
USER_AGENT = f"DiscordBot (https://github.com/Rapptz/discord.py, {discord.__version__}) Peergate"

_PER_SECOND = 45  # Discord allows 50
_PACED_FOR = 600  # seconds; it blocks an address that is refused 10,000 times in this long
_MESSAGE_ID = re.compile(r"(?<=/messages/)\d+")


class Forbidden(errors.Unreachable):
    """A permission is missing, which may be only the one to attach files."""


class CannotReply(errors.Rejected):
    """Quoting a message takes the permission to read history."""


_ERRORS: dict[int, type[errors.ChannelError]] = {
    10008: errors.MessageGone,
    50005: errors.MessageGone,  # it is another author's
    # Unknown channel, archived thread, locked thread. The caller knows if it was a thread.
    **dict.fromkeys([10003, 50083, 160005], errors.ThreadGone),
    # Unknown user, no access, private messages refused, a forum itself.
    **dict.fromkeys([10013, 50033, 50001, 50007, 50278, 40058, 50008], errors.Unreachable),
    50013: Forbidden,
    160002: CannotReply,
    # Slow mode, write limits, and Cloudflare.
    **dict.fromkeys([20016, 20028, 30046, 40003, 40004, 40333], errors.Unavailable),
}


class Api:
    def __init__(self, settings: DiscordSettings, http: Http) -> None:
        self._http = http
        self._base = f"{settings.api_origin}/api/v10"
        self._headers = {"Authorization": f"Bot {settings.token}", "User-Agent": USER_AGENT}
        self._spent = Recent[str, float]()  # until when, by route; "" stands for all of them
        self._paced_until = self._next_slot = 0.0

    async def call(self, method: str, path: str, body: object = None, **query: str | int) -> Any:
        return await self._limited(method, path, json=body, params=query)

    async def upload(self, path: str, body: Json, file: Upload) -> Any:
        name = re.sub(r'[\x00-\x1f\x7f"\\]', "_", file.name)
        body = body | {"attachments": [{"id": "0", "filename": name}]}
        form = aiohttp.FormData(quote_fields=False)  # Discord does not decode "files%5B0%5D"
        form.add_field("payload_json", json.dumps(body), content_type="application/json")
        form.add_field("files[0]", io.BytesIO(file.data), filename=name)
        return await self._limited("POST", path, data=form, timeout=TRANSFER)

    async def respond(self, interaction: str, token: str, body: Json) -> None:
        """This has three seconds, and is outside the bot's rate limits."""
        await self._request("POST", f"/interactions/{interaction}/{token}/callback", json=body)

    async def _limited(self, method: str, path: str, **options: Any) -> Any:
        route, now = f"{method} {_MESSAGE_ID.sub('', path)}", time.monotonic()
        if (wait := max(self._spent.get(route, 0), self._spent.get("", 0)) - now) > 0:
            raise errors.RateLimited(wait, everywhere=self._spent.get("", 0) > now)
        if now < self._paced_until:
            self._next_slot = max(self._next_slot, now) + 1 / _PER_SECOND
            await asyncio.sleep(self._next_slot - now)
        return await self._request(method, path, route, **options)

    async def _request(self, method: str, path: str, route: str = "-", **options: Any) -> Any:
        with reaching():
            async with self._http.session.request(
                method, self._base + path, headers=self._headers, allow_redirects=False, **options
            ) as response:
                data = await response.read()
        status, headers = response.status, response.headers
        try:
            answer = json.loads(data) if data else None
        except ValueError:
            answer = None
        if headers.get("X-RateLimit-Remaining") == "0":
            self._spend(route, _seconds(headers.get("X-RateLimit-Reset-After")))
        if status == 204 or (200 <= status < 300 and answer is not None):
            return answer
        problem = answer if isinstance(answer, dict) else {}
        if status == 429:
            raise self._slow_down(route, problem, headers)
        raise _classified(status, problem)

    def _slow_down(
        self, route: str, problem: Json, headers: Mapping[str, str]
    ) -> errors.RateLimited:
        seconds = _seconds(problem.get("retry_after") or headers.get("Retry-After"))
        if problem.get("global") or not problem:  # with no JSON, it is Cloudflare's
            route, self._paced_until = "", time.monotonic() + seconds + _PACED_FOR
        self._spend(route, seconds)
        return errors.RateLimited(seconds, everywhere=not route)

    def _spend(self, route: str, seconds: float) -> None:
        self._spent[route] = time.monotonic() + seconds


def _seconds(given: Any) -> float:
    try:
        return max(0.01, min(float(given), 86400))
    except (TypeError, ValueError):
        return 1


def _classified(status: int, problem: Json) -> errors.ChannelError:
    code = problem.get("code")
    text = f"{problem.get('message', 'no answer from the API')} (HTTP {status}, code {code})"
    if status == 401:
        return errors.BadCredentials(BAD_TOKEN)
    if status == 413 or code == 40005:
        return errors.TooLarge(MAX_UPLOAD)
    if isinstance(code, int) and code in _ERRORS:
        return _ERRORS[code](text)
    if 400 <= status < 500 and (problem or status == 404):
        return errors.Rejected(f"{text} {problem.get('errors', '')}"[:500].strip())
    return errors.Unavailable(text)
