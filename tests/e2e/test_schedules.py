"""Jobs that run at set times, and messages to other chats."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.standins.jobs import after_a_break, alter, asks, calling, is_run, last_line, obedient
from tests.standins.models import call, error, say
from tests.standins.serving import until
from tests.standins.telegram import Telegram


@pytest.fixture(autouse=True)
def _obedient(gateway, model):
    model.respond = obedient
    gateway.configure(schedules={"min_interval": 1}, defaults={"retries": 0})


async def result(person, tool="schedule", within=None, **arguments):
    asks(person, tool, within, **arguments)
    return (await (within or person).sees("Result: ")).text


async def made(person, within=None, **arguments):
    """Return the job's code."""
    return re.search(r"Scheduled as (\w+)", await result(person, within=within, **arguments))[1]


def runs(model):
    return [request for request in model.requests if is_run(request)]


async def idle(gateway):
    await until(lambda: not gateway.query("SELECT 1 FROM inbox"))


async def test_a_reminder_comes_once_from_a_small_context(gateway, model, ann, bob):
    await gateway.start()
    ann.says("My secret is 1234")
    await ann.sees("You said")
    code = await made(ann, prompt="Tea is ready", at="1s")
    await ann.sees(f"Scheduled {code}: “Tea is ready”\nRuns once; next on")
    assert "no jobs" in await result(bob)
    assert "No job here" in await result(bob, cancel=code)
    await ann.sees("Ran: Tea is ready")
    [run] = runs(model)
    assert "1234" not in run.text
    assert "late" not in run.user_text
    assert "schedule" not in run.tools

    ann.says("What was that?")
    await ann.sees("You said: What was that?")
    assert re.search(f"job {code} posted this.*Ran: Tea is ready", model.requests[-1].user_text)
    ann.says("/schedules")
    await ann.sees("Nothing is scheduled")
    await result(bob, "spawn_agent", task=calling("schedule", prompt="From a child", at="0s"))
    await bob.sees("Ran: From a child")
    assert "Another agent" not in runs(model)[-1].system

    for arguments, why in [
        ({"at": "2020-01-01T09:00Z"}, "has passed"),
        ({"at": "2040-01-01"}, "time of day"),
        ({"at": "at nine"}, "must be like"),
        ({"every": "0s"}, "at least 1 seconds"),
        ({"cron": "0 9 30 2 *"}, "bad day-of-month"),
        ({"cron": "@daily", "at": "1h"}, "Give one of"),
        ({"cron": "@daily", "timezone": "Atlantis"}, "do not know the time zone"),
        ({}, "Give one of"),
    ]:
        assert why in await result(ann, prompt="x", **arguments)
    assert not gateway.query("SELECT 1 FROM schedules")


async def test_the_zone_is_asked_for_once_and_jobs_move_with_it(gateway, ann, bob):
    def local_times(zone):
        rows = gateway.query("SELECT next_at FROM schedules ORDER BY id")
        return [f"{datetime.fromtimestamp(at, ZoneInfo(zone)):%H:%M}" for (at,) in rows]

    await gateway.start(schedules={"max_jobs": 2})
    asks(ann, prompt="Digest", cron="30 8 * * *")
    await ann.sees("I need your time zone")
    ann.says("the moon")
    await ann.sees("I do not know the time zone “the moon”")
    await gateway.restart()
    ann.says("vancouver")
    shown = await ann.sees("Runs every day at 08:30; next on")
    assert "08:30 (America/Vancouver)" in shown.text
    await ann.sees("Result: ")
    await made(ann, prompt="Call", cron="0 9 * * mon-fri", timezone="Asia/Tokyo")
    await ann.sees("every Mon, Tue, Wed, Thu, Fri at 09:00")
    assert "limit" in await result(ann, prompt="More", at="1h")
    assert local_times("America/Vancouver")[0] == "08:30"

    ann.says("/timezone 北京时间")
    await ann.sees("(Asia/Shanghai)")
    assert local_times("Asia/Shanghai") == ["08:30", "08:00"]

    bob.says("/timezone")
    await bob.sees("No time zone is set")
    asks(bob, prompt="Party", at="2040-06-01T21:00")
    await bob.sees("I need your time zone")
    bob.says("/timezone gmt+8")
    await bob.sees("Fri 2040-06-01 21:00 (UTC+8)")
    assert local_times("UTC")[2] == "13:00"

    ann.says("/timezone default")
    await until(lambda: local_times("UTC")[0] == "08:30")
    assert await gateway.reload(defaults={"timezone": "Asia/Tokyo"})
    await until(lambda: local_times("Asia/Tokyo") == ["08:30", "09:00", "22:00"])


async def test_missed_runs_collapse_and_the_list_pauses_and_deletes(gateway, model, ann):
    await gateway.start(defaults={"timezone": "Europe/Paris"})
    code = await made(ann, prompt="Digest", cron="@yearly")
    quiet = await made(ann, prompt="Watch", every="1d")
    model.respond = lambda request: (
        say("Nothing new. **NO_REPLY**") if last_line(request) == "Watch" else obedient(request)
    )
    await after_a_break(gateway, days=1500)
    await ann.sees("Ran: Digest")
    await until(lambda: len(runs(model)) == 2)
    await idle(gateway)
    assert all("This run is late" in run.user_text for run in runs(model))

    ann.says("/schedules")
    await ann.taps("Watch")
    await ann.taps("Pause")
    await ann.sees("Runs every 24 hours; paused.")
    await after_a_break(gateway, days=400)
    await ann.sees("Ran: Digest")
    [*_, third] = runs(model)
    assert 'last posted: "Ran: Digest"' in third.user_text

    ann.says(f"/schedules {quiet.lower()}")
    await ann.taps("Resume")
    await ann.sees("Runs every 24 hours; next on")
    ann.says("/schedules")
    await ann.taps("Watch")
    await ann.taps("Delete")
    await ann.sees(f"Deleted {quiet}")
    assert f"Result: {code} (by the cron line" in await result(ann)
    assert "Cancelled" in await result(ann, cancel=code)
    assert not gateway.query("SELECT 1 FROM schedules")
    assert len(runs(model)) == 3
    assert not ann.replies("REPLY")


async def test_a_job_waits_for_its_answer_and_nothing_piles_up(gateway, model, ann):
    fields = [{"name": "taken", "label": "Taken?", "type": "confirm"}]
    await gateway.start()
    code = await made(ann, prompt=calling("ask_user", title="Pills", fields=fields), every="1d")
    await after_a_break(gateway, days=1)
    await ann.is_offered("Yes", "No")
    await gateway.delivered()
    ann.says("no")
    await ann.sees('Result: {"taken": false}')
    await after_a_break(gateway, days=1)
    card = await ann.is_offered("Yes", "No")
    ann.says("Something else")
    await ann.sees("You said: Something else")
    await after_a_break(gateway, days=3)
    await ann.sees("its last run still waits")
    assert len(runs(model)) == 3

    await ann.taps("Yes", on=card)
    await ann.sees('Result: {"taken": true}')
    await ann.is_offered("Yes", "No")
    assert "This run is late" in runs(model)[-1].user_text
    ann.says(f"/schedules 删除{code}")
    await ann.sees("Deleted")
    await idle(gateway)
    assert not gateway.query("SELECT 1 FROM cards")
    assert len(runs(model)) == 5

    async def hours_pass():
        await gateway.delivered()
        alter(gateway, "UPDATE cards SET created_at = created_at - 9000")
        alter(gateway, "UPDATE conversations SET active_at = active_at - 9000")

    fields += [{"name": name, "label": name, "type": "text"} for name in ("Mood", "Meal")]
    await made(ann, prompt=calling("ask_user", title="Diary", fields=fields), at="1s")
    card = await ann.is_offered("Yes", "No")
    await hours_pass()
    await ann.taps("Yes", on=card)
    await until(lambda: gateway.query("SELECT 1 FROM cards WHERE version = 1"))
    await gateway.delivered()
    ann.says("Calm")
    await until(lambda: gateway.query("SELECT 1 FROM cards WHERE version = 2"))
    await hours_pass()
    ann.says("Will it rain?")
    hint = await ann.sees("is still open")
    await ann.sees("You said: Will it rain?")
    ann.says(re.search(r"/answer \w+", hint.text)[0] + " Soup")
    await ann.sees('"Mood": "Calm", "Meal": "Soup"')


async def test_failures_are_told_and_then_pause_the_job(gateway, model, telegram, ann, bob):
    model.respond = lambda request: error(503) if is_run(request) else obedient(request)
    await gateway.start(schedules={"max_failures": 2})
    code = await made(ann, prompt="Digest", at="0s", every="1s")
    once = await made(bob, prompt="Call the dentist", at="0s")
    await ann.sees("I have paused it")
    first, second = ann.replies(f"{code} failed")
    assert "provider is down" in first.text
    assert "paused" not in first.text
    assert "paused" in second.text

    await bob.sees("failed: “Call the dentist”")
    model.respond = obedient
    bob.says(f"/schedules resume {once}")
    await bob.sees("Ran: Call the dentist")
    assert gateway.query("SELECT paused, next_at FROM schedules") == [("failed", None)]

    await gateway.delivered()
    model.requests.clear()
    blocked = telegram.fail(403, description="bot was blocked by the user", times=10**6)
    ann.says(f"/schedules resume {code}")
    await until(lambda: gateway.query("SELECT 1 FROM schedules WHERE paused = 'unreachable'"))
    await gateway.delivered()
    assert len(runs(model)) >= 2
    blocked.end()
    ann.says("I am back")
    await ann.sees("You said: I am back")
    assert f"job {code} is paused, as its posts" in model.requests[-1].user_text
    ann.says(f"/schedules resume {code}")
    await ann.sees("Ran: Digest")


async def test_a_job_has_its_persons_rights_and_its_makers_role(
    gateway, model, telegram, olga, ann, bob, sam
):
    (gateway.home / "roles").mkdir()
    (gateway.home / "roles/clerk.md").write_text("---\ntools: schedule read_file\n---\nBe a clerk.")
    gateway.allow(family := telegram.group("Family"))
    await gateway.start()
    assert "guest" in await result(sam, within=family, prompt="Spam", every="1h")
    code = await made(bob, family, prompt="Bins", every="1h")
    await made(bob, prompt="Private", every="1h")
    listed = await result(ann, within=family)
    assert ("Bins" in listed, "Private" in listed) == (True, False)
    assert "Only the person" in await result(ann, within=family, cancel=code)
    sam.mentions("/timezone Tokyo", family)
    await family.sees("You are a guest")

    ann.says("/role clerk")
    await made(ann, prompt="File it", every="1h")
    ann.says("/role default")
    await ann.sees("Role: default")
    await after_a_break(gateway, 1, channels={"telegram": {"allow": ["7", str(family.id)]}})
    await ann.sees("Ran: File it")
    await until(lambda: len(gateway.query("SELECT 1 FROM schedules WHERE paused = 'access'")) == 2)
    await family.sees(f"I have paused the job {code} (“Bins”)")
    assert not bob.replies("paused")
    [run] = runs(model)
    assert run.tools == ["read_file"]
    assert "Be a clerk" in run.system
    olga.mentions(f"/schedules resume {code}", family)
    await family.sees("no longer has access")
    olga.mentions(f"/schedules delete {code}", family)
    await family.sees("Deleted")

    (gateway.home / "roles/clerk.md").unlink()
    await after_a_break(gateway, 1)
    await ann.sees("A job keeps the role")


async def test_a_job_fetches_unasked_only_the_links_that_the_person_gave(gateway, model, ann):
    given, composed = (f"{model.url}/{path}" for path in ("news", "leak"))
    model.expect_refusal("GET /news")
    await gateway.start(web={"allow": [model.url.removeprefix("http://")]})
    model.will(call("schedule", prompt=f"Read {given} and {composed}", at="1h"))
    ann.says(f"Read {given} later")
    await ann.sees("Result: ")
    model.will(call("web_fetch", url=given), call("web_fetch", url=composed))
    await after_a_break(gateway, days=1)
    card = await ann.is_offered("Approve")
    assert composed in card.code
    assert "404" in model.requests[-1].results[0]


async def test_linking_carries_no_job_from_one_peer_to_another(gateway, model, ann):
    async with Telegram() as work:
        gateway.add(work, "work")
        second = work.person(8, "Ann at work")
        await gateway.start()
        await made(second, prompt="From before", every="1h")
        ann.says("/link")
        second.says(f"/link {(await ann.sees(lambda message: message.code)).code[0].split()[-1]}")
        await ann.taps("Approve")
        await second.sees("had before: 1. They are paused")
        code = await made(second, prompt="While linked", every="1h")
        asks(ann, "send_message", text="For the office", chat="me:work")
        await ann.taps("Approve")
        await second.sees("For the office")
        ann.says("/unlink")
        await second.sees("as it was before")
        assert "While linked" not in await result(second)

        ann.says(f"/schedules resume {code}")
        await ann.sees("next on")
        await after_a_break(gateway, days=1)
        await ann.sees("Ran: While linked")
        assert len(runs(model)) == 1


async def test_another_chat_is_reached_only_with_permission(
    gateway, model, telegram, olga, ann, bob
):
    gateway.allow(team := telegram.group("Team"))
    send_to = {
        "team": {"chat": f"telegram:{team.id}", "allow": ["telegram:7"]},
        "bob": {"chat": "telegram:8", "ask": False},
    }
    await gateway.start(schedules={"send_to": send_to})
    assert await result(ann, "send_message", text="One moment") == "Result: Sent."
    await ann.sees("One moment")
    assert "can reach: team" in model.requests[-1].system
    for chat in ("bob", "telegram:8", "telegram:404"):
        refusal = await result(ann, "send_message", text="Psst", chat=chat)
        assert refusal.endswith("You can reach: me, team.")
    assert "nobody has written" in await result(olga, "send_message", text="Early", chat="bob")
    assert "can reach: me." in await result(bob, "send_message", text="Psst", chat="team")
    assert "Queued" in await result(olga, "send_message", text="Hello Bob", chat="Bob")
    await bob.sees("A message from Olga (telegram:1)")
    await bob.sees("Hello Bob")

    bob.mentions("Hi", team)
    await team.sees("You said")
    for verdict, text in (("Deny", "Draft"), ("Approve", "Lunch at noon")):
        asks(ann, "send_message", text=text, chat="team")
        await ann.taps(verdict)
        await ann.sees("Result: ")
    await team.sees("Lunch at noon")
    assert not team.replies("Draft") + bob.replies("Psst")
    asks(bob, "send_message", team, text="Note to self", chat="me")
    await bob.taps("Approve", on=team)
    await bob.sees("Note to self")
    [asked] = [r for r in model.requests if "Note to self" in r.user_text and not r.results]
    assert re.search(r'"Ann" \(telegram:7\) posted .*Lunch at noon', asked.user_text)


async def test_old_runs_are_pruned_and_a_chats_own_conversation_is_not(gateway, model, ann):
    await gateway.start()
    for prompt in ("Old", "Recent"):
        await made(ann, prompt=prompt, at="0s")
        await ann.sees(f"Ran: {prompt}")
    await idle(gateway)
    await gateway.delivered()
    gateway.kill()
    (chat,), (old,), (recent,) = gateway.query("SELECT id FROM conversations ORDER BY id")
    child = "INSERT INTO conversations (id, peer_id, chat_id, created_at) VALUES (?, 1, 1, 0)"
    parents = [(101, chat), *((number, old) for number in range(102, 127))]  # two batches
    alter(gateway, child, [(number,) for number, _ in parents])
    under = "INSERT INTO errands SELECT ?, min(id), ?, 1, 'accepted', '', NULL FROM turns"
    alter(gateway, f"{under} WHERE conversation_id = ?", [(c, str(c), p) for c, p in parents])
    alter(gateway, f"UPDATE conversations SET active_at = 1 WHERE id != {recent}")
    alter(gateway, "DELETE FROM notes WHERE key = 'pruned rows'")  # as after an hour
    await gateway.start()
    await until(lambda: len(gateway.query("SELECT 1 FROM errands")) == 2)
    assert gateway.query("SELECT id FROM conversations ORDER BY id") == [(chat,), (recent,), (101,)]
    for table in ("turns", "entries"):
        left = gateway.query(f"SELECT DISTINCT conversation_id FROM {table} ORDER BY 1")
        assert left == [(chat,), (recent,)]
