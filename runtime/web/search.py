"""Web search through Brave, Tavily or SearXNG."""

import asyncio
import html
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
from yarl import URL

from runtime.tools.tool import ToolError
from runtime.web.client import Route, read_body, session_for

_COUNT = 8
_SECONDS = 20
_MAX_ANSWER = 2 << 20
_MAX_CHARACTERS, _MAX_WORDS = 400, 50  # Brave's limits, and the tightest
_ORIGINS = {"brave": "https://api.search.brave.com", "tavily": "https://api.tavily.com"}


class _Hit(msgspec.Struct):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    description: str | None = None  # Brave's word for it
    age: str | None = None  # Brave's date
    published: str | None = msgspec.field(default=None, name="publishedDate")  # SearXNG's


class _Answer(msgspec.Struct):
    type: str = ""
    results: list[_Hit] | None = None
    web: "_Answer | None" = None  # Brave has its results in here, and leaves it out for none
    unresponsive_engines: list[list[str]] = []  # SearXNG's: a name and a cause for each


@dataclass(frozen=True)
class Search:
    service: Literal["brave", "tavily", "searxng"]
    origin: str | None
    key: str = field(repr=False)
    route: Route

    async def __call__(self, query: str) -> str:
        words = query.encode(errors="replace").decode().split()
        query = " ".join(words)
        if not 0 < len(query) <= _MAX_CHARACTERS or len(words) > _MAX_WORDS:
            raise ToolError(
                f"A query has 1 to {_MAX_WORDS} words, and {_MAX_CHARACTERS} characters at most."
            )
        try:
            async with asyncio.timeout(_SECONDS):
                answer = await self._ask(query)
        except TimeoutError:
            raise ToolError(f"The search service did not answer within {_SECONDS} s.") from None
        hits = [hit for hit in (answer.web or answer).results or () if hit.url]
        if not hits and answer.unresponsive_engines:
            causes = "; ".join(": ".join(engine) for engine in answer.unresponsive_engines)
            raise ToolError(f"No results, but some search engines failed ({causes[:300]}).")
        return "\n\n".join(map(_shown, hits[:_COUNT])) or "No results."

    async def _ask(self, query: str) -> _Answer:
        method, url, options = self._request(query)
        async with (
            session_for(url, self.route, None) as session,
            # A redirect would take the key elsewhere, or lead past the guard.
            session.request(method, url, allow_redirects=False, **options) as response,
        ):
            body = await read_body(response, _MAX_ANSWER)
        if response.status != 200:
            cause = self._cause(response.status, body)
            raise ToolError(f"The search failed (HTTP {response.status}): {cause}.")
        try:
            answer = msgspec.json.decode(body, type=_Answer)
        except (ValueError, RecursionError):
            answer = _Answer()
        if answer.results is None and answer.type != "search":
            raise ToolError("The search service's answer is not a list of results.")
        return answer

    def _request(self, query: str) -> tuple[str, URL, dict[str, Any]]:
        origin, headers = URL(self.origin or _ORIGINS[self.service]), {"Accept": "application/json"}
        match self.service:
            case "brave":
                headers["X-Subscription-Token"] = self.key
                url = origin / "res/v1/web/search" % {"q": query, "count": _COUNT}
                url %= {"result_filter": "web", "text_decorations": "false"}
                return "GET", url, {"headers": headers}
            case "tavily":
                headers["Authorization"] = f"Bearer {self.key}"
                body = {"query": query, "max_results": _COUNT}
                return "POST", origin / "search", {"headers": headers, "json": body}
            case "searxng":
                url = origin if origin.name == "search" else origin / "search"
                return "GET", url % {"q": query, "format": "json"}, {"headers": headers}

    def _cause(self, status: int, body: bytes) -> str:
        if self.service == "searxng" and status == 403:
            return "the operator must add json to search.formats in SearXNG's settings.yml"
        if status in (401, 403) or b"SUBSCRIPTION_TOKEN_INVALID" in body:
            return "the service does not accept the operator's key"
        if status in (402, 432, 433):
            return "the operator's plan is used up"
        if status == 429:
            return "there were too many searches; try again later"
        if 300 <= status < 400:
            return "the service redirects to another address, which is not followed"
        return "the service is in trouble" if status >= 500 else "the service refused the request"


def _shown(hit: _Hit) -> str:
    title, text = (
        " ".join(html.unescape(part[:600]).split())
        for part in (hit.title or "", hit.content or hit.description or "")
    )
    date = hit.age or (hit.published or "")[:10]
    return "\n".join(filter(None, [f"{title} ({date})" if date else title, hit.url, text]))
