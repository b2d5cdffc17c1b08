"""Delivery through a Telegram that enforces its rate limits, and through one that has none."""

import argparse
import asyncio
import itertools
import statistics
import time

from tests.bench.stage import PATIENCE, stage
from tests.standins.models import hold, say
from tests.standins.serving import until
from tests.standins.telegram.limits import Limits

_LONG = "A sentence of a long reply. " * 140  # most of a message


async def _release(ready, count, parts=1, streaming=0):
    """So many replies are finished at once, while others go on being written."""
    telegram, people = ready.platform, ready.people(count + streaming)
    gate = hold(say(f"{_LONG}\n\n" * parts * (parts > 1) + "The end"))
    ready.model.will(*[gate] * count, *[hold(say("On and on"), after_chunks=2)] * streaming)
    for some, left in ((people[:count], streaming), (people[count:], 0)):
        for person in some:
            person.says("Go")
        await until(lambda: len(ready.model.script) == left, PATIENCE)  # noqa: B023
    limits = telegram.limits
    limits.taken.clear()
    limits.refused.clear()
    gate.release()
    await asyncio.gather(*(person.sees("The end", PATIENCE) for person in people[:count]))
    times = [message.sent_at for person in people[:count] for message in person.replies()]
    return {
        "messages": len(times),
        "a second": len(times) / (max(times) - min(times)),
        "refused": limits.refused.total(),
        "previews and typing meanwhile": limits.taken["sign"],
    }


async def burst(ready):
    """400 replies at once, while 50 more are being written."""
    return await _release(ready, 400, streaming=50)


async def long(ready):
    """100 replies of three messages each."""
    return await _release(ready, 100, parts=3)


async def busy(ready):
    """Five people and a group each get 25 messages, while others ask one after another."""
    telegram, (*others, ann) = ready.platform, ready.people(106)
    group, greedy = telegram.group("Busy"), [others.pop() for _ in range(5)]
    ready.model.will(*[say(f"{_LONG}\n\n" * 25 + "The end")] * 6)
    ann.mentions("Go", group)
    for person in greedy:
        person.says("Go")
    await until(lambda: not ready.model.script, PATIENCE)
    began, waits = time.perf_counter(), []
    ends = asyncio.gather(*(person.sees("The end", PATIENCE) for person in greedy))
    for person in itertools.takewhile(lambda _: not ends.done(), others):
        waits.append(await ready.ask(person))
        await asyncio.sleep(0.3)
    return {
        "busy people served in, s": max(end.sent_at for end in await ends) - began,
        "messages in the group by then": len(group.replies()),
        "others' median wait, ms": 1000 * statistics.median(waits),
        "longest, ms": 1000 * max(waits),
        "refused": telegram.limits.refused.total(),
    }


async def unlimited(ready):
    """400 replies at once, with no limit."""
    ready.platform.limits.per_second = 10**6
    return await _release(ready, 400)


SCENARIOS = {each.__name__: each for each in (burst, long, busy, unlimited)}


async def measure(names):
    for name in names:
        async with stage("telegram", "openai") as ready:
            ready.platform.limits = Limits()
            figures = await SCENARIOS[name](ready)
        print(SCENARIOS[name].__doc__)
        for label, figure in figures.items():
            print(f"  {label}: {round(figure, 1):g}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenario", action="append", choices=SCENARIOS)
    asyncio.run(measure(parser.parse_args().scenario or SCENARIOS))


if __name__ == "__main__":
    main()
