"""Finds a feed's events in a span of days. For a child process: it is slow, and takes a signal."""

import contextlib
import copy
import functools
import heapq
import re
import signal
import time
import zoneinfo
from collections.abc import Iterator
from datetime import date, datetime, timedelta, tzinfo
from typing import Any

import icalendar
import recurring_ical_events
from icalendar.timezone import tzp
from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from runtime import child
from runtime.connections import ics
from runtime.connections.feeds import MAX_EVENTS, Event, Found, Job, day_in_words
from runtime.connections.ics import Raw
from runtime.connections.text import one_line, unaccented

_SERIES_SECONDS = 2  # of CPU
_MAX_NAMED = 5
_DAY = timedelta(days=1)
_SLACK = timedelta(hours=26)  # the most that two clocks differ
_MIDNIGHT = datetime.min.time()
_LAST_SECOND = datetime.max.time().replace(microsecond=0)
_TZID = re.compile(r';TZID=(?:"([^"]*)"|([^;]*))', re.IGNORECASE)
_OFFSET = re.compile(r"(?:GMT|UTC) ?([+-][0-9]{1,2}?)(?::?00)?", re.IGNORECASE)


class _TooLong(BaseException):
    """Not an `Exception`, which the libraries catch."""


def find(job: Job) -> Found:
    deadline = time.monotonic() + child.SECONDS * 2 / 3
    parts = ics.split(job.data, job.charset)
    reader = _Reader(job, parts)
    series: dict[object, list[Raw]] = {}
    for raw in parts.events:
        series.setdefault(raw.get("UID") or id(raw), []).append(raw)
    near = [raws for raws in series.values() if any(map(reader.may_be_near, raws))]
    near.sort(key=lambda raws: any(raw.get("RRULE") for raw in raws))  # the cheap ones first
    events: set[Event] = set()
    for raws in near:
        if time.monotonic() > deadline:
            reader.skip(raws[0], "no time was left for it")
            continue
        try:
            with _limited():
                events.update(heapq.nsmallest(MAX_EVENTS + 1, set(reader.events_of(raws))))
        except (_TooLong, MemoryError):
            reader.skip(raws[0], "it repeats too often")
        except Exception:  # noqa: BLE001 - the libraries raise all kinds, and it spoils no other
            reader.skip(raws[0], "its times or its repetition cannot be read")
    problems = [] if parts.is_whole else ["the feed is cut off, so events may be missing"]
    if skipped := reader.skipped:
        problems.append(f"{len(skipped)} event(s) left out: {'; '.join(skipped[:_MAX_NAMED])}")
    return Found(heapq.nsmallest(MAX_EVENTS + 1, events), problems)


class _Reader:
    def __init__(self, job: Job, parts: ics.Parts) -> None:
        self.skipped: list[str] = []
        self._parts, self._query = parts, unaccented(job.span.query).split()
        self._zone = zoneinfo.ZoneInfo(job.span.zone)
        self._from = self._midnight(job.span.first)
        self._to = self._midnight(job.span.first + job.span.days * _DAY)
        self._around = f"{self._from - 2 * _DAY:%Y%m%d}", f"{self._to + 2 * _DAY:%Y%m%d}"
        self._default = _known_zones().get(parts.default_zone.casefold())  # for floating times
        # Google names a person's main calendar by their address.
        self._emails = {email.lower() for email in (*job.emails, parts.name)}
        self._zone_id = functools.cache(self._find_zone)

    def skip(self, raw: Raw, cause: str) -> None:
        self.skipped.append(f'"{one_line(raw.get("SUMMARY"), 60) or "Untitled"}" ({cause})')

    def may_be_near(self, raw: Raw) -> bool:
        """Most of a feed is years past, and parsing it would take most of the time."""
        start = raw.get("DTSTART")[:8]
        end = raw.get("DTEND")[:8] or start
        if not re.fullmatch(r"[0-9]{16}", start + end) or raw.get("RDATE"):
            return True
        open_ended = raw.get("RRULE") or raw.get("DURATION") or raw.get("RECURRENCE-ID")
        early, late = self._around
        return min(start, end) <= late and (bool(open_ended) or max(start, end) >= early)

    def events_of(self, raws: list[Raw]) -> Iterator[Event]:
        """`raws` share a UID: an event, and the changes to single instances of it."""
        parsed = [event for raw in raws if (event := self._parsed(raw)) is not None]
        changes = [event for event in parsed if "RECURRENCE-ID" in event]
        mains = [event for event in parsed if "RECURRENCE-ID" not in event]
        newest = max((event.get("SEQUENCE", 0) for event in mains), default=0)
        # Some programs give one UID to many events. Only a higher sequence replaces another.
        groups = [[main] for main in mains if main.get("SEQUENCE", 0) == newest]
        for group in groups or [[]] * bool(changes):  # one can be invited to a single instance
            if any(map(_is_cancelled, group)):
                continue
            calendar = icalendar.Calendar()
            calendar.subcomponents = [*group, *copy.deepcopy(changes)]
            first: Any = calendar.subcomponents[0]
            clock = self._clock_of(first)
            in_days = not isinstance(first["DTSTART"].dt, datetime)
            moved: list[Any] = calendar.subcomponents[len(group) :]
            written = [event["RECURRENCE-ID"].dt for event in moved]
            for event in calendar.subcomponents:
                _put_on(clock, event, in_days)
            # Wider than asked, since an all-day event is on nobody's clock.
            span = [end.replace(tzinfo=None) for end in (self._from - _SLACK, self._to + _SLACK)]
            if group:
                _match_instances(first, list(zip(moved, written, strict=True)), span)
            for instance in recurring_ical_events.of(calendar).between(*span):
                if _is_cancelled(instance) or "X-DECLINED" in instance:
                    continue
                if self._matches(instance) and (shown := self._shown(instance, clock)):
                    yield shown

    def _clock_of(self, event: Any) -> tzinfo:
        """The zone in which it repeats. Google writes UTC, and means the calendar's own zone."""
        own: tzinfo | None = getattr(event["DTSTART"].dt, "tzinfo", None)
        if self._default and (own is None or (own.tzname(None) == "UTC" and "RRULE" in event)):
            return zoneinfo.ZoneInfo(self._default)
        return own or self._zone

    def _parsed(self, raw: Raw) -> Any:
        lines, unknown = ["BEGIN:VEVENT"], ""
        for name, parameters, value in raw.lines:
            if name in ics.TIMES:
                given = _TZID.search(parameters)
                zone = (given[1] or given[2] or "").strip() if given else ""
                parameters = _TZID.sub("", parameters).upper()
                if zone and "T" in value and not value.endswith("Z"):
                    known = self._zone_id(zone)
                    parameters += f';TZID="{known}"' if known else ""
                    unknown = unknown if known else zone
            elif name == "SEQUENCE" and not value.isdecimal():
                continue
            lines.append(f"{name}{parameters if name in ics.TIMES else ''}:{value}")
        if not raw.get("DTSTART"):  # a cancelled instance need not have one
            lines += [f"DTSTART{line[13:]}" for line in lines if line.startswith("RECURRENCE-ID")]
        event: Any = None
        with contextlib.suppress(ValueError):
            event = icalendar.Event.from_ical("\r\n".join([*lines, "END:VEVENT"]))
        if event is None or raw.damaged or event.errors or "DTSTART" not in event:
            self.skip(raw, "its times or its repetition cannot be read")
            return None
        event["UID"], event["X-UNKNOWN-ZONE"] = "one", unknown
        if raw.declined_by & self._emails:
            event["X-DECLINED"] = "TRUE"
        return event

    def _find_zone(self, name: str) -> str | None:
        """The id by which the library knows it. A feed's copy of a known zone may be outdated."""
        if known := _known_zones().get(name.casefold()):
            return known
        with contextlib.suppress(Exception):  # its events then say that it is unknown
            if lines := self._parts.zones.get(name.casefold()):
                own = f"Feed-{id(lines)}"  # free of the commas and quotes that names have
                lines = [f"TZID:{own}" if line[:4].upper() == "TZID" else line for line in lines]
                icalendar.Timezone.from_ical("\r\n".join(lines))  # which registers it
                return own if tzp.timezone(own) else None
            if offset := _OFFSET.fullmatch(name):
                name = f"Etc/GMT{-int(offset[1]):+}"  # whose signs are reversed
            return name if tzp.timezone(name) else None
        return None

    def _matches(self, event: Any) -> bool:
        text = " ".join(_text(event, name) for name in ("SUMMARY", "LOCATION", "DESCRIPTION"))
        return all(word in unaccented(text) for word in self._query)

    def _shown(self, event: Any, clock: tzinfo) -> Event | None:
        start, end = event["DTSTART"].dt, event["DTEND"].dt
        if _text(event, ics.ALL_DAY) == "TRUE" and isinstance(start, datetime):
            midnights = start.time() == end.time() == _MIDNIGHT
            start, end = (start.date(), end.date()) if midnights else (start, end)
        if timed := isinstance(start, datetime):
            start, end = (t.replace(tzinfo=clock).astimezone(self._zone) for t in (start, end))
            when = f"{day_in_words(start)} {start:%H:%M}"
            if end.date() != start.date():
                when += f" to {day_in_words(end)} {end:%H:%M}"
            elif end.timestamp() != start.timestamp():
                when += f"-{end:%H:%M}"
        else:  # a day is the same day in every zone
            days = dict.fromkeys(map(day_in_words, (start, max(start, end - _DAY))))
            when = f"{' to '.join(days)} all day"
            start, end = self._midnight(start), self._midnight(end)
        if start >= self._to or (start < self._from and end <= self._from):
            return None
        text = f"{when}: {one_line(_text(event, 'SUMMARY'), 200) or 'Untitled'}"
        text += " (tentative)" * (_text(event, "STATUS") == "TENTATIVE")
        if zone := one_line(_text(event, "X-UNKNOWN-ZONE"), 60):
            text += (
                f" (read as {self._default or self._zone} time, since its zone {zone} is unknown)"
            )
        if place := one_line(_text(event, "LOCATION"), 200):
            text += f" | at {place}"
        if notes := one_line(_text(event, "DESCRIPTION"), 1000 if self._query else 200):
            text += f" | {notes}"
        return Event(start.timestamp(), timed, text)

    def _midnight(self, day: date) -> datetime:
        return datetime.combine(day, _MIDNIGHT, self._zone)


def _put_on(clock: tzinfo, event: Any, in_days: bool) -> None:
    """Make all its times those of one clock, without zones.

    Given zones, the library takes 16:00 in Beijing (08:00 UTC) for 08:00 there as well, adds a
    flight's length on a clock that may change meanwhile, and ends a rule before its last day.
    """

    def shown(when: Any) -> Any:
        if isinstance(when, tuple):  # a period
            return tuple(map(shown, when))
        if not (isinstance(when, datetime) and when.tzinfo):
            return when
        as_written = when.year == date.max.year or (in_days and when.time() == _MIDNIGHT)
        return (when if as_written else when.astimezone(clock)).replace(tzinfo=None)

    for line in (line for name in ics.TIMES for line in _all(event, name)):
        for value in getattr(line, "dts", [line]):
            value.dt = shown(value.dt)
    for rule in _all(event, "RRULE"):
        for until in rule.get("UNTIL", ()):
            is_day = not isinstance(until, datetime)
            rule["UNTIL"] = [datetime.combine(until, _LAST_SECOND) if is_day else shown(until)]


def _match_instances(main: Any, changes: list[tuple[Any, Any]], span: list[datetime]) -> None:
    """Have each change name its instance exactly, or the library lists the instance as well.

    Some programs name it by its day or by midnight, and an all-day one by a time in UTC.
    Each change comes with its RECURRENCE-ID as it was written.
    """
    start = main["DTSTART"].dt

    @functools.cache
    def starts() -> list[datetime]:
        whole = copy.deepcopy(main)
        whole.pop("EXDATE", None)
        calendar = icalendar.Calendar()
        calendar.subcomponents = [whole]
        instances = recurring_ical_events.of(calendar).between(*span)
        return sorted(instance["DTSTART"].dt for instance in instances)

    for change, written in changes:
        named = change["RECURRENCE-ID"]
        timed = isinstance(written, datetime)
        if not isinstance(start, datetime):
            if timed and named.dt.time() != _MIDNIGHT:
                # Midnight somewhere between UTC-10 and UTC+13.
                named.dt = (written + timedelta(hours=13) * (written.tzname() == "UTC")).date()
        elif not timed or named.dt.time() != start.time():
            readings = (written, named.dt) if timed else (datetime.combine(written, _MIDNIGHT),)
            days = [each.date() for each in readings if each.time() == _MIDNIGHT]
            if days and named.dt not in starts():
                named.dt = next((each for each in starts() if each.date() == days[0]), named.dt)


def _all(event: Any, name: str) -> list[Any]:
    found = event.get(name, [])
    return found if isinstance(found, list) else [found]


@contextlib.contextmanager
def _limited() -> Iterator[None]:
    def stop(*_: object) -> None:
        raise _TooLong

    signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, _SERIES_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


@functools.cache
def _known_zones() -> dict[str, str]:
    names = {name: name for name in zoneinfo.available_timezones()} | WINDOWS_TO_OLSON
    return {name.casefold(): zone for name, zone in names.items()}


def _is_cancelled(event: Any) -> bool:
    return _text(event, "STATUS") in ("CANCELLED", "CANCELED")


def _text(event: Any, name: str) -> str:
    return str(next(iter(_all(event, name)), ""))
