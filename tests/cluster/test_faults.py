"""One fault at a time, each at the worst moment."""

import asyncio
import contextlib

import pytest

from tests.standins import deeds
from tests.standins.cluster import holder, outage
from tests.standins.crowd import Crowd
from tests.standins.models import call, hold, say
from tests.standins.proxy import Relay
from tests.standins.serving import until

STALL = """
CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN PERFORM pg_advisory_xact_lock(7, 7); RETURN NEW; END $$;
CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON entries INITIALLY DEFERRED
FOR EACH ROW WHEN (NEW.body LIKE '{"type":"started"%') EXECUTE FUNCTION stall();
SELECT pg_advisory_lock(7, 7)
"""


@pytest.fixture
def prepared():
    return True


@contextlib.asynccontextmanager
async def marking_a_call(gateway, gate):
    """Inside, a node has sent the COMMIT that marks a call as started. It succeeds on leaving."""
    gateway.query(STALL)
    gate.release()
    await until(lambda: gateway.query("SELECT 1 FROM pg_locks WHERE classid = 7 AND NOT granted"))
    yield
    gateway.query("SELECT pg_advisory_unlock(7, 7)")


async def held(model, person, reply, **options):
    model.will(gate := hold(reply, **options))
    person.says("go")
    await gate.reached
    return gate


async def test_a_node_that_wakes_without_its_lease_starts_nothing_and_commits_nothing(
    gateway, telegram, model, nodes, ann, bob
):
    telegram.expect_refusal("Conflict")  # a paused node's last poll stays open
    deeds.install(gateway)
    gateway.configure(cluster={"lease": 2})
    sleeper, other = nodes(2)
    await sleeper.start()
    anns = await held(model, ann, call("stamp", mark="late"))
    bobs = await held(model, bob, say("A stale answer"))
    await other.start()

    async with marking_a_call(gateway, anns):
        sleeper.pause()
    bobs.release()
    await ann.sees("You said: go")
    await bob.sees("You said: go")
    assert any(r.results and r.results[0].startswith("Interrupted") for r in model.requests)
    stored = "SELECT (SELECT count(*) FROM entries), (SELECT sum(calls) FROM spending)"
    before = gateway.query(stored)

    sleeper.resume()
    await until(lambda: sleeper.joins == 2)
    assert not deeds.done(gateway)
    assert gateway.query(stored) == before
    assert await other.stop() == 0
    bob.says("again")
    await bob.sees("You said: again")
    assert [reply.text for reply in bob.replies()] == ["You said: go", "You said: again"]


async def test_a_node_that_wakes_without_its_lease_posts_no_preview(
    gateway, telegram, model, nodes, bob
):
    telegram.expect_refusal("Conflict")
    gateway.allow(family := telegram.group("Family"))
    gateway.configure(cluster={"lease": 2})
    sleeper, other = nodes(2)
    await sleeper.start()
    model.will(gate := hold(say(["It begins here ", "and it ends here."]), after_chunks=1))
    waits = "SELECT 1 FROM pg_locks WHERE relation = 'slots'::regclass AND NOT granted"
    with gateway.postgres.connection(gateway.database).transaction():
        gateway.query("LOCK slots")  # where it looks for its last preview
        bob.mentions("Tell a story", family)
        await gate.reached
        await until(lambda: gateway.query(waits))
        sleeper.pause()
    await other.start()
    await family.sees("Tell a story")
    await gateway.delivered()
    sleeper.resume()
    await until(lambda: sleeper.joins == 2)
    assert len(family.replies()) == 1


async def test_a_node_that_is_cut_off_from_postgresql_stops_receiving_and_comes_back(
    gateway, model, nodes, ann
):
    deeds.install(gateway)
    url = gateway.config["cluster"]["database_url"]
    gateway.configure(cluster={"lease": 2, "database_url": "${DATABASE}"})
    gateway.env["DATABASE"] = url
    far, near = everyone = nodes(2)
    async with Relay(gateway.postgres.port) as relay:
        far.env["DATABASE"] = url.replace(f":{gateway.postgres.port}/", f":{relay.port}/")
        await far.start()

        # The answer to a COMMIT is lost. The node finds out that it was stored, and goes on.
        gate = await held(model, ann, call("stamp", mark="once"))
        async with marking_a_call(gateway, gate):
            relay.cut()
        await ann.sees("You said: go")
        assert model.requests[-1].results == ["Did once"]
        await gateway.delivered()

        # Telegram would report a conflict if both polled.
        await near.start()
        relay.down = True
        relay.freeze()
        await until(lambda: holder(gateway, everyone, "channel telegram") is near)
        ann.says("anyone there?")
        await ann.sees("You said: anyone there?")

        relay.down = False  # but the connections that it has stay silent for ever
        await until(lambda: far.joins == 2)
        assert await near.stop() == 0
        last = await held(model, ann, say("Never stored"))
        async with outage(gateway.postgres):
            last.release()
            assert await far.stop() == 0
    assert deeds.done(gateway) == {"once": 1}
    assert len(ann.replies()) == 2


async def test_stop_ends_a_turn_on_another_node_with_redis_and_without(
    gateway, telegram, model, nodes, shared_redis
):
    people = [telegram.person(100 + number, f"P{number}") for number in range(200)]
    gateway.allow(*people)
    receiver, other = everyone = nodes(2)
    await receiver.start()
    await until(lambda: telegram.connections)
    await other.start()
    elsewhere = []
    while len(elsewhere) < 2:
        gate = await held(model, person := people.pop(), say("Too late"))
        if holder(gateway, everyone, f"chat telegram:{person.id}") is other:
            elsewhere.append((person, gate))
        else:
            gate.release()
            await asyncio.sleep(0.05)  # the other may still be starting

    async def stops(person, gate):
        person.says("/stop")
        await person.sees("Stopped.")
        await until(lambda: gate.abandoned)
        person.says("next")
        await person.sees("You said: next")
        assert [reply.text for reply in person.replies()] == ["Stopped.", "You said: next"]

    await stops(*elsewhere[0])
    shared_redis.stop()
    try:
        await stops(*elsewhere[1])
        assert await asyncio.gather(receiver.stop(), other.stop()) == [0, 0]
    finally:
        await shared_redis.start()
    assert not gateway.query("TABLE leases")


async def test_nobody_notices_a_rolling_restart(gateway, telegram, model, nodes, ann, bob):
    crowd = Crowd(gateway, telegram, model, size=20, seed=1, pause=1)
    gateway.allow(family := telegram.group("Family"))
    everyone = nodes(3)
    await asyncio.gather(*(node.start() for node in everyone))
    model.will(call("pay", mark="rent"))
    ann.says("Pay the rent")
    await ann.is_offered("Approve")
    model.will(gate := hold(say(["It begins here ", "and it ends here."]), after_chunks=1))
    bob.mentions("Tell a story", family)
    preview = await family.sees_draft("It begins")
    teller = holder(gateway, everyone, f"chat telegram:{family.id}")

    async with crowd.talking():
        for node in sorted(everyone, key=lambda node: node is not teller):
            await crowd.gets(5)
            stopped = asyncio.create_task(node.stop())
            if node is teller:
                await until(lambda: gateway.query("SELECT 1 FROM nodes WHERE leaving"))
                gate.release()
            assert await stopped == 0
            await node.start()
        await crowd.gets(5)

    assert family.replies() == [preview]
    assert preview.text == "It begins here and it ends here."
    model.will(say("Paid"))  # by a process that did not exist when the card was opened
    await ann.taps("Approve")
    await ann.sees("Paid")
    await gateway.delivered()
    assert deeds.done(gateway)["rent"] == 1
    met = crowd.reckon()
    assert met["repeated model calls"] == met["unknown outcomes"] == 0
