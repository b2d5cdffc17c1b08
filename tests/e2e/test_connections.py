"""Calendars, a vault and GitHub issues, in a chat."""

import re
import shutil
import time

import pytest
from aiohttp import web

from tests.standins.connections import Devices, calendar, event, save
from tests.standins.github import GitHub
from tests.standins.models import call, reply, say
from tests.standins.serving import until
from tests.standins.web import Site

KEY = "private-0f3a9c41d27be8650f3a"


@pytest.fixture
def does(model, olga):
    async def do(*calls, person=olga, chat=None, approve=False):
        model.will(reply(calls=calls), say("Finished"))
        person.mentions("go on", chat) if chat else person.says("go on")
        if approve:
            await person.taps("Approve")
        await (chat or person).sees("Finished")
        return model.requests[-1].results

    return do


async def test_each_calendar_is_for_its_own_people_and_its_address_for_nobody(
    gateway, model, telegram, olga, ann, sam, does
):
    async def behind_a_login(request):
        assert request.headers["Authorization"] == "Basic b2xnYTpwQHNz"  # olga:p@ss
        link = f"DESCRIPTION:From {request.url}"
        dentist = event("Dentist", "DTSTART:20270310T230000Z", link)
        return web.Response(
            text=calendar(dentist, declined("o@work.test"), declined("o@home.test"))
        )

    def declined(by):
        return event(by, "DTSTART:20270311", f"ATTENDEE;PARTSTAT=DECLINED:mailto:{by}")

    async with Site() as site, Site() as elsewhere:
        site.has(f"/{KEY}/new.ics", behind_a_login)
        own = site.redirects(f"/o@home.test/{KEY}/a.ics", f"/{KEY}/new.ics")
        own = own.replace("@", "%40").replace("//", "//olga:p%40ss@")
        team = site.has("/team.ics", calendar(event("Offsite", "DTSTART;VALUE=DATE:20270311")))
        feeds = {
            "own": {"url": own, "email": "O@work.test"},
            "team": {"url": team, "allow": ["members"]},
            "gone": {"url": f"{site.url}/{KEY}/gone.ics"},
            "page": {"url": site.has("/login", "<html>Sign in</html>")},
            "away": {"url": site.redirects("/away", f"{elsewhere.url}/{KEY}")},
        }
        gateway.allow(family := telegram.group("Family"))
        await gateway.start(connections={"calendars": feeds}, defaults={"timezone": "Asia/Tokyo"})
        day = call("calendar_events", start="2027-03-11")

        found, refused = await does(day, call("calendar_events", start="Thursday"))
        head, gone, page, away, offsite, dentist = found.splitlines()
        assert head == "Thu 2027-03-11, times in Asia/Tokyo"
        assert re.match(r"\[The calendar gone is unavailable.*HTTP 404", gone)
        assert "not an iCalendar feed" in page
        assert "not at a public address" in away
        assert offsite == "Thu 2027-03-11 all day: Offsite [team]"
        assert dentist.startswith("Thu 2027-03-11 08:00: Dentist | From ")
        assert refused == "Write `start` as YYYY-MM-DD."

        shared = [f"{head}\nThu 2027-03-11 all day: Offsite"]
        assert await does(day, person=ann) == shared
        assert await does(day, chat=family) == shared
        assert await does(day, person=sam, chat=family) == ["Not permitted for this person."]
        assert site.asked.count("/team.ics") == 1
        assert not elsewhere.asked
        assert not site.refusals
    assert KEY not in "".join(request.text for request in model.requests) + gateway.output


async def test_a_note_is_edited_from_a_chat_and_a_phone(gateway, tmp_path, model, olga, ann, does):
    stalling = f"""#!/bin/sh
        case "$*" in *" -m -u "*) mv ../stall ../stalled 2>/dev/null
        while [ -e ../stalled ] && [ $((n += 1)) -lt 600 ]; do
            sleep 0.05
        done;; esac
        exec {shutil.which("git")} "$@"
    """
    save(tmp_path, {"bin/git": stalling})
    (tmp_path / "bin/git").chmod(0o755)
    gateway.env["PATH"] = f"{tmp_path}/bin:{gateway.env['PATH']}"
    devices = Devices(tmp_path, {"Shopping.md": "Milk\n"})
    vault = {"path": str(devices.vault), "sync": True, "sync_every": 0}
    await gateway.start(connections={"vault": vault})
    assert "no such tool" in (await does(call("vault_list"), person=ann))[0]

    devices.phone_saves({"Shopping.md": "Milk\nEggs\n"})
    [text] = await does(call("vault_read", path="shopping"))
    version = re.fullmatch(r"\[Shopping.md, version (\w+)\]\nMilk\nEggs\n", text)[1]
    devices.phone_saves({"Shopping.md": "Milk\nEggs\nTea\n"})
    stale, added = await does(
        call("vault_write", path="shopping", content="Nothing", version=version),
        call("vault_edit", path="shopping", new="Rice"),
    )
    assert "has changed since you read it" in stale
    assert added == "Added to the end of Shopping.md."
    assert devices.on_phone() == {"Shopping.md": "Milk\nEggs\nTea\nRice\n"}

    devices.remote.rename(tmp_path / "away")
    [offline] = await does(call("vault_edit", path="shopping", old="Milk", new="Oat milk"))
    assert re.fullmatch(r"\[Not synced .*\]\nReplaced 1 place.*", offline)
    (tmp_path / "away").rename(devices.remote)
    devices.phone_saves({"Shopping.md": "Soy milk\nEggs\nTea\nRice\n"})
    (tmp_path / "stall").touch()
    model.will(call("vault_search", pattern="MILK"), say("Found"))
    olga.says("Which milk?")
    await until((tmp_path / "stalled").exists)
    await gateway.restart()  # its git lives on, about to put the merged notes into the folder
    (tmp_path / "stalled").unlink()
    await olga.sees("Found")
    [found] = model.requests[-1].results
    copy = re.search(r"is kept as (.*\.md)\. Tell the person", found)[1]
    assert found.endswith(f"{copy}:1: Oat milk\nShopping.md:1: Soy milk")
    assert devices.on_phone().keys() == {"Shopping.md", copy}

    assert not await gateway.reload(workspaces=[{"name": "notes", "path": str(devices.vault)}])
    assert "settings that git would run" in gateway.output


async def test_issues_are_listed_and_filed(gateway, model, ann, does):
    def listing(**more):
        return call("github_issues", **{"repository": "Acme/Shop"} | more)

    def filing(title, **more):
        return call("github_create_issue", **{"repository": "acme/shop", "title": title} | more)

    async with GitHub("acme/shop", "acme/secret") as github:
        github.has("acme/shop", "Fixed", labels=["bug"], state="closed")
        for number in range(2, 91):
            github.has("acme/shop", f"Item {number}", "One\r\n#7 Two", pull=number > 45)
        settings = {"token": github.token, "api_base": github.api_base}
        await gateway.start(
            connections={"github": settings | {"repositories": "acme/shop acme/old"}}
        )
        assert "no such tool" in (await does(listing(), person=ann))[0]

        first, second, closed, missing, *others = await does(
            listing(),
            listing(page=3),
            listing(state="all", labels="bug"),
            listing(repository="acme/old"),
            listing(repository="acme/secret"),
            filing("No card is shown", repository="acme/shop/../secret"),
        )
        assert first.endswith("call again with page=3]")
        numbers = re.findall(r"(?m)^#(\d+)", f"{first}\n{second}")
        assert numbers == [str(number) for number in range(45, 1, -1)]
        assert closed == (
            "#1 Fixed (closed; by octocat; 2027-01-04; labels: bug) "
            "https://github.com/acme/shop/issues/1"
        )
        assert "no such repository, or the operator's token cannot see it" in missing
        assert set(others) == {"Not permitted. `repository` must be one of: acme/old, acme/shop"}

        github.may_push = False
        [made] = await does(filing('Café "x"', body="A\nB", labels=["bug"]), approve=True)
        assert made.startswith("Created acme/shop#91: https://")
        assert made.endswith("need push access: bug")
        fault = {"resource": "Issue", "field": "labels", "code": "invalid"}
        github.trouble = [(422, {"message": "Validation Failed", "errors": [fault]}, {})]
        [invalid] = await does(filing("Invalid"), approve=True)
        assert re.fullmatch(
            r"No issue was created.*Validation Failed; labels: invalid\)\.", invalid
        )
        github.hangs_up = True
        [lost] = await does(filing("Lost"), approve=True)
        assert "may or may not have taken effect" in lost
        assert [issue["title"] for issue in github.issues["acme/shop"][90:]] == ['Café "x"', "Lost"]

        limits = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 590)}
        github.trouble = [(403, {"message": "API rate limit exceeded"}, limits)]
        before = github.requests
        limited = await does(listing()) + await does(listing())
        assert limited == ["GitHub's rate limit is reached. Try again in 10 minute(s)."] * 2
        assert github.requests == before + 1
        assert not github.refusals
    assert github.token not in model.requests[-1].text + gateway.output
