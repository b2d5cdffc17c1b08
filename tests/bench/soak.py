"""A light, steady load with faults. Do memory, tasks, threads and descriptors stay flat?"""

import argparse
import asyncio
import itertools
import os
import re
import statistics
import sys
import time
from typing import NamedTuple

import psutil

from tests.bench.stage import stage
from tests.bench.visitors import Visitors
from tests.standins.admin import Admin

_ROWS = 15
_SAMPLE_EVERY = 2  # seconds
_FAULT_EVERY = 4
# The loop's and the database's, the tools' pool and asyncio's. A pool keeps what it has started.
_POOLED = 2 + 32 + min(32, os.cpu_count() + 4)
_PAGES = ["/status", "/peers", "/conversations", "/traces", "/cards", "/schedules", "/usage"]


class Sample(NamedTuple):
    mebibytes: float
    tasks: float
    threads: float
    descriptors: float
    cache: float  # how full that of histories is


_NOISE = {"mebibytes": 3, "tasks": 8, "threads": 2, "descriptors": 6}  # between two medians


def _median(samples):
    return Sample(*map(statistics.median, zip(*samples, strict=True)))


async def _sample(ready):
    process = psutil.Process(ready.gateway.process.pid)
    page = (await ready.gateway.get("/metrics")).body
    tasks, cache = (
        float(re.search(rf"^peergate_{name} (.+)", page, re.MULTILINE)[1])
        for name in ("tasks", "history_cache_ratio")
    )
    return Sample(ready.mebibytes, tasks, process.num_threads(), process.num_fds(), cache)


async def _trouble(ready, counts):
    telegram, admin = ready.platform, Admin(ready.gateway)
    faults = [
        lambda: telegram.rate_limit(2),
        lambda: telegram.bad_gateway(times=2),
        telegram.drop_link,
        lambda: telegram.fail(500, methods="sendMessageDraft|getFile"),
        telegram.lose_answer,
    ]
    for step, fault, page in zip(
        itertools.count(1), itertools.cycle(faults), itertools.cycle(_PAGES)
    ):
        telegram.forget()
        ready.model.forget()
        fault()
        counts["platform faults"] += 1
        counts["lost acknowledgements"] += fault == telegram.lose_answer
        await admin.get(page)
        if step % 11 == 0:
            assert await ready.gateway.reload(conversations={"results_mb": 100 + step})
            counts["reloads"] += 1
        await asyncio.sleep(_FAULT_EVERY)


async def _arrivals(visitors, group, per_second):
    while True:
        group.create_task(visitors.visit())
        await asyncio.sleep(1 / per_second)


async def _watch(ready, counts, minutes):
    print("| Minute | Visits | MiB | Tasks | Threads | Descriptors | Cache, % | Core, % |")
    print("|--:" * 8 + "|")
    samples, began, span = [], time.monotonic(), minutes * 60 / _ROWS
    for row in range(1, _ROWS + 1):
        first, cpu = len(samples), ready.cpu
        while len(samples) == first or time.monotonic() < began + row * span:
            await asyncio.sleep(_SAMPLE_EVERY)
            samples.append(await _sample(ready))
        *sizes, cache = _median(samples[first:])
        shares = 100 * cache, 100 * (ready.cpu - cpu) / span
        figures = (row * span / 60, counts["visits"], *sizes, *shares)
        print("|", " | ".join(f"{round(each, 1):g}" for each in figures), "|", flush=True)
    return samples


def _is_flat(samples):
    """The last third against the first, of the time in which the cache of histories was full."""
    full = list(itertools.dropwhile(lambda sample: sample.cache < 0.98, samples))
    noise = dict(_NOISE)
    if len(full) < len(samples) / 3:
        print("Memory is not judged: the cache of histories was not full for long enough.")
        full = samples[len(samples) // 3 :]
        del noise["mebibytes"]
    early, late = _median(full[: len(full) // 3]), _median(full[-len(full) // 3 :])
    grown = False
    for name, allowed in noise.items():
        before, after = getattr(early, name), getattr(late, name)
        verdict = "GROWS" if after > before + allowed else "flat"
        if verdict != "flat" and name == "threads" and after <= _POOLED:
            verdict = f"rising, within the {_POOLED} that its pools can hold"
        grown |= verdict == "GROWS"
        print(f"{name}: {before:.1f}, then {after:.1f}: {verdict}")
    return not grown


async def soak(minutes, per_second):
    async with stage("telegram", "openai") as ready:
        gateway, visitors = ready.gateway, Visitors(ready)
        counts, cpu = visitors.counts, time.process_time()
        assert await gateway.reload(conversations={"quiet_after": 60})
        async with asyncio.TaskGroup() as group:
            endless = [_arrivals(visitors, group, per_second), _trouble(ready, counts)]
            tasks = [group.create_task(work) for work in endless]
            samples = await _watch(ready, counts, minutes)
            for task in tasks:
                task.cancel()
        await gateway.delivered()
        flat = _is_flat(samples)
        wrong = [*visitors.lost, *gateway.problems(), *ready.model.refusals]
        wrong += gateway.query("SELECT error FROM outbox")
        if counts["repeated"] > counts["lost acknowledgements"]:
            wrong.append("More replies were repeated than acknowledgements were lost.")
        print(", ".join(f"{name}: {count}" for name, count in counts.items()))
        share, size = (time.process_time() - cpu) / minutes / 60, psutil.Process().memory_info().rss
        print(f"The stand-ins took {share:.0%} of a core and {size >> 20} MiB.")
        print(*wrong[:5] or ["Nothing was lost."], sep="\n")
        return flat and not wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rate", type=float, default=2.5, help="visits a second")
    options = parser.parse_args()
    if not asyncio.run(soak(options.minutes, options.rate)):
        sys.exit(1)


if __name__ == "__main__":
    main()
