"""Work that nobody is typing."""

import time

from tests.bench.schedules import multiply
from tests.bench.stage import PATIENCE
from tests.bench.workflows import maps, runs_once_each, serve
from tests.standins.jobs import obedient
from tests.standins.serving import until

from .inputs import Writer
from .trial import sizes
from .turns import uses


async def jobs(trial):
    async with trial.stage() as ready:
        ready.model.respond, gateway = obedient, ready.gateway
        for size in sizes(50):
            people = [ready.newcomer() for _ in range(size // 10)]
            gateway.alter("DELETE FROM schedules")
            for person in people:
                await uses(person, "schedule", "Scheduled", prompt="job", at="1d")
            multiply(gateway, size)

            def all_ran(people=people):
                return all(len(person.replies("Ran: ")) == 10 for person in people)

            async with trial.timing(ready, "{} scheduled jobs, due at once", size):
                gateway.alter(f"UPDATE schedules SET next_at = {time.time()}")
                # A new job makes the timer look again.
                await uses(ready.newcomer(), "schedule", "Scheduled", prompt="job", at="1d")
                await until(all_ran, PATIENCE)


async def runs(trial):
    writer = Writer(trial.chance())
    async with trial.stage() as ready:
        caller = await serve(ready)
        for label, work in (("{} workflow runs", runs_once_each), ("a run of {} items", maps)):
            for size in sizes(50):
                payloads = [writer.words(20) for _ in range(size)]
                async with trial.timing(ready, label, size):
                    await work(caller, payloads)
