"""Time zones, from what people type."""

import functools
import re
import unicodedata
from collections import defaultdict
from importlib import resources
from typing import NamedTuple

from channels.catalogue import Problem, shorten
from channels.forms.answers import fold
from gateway.access import Seat
from gateway.automation.schedules.zone_names import ZONE_NAMES

_OFFSET = re.compile(r"(?:utc|gmt)? ?([-+−–]) ?([0-9]{1,2})(?::?([0-5][0-9]))?")
_CHINESE_OFFSET = re.compile(r"([东西東])(.{1,2})[区區]")
_NUMERALS = ("一", "二", "三", "四", "五", "六", "七", "八", "九", "十", "十一", "十二")
_AROUND = re.compile(
    r"^(?:(?:i'?m|i am|i live) in |in |我在)"
    r"|(?: (?:standard |local )?time|(?:标准)?时间|時間|时区|市)$"
)
# Minutes east of UTC, and a zone that keeps them all year. Whole hours have zones of their own.
_ODD_OFFSETS = {
    -570: "Pacific/Marquesas",
    210: "Asia/Tehran",
    270: "Asia/Kabul",
    330: "Asia/Kolkata",
    345: "Asia/Kathmandu",
    390: "Asia/Yangon",
    525: "Australia/Eucla",
    570: "Australia/Darwin",
}
_COUNTRIES = {"usa": "US", "us": "US", "uk": "GB", "united kingdom": "GB", "england": "GB"}


class _Atlas(NamedTuple):
    zones: dict[str, str]  # by each name that means exactly one
    countries: dict[str, list[str]]


def is_known(seat: Seat) -> bool:
    """Whether anyone has chosen the peer's zone. UTC by default is no choice."""
    return bool(seat.peer.timezone) or "timezone" in seat.config.defaults.model_fields_set


def find(typed: str) -> str:
    """The zone's name in the tz database."""
    text = _AROUND.sub("", fold(typed[:100]).replace("’", "'").strip(" \"'“”.。!"))
    atlas = _atlas()
    zone = _by_offset(text) or atlas.zones.get(_plain(text))
    if zone is None and "," in text:  # "Paris, France", and never "Paris, Texas"
        city, _, region = (_plain(part) for part in text.partition(","))
        fitting = [*atlas.countries.get(region, ()), atlas.zones.get(region)]
        zone = atlas.zones.get(city) if atlas.zones.get(city) in fitting else None
    if zone is None:
        raise Problem("timezone.unknown", given=shorten(typed, 60))
    return zone


def shown(zone: str) -> str:
    """The database counts its fixed offsets westwards, which nobody else does."""
    fixed = re.fullmatch(r"Etc/GMT([-+][0-9]+)", zone)
    return f"UTC{-int(fixed[1]):+}" if fixed else zone


def _by_offset(text: str) -> str | None:
    if found := _OFFSET.fullmatch(text):
        minutes = (60 * int(found[2]) + int(found[3] or 0)) * (1 if found[1] == "+" else -1)
    elif (found := _CHINESE_OFFSET.fullmatch(text)) and (
        found[2] in _NUMERALS or found[2].isdecimal()
    ):
        count = _NUMERALS.index(found[2]) + 1 if found[2] in _NUMERALS else int(found[2])
        minutes = count * (-60 if found[1] == "西" else 60)
    else:
        return None
    hours, odd = divmod(minutes, 60)
    if odd or not -12 <= hours <= 14:
        return _ODD_OFFSETS.get(minutes)
    return f"Etc/GMT{-hours:+}" if hours else "UTC"


def _plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.lower().replace("_", " ").replace("&", "and"))
    bare = "".join(c for c in letters if not unicodedata.combining(c) and c not in ".'")
    return " ".join(re.sub(r"(?<=[a-z])-(?=[a-z])", " ", bare).split())


@functools.cache
def _atlas() -> _Atlas:
    data = resources.files("tzdata")

    def table(name: str) -> list[list[str]]:
        lines = data.joinpath("zoneinfo", name).read_text("utf-8").splitlines()
        return [line.split("\t") for line in lines if not line.startswith("#")]

    # Bare names such as EST are fixed offsets there, and not what people mean by them.
    zones = {
        _plain(name): name for name in data.joinpath("zones").read_text().split() if "/" in name
    }
    by_code = defaultdict(list)
    for code, _, name, *_ in table("zone.tab"):
        by_code[code].append(name)
        zones[_plain(name.rpartition("/")[2])] = name
    codes = {_plain(name): code for code, name in table("iso3166.tab")} | _COUNTRIES
    countries = {name: by_code[code] for name, code in codes.items()}
    zones |= {name: own[0] for name, own in countries.items() if len(own) == 1}
    zones |= {_plain(name): zone for zone, names in ZONE_NAMES.items() for name in names.split(",")}
    return _Atlas(zones, countries)
