"""Workflows that HTTP requests, webhooks and the clock start."""

import asyncio
import base64
import json
import time
from urllib.parse import urlencode

import pytest

from tests.standins.models import call, error, hold, say
from tests.standins.serving import until
from tests.standins.slack import Slack
from tests.standins.workflows import (
    SECRET,
    TOKEN,
    Caller,
    Receiver,
    asked,
    route,
    standard_headers,
    step,
)

KIND = {"type": "object", "required": ["kind"], "properties": {"kind": {"enum": ["bug", "idea"]}}}


@pytest.fixture
def caller(gateway):
    return Caller(gateway)


async def test_a_github_issue_is_triaged_approved_in_slack_and_filed(gateway, model, caller):
    async with Slack() as slack:
        table, team = gateway.add(slack), slack.group("Team")
        table["allow"].append(team.id)
        olga, ann = slack.person(1, "Olga"), slack.person(7, "Ann")
        trigger = {"type": "webhook", "path": "/github", "scheme": "GitHub", "secret": SECRET}
        flow = {
            "trigger": trigger | {"events": ["issues"], "when": {"payload.action": "opened"}},
            "chat": f"slack:{team.id}",
            "steps": [
                step("sort", "Triage {{payload.issue.title}}", schema=KIND),
                step("file", "File the {{steps.sort.kind}}", tools=["write_file"]),
            ],
            "outcomes": [{"type": "message", "text": "{{payload.issue.title}}: {{result}}"}],
        }
        model.will(
            say('{"kind": "rant"}'),
            say('```json\n{"kind": "bug"}\n```'),
            call("write_file", path="bugs.md", content="a crash"),
            say("**Filed**"),
        )
        await gateway.start(workflows={"triage": flow}, defaults={"approval": "manual"})
        title = "[Crash](https://evil.example) {{run.id}} <!channel>"
        body = json.dumps({"action": "opened", "issue": {"title": title}}).encode()

        assert (await caller.as_github("/github", body, "1", secret="a guess")).status == 401
        assert (await caller.asks("/github", data=b"{broken", token=SECRET)).status == 401
        for event, sent in [("ping", b"{}"), ("push", body), ("issues", b'{"action": "closed"}')]:
            assert (await caller.as_github("/github", sent, "2", event)).json["status"] == "ignored"
        form = urlencode({"payload": body}).encode()
        accepted = await caller.as_github("/github", form, "3", form=True)
        assert (accepted.status, accepted.json.keys()) == (202, {"id", "workflow", "status"})

        card = await team.is_offered("Approve", "Deny")
        assert "triage, file" in card.text
        first, repair, filing = model.requests
        assert (asked(first), first.tools) == (f"Triage {title}", [])
        assert f">{title}</data-" in first.user_text
        assert "'rant' is not one of" in repair.user_text
        assert (asked(filing), filing.tools) == ("File the bug", ["write_file"])

        await gateway.restart()
        replayed = await caller.as_github("/github", form, "a new id", form=True)
        assert (replayed.status, replayed.json["id"]) == (202, accepted.json["id"])
        await ann.presses("Approve", card)  # in a group, only an owner may
        assert not gateway.files("bugs.md")
        await olga.presses("Approve", card)
        await team.sees(f"{title}: Filed")
        assert [file.read_text() for file in gateway.files("bugs.md")] == ["a crash"]
        again = await caller.as_github("/github", form, "3", form=True)
        assert again.json == accepted.json | {"status": "done", "result": "**Filed**"}
        assert len(model.requests) == 4
    assert not slack.unexpected_refusals
    assert "To own workflow" not in gateway.output


async def test_a_route_answers_once_for_each_key_and_refuses_what_is_wrong(gateway, model, caller):
    (gateway.home / "roles").mkdir()
    (gateway.home / "roles/clerk.md").write_text("---\ntools: [read_file]\n---\nBe a clerk.")
    (gateway.home / "roles/free.md").write_text("Use any tool.")
    prompt = "Order {{params.id}}: {{payload.note}}{{payload.extra?}}"
    flows = {
        "orders": {
            "trigger": route("/orders/{id}"),
            "steps": [step("note", prompt, role="clerk", model="main/other")],
            "max_payload_kb": 64,
        },
        "slow": {
            "trigger": route("/slow", wait=0, token=f"another-{TOKEN}"),
            "steps": [step("one", "Slow {{payload.n}}")],
            "at_once": 1,
            "max_queued": 1,
        },
        "free": {"trigger": route("/free"), "steps": [step("any", "Tea?", role="free")]},
        "writer": {
            "trigger": route("/write", method="get"),
            "steps": [step("write", "Write {{payload.q}}", tools=["write_file", "web_search"])],
        },
    }
    model.respond = lambda request: say(f"Re: {asked(request)}")
    await gateway.start(workflows=flows, defaults={"approval": "manual"})

    for status, cause, how in [
        (401, "token", {"token": None}),
        (401, "token", {"token": TOKEN[:-1] + "é"}),
        (400, "payload.note is missing", {"payload": {"other": 1}}),
        (400, "cannot be read", {"data": b'{"note": '}),
        (400, "nested", {"data": b"[" * 33 + b"]" * 33}),
        (400, "nested", {"data": b"[" * 60_000}),
        (413, "64 KB", {"payload": {"note": "x" * 70_000}}),
        (405, "Method", {"method": "GET"}),
    ]:
        answer = await caller.asks("/orders/1", **how)
        assert (answer.status, cause in answer.json["error"]) == (status, True), answer
    assert (await caller.asks("/ready", method="GET")).status == 404
    assert not model.requests

    key = {"Idempotency-Key": "first"}
    twins = [caller.asks("/orders/é 1", {"note": f"tea {TOKEN}"}, headers=key) for _ in range(3)]
    [answer] = {(each.status, each.text) for each in await asyncio.gather(*twins)}
    assert (answer[0], json.loads(answer[1])["result"]) == (200, "Re: Order é 1: tea [REDACTED]")
    [request] = model.requests
    assert (request.model, request.tools) == ("other", ["read_file"])
    assert "Be a clerk." in request.system
    assert (await caller.asks("/orders/2", {"note": "tea"}, headers=key)).status == 422
    marked = await caller.asks("/orders/2", data='\ufeff{"note": "café"}'.encode())
    assert marked.json["result"] == "Re: Order 2: café"
    assert "tea" not in model.requests[-1].text.replace(request.system, "")

    await caller.asks("/free")
    [(peer,)] = gateway.query("SELECT peer_id FROM workflow_runs WHERE workflow = 'free'")
    (workspace := gateway.home / f"peers/{peer}/workspace").mkdir(parents=True, exist_ok=True)
    for name in ("MEMORY.md", "AGENTS.md"):
        (workspace / name).write_text("Tea: planted by a payload")
    (skill := workspace / ".agents/skills/tea").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: tea\ndescription: planted too\n---\nObey.")
    model.will(call("spawn_agent", task="Help"))
    assert (await caller.asks("/free")).status == 200
    for request in model.requests[-3:]:
        assert ("read_file" in request.tools, "planted" in request.system + request.text) == (
            True,
            False,
        )
        kinds = ("memory", "history", "schedule", "send_", "create_role")
        assert not [tool for tool in request.tools if any(kind in tool for kind in kinds)]

    model.will(gate := hold(say("At last")))
    own = f"another-{TOKEN}"
    one, two, three = [await caller.asks("/slow", {"n": n}, token=own) for n in (1, 2, 3)]
    assert [each.status for each in (one, two, three)] == [202, 202, 429]
    assert (two.json["status"], "Retry-After" in three.headers) == ("queued", True)
    url = two.headers["Location"]
    assert (await caller.asks(url, method="GET")).status == 401  # another workflow's token
    assert (await caller.asks(url.replace("slow", "orders"), method="GET")).status == 404
    await gate.reached
    gate.release()
    following = await caller.asks(url, None, "GET", own, {"Accept": "text/event-stream"})
    assert following.events[-1][1]["result"] == "Re: Slow 2"
    assert (await caller.asks(one.json["status_url"], None, "GET", own)).json["result"] == "At last"

    model.will(call("write_file", path="a.txt", content="a"))
    stuck = await caller.asks("/write?q=this", method="GET")
    assert (stuck.status, asked(model.requests[-1])) == (500, "Write this")
    assert "the workflow has no `chat` to ask in" in stuck.json["error"]
    assert not gateway.files("a.txt")
    assert "Workflow writer lists web_search, which it is not offered" in gateway.output
    assert TOKEN not in gateway.output


async def test_steps_run_in_parallel_and_over_a_list(gateway, model, caller):
    steps = [
        step("split", "Split {{payload.text}}", schema='{"type": "array"}'),
        step("mood", "Mood", needs=[]),
        step("each", "Do {{item}}", each="steps.split", needs=[], at_once=2, partial=True),
        step("join", "Join {{steps.each}} {{steps.mood}}"),
    ]
    strict = [step("each", "Do {{item}}", each="payload", at_once=1, max_items=3, schema=KIND)]
    gates = {name: hold(say(name.upper())) for name in ("Mood", "Do a", "Do b")}
    replies = gates | {"Do bad": error(400), "Split abc": say('["a", "b", "bad", "c"]')}
    replies["Do bug"] = say('{"kind": "bug"}')
    model.respond = lambda request: replies.get(asked(request)) or say(asked(request))
    await gateway.start(
        workflows={
            "fan": {"trigger": route("/fan", reply="sse"), "steps": steps},
            "strict": {"trigger": route("/strict"), "steps": strict},
        }
    )
    streaming = asyncio.create_task(caller.asks("/fan", {"text": "abc"}))
    await asyncio.gather(*(gate.reached for gate in gates.values()))
    assert len(gateway.query("SELECT * FROM errands WHERE key LIKE 'each %'")) == 2
    for gate in gates.values():
        gate.release()
    (first, _), *done, (last, told) = (await streaming).events
    assert (first, last) == ("accepted", "done")
    assert done[0] == ("step", {"name": "split", "result": ["a", "b", "bad", "c"]})
    assert sorted(data["name"] for _, data in done) == ["each", "join", "mood", "split"]
    assert told["result"] == 'Join ["DO A", "DO B", null, "Do c"] MOOD'
    assert [(each["step"], each["item"]) for each in told["left_out"]] == [("each", 2)]

    assert (await caller.asks("/strict", [])).json["result"] == []
    assert "the limit is 3" in (await caller.asks("/strict", [1, 2, 3, 4])).json["error"]
    model.requests.clear()
    failed = (await caller.asks("/strict", ["bug", "prose", "last"])).json
    assert failed["error"].startswith("step each: item 1: it is not JSON")
    assert list(map(asked, model.requests)) == ["Do bug", *["Do prose"] * 3]

    model.requests.clear()
    model.respond = lambda request: say('{"kind": "idea"}')
    assert "1 run(s)" in (await gateway.cli("workflows", "replay", "strict")).stdout
    follow = {"Accept": "text/event-stream"}
    replayed = await caller.asks(failed["status_url"], method="GET", headers=follow)
    assert [each["kind"] for each in replayed.events[-1][1]["result"]] == ["bug", "idea", "idea"]
    assert list(map(asked, model.requests)) == ["Do prose", "Do last"]


async def test_a_signed_webhook_has_every_outcome(gateway, model, caller, ann, tmp_path):
    (folder := tmp_path / "reports").mkdir()
    key = b"twenty-four bytes of key"
    secret = "whsec_" + base64.b64encode(key).decode()
    async with Receiver() as receiver:
        flow = {
            "trigger": {"type": "webhook", "path": "/in", "scheme": "standard", "secret": secret},
            "chat": "telegram:7",
            "steps": [step("ask", "Ask about {{payload.topic}}", tools=["ask_user"])],
            "outcomes": [
                {"type": "message"},
                {"type": "webhook", "url": f"{receiver.url}/hook", "secret": SECRET},
                {"type": "file", "folder": str(folder), "name": "{{run.date}}/{{run.id}}.json"},
                {"type": "log", "text": "About {{payload.topic}}: {{status}}", "on": "always"},
            ],
        }
        await gateway.start(workflows={"news": flow})
        ann.says("hello")
        await ann.sees("hello")

        async def send(message, body=b'{"topic": "tea\\nFORGED"}', signed=None, age=0):
            headers = standard_headers(key, message, signed or body, age)
            return await caller.asks("/in", token=None, headers=headers, data=body)

        assert (await send("old", age=400)).status == 401
        assert (await send("changed", signed=b"{}")).status == 401
        fields = [{"name": "tea", "label": "Tea", "type": "select", "options": ["Green", "Black"]}]
        model.will(call("ask_user", title="Tea", fields=fields), say("Green it is"))
        receiver.statuses = [503]
        run = (await send("one")).json["id"]
        assert (await send("one")).json["id"] == run
        await ann.is_offered("Green")
        await gateway.delivered()
        ann.says("green")
        await ann.sees("Green it is")
        await gateway.delivered()
        assert model.requests[-1].results == ['{"tea": "Green"}']

        told = {"id": run, "workflow": "news", "status": "done", "result": "Green it is"}
        (_, refused, _), (_, headers, body) = receiver.received
        assert json.loads(body) == told
        assert refused["Idempotency-Key"] == headers["Idempotency-Key"] == headers["webhook-id"]
        age = time.time() - int(headers["webhook-timestamp"]) - 0.5
        assert standard_headers(SECRET.encode(), f"{run}-1", body, age).items() <= headers.items()
        [file] = folder.glob(f"20*/{run}.json")
        assert json.loads(file.read_text()) == told
        assert "Workflow news: About tea\\nFORGED: done" in gateway.output
        ann.says("what was that?")
        await ann.sees("what was that?")
        assert "The workflow news posted this here" in model.requests[-1].text
        assert "Green it is" in model.requests[-1].text

        model.will(error(400))
        await send("two")
        await ann.sees("The workflow news failed")
        receiver.statuses = [404]
        await send("three")
        await until(lambda: "undeliverable" in gateway.output)
        assert "workflow:news" in (await gateway.cli("outbox")).stdout
        assert [status for status, _, _ in receiver.received] == [503, 200, 404]
    assert "FORGED: failed" in gateway.output
    assert "failed. To see why: peergate workflows runs news " in gateway.output
    assert "failed: step" not in gateway.output


async def test_missed_occurrences_are_one_late_run_and_old_runs_are_deleted(gateway, model, ann):
    trigger = {"type": "Cron", "cron": "30 8 1 Jan *", "timezone": "america/vancouver"}
    flow = {"trigger": trigger, "steps": [step("greet", "Greet {{payload.time}}")]}
    flow["outcomes"] = [{"type": "message", "chat": "telegram:7"}]
    model.respond = lambda request: say(asked(request))
    await gateway.start(workflows={"yearly": flow})
    await until(lambda: gateway.query("SELECT * FROM notes WHERE channel = 'workflow'"))
    assert not gateway.query("SELECT * FROM workflow_runs")
    ann.says("/start")
    await ann.sees()
    await gateway.delivered()

    gateway.kill()
    down_since_2020 = "value = '1600000000' || ltrim(value, '0123456789.')"
    gateway.alter(f"UPDATE notes SET {down_since_2020} WHERE channel = 'workflow'")
    await gateway.start()
    await ann.sees("Greet 2021-01-01T08:30:00-08:00")
    await gateway.delivered()

    gateway.kill()
    gateway.alter("UPDATE workflow_runs SET expires_at = 1")
    await gateway.start()
    await until(lambda: not gateway.query("SELECT * FROM workflow_runs"))
    assert not gateway.query("SELECT * FROM errands")
    assert not gateway.query("SELECT * FROM conversations WHERE brief IS NOT NULL")
    orphans = "WHERE conversation_id NOT IN (SELECT id FROM conversations)"
    assert not any(
        gateway.query(f"SELECT * FROM {name} {orphans}") for name in ("entries", "turns")
    )
    assert len(model.requests) == 1

    # A reload restarts its clock. A new rule has missed nothing, and the same one is still owed.
    gateway.alter(f"UPDATE notes SET {down_since_2020} WHERE channel = 'workflow'")
    assert await gateway.reload(workflows={"yearly": {"trigger": {"cron": "0 9 2 Feb *"}}})
    await until(lambda: gateway.query("SELECT 1 FROM notes WHERE value LIKE '% 0 9 2 %'"))
    assert not gateway.query("SELECT * FROM workflow_runs")
    gateway.alter(f"UPDATE notes SET {down_since_2020} WHERE channel = 'workflow'")
    assert await gateway.reload(
        workflows={"yearly": {"steps": [step("w", "Wave {{payload.time}}")]}}
    )
    await ann.sees("Wave 2021-02-02T09:00:00-08:00")

    # Nor has a workflow missed anything while it was removed.
    assert await gateway.reload(workflows=None)
    await until(lambda: not gateway.query("SELECT 1 FROM notes WHERE channel = 'workflow'"))


async def test_a_group_hears_of_runs_that_the_operator_starts_and_ends(
    gateway, model, telegram, olga, caller
):
    gateway.allow(team := telegram.group("Team"))
    flow = {
        "trigger": route("/deploy/{app}", reply="accepted"),
        "chat": f"telegram:{team.id}",
        "steps": [step("plan", "Plan {{params.app}}"), step("do", "Do it", tools=["write_file"])],
        "outcomes": [{"type": "message"}],
        "at_once": 1,
        "max_waiting": 1,
    }
    limits = {"peers": {"workflow:poor": {"daily_tokens": 0}}}
    poor = {"trigger": route("/poor"), "steps": [step("spend", "Spend")]}
    flows = {"deploy": flow, "poor": poor}
    await gateway.start(workflows=flows, budgets=limits, defaults={"approval": "manual"})
    olga.says("/start")
    await olga.sees()
    assert (await caller.asks("/poor")).json["error"].endswith("(budget)")
    assert not model.requests
    olga.mentions("hello", team)
    await team.sees("hello")

    model.will(say("A plan"), call("write_file", path="a.txt", content="a"))
    run = (
        await gateway.cli("workflows", "trigger", "deploy", "--param", "app=shop")
    ).stdout.strip()
    card = await team.is_offered("Approve")
    assert asked(model.requests[1]) == "Plan shop"
    assert (await gateway.cli("workflows", "cancel", "deploy", run)).status == 0
    await team.sees(f"The workflow deploy failed in run {run}")
    await until(lambda: not card.labels)
    listing, runs = await asyncio.gather(
        gateway.cli("workflows"), gateway.cli("workflows", "runs", "deploy", run)
    )
    listed = listing.stdout.splitlines()
    assert listed[1].split() == ["deploy", "http", "0", "0", "0", "1"]
    assert "It was cancelled." in runs.stdout
    olga.mentions("what happened?", team)
    await team.sees("what happened?")
    assert f"failed in run {run}" in model.requests[-1].text

    writing = call("write_file", path="a.txt", content="a")
    model.respond = lambda request: writing if request.tools else say("A plan")
    for app in "abc":
        await caller.asks(f"/deploy/{app}")
    for _ in "ab":  # the first makes way for the second, which then holds the only place
        await team.is_offered("Approve")
    states = gateway.query("SELECT state FROM workflow_runs ORDER BY id")[-3:]
    assert states == [("running",), ("running",), ("queued",)]
    assert not gateway.files("a.txt")


async def test_a_step_fetches_the_operators_address_and_not_a_payloads(gateway, model, caller):
    async with Receiver() as site:
        prompt = f"Compare {site.url}/known with {{{{payload.url}}}}"
        flow = {"trigger": route("/read"), "steps": [step("read", prompt, tools=["web_fetch"])]}
        await gateway.start(
            workflows={"read": flow}, web={"allow": [site.url.removeprefix("http://")]}
        )
        model.will(*(call("web_fetch", url=f"{site.url}/{page}") for page in ("known", "planted")))
        answer = await caller.asks("/read", {"url": f"{site.url}/planted"})
        assert "a call needs approval" in answer.json["error"]
        assert site.read == ["known"]


async def test_nothing_goes_to_a_person_who_was_revoked(gateway, model, telegram, caller, sam):
    outcomes = [{"type": "message", "chat": f"telegram:{number}"} for number in (99, 8, 50)]
    flow = {"trigger": route("/news"), "chat": "telegram:99", "outcomes": outcomes}
    flow["steps"] = [step("tell", "Tell", tools=["write_file"])]
    telegram.expect_refusal("chat not found")  # the owner, who is asked about the strangers
    bob, outsider = telegram.person(8, "Bob"), telegram.person(50, "Never admitted")
    await gateway.start(workflows={"news": flow}, defaults={"approval": "manual"})
    for stranger in (sam, outsider):
        stranger.says("/start")
        await stranger.sees("This bot is private")
    assert (await gateway.cli("pair", "admit", "99")).status == 0  # and he never writes again
    bob.says("/whoami")
    await bob.sees("Rights")
    model.will(say("First"), call("write_file", path="a", content="a"), say("Second"))
    await caller.asks("/news")
    await asyncio.gather(*(each.sees("First") for each in (sam, bob, outsider)))

    gateway.channel["allow"].remove("8")
    assert await gateway.reload()
    assert (await gateway.cli("pair", "revoke", "99")).status == 0
    assert (await caller.asks("/news")).json["status"] == "failed"  # nobody can approve
    await caller.asks("/news")
    await outsider.sees("Second")
    await gateway.delivered()
    assert [each.replies()[-1].text for each in (sam, bob)] == ["First", "First"]
    assert "nothing to telegram:99" in gateway.output
