"""Cron lines, intervals and time zones."""

import zoneinfo
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels.catalogue import Problem
from gateway.automation.schedules import times, zones
from gateway.automation.schedules.zone_names import ZONE_NAMES
from gateway.automation.timing import cron_line, next_after
from gateway.store.schedules import When

# The day before each changes its clocks: at 02:00, at midnight, and by half an hour.
CHANGES = [
    ("Europe/Paris", (2027, 3, 27)),
    ("Europe/Paris", (2027, 10, 30)),
    ("America/Santiago", (2024, 9, 7)),
    ("America/Santiago", (2024, 4, 6)),
    ("Australia/Lord_Howe", (2024, 4, 6)),
    ("Australia/Lord_Howe", (2024, 10, 5)),
]


@given(
    st.sampled_from(CHANGES),
    st.sampled_from([0, 1, 2, 3, 23]),
    st.integers(0, 59),
    st.integers(0, 7200),
)
def test_a_daily_time_comes_once_a_day_when_the_clocks_change(change, hour, minute, delay):
    zone = zoneinfo.ZoneInfo(change[0])
    day = datetime(*change[1], hour, minute, tzinfo=zone) - timedelta(days=1)
    moment = day.timestamp() - 1
    for days in range(4):
        due = next_after(f"{minute} {hour} * * *", moment, zone)
        wanted = day + timedelta(days=days)
        exists = wanted.astimezone(UTC).astimezone(zone).time() == wanted.time()
        assert 0 <= wanted.timestamp() - due < (1 if exists else 3600)
        moment = due + delay


@given(st.floats(1e9, 2e9), st.integers(1, 10**6), st.integers(0, 1000))
def test_an_interval_never_gives_the_same_occurrence_twice(first, every, count):
    when = When(first, every)
    due = times.following(when, first + count * every - 0.5, UTC)
    assert times.following(when, due, UTC) - due == pytest.approx(every, abs=1e-3)


def test_cron_lines_and_delays_as_they_are_written():
    assert cron_line(" @Daily ") == "0 0 * * *"
    assert cron_line("０ 9 ? * SAT-SUN") == "0 9 * * sat-7"
    for line in ("0 0 9 * * *", "@reboot", "0 24 * * *", "0 0 31 4 *", "0 0 */31 2 1#5"):
        with pytest.raises(ValueError, match="cron line"):
            cron_line(line)
    for text in ("90m", "1h30m", "1 hour 30 mins", "PT1H30M", "+1.5h", "in 5400 seconds"):
        assert times.duration(text) == 5400
    assert [times.duration(text) for text in ("P1M", "1mo", "90", "2030-01-01")] == [None] * 4
    with pytest.raises(ValueError, match="300 seconds apart"):
        times.read("", "", "0,58 9,10 * * 1", UTC, 0, 300)


def test_moments_as_models_write_them():
    wanted = datetime(2030, 6, 1, tzinfo=UTC).timestamp()
    for text in (
        *("2030-06-01T00:00:00.000Z", "20300601t0800+0800", "2030-06-01 08:00:00 +08:00"),
        *("2030-06-01T08:00+08:00[Asia/Shanghai]", "2030-06-01T08:00[Asia/Shanghai]"),
        *("2030-05-31T24:00:00Z", "2030-06-01 00:00 UTC", "2030-05-31T19:00−05:00"),
        *("2030-06-01T2:00", "2030/06/01 02：00", "2030-W22-6T02"),
    ):
        zone = zoneinfo.ZoneInfo("Europe/Paris")
        assert times.read(text, "", "", zone, wanted - 60, 60).at == wanted, text
    for text in ("2030-06-01+08:00", "2030-06-01-05:00", "2030-06-01Z", "2030-06-01T24:30"):
        with pytest.raises(ValueError, match="`at`"):
            times.read(text, "", "", UTC, wanted - 60, 60)


def test_zones_as_people_type_them():
    for zone, spellings in {
        "America/New_York": ["new york", "america/new york", "EST", "Eastern Time", "纽约"],
        "America/Sao_Paulo": ["São Paulo", "sao paulo, Brazil"],
        "Europe/Paris": ["EUROPE/PARIS", "I’m in Paris.", "France", "Paris, France"],
        "Asia/Shanghai": ["Beijing", "北京时间", "我在上海市", "China Standard Time"],
        "Etc/GMT-8": ["UTC+8", "gmt +08:00", "＋８", "+0800", "东八区", "东8区"],
        "Etc/GMT+5": ["UTC−5", "西五区", "Etc/GMT+5"],
        "Asia/Kolkata": ["India", "UTC+5:30"],
        "UTC": ["utc", "GMT+0"],
    }.items():
        assert {typed: zones.find(typed) for typed in spellings} == dict.fromkeys(spellings, zone)
    for typed in ("CST", "USA", "Paris, Texas", "UTC+15", "+1:07", "../../etc/passwd", ""):
        with pytest.raises(Problem):
            zones.find(typed)
    assert all(map(zoneinfo.ZoneInfo, ZONE_NAMES))
