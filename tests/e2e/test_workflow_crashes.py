"""SIGKILL at random points of many runs: no request or entry is lost, and none runs twice.

python3 tasks.py test tests/e2e/test_workflow_crashes.py --kills 100 --seed 2 -s
"""

import asyncio
import itertools
import json
import random
from collections import Counter, defaultdict

import aiohttp
import pytest

from tests.standins.kills import killing
from tests.standins.models import call, say
from tests.standins.serving import until
from tests.standins.workflows import Caller, Receiver, RedisServer, asked, route, step

CLIENTS = 4
PATIENCE = 120
STEPS = [
    step("mark", "mark {{payload.task}}", tools=["write_file", "edit_file"]),
    step("each", "echo {{item}}", each="payload.parts"),
]


def agent(request):
    verb, task = asked(request).split()
    results = [text for role, text in request.turns if role == "result"]
    if verb == "echo":
        return say(task)
    if not results:
        return call("write_file", path=f"{task}.txt", content="END")
    if len(results) == 1:  # running this twice would leave its mark twice
        return call("edit_file", path=f"{task}.txt", old="END", new="<mark>END")
    return say("marked")


def payload(task):
    return {"task": task, "parts": [f"{task}.a", f"{task}.b"]}


@pytest.mark.timeout(3600)
async def test_every_request_runs_exactly_once(gateway, model, tmp_path, pytestconfig):
    kills, dice = pytestconfig.option.kills, random.Random(pytestconfig.option.seed)
    caller, met, numbers = Caller(gateway), Counter(), itertools.count()
    ids = defaultdict(set)  # by task
    model.respond = agent

    async def client(redis):
        """Repeats a request only until it is accepted, and then trusts the gateway with it."""
        while met["kills"] < kills:
            task, queued = f"http-{next(numbers)}", f"redis-{next(numbers)}"
            redis.client.xadd("jobs", {"payload": json.dumps(payload(queued))})
            ids[queued] = set()
            while not ids[task]:
                try:
                    key = {"Idempotency-Key": task}
                    ids[task].add((await caller.asks("/", payload(task), headers=key)).json["id"])
                except aiohttp.ClientError as error:
                    met["requests cut off"] += not isinstance(error, aiohttp.ClientConnectorError)
                    await asyncio.sleep(0.02)
            await until(lambda: len(ids) - len(outcomes()) < 4 * CLIENTS, PATIENCE)

    def outcomes():
        return {headers["Idempotency-Key"]: body for _, headers, body in receiver.received}

    async with Receiver() as receiver:
        with RedisServer(tmp_path) as redis:
            await redis.start()
            flow = {"steps": STEPS, "at_once": 4}
            flow["outcomes"] = [{"type": "webhook", "url": f"{receiver.url}/hook", "on": "always"}]
            stream = {"type": "redis", "url": redis.url, "stream": "jobs", "tries": 1}
            triggers = {"web": route("/", reply="accepted"), "jobs": stream}
            gateway.configure(workflows={n: flow | {"trigger": t} for n, t in triggers.items()})
            async with asyncio.TaskGroup() as group:
                for _ in range(CLIENTS):
                    group.create_task(client(redis))
                async for _ in killing(gateway, model, dice, kills, range(1, 30), early=0.1):
                    met["kills"] += 1
            await until(lambda: len(outcomes()) >= len(ids), PATIENCE)
            await until(lambda: not redis.client.xpending("jobs", "peergate-jobs")["pending"])
            await gateway.delivered()

    stored = gateway.query("SELECT uid, given, tries FROM workflow_runs")
    tasks = {run: json.loads(given)["payload"]["task"] for run, given, _ in stored}
    assert sorted(tasks.values()) == sorted(ids)
    assert {tries for _, _, tries in stored} == {1}
    assert len(outcomes()) == len(ids)
    for told in map(json.loads, outcomes().values()):
        task = tasks[told["id"]]
        assert ids[task] <= {told["id"]}
        if told["status"] == "failed":  # it was under way at four kills in a row
            assert told["error"].endswith("(crashed)")
            met["given up"] += 1
        else:
            assert told["result"] == payload(task)["parts"]
    for file in gateway.files("*.txt"):
        assert file.read_text() in ("<mark>END", "END")
        met["marks"] += file.read_text() != "END"
    assert met["marks"] > len(ids) / 2
    assert met["given up"] <= len(ids) / 20
    assert not gateway.query("SELECT * FROM inbox")
    print(dict(met, runs=len(ids), repeated_outcomes=len(receiver.received) - len(ids)))
