"""Takes the loads' measurements, and makes a table of them."""

import contextlib
import random
import sys
import time
from collections import defaultdict

import psutil

from tests.bench.stage import cpu_of, figure, stage, table

_STEEP = 15  # a ratio that noise does not explain
_DEFAULTS = {"budgets": {"guest": {"daily_dollars": 1_000_000}}}  # checked, but never reached


def sizes(usual):
    """The first round builds what is built on first use, and the second replaces its figures."""
    return usual, usual, 10 * usual


def family_cpu(process):
    """Seconds, with those of its children, living or ended."""
    seconds = cpu_of(process.pid) + sum(process.cpu_times()[2:4])
    for child in process.children():
        with contextlib.suppress(psutil.NoSuchProcess, OSError):
            seconds += family_cpu(child)
    return seconds


class Trial:
    def __init__(self, platforms, wire, seed):
        self.platforms, self.wire, self.seed = platforms, wire, seed
        self.load = ""
        self._rows = defaultdict(dict)

    def chance(self):
        """A load's inputs do not depend on which others run."""
        return random.Random(f"{self.seed} {self.load}")

    def stage(self, platform="telegram", wire=None, **settings):
        return stage(platform, wire or self.wire, **_DEFAULTS | settings)

    def row(self, label):
        return self._rows[f"`{self.load}`: {label}"]

    @contextlib.asynccontextmanager
    async def timing(self, ready, label, size, times=1, more_cpu=lambda: 0):
        """Around a job that is done so many times. `more_cpu` counts what is not the gateway's."""
        process = psutil.Process(ready.gateway.process.pid)
        await ready.gateway.delivered()
        ready.model.requests.clear()
        cpu, began = family_cpu(process) + more_cpu(), time.perf_counter()
        yield
        wall = time.perf_counter() - began
        await ready.gateway.delivered()
        cpu = family_cpu(process) + more_cpu() - cpu
        assert not (problems := ready.gateway.problems() + ready.model.refusals), problems
        self.row(label)[size] = cpu, wall = 1000 * cpu / times, 1000 * wall / times
        print(f"{self.load}: {label.format(size)}: CPU {cpu:.1f} ms", file=sys.stderr)

    def report(self):
        rows = []
        for label, measured in self._rows.items():
            (usual, (cpu, wall)), (_, (more_cpu, more_wall)) = sorted(measured.items())
            ratio = (
                f"**{more_cpu / cpu:.1f}**" if more_cpu > _STEEP * cpu else f"{more_cpu / cpu:.1f}"
            )
            cpus, walls = map(figure, (cpu, more_cpu)), map(figure, (wall, more_wall))
            rows.append([label.format(f"{usual:,}"), *cpus, ratio, *walls])
        header = [f"Load, from seed {self.seed}", "CPU, ms", "At ten times", "Ratio"]
        return table([*header, "Wall, ms", "At ten times"], rows)
