"""docs/examples/morning-digest.md, as it is written."""

import json
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from tests.standins.connections import calendar, event
from tests.standins.examples import Example
from tests.standins.jobs import alter
from tests.standins.models import call, say
from tests.standins.web import Site

KEY = "private-0f3a9c41d27be8650f3a"
PARIS = ZoneInfo("Europe/Paris")


def every_day():
    """So that the test holds on any day, and across midnight."""
    days = (datetime.now(PARIS) + timedelta(days=n) for n in (0, 1))
    calls = (day.replace(hour=15, minute=0, second=0).astimezone(UTC) for day in days)
    return calendar(
        event("Zoë's birthday", "DTSTART;VALUE=DATE:20200101", "RRULE:FREQ=DAILY"),
        event(
            "Stand-up",
            "DTSTART;TZID=Romance Standard Time:20200101T090000",
            "DURATION:PT15M",
            "RRULE:FREQ=DAILY",
            "LOCATION:Salle Molière",
        ),
        *(
            event("Call with Reykjavík", f"DTSTART:{at:%Y%m%dT%H%M%SZ}", "DURATION:PT1H", uid=at)
            for at in calls
        ),
    )


async def test_the_digest_comes_in_the_morning(gateway, model, olga):
    async with Site() as site:
        example = Example("morning-digest")
        gateway.env["CALENDAR_URL"] = site.has(f"/{KEY}/basic.ics", every_day(), "text/calendar")
        await gateway.start(**example.config)
        job = json.loads(example.block("json"))
        model.will(call("schedule", **job), say("Will do"))
        olga.says(example.block("text").strip())
        await olga.sees("07:30 (Europe/Paris)")
        await olga.sees("Will do")

        await gateway.delivered()
        gateway.kill()
        alter(gateway, f"UPDATE schedules SET next_at = {time.time()}")  # morning has come
        model.will(call("calendar_events"), say("A birthday and two meetings."))
        await gateway.start()
        await olga.sees("A birthday and two meetings.")

    run = model.requests[-1]
    assert job["prompt"] in run.text
    head, *lines = run.results[0].splitlines()
    day = head.removesuffix(", times in Europe/Paris")
    assert lines == [f"{day} {line}" for line in example.block("events").splitlines()]
    assert KEY not in run.text + gateway.output
    [(following,)] = gateway.query("SELECT next_at FROM schedules")
    assert f"{datetime.fromtimestamp(following, PARIS):%H:%M}" == "07:30"
