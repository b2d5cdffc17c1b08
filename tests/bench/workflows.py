"""What workflows cost: a run, a mapped item, standing idle, and how late cron fires."""

import asyncio
import time

from tests.bench.stage import PATIENCE, stage
from tests.standins.models import say
from tests.standins.serving import until
from tests.standins.workflows import Caller, route, step

RUNS, CLIENTS = 400, 8


async def measure():
    async with stage("telegram", "openai") as ready:
        gateway, caller, figures = ready.gateway, Caller(ready.gateway), {}
        ready.model.respond = lambda request: say("Done")
        mapped = step("each", "Do {{item}}", each="payload", max_items=1000)
        flows = {
            "one": {"trigger": route("/one"), "steps": [step("one", "Do {{payload}}")]},
            "map": {"trigger": route("/map", wait=600), "steps": [mapped]},
        }
        await gateway.restart(workflows=flows)

        async def client(runs):
            for number in range(runs):
                assert (await caller.asks("/one", number)).json["result"] == "Done"

        await client(20)
        cpu = ready.cpu
        await asyncio.gather(*(client(RUNS // CLIENTS) for _ in range(CLIENTS)))
        figures["CPU per one-step run, ms"] = 1000 * (ready.cpu - cpu) / RUNS
        for items in (100, 1000):
            cpu = ready.cpu
            assert (await caller.asks("/map", list(range(items)))).json["result"] == [
                "Done"
            ] * items
            figures[f"CPU per item of {items}, ms"] = 1000 * (ready.cpu - cpu) / items

        minutely = flows["one"] | {"trigger": {"type": "cron", "cron": "* * * * *"}}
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
