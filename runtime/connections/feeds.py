"""Downloads calendar feeds, and lists their events. No error holds more of a URL than its host."""

import asyncio
import base64
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from urllib.parse import unquote, urlsplit

from yarl import URL

from runtime.child import Unworkable, in_child
from runtime.tools.tool import MAX_OUTPUT, ToolError
from runtime.web.client import Route, read_body, session_for
from runtime.web.fetch import MAX_REDIRECTS, SECONDS, redirect_of
from runtime.web.guard import Guard

MAX_FEED = 20 << 20
MAX_EVENTS = 300
_MAX_REMEMBERED = 16  # answers for each download


@dataclass(frozen=True)
class Span:
    first: date
    days: int
    zone: str
    query: str = ""


@dataclass
class Job:
    data: bytes
    charset: str
    span: Span
    emails: frozenset[str] = frozenset()  # of the person whose calendar it is


@dataclass(frozen=True, order=True)
class Event:
    start: float
    timed: bool  # all-day events come first
    text: str


@dataclass
class Found:
    events: list[Event]  # the earliest, and one more than is ever shown if there are more
    problems: list[str]


def read_feed(job: Job) -> Found:
    """In a child process, which alone imports the libraries."""
    from runtime.connections.events import find

    return find(job)


@dataclass
class _Download:
    data: bytes
    charset: str
    answers: dict[Span, Found] = field(default_factory=dict)


class Feed:
    def __init__(
        self,
        name: str,
        url: str,
        emails: frozenset[str],
        seconds: float,
        route: Route,
        guard: Guard,
    ) -> None:
        self.name = name
        self._emails = emails | {
            part for part in unquote(urlsplit(url).path).split("/") if "@" in part
        }  # as at Google
        self._url, self._seconds, self._route, self._guard = url, seconds, route, guard
        self._kept: _Download | None = None
        self._downloading = asyncio.Lock()

    async def find(self, span: Span, whose: Hashable) -> Found:
        try:
            async with asyncio.timeout(SECONDS), self._downloading:
                download = self._kept or self._keep(await self._download())
        except TimeoutError:
            raise ToolError(f"It was not sent within {SECONDS} s.") from None
        if (found := download.answers.get(span)) is None:
            job = Job(download.data, download.charset, span, self._emails)
            try:
                found = await in_child(read_feed, job, whose)
            except Unworkable as error:
                self._kept = None
                raise ToolError(f"It cannot be read: {error}.") from None
            if len(download.answers) < _MAX_REMEMBERED:
                download.answers[span] = found
        return found

    def _keep(self, download: _Download) -> _Download:
        if self._seconds:
            self._kept = download
            asyncio.get_running_loop().call_later(self._seconds, setattr, self, "_kept", None)
        return download

    async def _download(self) -> _Download:
        # As it was written: some servers tell %40 from @.
        given = URL(self._url, encoded=self._url.isascii() and " " not in self._url)
        login = base64.b64encode(f"{given.user or ''}:{given.password or ''}".encode()).decode()
        url = first = given.with_user(None).with_fragment(None)
        for _ in range(MAX_REDIRECTS + 1):
            # The operator vouches for the server that they named, and not for where it points.
            named = url.origin() in (first.origin(), first.with_scheme("https").origin())
            headers = {"Accept": "text/calendar, */*;q=0.5"}
            if named and (given.user or given.password):
                headers["Authorization"] = f"Basic {login}"
            async with (
                session_for(url, self._route, None if named else self._guard) as session,
                session.get(url, headers=headers, allow_redirects=False) as response,
            ):
                if target := redirect_of(response, url):
                    url = target
                elif response.status == 200:
                    charset = (response.charset or "").encode("ascii", "ignore").decode()
                    return _Download(await read_body(response, MAX_FEED), charset)
                else:
                    gone = response.status in (401, 403, 404, 410)
                    hint = " The operator must check its address." * gone
                    raise ToolError(f"Its server answered HTTP {response.status}.{hint}")
        raise ToolError(f"It redirects more than {MAX_REDIRECTS} times.")


async def agenda(feeds: Sequence[Feed], span: Span, whose: Hashable) -> str:
    """A feed that fails is named, so that its silence is not taken for free time."""

    async def ask(feed: Feed) -> Found | str:
        try:
            return await feed.find(span, whose)
        except ToolError as error:
            return f"The calendar {feed.name} is unavailable, so its events are missing. {error}"

    answers = await asyncio.gather(*map(ask, feeds))
    notes = [answer for answer in answers if isinstance(answer, str)]
    if len(notes) == len(feeds):
        raise ToolError("\n".join(notes))
    events: dict[Event, list[str]] = {}  # an invitation is often in several
    for feed, found in zip(feeds, answers, strict=True):
        if isinstance(found, Found):
            notes += [f"{feed.name}: {problem}" for problem in found.problems]
            for event in found.events:
                events.setdefault(event, []).append(feed.name)
    days = dict.fromkeys(map(day_in_words, (span.first, span.first + timedelta(span.days - 1))))
    lines = [f"{' to '.join(days)}, times in {span.zone}", *(f"[{note}]" for note in notes)]
    room = MAX_OUTPUT - 500 - sum(map(len, lines))
    for count, event in enumerate(sorted(events)):
        line = event.text + f" [{', '.join(events[event])}]" * (len(feeds) > 1)
        room -= len(line) + 1
        if count == MAX_EVENTS or room < 0:
            return "\n".join([*lines, "[There are more: ask for later days, or give a query]"])
        lines.append(line)
    return "\n".join(lines if events else [*lines, "No events."])


def day_in_words(day: date | datetime) -> str:
    return f"{day:%a %Y-%m-%d}"
