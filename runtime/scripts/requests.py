"""A script's HTTP requests, which the gateway makes for it as it does for `web_fetch`."""

import base64
import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote, urlencode

import msgspec
from yarl import URL

from runtime.redact import redact_named
from runtime.tools.tool import ToolError, in_thread
from runtime.web.client import Route, Unreached, read_body, session_for
from runtime.web.fetch import MAX_REDIRECTS, redirect_of, web_url
from runtime.web.guard import Guard

_Scalar = str | bool | int | float | None
_Fields = dict[str, _Scalar | list[_Scalar]]

_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+\n[^\x00-\x08\n-\x1f\x7f]*", re.ASCII)
# These could address another site than the one that was checked, or hide a second request.
_RESERVED = {"host", "content-length", "transfer-encoding", "connection", "upgrade", "expect"}
_HARMLESS = {"accept", "accept-language", "user-agent"}
_MAX_FIELDS = 1000
# Not every codec that Python has: a site could name one that takes minutes.
_CHARSET = re.compile(r"(utf-?(16|32)|iso-|latin|windows-|cp|gb|big5|shift|euc|koi8)[\w-]*", re.I)


class Request(msgspec.Struct):
    method: Literal["GET", "POST"]
    url: str
    params: _Fields
    headers: dict[str, str | int]
    auth: tuple[str, str] | None
    body: str | None
    json: str | None
    form: _Fields | None


class Response(msgspec.Struct):
    status: int
    headers: dict[str, str]
    body: str


@dataclass
class Requester:
    """For one run."""

    route: Route
    guard: Guard
    max_requests: int
    max_response: int
    secrets: Mapping[str, str]
    made: int = 0
    posted: int = 0  # how many may have changed something

    async def send(self, request: Request) -> Response:
        if self.made >= self.max_requests:
            raise ToolError(f"It reached the limit of {self.max_requests} request(s).")
        self.made += 1
        url = web_url(request.url)
        if query := await in_thread(lambda: _encoded(request.params)):
            joint = "&" if url.raw_query_string else "?"
            url = URL(f"{url}{joint}{query}", encoded=True)
        kind, body = await in_thread(lambda: _body(request))
        method, headers = request.method, kind | _headers(request)
        for _ in range(MAX_REDIRECTS + 1):
            status, found = await self._send_once(method, url, headers, body)
            if isinstance(found, Response):
                return found
            if status not in (307, 308):
                method, body = "GET", None
                headers.pop("content-type", None)
            if not _is_same_site(url, found):
                # Any header may be a credential, and so may the body or a query that was kept.
                headers = {name: value for name, value in headers.items() if name in _HARMLESS}
                if body or redact_named(str(found), self.secrets) != str(found):
                    raise ToolError(
                        f"{url.raw_host} redirects to another site, {found.origin()}, which would "
                        "get the request's body or a secret. It was not followed."
                    )
            url = found
        raise ToolError(f"It redirects more than {MAX_REDIRECTS} times.")

    async def _send_once(
        self, method: str, url: URL, headers: dict[str, str], body: bytes | None
    ) -> tuple[int, Response | URL]:
        posts = method == "POST"
        self.posted += posts
        try:
            async with (
                session_for(url, self.route, self.guard) as session,
                session.request(
                    method, url, headers=headers, data=body, allow_redirects=False
                ) as response,
            ):
                status = response.status
                self.posted -= posts and (400 <= status < 500 or status in (307, 308))
                if target := redirect_of(response, url):
                    return status, target
                data = await read_body(response, self.max_response)
        except Unreached:
            self.posted -= posts
            raise
        received = {
            _clean(name.lower()): _clean(", ".join(response.headers.getall(name)))
            for name in response.headers
        }
        text = await in_thread(lambda: _text(data, response.charset or ""))
        return status, Response(status, received, text)


def _encoded(fields: _Fields) -> str:
    pairs = [
        (name, str(each).lower() if isinstance(each, bool) else each)
        for name, value in fields.items()
        for each in (value if isinstance(value, list) else [value])
        if each is not None
    ]
    if len(pairs) > _MAX_FIELDS:
        raise ToolError(f"A request can have at most {_MAX_FIELDS:,} fields.")
    return urlencode(pairs, quote_via=quote)


def _body(request: Request) -> tuple[dict[str, str], bytes | None]:
    kinds = {
        "text/plain; charset=utf-8": request.body,
        "application/json": request.json,
        "application/x-www-form-urlencoded": None
        if request.form is None
        else _encoded(request.form),
    }
    given = [({"content-type": k}, text.encode()) for k, text in kinds.items() if text is not None]
    if len(given) > 1:
        raise ToolError("Give only one of body, json and form.")
    return given[0] if given else ({}, None)


def _headers(request: Request) -> dict[str, str]:
    if len(request.headers) > 100:
        raise ToolError("A request can have at most 100 headers.")
    headers = {name.lower(): str(value) for name, value in request.headers.items()}
    for name, value in headers.items():
        if name in _RESERVED:
            raise ToolError(f"The header {name} cannot be set.")
        if not _HEADER.fullmatch(f"{name}\n{value}"):
            raise ToolError("A header must be a plain name with one line of text.")
    if request.auth:
        pair = ":".join(request.auth).encode()
        headers["authorization"] = f"Basic {base64.b64encode(pair).decode()}"
    return headers


def _is_same_site(old: URL, new: URL) -> bool:
    """Another port may be another's service. Moving from HTTP to HTTPS is fine, and not back."""
    before, after = (old.scheme, old.port), (new.scheme, new.port)
    upgraded = (before, after) == (("http", 80), ("https", 443))
    return old.raw_host == new.raw_host and (before == after or upgraded)


def _text(data: bytes, charset: str) -> str:
    if _CHARSET.fullmatch(charset):
        with contextlib.suppress(LookupError):
            return data.decode("gb18030" if charset[:2].lower() == "gb" else charset, "replace")
    return data.decode("utf-8-sig", "replace")


def _clean(header: str) -> str:
    """aiohttp keeps bytes that are not UTF-8 as surrogates, which JSON cannot hold."""
    return header.encode(errors="replace").decode()
