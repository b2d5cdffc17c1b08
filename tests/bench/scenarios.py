"""Each scenario returns its figures by name."""

import asyncio
import json
import statistics
import time

from tests.bench.lag import lag
from tests.standins.serving import until


async def start(stage):
    """A restart with a message waiting."""
    [person] = stage.people(1)
    await stage.ask(person)
    await stage.gateway.delivered()
    await asyncio.sleep(1)
    idle = stage.mebibytes
    stage.gateway.kill()
    await asyncio.sleep(0.2)
    answered = stage.ask(person)
    stage.gateway.spawn()
    return {"restart to first reply, s": await answered, "idle memory, MiB": idle}


async def latency(stage):
    """One person, 30 turns, an instant model."""
    waits = await stage.talk(*stage.people(1), 30)
    return {"message to reply, median ms": 1000 * statistics.median(waits)}


async def crowd(stage):
    """200 people, 3 turns each, 50 chunks a reply."""
    people, cpu, began = stage.people(200), stage.cpu, time.perf_counter()
    await asyncio.gather(*(stage.talk(person, 3) for person in people))
    seconds = time.perf_counter() - began
    return {"CPU per turn, ms": 1000 * (stage.cpu - cpu) / 600, "turns per second": 600 / seconds}


async def slowcrowd(stage):
    """1,000 people at once, a model that takes 2 s."""
    stage.delay, began = 2, time.perf_counter()
    await asyncio.gather(*map(stage.ask, stage.people(1000)))
    return {"all answered, s": time.perf_counter() - began}


async def long(stage):
    """One conversation of 200 turns."""
    [person] = stage.people(1)
    await stage.talk(person, 190)
    cpu = stage.cpu
    await stage.talk(person, 10)
    first, *later = requests = stage.model.requests[-200:]
    return {
        "CPU per turn at the end, ms": 100 * (stage.cpu - cpu),
        "first request, bytes": len(json.dumps(first.body, separators=(",", ":"))),
        "requests that only append, %": 100
        * statistics.mean(map(type(first).extends, later, requests)),
    }


async def crash(stage):
    """SIGKILL while 50 turns are at the model."""
    people, before = stage.people(50), len(stage.model.requests)
    stage.delay = 600
    answers = [stage.ask(person) for person in people]
    await until(lambda: len(stage.model.requests) == before + 50)
    stage.gateway.kill()
    stage.delay = 0
    stage.gateway.spawn()
    return await _tally(stage, people, answers)


async def flood(stage):
    """20 people, whose sends are refused 40 times in all."""
    people = stage.people(20)
    stage.platform.rate_limit(times=40)
    return await _tally(stage, people, map(stage.ask, people))


async def _tally(stage, people, answers):
    await asyncio.gather(*answers, return_exceptions=True)
    await stage.gateway.delivered()
    copies = [len(person.replies("end")) for person in people]
    return {"lost": copies.count(0), "duplicated": sum(count > 1 for count in copies)}


SCENARIOS = {
    each.__name__: each for each in (start, latency, crowd, slowcrowd, long, crash, flood, lag)
}
