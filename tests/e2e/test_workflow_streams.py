"""Workflows that read and write the streams of a real Redis."""

import json

import pytest

from tests.standins.github import GitHub
from tests.standins.models import call, error, hold, say
from tests.standins.serving import until
from tests.standins.workflows import Caller, RedisServer, asked, route, step


@pytest.fixture
def redis(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


def jobs(redis, **trigger):
    return {
        "trigger": {"type": "redis", "url": redis.url, "stream": "jobs"} | trigger,
        "steps": [step("first", "First {{payload.n}}"), step("second", "Second {{payload.n}}")],
        "outcomes": [{"type": "redis", "url": redis.url, "stream": "results"}],
        "at_once": 2,
        "max_payload_kb": 1,
    }


def results(redis):
    return sorted(json.loads(entry["result"]) for entry in redis.entries("results"))


async def test_entries_run_once_each_and_failures_become_dead_letters(gateway, model, redis):
    await redis.start()
    for number in range(5):
        redis.client.xadd("jobs", {"n": number})
    # As if a gateway had read the first, and died.
    redis.client.xgroup_create("jobs", "peergate-jobs", "0")
    redis.client.xreadgroup("peergate-jobs", "peergate", {"jobs": ">"}, count=1)
    model.respond = lambda request: gate
    gate = hold(say("Done"))
    await gateway.start(workflows={"jobs": jobs(redis, retry_after=0.05)})
    await until(
        lambda: gate.arrivals == 2 and not redis.client.xpending("jobs", "peergate-jobs")["pending"]
    )
    assert (
        redis.client.xinfo_groups("jobs")[0]["last-delivered-id"]
        == redis.client.xrange("jobs")[1][0]
    )

    broken = {"Second bad"}
    model.respond = lambda request: error(400) if asked(request) in broken else say(asked(request))
    gate.release()
    for fields in [
        {"payload": '{"n": "é"}', "idempotency_key": "once"},
        {"payload": '{"n": "é"}', "idempotency_key": "once"},
        {"n": "bad"},
        {"payload": "{broken"},
        {"n": b"\xff"},
        {"n": "x" * 2000},
        {"other": 1},
    ]:
        redis.client.xadd("jobs", fields)
    await until(lambda: len(redis.entries("jobs:dead")) == 5 and len(results(redis)) == 6)
    assert results(redis) == [f"Second {n}" for n in "01234é"]
    dead = sorted(redis.entries("jobs:dead"), key=lambda letter: letter["tries"])
    causes = ["cannot be read", "not UTF-8", "over 1 KB", "payload.n is missing", "step second"]
    assert all(cause in letter["error"] for cause, letter in zip(causes, dead, strict=True))
    assert (dead[-1]["tries"], json.loads(dead[-1]["payload"])) == ("3", {"n": "bad"})
    prompts = list(map(asked, model.requests))
    assert (prompts.count("First bad"), prompts.count("Second bad")) == (1, 3)
    assert not redis.client.xpending("jobs", "peergate-jobs")["pending"]

    broken.clear()
    assert "1 run(s)" in (await gateway.cli("workflows", "replay", "jobs")).stdout
    await until(lambda: "Second bad" in results(redis))
    assert list(map(asked, model.requests)) == [*prompts, "Second bad"]


async def test_a_further_try_or_replay_does_not_repeat_an_outside_call(gateway, model, redis):
    await redis.start()
    async with GitHub("acme/shop") as github:
        table = {"api_base": github.api_base, "token": github.token}
        table |= {"repositories": ["acme/shop"], "allow": ["workflow:jobs"]}
        flow = jobs(redis, retry_after=0, tries=2)
        flow["steps"] = [step("file", "File it", tools=["github_create_issue"])]
        filing = call("github_create_issue", repository="acme/shop", title="A crash")
        model.will(filing, error(400), filing, filing, say("It is filed"))
        redis.client.xadd("jobs", {"n": 1})
        await gateway.start(
            workflows={"jobs": flow}, connections={"github": table}, defaults={"approval": "off"}
        )
        await until(lambda: redis.entries("jobs:dead"))
        assert "a call needs approval" in redis.entries("jobs:dead")[0]["error"]
        assert await gateway.reload(workflows={"jobs": {"trigger": {"tries": 1}}})
        await gateway.cli("workflows", "replay", "jobs")
        await until(lambda: redis.entries("jobs:dead")[1:] or results(redis))
        assert len(github.issues["acme/shop"]) == 1
        await gateway.cli("workflows", "replay", "jobs")
        await until(lambda: results(redis) == ["It is filed"])
        assert len(github.issues["acme/shop"]) == 1
    for request in model.requests[2:]:
        assert request.user_text.count("Created acme/shop#1") == 1


async def test_routes_work_and_results_wait_while_redis_is_down(gateway, model, redis):
    caller = Caller(gateway)
    flows = {"jobs": jobs(redis), "direct": jobs(redis) | {"trigger": route("/direct")}}
    model.respond = lambda request: say(asked(request))
    gateway.configure(workflows=flows, channels={"telegram": None})  # no chat at all
    gateway.spawn()
    await until(lambda: "workflow jobs is down" in gateway.output)
    assert (await caller.asks("/direct", {"n": 1})).json["result"] == "Second 1"
    assert json.loads((await gateway.get("/ready")).body)["parts"]["workflow jobs"] is False

    await redis.start()
    redis.client.xadd("jobs", {"n": 2})
    await until(lambda: results(redis) == ["Second 1", "Second 2"])
    assert (await gateway.get("/ready")).status == 200

    assert await gateway.reload(workflows={"jobs": {"trigger": {"stream": "tasks"}}})
    redis.client.xadd("jobs", {"n": 4})
    redis.client.xadd("tasks", {"n": 3})
    await until(lambda: len(results(redis)) > 2)
    assert results(redis) == ["Second 1", "Second 2", "Second 3"]
    assert await gateway.reload(workflows={"jobs": {"trigger": {"stream": "jobs"}}})
    await until(lambda: results(redis) == [f"Second {n}" for n in "1234"])
    assert await gateway.stop() == 0
    assert redis.password not in gateway.output
