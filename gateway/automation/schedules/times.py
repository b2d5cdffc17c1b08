"""When a job runs: reading that from a call, working it out, and putting it in words."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from channels.catalogue import Voice
from gateway.automation import timing
from gateway.automation.schedules import zones
from gateway.store.schedules import When

_UNITS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_SECONDS = {unit[0]: seconds for unit, seconds in _UNITS.items()}
_UNIT = "weeks?|days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|[wdhms]"
_PART = rf"([0-9]{{1,9}}(?:\.[0-9]+)?) ?({_UNIT})"
# Python alone takes any character for the T, and so reads the offset in 2030-06-01+08:00 as a time.
_MOMENT = re.compile(
    r"(?P<day>[0-9]{4}[-/]?(?:[0-9]{2}[-/]?[0-9]{2}|W[0-9]{2}-?[0-9]))"
    r"(?:[T ](?P<clock>[0-9][0-9:.,]*))? ?(?P<offset>Z|[-+][0-9:]+)?"
    r"(?: ?\[?(?P<name>UTC|GMT|[A-Z]+/[-+/\w]+)\]?)?"
)
_FURTHEST = 50 * 366 * 86_400
_JUST_PASSED = 90  # seconds; the model's clock has minutes only, and it takes time to answer


def duration(text: str) -> int | None:
    """The seconds in "90m", "1h 30m", "2 days" or "PT90M"."""
    text = re.sub(r"^(?:in |\+)", "", text.lower())
    if iso := re.fullmatch(r"p([0-9wd]*)(?:t([0-9hms]+))?", text):
        text = iso[1] + (iso[2] or "")
    if not re.fullmatch(f"(?:{_PART} ?)+", text):
        return None
    return round(sum(float(n) * _SECONDS[unit[0]] for n, unit in re.findall(_PART, text)))


def needs_zone(at: str, cron: str) -> bool:
    if cron:
        return timing.cron_line(cron).split()[1:] != ["*"] * 4
    return bool(at) and duration(at) is None and _moment(at).tzinfo is None


def read(at: str, every: str, cron: str, zone: tzinfo, now: float, shortest: int) -> When:
    """Here and in `needs_zone`, a `ValueError` tells the model what is wrong."""
    too_often = ValueError(f"Runs must be at least {shortest} seconds apart")
    if cron:
        line = timing.cron_line(cron)
        if _comes_within(line, now, shortest):
            raise too_often
        return When(cron=line)
    interval = duration(every) if every else 0
    if interval is None:
        raise ValueError("`every` must be like 30m, 2h or 1d; for months, use `cron`")
    if every and interval < shortest:
        raise too_often
    delay = duration(at) if at else interval
    if delay is None:
        moment = _moment(at)
        first = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    else:
        first = now + delay
    if first < now - _JUST_PASSED and not every:
        there = datetime.fromtimestamp(now, zone)
        raise ValueError(f"That time has passed: it is now {there:%Y-%m-%d %H:%M %Z}")
    if max(first - now, interval) > _FURTHEST:
        raise ValueError("That is more than fifty years away")
    return When(first, interval)


def following(when: When, moment: float, zone: tzinfo) -> float | None:
    """The first occurrence after a moment."""
    if when.cron:
        return timing.next_after(when.cron, moment, zone)
    if moment < when.at:
        return when.at
    if not when.every:
        return None
    coming = when.at + (moment - when.at) // when.every * when.every
    while coming <= moment:  # rather than once, which rounding could leave at the same moment
        coming += when.every
    return coming


def moment_in_words(words: Voice, moment: float, zone: tzinfo) -> str:
    local = datetime.fromtimestamp(moment, zone)
    day = words.text("schedules.weekdays").split("|")[local.weekday()]
    return f"{day} {local:%Y-%m-%d %H:%M} ({zones.shown(str(zone))})"


def rhythm_in_words(words: Voice, when: When) -> str:
    if when.every:
        unit = next(unit for unit, seconds in _UNITS.items() if when.every % seconds == 0)
        count = when.every // _UNITS[unit]
        return words.text(f"schedules.every_{unit}{'s' * (count > 1)}", count=count)
    if not when.cron:
        return words.text("schedules.once")
    weekly = re.fullmatch(r"([0-9]+) ([0-9]+) \* \* [^#l]+", when.cron)
    if not weekly:
        return words.text("schedules.cron", line=when.cron)
    days, moment = set(), 0.0
    for _ in range(7):
        moment = timing.next_after(when.cron, moment, UTC) or 0
        days.add(datetime.fromtimestamp(moment, UTC).weekday())
    time = f"{int(weekly[2]):02}:{int(weekly[1]):02}"
    if len(days) == 7:
        return words.text("schedules.daily", time=time)
    names = words.text("schedules.weekdays").split("|")
    listed = words.text("schedules.between_days").join(names[day] for day in sorted(days))
    return words.text("schedules.weekly", days=listed, time=time)


def _moment(text: str) -> datetime:
    found = _MOMENT.fullmatch(unicodedata.normalize("NFKC", text).replace("−", "-").upper())
    wrong = ValueError("`at` must be like 2030-12-31T09:00, or a delay such as 20m")
    if not found:
        raise wrong
    day, clock, offset, name = found.group("day", "clock", "offset", "name")
    if not clock:
        raise ValueError("`at` needs a time of day as well as a date")
    midnight = re.fullmatch(r"24[0:.]*", clock)  # the one that ends the day
    clock = "00" if midnight else re.sub(r"^(?=.:)", "0", clock)
    try:
        moment = datetime.fromisoformat(f"{day.replace('/', '-')}T{clock}{offset or ''}")
        moment += timedelta(days=bool(midnight))
    except (ValueError, OverflowError):
        raise wrong from None
    return moment.replace(tzinfo=ZoneInfo(zones.find(name))) if name and not offset else moment


def _comes_within(line: str, now: float, seconds: int) -> bool:
    """Whether two of its coming occurrences are closer than that. An hour holds at most 60."""
    last = timing.next_after(line, now, UTC)
    for _ in range(61 if seconds > 60 else 0):
        if last is None or (coming := timing.next_after(line, last, UTC)) is None:
            break
        if coming - last < seconds:
            return True
        last = coming
    return False
