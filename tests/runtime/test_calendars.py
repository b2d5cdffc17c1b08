"""Calendars as other programs save them."""

import re
import unicodedata
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.connections import events
from runtime.connections.feeds import Job, Span
from tests.standins.connections import calendar, event

PARIS = "TZID=Europe/Paris:"
WEEKLY = calendar(
    event(
        "Réunion\\, équipe",
        f"DTSTART;{PARIS}20270301T090000",
        f"DTEND;{PARIS}20270301T093000",
        "RRULE:FREQ=WEEKLY;BYDAY=MO;UNTIL=20270405",
        f"EXDATE;{PARIS}20270308T090000",
        "LOCATION:Café Zoë",
        "BEGIN:VALARM\nSUMMARY:Alarm\nDESCRIPTION:Ring\nDURATION:PT5M\nEND:VALARM",
        uid="1",
    ),
    event(
        "Moved",
        f"RECURRENCE-ID;{PARIS}20270315T090000",
        "DTSTART:20270316T140000Z",
        "DURATION:PT1H",
        uid="1",
    ),
    event("Off", "RECURRENCE-ID:20270322T080000Z", "STATUS:CANCELLED", uid="1"),
)
IN_NEW_YORK = [  # whose clocks change two weeks before those of Paris
    "Mon 2027-03-01 03:00-03:30: Réunion, équipe | at Café Zoë",
    "Tue 2027-03-16 10:00-11:00: Moved",
    "Mon 2027-03-29 03:00-03:30: Réunion, équipe | at Café Zoë",
    "Mon 2027-04-05 03:00-03:30: Réunion, équipe | at Café Zoë",
]
OUTLOOKS_ZONE = """BEGIN:VTIMEZONE
TZID:(UTC+01:00) Amsterdam\\, Berlin
BEGIN:STANDARD
DTSTART:16010101T030000
TZOFFSETFROM:+0200
TZOFFSETTO:+0100
RRULE:FREQ=YEARLY;INTERVAL=1;BYDAY=-1SU;BYMONTH=10
END:STANDARD
BEGIN:DAYLIGHT
DTSTART:16010101T020000
TZOFFSETFROM:+0100
TZOFFSETTO:+0200
RRULE:FREQ=YEARLY;INTERVAL=1;BYDAY=-1SU;BYMONTH=3
END:DAYLIGHT
END:VTIMEZONE"""


def read(data, first="2027-03-01", days=60, zone="America/New_York", query=""):
    data = data.encode() if isinstance(data, str) else data
    found = events.find(Job(data, "", Span(date.fromisoformat(first), days, zone, query)))
    return [each.text for each in found.events] + found.problems


def folded_at(width, data):
    lines = data.split(b"\r\n")
    pieces = ([line[i : i + width] for i in range(0, len(line), width)] for line in lines)
    return b"\r\n".join(b"\r\n ".join(each) for each in pieces)


@pytest.mark.parametrize(
    "data",
    [
        WEEKLY,
        *(WEEKLY.replace("\r\n", end) for end in ("\n", "\r", "\r\r\n", " \r\n\r\n")),
        *(WEEKLY.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        unicodedata.normalize("NFD", WEEKLY),
        folded_at(3, WEEKLY.encode()),
        re.sub(r"(?m)^(SUMMARY|LOCATION|(?!SUMMARY|LOCATION).*)", lambda m: m[0].lower(), WEEKLY),
        WEEKLY.replace("Europe/Paris", "Romance Standard Time"),
        WEEKLY.replace("Europe/Paris", "/mozilla.org/20050126_1/Europe/Paris"),
        WEEKLY.replace("Europe/Paris", '"(UTC+01:00) Amsterdam, Berlin"').replace(
            "END:VCALENDAR", f"{OUTLOOKS_ZONE}\nEND:VCALENDAR"
        ),
        WEEKLY.replace("UNTIL=20270405", "UNTIL=20270405T070000Z;"),
        WEEKLY.replace("BYDAY=MO", "BYDAY=MO, MO").replace("0308T090000", "0308T090000,"),
        WEEKLY.replace("Europe/Paris", "(UTC+01:00) Amsterdam, Berlin").replace(
            "END:VCALENDAR", f"{OUTLOOKS_ZONE}\nEND:VCALENDAR"
        ),
    ],
    ids=range(17),
)
@pytest.mark.filterwarnings("ignore:Timezone")
def test_a_calendar_reads_the_same_however_it_was_saved(data):
    assert read(data) == IN_NEW_YORK


def test_days_and_floating_times_are_the_same_in_every_zone():
    feed = calendar(
        event("Yesterday", "DTSTART;VALUE=DATE:20270309", "DTEND;VALUE=DATE:20270310"),
        event("Tomorrow", "DTSTART;VALUE=DATE:20270311"),
        event("Pills", "DTSTART:20200101T080000", "RRULE:FREQ=DAILY"),
        event("Birthday", "DTSTART;VALUE=DATE:19600310", "RRULE:FREQ=YEARLY"),
        event("Trip", "DTSTART;VALUE=DATE:20270220", "DTEND;VALUE=DATE:20270313"),
        event("Night", "DTSTART:20270309T220000", "DTEND:20270310T060000", "STATUS:TENTATIVE"),
        event("Same day", "DTSTART:20270310", "DTEND:20270310"),
        event("Called off", "DTSTART:20270310T120000", "STATUS:CANCELLED"),
    )
    for zone in ("Pacific/Kiritimati", "UTC", "Pacific/Honolulu"):
        assert read(feed, "2027-03-10", 1, zone) == [
            "Sat 2027-02-20 to Fri 2027-03-12 all day: Trip",
            "Tue 2027-03-09 22:00 to Wed 2027-03-10 06:00: Night (tentative)",
            "Wed 2027-03-10 all day: Birthday",
            "Wed 2027-03-10 all day: Same day",
            "Wed 2027-03-10 08:00: Pills",
        ]


def test_the_habits_of_particular_programs():
    feed = calendar(
        "X-WR-TIMEZONE:Europe/Paris",
        event("Floating", "DTSTART:20270302T090000"),
        event("Twin A", "DTSTART:20270303T090000Z", uid="same"),
        event("Twin B", "DTSTART:20270304T090000Z", uid="same"),
        event("Old", "DTSTART:20270305T090000Z", "SEQUENCE:1", uid="revised"),
        event("New", "DTSTART:20290305T090000Z", "SEQUENCE:2", uid="revised"),
        event(
            "Leave",
            "DTSTART;TZID=Tokyo Standard Time:20270306T000000",
            "DTEND;TZID=Tokyo Standard Time:20270307T000000",
            "X-MICROSOFT-CDO-ALLDAYEVENT:TRUE",
        ),
        event(
            "Flight",
            "DTSTART;TZID=America/New_York:20270313T220000",
            f"DTEND;{PARIS}20270314T110000",
        ),
        event("Mars", "DTSTART;TZID=Olympus:20270320T090000", "DESCRIPTION:One\\nTwo"),
        event("周会", "DTSTART;TZID=GMT+08:00:20270321T090000", f"DESCRIPTION:议程 {'谈' * 300}"),
        event("Lima", "DTSTART;TZID=UTC-5:20270322T090000", f"DESCRIPTION:{'a' * 190} {'b' * 20}"),
    )
    assert read(feed, zone="UTC") == [
        "Tue 2027-03-02 08:00: Floating",
        "Wed 2027-03-03 09:00: Twin A",
        "Thu 2027-03-04 09:00: Twin B",
        "Sat 2027-03-06 all day: Leave",
        "Sun 2027-03-14 03:00-10:00: Flight",
        "Sat 2027-03-20 08:00: Mars (read as Europe/Paris time, since its zone Olympus is unknown)"
        " | One Two",
        f"Sun 2027-03-21 01:00: 周会 | 议程 {'谈' * 197}…",
        f"Mon 2027-03-22 14:00: Lima | {'a' * 190}…",
    ]


def test_only_what_the_calendars_own_person_declined_is_left_out():
    no = 'ATTENDEE;CN="Olga: home";PARTSTAT=DECLINED:MAILTO:olga@example.org'
    yes, weekly = no.replace("DECLINED", "ACCEPTED"), "RRULE:FREQ=WEEKLY;COUNT=2"
    feed = calendar(
        "X-WR-CALNAME:Olga@example.org",
        event("Without Ann", "DTSTART:20270301", yes, no.replace("olga", "ann")),
        event("Mostly", "DTSTART:20270302", weekly, yes, uid="1"),
        event("Not now", "DTSTART:20270309", "RECURRENCE-ID:20270309", no, uid="1"),
        event("Never", "DTSTART:20270303", weekly, no, uid="2"),
        event("Just once", "DTSTART:20270310", "RECURRENCE-ID:20270310", yes, uid="2"),
        event(
            "iCloud", "DTSTART:20270311", "ATTENDEE;EMAIL=olga@example.org;partstat=declined:/1/"
        ),
    )
    assert [line.split(": ")[1] for line in read(feed)] == ["Without Ann", "Mostly", "Just once"]
    assert len(read(feed.replace("CALNAME:Olga@example.org", "CALNAME:Team"))) == 6


def test_an_exception_takes_out_its_own_instance_alone():
    beijing = "TZID=Asia/Shanghai:"
    feed = calendar(
        "X-WR-TIMEZONE:America/New_York",
        event(
            "Pills",
            f"DTSTART;{beijing}20270314T080000",
            "RRULE:FREQ=HOURLY;INTERVAL=8;COUNT=3",
            f"EXDATE;{beijing}20270314T160000",  # which is 08:00 UTC
            "RDATE;VALUE=PERIOD:20270316T010000Z/PT2H",
        ),
        event(
            "Bins",
            "DTSTART;VALUE=DATE:20270317",
            "RRULE:FREQ=DAILY;UNTIL=20270319T000000Z",
            "EXDATE;TZID=Tokyo Standard Time:20270318T000000",
        ),
        event("Nine in New York", "DTSTART:20270313T140000Z", "RRULE:FREQ=WEEKLY;COUNT=2"),
    )
    assert read(feed, zone="Asia/Shanghai") == [
        "Sat 2027-03-13 22:00: Nine in New York",
        "Sun 2027-03-14 08:00: Pills",
        "Mon 2027-03-15 00:00: Pills",
        "Tue 2027-03-16 09:00-11:00: Pills",
        "Wed 2027-03-17 all day: Bins",
        "Fri 2027-03-19 all day: Bins",
        "Sat 2027-03-20 21:00: Nine in New York",
    ]


@pytest.mark.parametrize(
    ("start", "named"),
    [
        (f";{PARIS}20270301T090000", ";VALUE=DATE:20270302"),
        (f";{PARIS}20270301T090000", f";{PARIS}20270302T000000"),
        (f";{PARIS}20270301T090000", ":20270302T000000Z"),
        (f";{PARIS}20270301T090000", ":20270301T230000Z"),
        (";TZID=America/New_York:20270301T090000", ":20270302T000000Z"),
        (";TZID=America/New_York:20270301T190000", ":20270303T000000Z"),  # exact, by chance
        (";VALUE=DATE:20270301", ":20270301T160000Z"),  # midnight in Beijing
        (";VALUE=DATE:20270301", ":20270302T080000Z"),  # and in Vancouver
    ],
)
def test_a_moved_instance_that_is_named_by_its_day_is_listed_once(start, named):
    feed = calendar(
        event("Daily", f"DTSTART{start}", "RRULE:FREQ=DAILY;COUNT=3", uid="1"),
        event("Moved", f"RECURRENCE-ID{named}", "DTSTART:20270305T150000Z", uid="1"),
    )
    assert [line[:3] for line in read(feed)] == ["Mon", "Wed", "Fri"]


def test_a_broken_event_is_named_and_spoils_no_other(monkeypatch):
    read(WEEKLY)  # so that the limit is not spent on first use
    monkeypatch.setattr(events, "_SERIES_SECONDS", 0.3)
    broken = [
        event("Bad date", "DTSTART:2027-13-45"),
        event("No date"),
        event("Bad rule", "DTSTART:20270301T090000Z", "RRULE:FREQ=SOMETIMES"),
        event("Bad line", "DTSTART:20270301T090000Z", 'EXDATE;TZID="x:20270301T090000'),
        event("Endless", "DTSTART:20000101T000000Z", "RRULE:FREQ=SECONDLY"),
    ]
    feed = WEEKLY.replace("BEGIN:VEVENT", "\n".join([*broken, "BEGIN:VEVENT"]), 1)
    *found, cut, skipped = read(feed.replace("END:VCALENDAR", "").replace("END:VEVENT", "", 1))
    assert found == IN_NEW_YORK
    assert "cut off" in cut
    assert skipped.startswith("5 event(s) left out")
    assert all(name in skipped for name in ("Bad date", "No date", "Bad rule", "Bad line"))
    assert '"Endless" (it repeats too often)' in skipped


def test_a_query_ignores_case_and_accents():
    assert read(WEEKLY, days=20, query="ZOE reunion") == IN_NEW_YORK[:1]


@given(st.integers(60, len(WEEKLY)), st.integers(0, 30), st.binary(max_size=6))
def test_damage_to_one_series_never_hides_another_event(at, length, junk):
    sound = calendar(event("Sound", "DTSTART:20270302T120000Z")).encode()
    data = WEEKLY.encode()
    assert "Tue 2027-03-02 07:00: Sound" in read(sound + data[:at] + junk + data[at + length :])
