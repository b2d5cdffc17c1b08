"""What many schedules cost while idle, and how late they fire.

python3 tasks.py bench schedules [--jobs 10000] [--rate 25]
"""

import argparse
import asyncio
import json
import statistics
import time

from tests.bench.stage import PATIENCE, stage
from tests.standins.jobs import alter, asks, is_run, last_line, obedient
from tests.standins.serving import until

IDLE = 20  # seconds
EACH = 20  # jobs for a person


async def idle_cpu(ready):
    await asyncio.sleep(3)
    before = ready.cpu
    await asyncio.sleep(IDLE)
    return 100 * (ready.cpu - before) / IDLE


def multiply(gateway, count):
    """Copy each person's job, which takes far less time than asking for them all."""
    kept = "peer_id, person_id, channel, account, address, thread, is_group, answer, next_at"
    source = f"SELECT {kept}, ?, ? FROM schedules WHERE id = ?"
    originals = gateway.query("SELECT id, spec FROM schedules")
    rows = []
    for number in range(count):
        job, spec = originals[number % len(originals)]
        rows.append((str(number), json.dumps(json.loads(spec) | {"prompt": str(number)}), job))
    alter(gateway, f"INSERT INTO schedules ({kept}, code, spec) {source}", rows)
    alter(gateway, "DELETE FROM schedules WHERE id = ?", [(job,) for job, _ in originals])


async def measure(count, rate):
    async with stage("telegram", "openai") as ready:
        gateway, asked = ready.gateway, {}

        def respond(request):
            if is_run(request):
                asked[int(last_line(request))] = time.time()
            ready.model.requests.clear()
            return obedient(request)

        ready.model.respond = respond
        figures = {"idle CPU with none, % of a core": await idle_cpu(ready)}
        for person in (people := ready.people(-(-count // EACH))):
            asks(person, prompt="job", at="1d")
            await person.sees("Result: Scheduled", PATIENCE)
        memory = ready.mebibytes
        multiply(gateway, count)
        figures[f"idle CPU with {count:,}, % of a core"] = await idle_cpu(ready)
        figures["memory added, MiB"] = ready.mebibytes - memory

        # Written as by another process, so the first is further off than the timer's longest sleep.
        first, cpu = time.time() + 12, ready.cpu
        alter(gateway, f"UPDATE schedules SET next_at = {first} + code / {float(rate)}")
        await asyncio.sleep(12 + count / rate)
        await until(lambda: not gateway.query("SELECT 1 FROM schedules LIMIT 1"), PATIENCE)
        await gateway.delivered()
        late = sorted(1000 * (at - first - number / rate) for number, at in asked.items())
        posted = [message.text for person in people for message in person.replies("Ran: ")]
        runs = "SELECT key, created_at FROM errands JOIN conversations ON id = conversation_id"
        fired = [1000 * (at - float(key.split()[1])) for key, at in gateway.query(runs)]
        return figures | {
            "due to fired, median ms": statistics.median(fired),
            "due to fired, worst ms": max(fired),
            "due to the model's request, median ms": statistics.median(late),
            "due to the model's request, 99th percentile ms": late[len(late) * 99 // 100],
            "due to the model's request, worst ms": late[-1],
            "CPU per run, ms": 1000 * (ready.cpu - cpu) / count,
            "lost": count - len(set(posted)),
            "duplicated": len(posted) - len(set(posted)),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--rate", type=float, default=25, help="how many are due each second")
    options = parser.parse_args()
    for name, value in asyncio.run(measure(options.jobs, options.rate)).items():
        print(f"{name}: {value:.4g}")
