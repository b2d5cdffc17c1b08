"""How long the event loop is held up while one chat does something heavy."""

import asyncio
import statistics
import time

import aiohttp

from tests.standins.models import call, say

_EVERY = 0.005
_NODES = "\n".join(f"n{n // 3}[Step {n // 3}] --> n{n + 1}[Step {n + 1}]" for n in range(90))
_MARKDOWN = "## Part\n\nSome **bold** and `code`, with a [link](https://example.org).\n\n" * 1500
LOADS = {
    "a slow command": [call("terminal", command="sleep 2; seq 3000000")],
    "10,000 files": [
        call("terminal", command="for n in $(seq 10000); do echo $n > file$n; done"),
        call("search_files", pattern="no such text"),
        call("list_files"),
        call("write_file", path="file1", content="changed"),
    ],
    "a large diagram": [call("draw_diagram", source=f"flowchart TD\n{_NODES}")],
    "a 100 KB reply": [say(_MARKDOWN + "THE END")],
}


async def lag(stage):
    """The round trip of `/healthz`, which the event loop answers, asked every 5 ms."""
    figures = {}
    for person, (name, steps) in zip(stage.people(len(LOADS)), LOADS.items(), strict=True):
        stage.model.will(*steps, *[say("THE END")] * bool(steps[-1].calls))
        person.says("work")
        done = asyncio.create_task(person.sees("THE END", 300))
        waits = await _probe(f"http://{stage.gateway.listen}/healthz", done)
        done.result()
        failed = [
            r for r in stage.model.requests[-1].results if "no such tool" in r or "Invalid" in r
        ]
        assert not failed, failed
        figures[f"{name}, p99 ms"] = (
            1000 * statistics.quantiles(waits, n=100, method="inclusive")[-1]
        )
        figures[f"{name}, worst ms"] = 1000 * max(waits)
    return figures


async def _probe(url, done):
    """Each probe starts on time even if the last is still waiting, so a stall counts in full."""

    async def one():
        began = time.perf_counter()
        async with session.get(url) as response:
            await response.read()
        return time.perf_counter() - began

    async with aiohttp.ClientSession() as session:
        probes = []
        while not done.done():
            probes.append(asyncio.create_task(one()))
            await asyncio.sleep(_EVERY)
        return await asyncio.gather(*probes)
