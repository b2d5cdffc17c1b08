"""Downloads what is at a URL."""

import asyncio
import re

from aiohttp import ClientResponse
from yarl import URL

from runtime.tools.tool import ToolError
from runtime.web.client import Route, read_body, session_for
from runtime.web.guard import Guard
from runtime.web.reading import MAX_TEXT, Download

SECONDS = 30
MAX_REDIRECTS = 10
_MAX_FILE = 20 << 20
_MAX_URL = 4000
_ACCEPT = {"Accept": "text/html, text/markdown, text/plain, application/pdf, */*;q=0.8"}
_SCHEME = re.compile(r"[a-zA-Z][\w+.-]*:(?![0-9]+(?:[/?#]|$))")  # and not a host with its port


def web_url(text: str, base: URL | None = None) -> URL:
    """Exactly what would be asked for. `base` is the page that redirected to it."""
    text = text.strip()
    if len(text) > _MAX_URL:
        raise ToolError(f"The URL is longer than {_MAX_URL:,} characters.")
    try:
        text.encode()  # yarl drops lone surrogates without a word
        if base:
            url = base.join(URL(text, encoded=text.isascii() and " " not in text))
        else:
            url = URL(text if _SCHEME.match(text) else f"https://{text.removeprefix('//')}")
        usable = url.scheme in ("http", "https") and url.host and url.port
    except (ValueError, IndexError):  # the latter from yarl, for stray brackets
        raise ToolError("That is not a valid URL.") from None
    if not usable:
        raise ToolError("Only http:// and https:// URLs with a host can be fetched.")
    if url.raw_user or url.raw_password:
        raise ToolError("A URL with a user name or a password cannot be fetched.")
    return url.with_fragment(None)


async def download(url: URL, route: Route, guard: Guard, may_leave: bool = True) -> Download:
    """Without `may_leave`, a redirect to another site is reported and not followed."""
    try:
        async with asyncio.timeout(SECONDS):
            for _ in range(MAX_REDIRECTS + 1):
                found = await _get(url, route, guard)
                if isinstance(found, Download):
                    return found
                if not may_leave and _site(found) != _site(url):
                    raise ToolError(f"It redirects to another site. To go on, fetch {found}")
                url = found
    except TimeoutError:
        raise ToolError(f"{url.raw_host} did not send it within {SECONDS} s.") from None
    raise ToolError(f"It redirects more than {MAX_REDIRECTS} times.")


def redirect_of(response: ClientResponse, url: URL) -> URL | None:
    if response.status not in (301, 302, 303, 307, 308) or "Location" not in response.headers:
        return None
    try:
        return web_url(response.headers["Location"], url)
    except ToolError as error:
        raise ToolError(f"Its redirect was not followed. {error}") from None


async def _get(url: URL, route: Route, guard: Guard) -> Download | URL:
    async with (
        session_for(url, route, guard) as session,
        session.get(url, headers=_ACCEPT, allow_redirects=False) as response,
    ):
        if target := redirect_of(response, url):
            return target
        if response.status >= 300:
            reason = (response.reason or "")[:60]
            raise ToolError(f"{url.raw_host} answered HTTP {response.status} {reason}".strip())
        kind, charset = (
            text.encode("ascii", "ignore").decode()[:100]
            for text in (response.content_type, response.charset or "")
        )
        limit = MAX_TEXT if kind.startswith("text/") else _MAX_FILE
        return Download(str(url), kind, charset, await read_body(response, limit))


def _site(url: URL) -> str:
    return (url.raw_host or "").removeprefix("www.")
