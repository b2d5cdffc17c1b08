"""The real program between one platform's stand-in and the model's."""

import asyncio
import contextlib
import itertools
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.standins.gateway import Gateway
from tests.standins.models import Model, say
from tests.standins.platform import Platform
from tests.standins.registry import standin

PATIENCE = 120
_WORDS = [f"word{number} " for number in range(49)]


def cpu_of(pid):
    """Seconds, over all its threads."""
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    if exact := [int(task.read_text().split()[0]) for task in tasks]:
        return sum(exact) / 1e9
    return sum(psutil.Process(pid).cpu_times()[:2])


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(header, rows):
    """Markdown, with figures in all but the first column."""
    first, *rest = (f"| {' | '.join(row)} |\n" for row in (header, *rows))
    return "".join([first, "|---|", "--:|" * (len(header) - 1), "\n", *rest])


@dataclass
class Stage:
    gateway: Gateway
    platform: Platform
    model: Model
    delay: float = 0  # of the model

    def __post_init__(self):
        self._marks, self._newcomers = itertools.count(), itertools.count(1_000_000)
        self._first = 100  # of the numbers that `people` gives
        self.model.respond = self._respond

    async def _respond(self, request):
        await asyncio.sleep(self.delay)
        return say([*_WORDS, "end" + request.user_text.rpartition(" ")[2]])

    def people(self, count):
        return [self.platform.person(self._first + n, f"P{n}") for n in range(count)]

    def newcomer(self):
        return self.platform.person(next(self._newcomers), "Newcomer")

    async def clear(self):
        """For the next scenario, whose people have not spoken yet."""
        await self.gateway.delivered()
        self.model.requests.clear()
        self.delay, self._first = 0, self._first + 10_000

    def ask(self, person):
        """Say something now, and return a coroutine for the seconds until the whole reply."""
        mark, began = f"{next(self._marks)}x", time.perf_counter()
        person.says(f"question {mark}")

        async def answered():
            def is_whole(message):
                return message.text.endswith(f"end{mark}") and not message.streaming

            return (await person.sees(is_whole, PATIENCE)).changed_at - began

        return answered()

    async def talk(self, person, turns):
        return [await self.ask(person) for _ in range(turns)]

    @property
    def cpu(self):
        return cpu_of(self.gateway.process.pid)

    @property
    def mebibytes(self):
        return psutil.Process(self.gateway.process.pid).memory_info().rss / 2**20


@contextlib.asynccontextmanager
async def stage(name, wire, **settings):
    """It runs this checkout's code from a cold start, or else `PEERGATE_PROGRAM`."""
    async with standin(name)(validate=False) as platform, Model() as model:
        with (
            tempfile.TemporaryDirectory() as folder,
            Gateway(Path(folder), platform, model, wire) as gateway,
        ):
            gateway.cold, gateway.channel["allow"] = True, ["*"]
            del gateway.config["sandbox"]
            ready = Stage(gateway, platform, model)
            await gateway.start(**settings)
            await ready.talk(platform.person(7, "Ann"), 2)  # what is built on first use
            yield ready
