"""Lists and creates GitHub issues."""

import asyncio
import contextlib
import math
import time
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec
from aiohttp import ClientResponse
from yarl import URL

from runtime.connections.text import one_line
from runtime.tools.tool import OutcomeUnknown, ToolError
from runtime.web.client import Route, Unreached, read_body, session_for

T = TypeVar("T")

_PER_PAGE = 40
_MAX_PAGES = 5  # in one call, while they hold nothing but pull requests
_SECONDS = 20
_MAX_ANSWER = 16 << 20
_CAUSES = {
    401: "it does not accept the operator's token, which may have expired",
    403: "the operator's token lacks the permission; it needs Issues, read and write",
    404: "there is no such repository, or the operator's token cannot see it",
    410: "the repository has issues switched off",
    422: "it finds the request invalid",
}


class _User(msgspec.Struct):
    login: str = ""


class _Label(msgspec.Struct):
    name: str = ""


class _Issue(msgspec.Struct):
    number: int
    title: str
    html_url: str
    state: str = ""
    body: str | None = None
    created_at: str = ""
    comments: int = 0
    user: _User | None = None
    labels: list[_Label | str] = []
    assignees: list[_User] | None = None
    pull_request: dict[str, Any] | None = None

    @property
    def label_names(self) -> list[str]:
        return [label if isinstance(label, str) else label.name for label in self.labels]


class _Refusal(msgspec.Struct):
    message: str = ""
    errors: list[dict[str, Any] | str] = []


class GitHub:
    def __init__(self, origin: str, token: str, route: Route) -> None:
        self._origin, self._route = origin, route
        self._headers = {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {token}",
            "User-Agent": "Peergate",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        self._quiet_until = 0.0  # GitHub may ban a client that goes on asking while limited

    async def issues(self, repository: str, state: str, labels: Sequence[str], page: int) -> str:
        query = {"state": state, "per_page": str(_PER_PAGE)}
        query |= {"labels": ",".join(labels)} if labels else {}
        for following in range(page + 1, page + 1 + _MAX_PAGES):
            asked = query | {"page": str(following - 1)}
            response, body = await self._ask("GET", repository, params=asked)
            if response.status != 200:
                raise self._refusal(response, body)
            issues = [each for each in _read(body, list[_Issue]) if each.pull_request is None]
            more = "next" in response.links
            if issues or not more:
                break
        further = [f"[There may be more: call again with page={following}]"] if more else []
        return "\n".join([*map(_shown, issues), *further]) or "No issues."

    async def create(self, repository: str, title: str, text: str, labels: Sequence[str]) -> str:
        unknown = "Look for the issue with github_issues."
        fields = {"title": title, "body": text} | ({"labels": labels} if labels else {})
        try:
            response, body = await self._ask("POST", repository, json=fields)
            issue = _read(body, _Issue) if response.status == 201 else None
        except Unreached as error:
            raise ToolError(f"No issue was created. {error}") from None
        except ToolError as error:
            raise OutcomeUnknown(f"{error} {unknown}") from None
        if issue is None:
            refusal = self._refusal(response, body)
            if 300 <= response.status < 500:
                raise ToolError(f"No issue was created. {refusal}")
            raise OutcomeUnknown(f"{refusal} {unknown}")
        kept = {name.casefold() for name in issue.label_names}
        result = f"Created {repository}#{issue.number}: {issue.html_url}"
        if dropped := [label for label in labels if label.casefold() not in kept]:
            result += f"\nGitHub left out labels, which need push access: {', '.join(dropped)}"
        return result

    async def _ask(self, method: str, repository: str, **how: Any) -> tuple[ClientResponse, bytes]:
        if time.time() < self._quiet_until:
            raise Unreached(self._limited())
        url = URL(self._origin) / "repos" / repository / "issues"
        how |= {"headers": self._headers, "allow_redirects": False}
        try:
            async with (
                asyncio.timeout(_SECONDS),
                session_for(url, self._route, None) as session,
                session.request(method, url, **how) as response,
            ):
                return response, await read_body(response, _MAX_ANSWER)
        except TimeoutError:
            raise ToolError(f"GitHub did not answer within {_SECONDS} s.") from None

    def _refusal(self, response: ClientResponse, body: bytes) -> ToolError:
        status, headers, said = response.status, response.headers, _Refusal()
        with contextlib.suppress(ToolError):
            said = _read(body, _Refusal)
        spent, wait = headers.get("x-ratelimit-remaining") == "0", headers.get("retry-after", "")
        limited = spent or wait or "rate limit" in said.message.lower()
        if status == 429 or (status == 403 and limited):
            reset, seconds = headers.get("x-ratelimit-reset", ""), 60.0
            if wait.isdecimal():
                seconds = float(wait)
            elif spent and reset.isdecimal():
                seconds = float(reset) - time.time()
            self._quiet_until = time.time() + min(max(seconds, 1), 3600)
            return ToolError(self._limited())
        cause = _CAUSES.get(status, "it is in trouble" if status >= 500 else "it refuses")
        if 300 <= status < 400:
            cause = "the repository was renamed or moved; the operator must give its new name"
        details = [said.message, *map(_fault, said.errors[:5])]
        words = one_line("; ".join(filter(None, details)), 400)
        return ToolError(f"GitHub answered HTTP {status}: {cause}{f' ({words})' * bool(words)}.")

    def _limited(self) -> str:
        minutes = math.ceil((self._quiet_until - time.time()) / 60)
        return f"GitHub's rate limit is reached. Try again in {minutes} minute(s)."


def _read(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except (ValueError, RecursionError):
        raise ToolError("The answer is not GitHub's. The operator must check `api_base`.") from None


def _fault(error: dict[str, Any] | str) -> str:
    if isinstance(error, str):
        return error
    return f"{error.get('field', '')}: {error.get('message') or error.get('code', '')}"


def _shown(issue: _Issue) -> str:
    facts = [issue.state, f"by {issue.user.login}" if issue.user else "", issue.created_at[:10]]
    if issue.labels:
        facts.append(f"labels: {one_line(', '.join(issue.label_names), 80)}")
    if issue.assignees:
        facts.append(f"assigned: {one_line(', '.join(each.login for each in issue.assignees), 60)}")
    if issue.comments:
        facts.append(f"{issue.comments} comment(s)")
    head = f"#{issue.number} {one_line(issue.title, 160)} ({'; '.join(filter(None, facts))})"
    return f"{head} {issue.html_url}\n  {one_line(issue.body or '', 200)}".rstrip()
