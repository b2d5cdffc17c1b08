"""Cuts a feed into its events' lines, however it was saved, so that each is parsed alone."""

import codecs
import contextlib
import re
import unicodedata
from dataclasses import dataclass, field

from runtime.child import Unworkable

TIMES = ("DTSTART", "DTEND", "RECURRENCE-ID", "EXDATE", "RDATE")
ALL_DAY = "X-MICROSOFT-CDO-ALLDAYEVENT"
_CODED = {*TIMES, ALL_DAY, "RRULE", "DURATION", "STATUS", "SEQUENCE"}  # their case means nothing
_USED = {*_CODED, "UID", "SUMMARY", "LOCATION", "DESCRIPTION"}
_LINE = re.compile(r'([A-Za-z0-9-]+)((?:;(?:"[^"]*+"|[^":])*+)?):(.*)')
_NAME = re.compile(r"[A-Za-z0-9-]+(?=[;:])")
_ADDRESS = re.compile(r'(?:;email="?|:mailto:)([^";:]+)')
_MAX_TEXT = 4000  # characters


@dataclass
class Raw:
    """One VEVENT."""

    lines: list[tuple[str, str, str]] = field(default_factory=list)  # name, parameters, value
    damaged: bool = False
    declined_by: set[str] = field(default_factory=set)  # email addresses, in lower case

    def get(self, wanted: str) -> str:
        return next((value for name, _, value in self.lines if name == wanted), "")


@dataclass
class Parts:
    events: list[Raw] = field(default_factory=list)
    zones: dict[str, list[str]] = field(default_factory=dict)  # VTIMEZONE lines, by folded id
    default_zone: str = ""
    name: str = ""
    is_whole: bool = False


def split(data: bytes, charset: str) -> Parts:
    lines = _lines(data, charset)
    if not any(line.upper().rstrip() == "BEGIN:VCALENDAR" for line in lines[:20]):
        raise Unworkable("it is not an iCalendar feed; perhaps its address leads to a web page")
    parts, inside = Parts(), ""
    zone: list[str] = []
    for line in lines:
        found = _LINE.match(line)
        name, parameters, value = found.groups() if found else ("", "", "")
        name, value = name.upper(), value.strip()
        mark = f"{name}:{value.upper()}" if name in ("BEGIN", "END") else ""
        if mark == "BEGIN:VEVENT":  # even if the last one was never ended
            parts.events.append(Raw())
            inside, parts.is_whole = "event", False
        elif mark == "BEGIN:VTIMEZONE":
            inside, zone = "zone", [mark]
        elif mark == "END:VCALENDAR":
            inside, parts.is_whole = "", True
        elif inside == "zone":
            zone.append(line.rstrip() if name == "TZID" else line.upper().rstrip())
            if name == "TZID":
                parts.zones[re.sub(r"\\(.)", r"\1", value).strip('"').casefold()] = zone
            inside = "" if mark == "END:VTIMEZONE" else inside
        elif mark == "END:VEVENT":
            inside = ""
        elif mark and inside:  # such as an alarm, which has a summary and a duration of its own
            inside = "nested" if name == "BEGIN" else "event"
        elif inside == "event" and name in _USED and value:
            parts.events[-1].lines.append(_tidied(name, parameters, value))
        elif inside == "event" and name == "ATTENDEE":
            if ";partstat=declined" in parameters.lower().replace('"', ""):
                parts.events[-1].declined_by.update(_ADDRESS.findall(line.lower().rstrip()))
        elif inside == "event" and not found and (begun := _NAME.match(line)):
            parts.events[-1].damaged |= begun[0].upper() in _CODED
        elif name == "X-WR-TIMEZONE":
            parts.default_zone = value
        elif name == "X-WR-CALNAME":
            parts.name = value
    return parts


def _tidied(name: str, parameters: str, value: str) -> tuple[str, str, str]:
    if name not in _CODED:
        return name, parameters, value[:_MAX_TEXT]
    if name in TIMES and "TZID=" in parameters.upper():  # as GMT+08:00, without its quotes
        parameters, _, value = f"{parameters}:{value}".rpartition(":")
    return name, parameters, value.upper().replace(" ", "").rstrip(",")


def _lines(data: bytes, charset: str) -> list[str]:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
    data = re.sub(rb"[\r\n]+", b"\n", data)
    # Before decoding: many programs fold a line in the middle of a character.
    data = data.replace(b"\n ", b"").replace(b"\n\t", b"")
    return [_decoded(line.removeprefix(codecs.BOM_UTF8), charset) for line in data.split(b"\n")]


def _decoded(line: bytes, charset: str) -> str:
    """Line by line, so that one stray byte does not garble every accent."""
    if line.isascii():
        return line.decode()
    for encoding in ("utf-8", charset):
        with contextlib.suppress(ValueError, LookupError):
            return unicodedata.normalize("NFC", line.decode(encoding))
    return line.decode("cp1252", "replace")
