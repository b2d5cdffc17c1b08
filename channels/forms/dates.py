"""Dates as people type them."""

import re
from datetime import date, timedelta

from channels.catalogue import Problem, spellings, voice

_NUMERIC = re.compile(r"(\d{1,4}) ?[-/.年 ] ?(\d{1,2}) ?[-/.月 ] ?(\d{1,4}) ?[日号]?")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)")
_WORDED = re.compile(
    r"(?:(?P<before>\d{1,2})(?:st|nd|rd|th)?[ -](?:of )?)?(?P<month>[a-z]{3,9})\.?"
    r"(?: (?P<after>\d{1,2})(?:st|nd|rd|th)?)?,?[ -](?P<year>\d{4})"
)


def read_date(text: str, today: date) -> date:
    """`text` is already folded to lower case and single spaces."""
    for days, name in enumerate(("yesterday", "today", "tomorrow", "day_after"), -1):
        if text in spellings(f"typed.{name}"):
            return today + timedelta(days)
    found = set()
    for year, month, day in _readings(text):
        try:
            found.add(date(year, month, day))
        except ValueError:
            continue
    if len(found) > 1:
        raise Problem("answer.ambiguous_date", first=min(found), second=max(found))
    if not found:
        raise Problem("answer.expected_date", example=today)
    return found.pop()


def _readings(text: str) -> list[tuple[int, int, int]]:
    if numbers := _COMPACT.fullmatch(text) or _NUMERIC.fullmatch(text):
        first, second, third = map(int, numbers.groups())
        if len(numbers[1]) == 4:
            return [(first, second, third)]
        if len(numbers[3]) == 4:  # day or month first, depending on the country
            return [(third, second, first), (third, first, second)]
    elif (words := _WORDED.fullmatch(text)) and bool(words["before"]) != bool(words["after"]):
        day = int(words["before"] or words["after"])
        months = enumerate(voice("en").phrases["form.months"].lower().split("|"), 1)
        return [(int(words["year"]), n, day) for n, m in months if m.startswith(words["month"])]
    return []
