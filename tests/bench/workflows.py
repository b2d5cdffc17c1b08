"""What workflows cost: a run, a mapped item, standing idle, and how late cron fires."""

import asyncio
import time

from tests.bench.stage import PATIENCE, stage
from tests.standins.models import say
from tests.standins.serving import until
from tests.standins.workflows import Caller, route, step

RUNS, CLIENTS = 400, 8
FLOWS = {
    "one": {"trigger": route("/one"), "steps": [step("one", "Do {{payload}}")]},
    "map": {
        "trigger": route("/map", wait=600),
        "steps": [step("each", "Do {{item}}", each="payload", max_items=1000)],
    },
}


async def serve(ready):
    caller = Caller(ready.gateway)
    ready.model.respond = lambda request: say("Done")
    await ready.gateway.restart(workflows=FLOWS)
    return caller


async def runs_once_each(caller, payloads):
    async def client(own):
        for payload in own:
            assert (await caller.asks("/one", payload)).json["result"] == "Done"

    await asyncio.gather(*(client(payloads[first::CLIENTS]) for first in range(CLIENTS)))


async def maps(caller, items):
    assert (await caller.asks("/map", list(items))).json["result"] == ["Done"] * len(items)


async def measure():
    async with stage("telegram", "openai") as ready:
        gateway, caller, figures = ready.gateway, await serve(ready), {}
        await runs_once_each(caller, range(20))
        cpu = ready.cpu
        await runs_once_each(caller, range(RUNS))
        figures["CPU per one-step run, ms"] = 1000 * (ready.cpu - cpu) / RUNS
        for items in (100, 1000):
            cpu = ready.cpu
            await maps(caller, range(items))
            figures[f"CPU per item of {items}, ms"] = 1000 * (ready.cpu - cpu) / items

        minutely = FLOWS["one"] | {"trigger": {"type": "cron", "cron": "* * * * *"}}
        await gateway.restart(workflows={"minutely": minutely})
        ready.model.requests.clear()
        await until(lambda: ready.model.requests, PATIENCE)
        figures["cron's minute to the model's request, ms"] = 1000 * (time.time() % 60)
        await asyncio.sleep(1)
        cpu = ready.cpu
        await asyncio.sleep(10)
        return figures | {"idle CPU, %": 10 * (ready.cpu - cpu)}


if __name__ == "__main__":
    for name, value in asyncio.run(measure()).items():
        print(f"{name}: {value:.3g}")
