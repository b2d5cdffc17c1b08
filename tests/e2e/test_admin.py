"""What an operator sees and does through the admin API."""

import asyncio
import json
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import test_utils, web

from gateway.admin.events import Backlog, Missed, stream_events
from gateway.admin.routes import ROUTES
from gateway.cluster.node import Node
from gateway.observing.events import ChannelChanged
from gateway.observing.feed import Feed
from gateway.server import STREAMS
from tests.standins.admin import Admin
from tests.standins.jobs import alter, asks, obedient
from tests.standins.models import call, error, hold, say
from tests.standins.serving import PATIENCE, until
from tests.standins.wechat import WeChat
from tests.standins.wechat.scanning import DIGITS
from tests.standins.workflows import Caller, route, step

PRIVATE = "kumquat"


@pytest.fixture
def admin(gateway):
    return Admin(gateway)


def steps(trace):
    return [(span["kind"], span["name"], span["status"]) for span in trace["spans"]]


async def everything_readable(admin):
    """All that a GET gives, for the first few of each thing."""
    paths = {route.path for route in ROUTES if route.method == "GET"} - {"/events"}
    filled = {path.replace("{id}", str(number)) for path in paths for number in range(1, 9)}
    return str([(await admin.send("GET", path)).body for path in filled])


async def test_a_turn_is_followed_approved_and_traced_with_none_of_its_text(
    gateway, model, admin, ann
):
    long = f"{PRIVATE}\u202e" + "x" * 2000  # more than a card holds
    model.will(
        call("spawn_agent", task=f"write of the {PRIVATE}"),
        call("write_file", path=f"{PRIVATE}.txt", content=long),
        say(f"The {PRIVATE} is written"),
        gate := hold(say(f"Done with the {PRIVATE}")),
        call("write_file", path="b.txt", content="x"),
        say("Not then"),
        error(401, f"no {PRIVATE} here"),
    )
    await gateway.start(defaults={"approval": "manual"})
    stream = aiohttp.request("GET", f"{admin.origin}/admin/events", headers=admin.headers)
    async with stream as events:
        ann.says(f"my {PRIVATE}, and the key {model.key}")
        shown = await ann.is_offered("Approve")
        [card] = await admin.items("/cards", kind="approval")
        assert (card["tool"], card["name"], card["chat"]) == ("write_file", "Ann", "telegram:7")
        assert await admin.items("/cards", kind="question") == []
        assert (await admin.get("/status"))["counts"]["waiting_turns"] == 2
        assert PRIVATE not in await everything_readable(admin)
        await gateway.delivered()
        waiting = steps(await admin.get(f"/traces/{card['turn']}"))
        assert {("tool", "write_file", "open"), ("delivery", "card", "sent")} < set(waiting)

        content = await admin.post(f"/cards/{card['id']}/open")
        assert content["parts"][1] == {
            "label": "content",
            "text": long.replace("\u202e", "\\u202e"),
        }
        decide = [
            admin.send("POST", f"/cards/{card['id']}/decide", json={"approved": True}) for _ in "12"
        ]
        assert sorted(answer.status for answer in await asyncio.gather(*decide)) == [200, 404]
        await gate.reached
        assert steps(await admin.get("/traces/1"))[-1] == ("model", "", "open")
        gate.release()
        await ann.sees("Done with")
        assert "by the operator" in shown.text
        assert gateway.files()[0].read_text() == long
        heard = []
        async with asyncio.timeout(PATIENCE):
            while not any(each["event"] == "turn_ended" and each["turn"] == 1 for each in heard):
                if (line := await events.content.readline()).startswith(b"data:"):
                    heard.append(json.loads(line[5:]))
    assert {"turn_began", "model_call", "tool_call"} <= {each["event"] for each in heard}
    assert PRIVATE not in str(heard)

    await gateway.delivered()
    trace = await admin.get("/traces/1")
    assert steps(trace) == [
        ("input", "", "ok"),
        ("model", "main/chat", "ok"),
        ("tool", "spawn_agent", "ok"),
        ("model", "main/chat", "ok"),
        ("delivery", "reply", "sent"),
    ]
    [child], (*_, spawn, answer, _) = trace["children"], trace["spans"]
    assert (child["id"], child["parent"], child["source"]) == (card["turn"], 1, "parent")
    assert spawn["started_at"] <= child["started_at"] < child["ended_at"] <= spawn["ended_at"]
    assert spawn["ended_at"] == answer["started_at"] < answer["ended_at"]
    assert steps(await admin.get(f"/traces/{child['id']}"))[2:5] == [
        ("approval", "write_file", "approved"),
        ("delivery", "card", "sent"),
        ("tool", "write_file", "ok"),
    ]
    conversation = await admin.get("/conversations/1")
    assert trace["input_tokens"] == conversation["input_tokens"] > 0
    usage = await admin.get("/usage", days=7, peer=conversation["peer"])
    assert [day["total"]["calls"] for day in usage["days"]] == [0] * 6 + [4]
    assert usage["models"] == {"main/chat": usage["total"]}
    assert (await admin.get("/usage/top"))["people"] == [
        {"peer": 1, "name": "Ann", "total": usage["total"]}
    ]

    ann.says("once more")
    await ann.sees("b.txt")
    [card] = await admin.items("/cards")
    await admin.post(f"/cards/{card['id']}/decide", approved=False, reason="not on Sundays")
    await ann.sees("Not then")
    assert "not on Sundays" in model.requests[-1].results[-1]
    ann.says("and again")
    await until(lambda: gateway.query("SELECT 1 FROM turns WHERE failure = 'auth'"))
    [failed] = await admin.items("/traces", only="failed")
    assert ("model", "", "auth") in steps(await admin.get(f"/traces/{failed['id']}"))
    assert [turn["id"] for turn in await admin.items("/traces", peer=1, limit=1)] == [4, 3, 2, 1]
    assert [turn["id"] for turn in await admin.items("/traces", conversation=1)] == [4, 3, 1]
    alter(gateway, f"UPDATE conversations SET title = 'A {PRIVATE}'")
    assert PRIVATE not in await everything_readable(admin)

    # No text is given unless its opening has been stored.
    await gateway.delivered()
    gateway.refuse_writes(True)
    refused = await admin.send("POST", "/conversations/1/open")
    gateway.refuse_writes(False)
    assert (refused.status, list(refused.body)) == (503, ["error"])
    first = await admin.post("/conversations/1/open", limit=2)
    assert (first["title"], first["next"]) == (f"A {PRIVATE}", "2")
    assert first["items"][0]["text"] == f"my {PRIVATE}, and the key [REDACTED]"
    rest = await admin.post("/conversations/1/open", after="2")
    assert (rest["items"][-1]["name"], rest["next"]) == ("auth", None)
    await gateway.restart()
    logged = [(line["actor"], line["action"]) for line in await admin.items("/audit", limit=2)]
    assert logged == [
        ("token", action)
        for action in (*["open_conversation"] * 2, "decide_card", "decide_card", "open_card")
    ]

    ann.says("/forget")
    await ann.taps("Erase")
    await until(
        lambda: not gateway.query("SELECT 1 FROM conversations WHERE id = 1 AND peer_id > 0")
    )
    assert (await admin.send("POST", "/conversations/1/open")).status == 404
    assert (await admin.send("GET", "/traces/1")).status == 404


async def test_people_schedules_and_dead_letters(gateway, model, telegram, admin, olga, ann, sam):
    model.respond = obedient
    gateway.allow(family := telegram.group("Family"))
    (gateway.home / "roles").mkdir()
    (gateway.home / "roles/poet.md").write_text("---\ntools: read_file\n---\nRhyme.")
    (gateway.home / "roles/broken.md").write_text("---\ncolour: red\n---\n")
    await gateway.start()
    broken, poet = await admin.items("/roles", limit=1)
    assert ("colour" in broken["problem"], poet["tools"]) == (True, ["read_file"])

    olga.says("/start")
    sam.says("hello")
    await olga.is_offered("Approve")
    listed = await admin.items("/pairing")
    assert [(each["who"], each["state"]) for each in listed[:1]] == [("telegram:99", "pending")]
    assert await admin.items("/pairing", limit=1) == listed
    assert [each["who"] for each in await admin.items("/pairing", state="owner")] == ["telegram:1"]
    [knock] = await admin.items("/cards", limit=1)
    await admin.post(f"/cards/{knock['id']}/decide", approved=True)
    await sam.sees("You are in")
    asks(sam, prompt=f"buy a {PRIVATE}", every="2h")
    await sam.sees("Result: Scheduled")
    ann.mentions("hello", family)
    await family.sees("You said")
    peers = await admin.items("/peers", limit=1)
    assert [(peer["kind"], peer["trust"]) for peer in peers] == [
        ("group", "member"),
        ("person", "member"),
        ("person", "owner"),
    ]
    for search, names in (("sA", ["Sam"]), ("gram:99", ["Sam"]), ("%", [])):
        assert [peer["name"] for peer in await admin.items("/peers", search=search)] == names

    [job] = await admin.items("/schedules", peer=peers[1]["id"])
    at = f"/schedules/{job['id']}"
    assert (job["name"], job["every"]) == ("Sam", 7200)
    assert (await admin.post(f"{at}/open"))["parts"][0]["text"] == f"buy a {PRIVATE}"
    await admin.post(f"{at}/pause")
    assert (await admin.items("/schedules"))[0]["paused"] == "asked"
    await admin.post("/pairing/revoke", who="telegram:99")
    assert (await admin.get(f"/peers/{job['peer']}"))["trust"] is None
    assert (await admin.send("POST", f"{at}/resume")).status == 409
    await admin.post("/pairing/admit", who="99")
    await admin.post(f"{at}/resume")
    assert await admin.items("/schedules") == [job]
    assert (await admin.send("POST", "/pairing/deny", json={"who": "7"})).status == 409

    dead = "SELECT 1 FROM outbox WHERE state = 'dead'"
    for number in (1, 2):
        await gateway.delivered()
        telegram.fail(403, description="bot was blocked by the user")
        ann.says(f"{PRIVATE} {number}")
        await until(lambda number=number: len(gateway.query(dead)) == number)
    second, first = await admin.items("/dead-letters", limit=1)
    status = await admin.get("/status")
    assert (status["healthy"], status["components"]["outbox"]["reason"]) == (False, "dead_letters")
    assert PRIVATE not in await everything_readable(admin)
    turn = (await admin.get("/traces", limit=1))["items"][0]["id"]
    assert steps(await admin.get(f"/traces/{turn}"))[-1] == ("delivery", "reply", "dead")
    content = await admin.post(f"/dead-letters/{first['id']}/open")
    assert content["parts"][0]["text"] == f"You said: {PRIVATE} 1"
    wrong = await admin.send("POST", "/dead-letters/replay", json={"ids": [first["id"], 999]})
    assert wrong.status == 404
    assert await admin.post("/dead-letters/replay", ids=[]) == {"count": 0}
    await admin.delete(f"/dead-letters/{first['id']}")
    assert await admin.post("/dead-letters/replay") == {"count": 1}
    assert (await ann.sees(PRIVATE)).text.endswith("2")
    assert second["name"] == "Ann"
    await admin.delete(at)
    assert await admin.items("/schedules") == await admin.items("/dead-letters") == []

    # The record of a delivery goes when it is old.
    await gateway.delivered()
    count = len(gateway.query("SELECT 1 FROM deliveries"))
    alter(gateway, f"UPDATE deliveries SET sent_at = 0 WHERE turn_id < {turn}")
    alter(gateway, "DELETE FROM notes WHERE key = 'pruned rows'")  # as after an hour
    await gateway.restart()
    await until(lambda: gateway.query("SELECT turn_id FROM deliveries") == [(turn,)])
    assert count > 1


async def test_a_workflow_is_triggered_once_for_each_key(gateway, model, admin):
    Caller(gateway)
    flow = {"trigger": route("/sort"), "steps": [step("sort", "Sort {{payload.what}}")]}
    model.will(error(401, "no"), say("Sorted"))
    await gateway.start(workflows={"sort": flow | {"max_payload_kb": 1}})
    runs = "/workflows/sort/runs"
    run = await admin.post(runs, payload={"what": "socks"}, key="a")
    assert (await admin.post(runs, payload={"what": "socks"}, key="a"))["id"] == run["id"]
    for body, status in (
        ({"payload": {"what": "hats"}, "key": "a"}, 409),
        ({"payload": {}}, 400),
        ({"payload": {"what": "x" * 2000}}, 413),
    ):
        assert (await admin.send("POST", runs, json=body)).status == status
    await until(lambda: gateway.query("SELECT state FROM workflow_runs") == [("failed",)])
    assert [each["id"] for each in await admin.items(runs, status="failed")] == [run["id"]]
    assert await admin.post("/workflows/sort/replay") == {"count": 1}
    await until(lambda: gateway.query("SELECT state FROM workflow_runs") == [("done",)])
    assert "Sorted" not in str([await admin.get(f"{runs}/{run['id']}"), await admin.items(runs)])
    assert (await admin.post(f"{runs}/{run['id']}/open"))["result"] == "Sorted"
    assert (await admin.items("/audit"))[0]["action"] == "open_run"
    assert (await admin.items("/workflows"))[0]["done"] == 1
    assert (await admin.send("POST", f"{runs}/{run['id']}/cancel")).status == 409
    assert (await admin.items("/peers"))[0]["kind"] == "workflow"


async def test_channels_are_signed_in_by_a_qr_code_or_a_link(gateway, model, admin, ann):
    async with WeChat() as wechat:
        gateway.add(wechat)["owners"] = []
        wechat.scanning.scanner, wechat.scanning.script = 99, ["expired", "need_verifycode"]
        gateway.spawn(channels={"web": {}})
        await until(lambda: "peergate login wechat" in gateway.output)
        channel = (await admin.get("/status"))["channels"][1]
        assert (channel["reason"], channel["signs_in"]) == ("signed_out", True)
        at = "/channels/wechat/sign-in"

        async def reaches(state):
            async with asyncio.timeout(PATIENCE):
                while (shown := await admin.get(at))["state"] != state:
                    await asyncio.sleep(0.02)
            return shown

        rows = (await admin.post(at))["qr"]
        assert rows[0].startswith("11111110")
        assert {len(row) for row in rows} == {len(rows)}
        assert (await reaches("asking"))["link"].endswith("/q/2")
        await admin.post(f"{at}/answer", answer="0000")
        assert "not the digits" in (await reaches("asking"))["text"]
        await admin.post(f"{at}/answer", answer=DIGITS)
        done = await reaches("done")
        assert (done["account"], done["qr"]) == (wechat.account(99), [])
        owners = await admin.items("/pairing", state="owner")
        assert f"wechat:{done['account']}" in [each["who"] for each in owners]
        await until(lambda: "wechat is connected" in gateway.output)
        assert "/q/" not in gateway.output

        link = (await admin.post("/channels/web/sign-in"))["link"]
        assert link.startswith(f"{admin.origin}/chat/web/#")
        assert link.partition("#")[2] not in gateway.output

        # The token that the sign-in left is a secret like those in the configuration.
        [(account,)] = gateway.query("SELECT value FROM notes WHERE key = 'account'")
        token = json.loads(account)["token"]
        async with asyncio.timeout(PATIENCE):
            while token in str(await admin.send("GET", f"/workflows/{token}/runs")):
                await asyncio.sleep(0.05)
        model.will(say(f"It is {token}"))
        ann.says(f"is it {token}?")
        await ann.sees("It is [REDACTED]")
        gateway.kill()
    assert "is it [REDACTED]?" in (await gateway.cli("conversations", "open", "1")).stdout


async def test_a_reader_that_stalls_is_cut_off(monkeypatch):
    monkeypatch.setattr("gateway.admin.events._STALLED", 0.05)
    node = Node(SimpleNamespace())
    shop = SimpleNamespace(feed=Feed(), config=SimpleNamespace(redact=str), node=node)

    async def serve(request):
        live = SimpleNamespace(request=request, headers={}, gateway=SimpleNamespace(shop=shop))
        return await stream_events(live, None)

    application = web.Application()
    application[STREAMS] = set()
    application.router.add_get("/", serve)
    async with test_utils.TestClient(test_utils.TestServer(application)) as client:
        unread = await client.get("/")
        [connection] = client.server.runner.server.connections
        async with asyncio.timeout(PATIENCE):
            while application[STREAMS]:
                shop.feed.publish(ChannelChanged("x" * 1_000_000, True))
                await asyncio.sleep(0.005)
        await until(lambda: connection.transport is None)
        assert not shop.feed
        with pytest.raises(aiohttp.ClientPayloadError):
            await unread.read()


def test_a_slow_reader_is_told_how_many_events_it_missed():
    backlog, events = Backlog(), [ChannelChanged(str(number), True) for number in range(5000)]
    for event in events:
        backlog.add(event)
    assert backlog.take() == [Missed(4000), *events[4000:]]
    assert backlog.take() == []
