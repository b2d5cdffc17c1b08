"""What a script's call costs: `python3 tasks.py bench scripts`."""

import asyncio
import resource
import statistics
import time

from runtime.scripts.runner import Job, Runner
from runtime.web.client import Route
from runtime.web.guard import Guard
from tests.standins.web import Site

CALLS = 40


def child_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


async def main():
    async with Site() as site:
        secrets = {"KEY": "0123456789abcdef" * 2}
        limits = {"seconds": 30, "memory": 256 << 20, "max_requests": 1, "max_response": 1 << 20}
        runner = Runner(route=Route(), guard=Guard([site.address]), secrets=secrets, **limits)
        url = site.has("/", '{"a": 1}')
        request = f"http.get('{url}', params={{'key': secrets.get('KEY')}}).json()"
        for name, value in {"no request": "1", "one request": request}.items():
            source = f"def main():\n  return {value}"
            job = Job(
                mode="call", file="a", source=source, function="main", secrets=secrets, online=True
            )
            await runner.run(job, None)
            walls, own, child = [], time.process_time(), child_seconds()
            for _ in range(CALLS):
                began = time.perf_counter()
                await runner.run(job, None)
                walls.append(time.perf_counter() - began)
            own, child = (time.process_time() - own) / CALLS, (child_seconds() - child) / CALLS
            print(
                f"{name}: median {statistics.median(walls) * 1000:.0f} ms; CPU "
                f"{child * 1000:.0f} ms in the child, {own * 1000:.1f} ms in its parent"
            )


if __name__ == "__main__":
    asyncio.run(main())
