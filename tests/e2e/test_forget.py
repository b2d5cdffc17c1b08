"""`/forget` leaves nothing of a peer behind, and takes nothing of anyone else's."""

import contextlib
import sqlite3
from pathlib import Path

from tests.e2e.test_history import tells, uses
from tests.e2e.test_sandbox import running
from tests.standins.jobs import alter
from tests.standins.marks import sqlite_only
from tests.standins.models import call, hold, say
from tests.standins.serving import until

MARK = "quetzalcoatl"


def holding(gateway, text):
    """The files in the home with these bytes, in their names or in them, and such tables."""
    files = [path for path in gateway.home.rglob("*") if path.is_file()]
    found = [path.name for path in files if text in str(path) or text.encode() in path.read_bytes()]
    if gateway.postgres:
        tables = gateway.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        found += [name for (name,) in tables if text in str(gateway.query(f"TABLE {name}"))]
    return found


async def forgets(person, chat=None):
    person.says("/forget", chat)
    await person.taps("Erase everything", chat)


async def test_everything_goes_while_work_is_running(gateway, model, ann, bob):
    await gateway.start(sandbox={"kind": "auto"})
    for number in range(5):  # so that their rows share pages
        await tells(ann, f"{MARK} {number} " * 40 * number + "!")
        await tells(bob, f"kept {number}")
    ann.sends_file(f"{MARK}.txt", MARK.encode())
    await ann.sees("You said")
    await uses(model, ann, "history_search", query=MARK)
    await uses(model, ann, "schedule", prompt=MARK, cron="0 8 * * *", timezone="UTC")
    assert "such tool" not in await uses(model, ann, "memory_write", text=f"Her dog is {MARK}")
    await uses(model, bob, "write_file", path="his.txt", content="his own")
    closed = f"yes {MARK} | head -9000; mkdir closed; echo {MARK} > closed/a; chmod 0 closed"
    await uses(model, ann, "terminal", command=closed)
    writer = f"echo on; while :; do echo {MARK} >> log; sleep .02; done"
    await uses(model, ann, "terminal", command=writer, background=True)
    model.will(call("terminal", command=f"touch started; echo {MARK} > b; sleep 500"))
    ann.says("go")
    await until(lambda: gateway.files("started"))
    ann.says(f"queued {MARK}")

    assert gateway.query("SELECT 1 FROM schedules")
    ann.says("/forget my address")
    await ann.sees("Nothing was erased")
    ann.says("/forget erase 1")  # as the button would have it
    await ann.sees("Nothing was erased")
    ann.says("/forget")
    ann.says("确认")
    await ann.sees("Nothing is erased yet")
    await ann.taps("Keep everything")
    await ann.sees("Nothing was erased")
    assert (await ann.sees("✓ Answered")).text.count("This cannot be undone") == 1
    ann.says("/forget")
    ann.says("do wipe it all")
    await ann.sees("Nothing was erased")
    assert {"entries" if gateway.postgres else "peergate.db-wal", "log"} <= set(
        holding(gateway, MARK)
    )

    await forgets(ann)
    model.will(call("write_file", path="new.txt", content="new"), say("Hello, stranger"))
    ann.says("who am I?")  # while it is under way
    assert "Backups and shared workspaces are untouched" in (await ann.sees("Erased:")).text
    await ann.sees("Hello, stranger")
    assert MARK not in model.requests[-1].text
    assert not running(gateway)
    assert not holding(gateway, MARK)
    assert [path.name for path in gateway.files()] == ["new.txt", "his.txt"]
    assert "No earlier" in await uses(model, ann, "history_search", query=MARK)
    assert "kept 3" in await uses(model, bob, "history_search", query="kept")


@sqlite_only
async def test_a_released_home_is_searched_and_erased_across_a_crash(
    gateway, model, telegram, ann, bob
):
    telegram.expect_refusal("message to edit not found")
    with contextlib.closing(sqlite3.connect(gateway.home / "peergate.db")) as database:
        database.executescript((Path(__file__).parent / "released/0001.sql").read_text("utf-8"))
        # As where SQLite is built to leave deleted rows in place.
        database.executescript(
            f"CREATE TABLE ballast AS SELECT zeroblob({33 << 20}) AS a; PRAGMA secure_delete=OFF; "
            f"CREATE TABLE old AS SELECT '{MARK * 90_000}' AS a; "
            "DROP TABLE old"
        )
    await gateway.start()
    assert "Noted 3." in await uses(model, ann, "history_search", query="noted 3")
    await uses(model, ann, "write_file", path="a.txt", content="lorem ipsum")
    assert holding(gateway, MARK)
    with contextlib.closing(sqlite3.connect(gateway.home / "peergate.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT 1 FROM peers").fetchall()  # so that it cannot finish first
        await forgets(ann)
        gateway.kill()
    assert gateway.query("SELECT 1 FROM erasures")
    await gateway.start()
    assert "Stray fragments" in (await ann.sees("Erased:")).text
    bob.says("yes")  # to the form that he left open
    await bob.sees("You said: plan a trip")

    # So large a database is rewritten only after an hour, and when nobody is talking.
    alter(gateway, "UPDATE erasures SET told_at = told_at - 3601")
    await gateway.restart()
    await tells(bob, "still here")
    assert holding(gateway, MARK)
    await gateway.delivered()
    alter(gateway, "UPDATE conversations SET stirred_at = stirred_at - 61")
    await gateway.restart()
    await until(lambda: not gateway.query("SELECT 1 FROM erasures"))
    # Only the copy from before the migration is left, and /forget says that backups are untouched.
    assert holding(gateway, "lorem ipsum") + holding(gateway, MARK) == ["format-0001.db"]
    assert not gateway.query("SELECT 1 FROM outbox")
    assert len(ann.replies("Erased:")) == 1


async def test_only_an_owner_erases_a_group_and_others_requests_stand(
    gateway, model, telegram, olga, ann, bob
):
    group = telegram.group("Family")
    gateway.allow(group)
    await gateway.start(defaults={"approval": "manual", "approvers": "owners"})
    await tells(olga, "her own")
    olga.says("/forget")
    await olga.is_offered("Erase everything")
    model.will(say("1. Tea\n2. Coffee"))
    olga.says("/retry")
    await olga.sees("Coffee")
    olga.says("2")
    await olga.sees("Nothing is erased yet")
    await tells(olga, "coffee")
    model.will(call("write_file", path="a.txt", content="his"))
    bob.says("write it")
    his = await olga.is_offered("Approve")
    model.will(call("write_file", path="a.txt", content=MARK))
    ann.mentions("write it", group)
    await until(lambda: gateway.query(f"SELECT 1 FROM cards WHERE body LIKE '%{MARK}%'"))
    ann.says("/forget", group)
    await group.sees("Only an owner")
    olga.says("/forget", group)
    assert "who was asked" in await ann.taps("Erase everything", group)
    await olga.taps("Erase everything", group)
    await group.sees("Erased:")
    assert not holding(gateway, MARK)
    assert holding(gateway, "her own")

    await forgets(olga)
    await olga.sees("Erased:")
    model.will(say("Written"))
    await olga.taps("Approve", his)
    await bob.sees("Written")


async def test_a_lull_that_is_under_way_is_stopped(gateway, model, ann):
    answer, late = model.respond, hold(say(MARK))
    model.respond = lambda request: answer(request) if request.tools else late
    await gateway.start(conversations={"quiet_after": 0.01})
    await tells(ann, f"I live in {MARK}")
    await late.reached
    await forgets(ann)
    await ann.sees("Erased:")
    assert (late.arrivals, late.abandoned) == (1, 1)
    assert not holding(gateway, MARK)
