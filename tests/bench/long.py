"""What a turn costs in a short conversation and in a very long one, with default settings.

A turn's cost rises and falls with the distance from the last summary, so each figure is taken over
whole stretches from one summary to the next. Each conversation has a gateway of its own, and they
take turns, since what a lone turn costs drifts with the machine.
"""

import argparse
import asyncio
import contextlib
import statistics
import time

from tests.bench.stage import PATIENCE, stage

_FILLER = " ".join(f"word{number}" for number in range(500))  # 3,900 characters
_STRETCHES = 3


class Talk:
    def __init__(self, ready):
        self.stage, self.turns = ready, 0
        self.person = ready.platform.person(1, "Olga")  # an owner, whom no budget stops
        [self.other] = ready.people(1)

    async def turn(self):
        """Return whether it began with a summary."""
        self.turns += 1
        self.stage.model.requests.clear()
        self.person.says(f"{_FILLER} {self.turns}x")
        await self.person.sees(f"end{self.turns}x", PATIENCE)
        self.person.chat.mark_read()
        return len(self.stage.model.requests) > 1

    async def grow(self, turns):
        """To the first summary after that many turns."""
        await self.stage.gateway.restart()  # the first start also made the database
        while not (await self.turn() and self.turns > turns):
            pass
        self.first, self.sizes, self.summaries = self.turns, [], 0

    async def measured_turn(self):
        self.summaries += await self.turn()
        self.sizes.append(self.stage.mebibytes)

    async def restart(self):
        await self.stage.gateway.restart()
        await self.stage.talk(self.other, 2)  # what is built on first use
        await asyncio.sleep(0.5)
        cpu = self.stage.cpu
        await self.turn()
        return self.stage.cpu - cpu, self.stage.mebibytes

    def figures(self):
        return {
            "Turns measured": f"{self.first + 1:,} to {self.turns:,}",
            "CPU per turn, ms": f"{1000 * (self.stage.cpu - self.cpu) / len(self.sizes):.2f}",
            "Most memory, MiB": f"{max(self.sizes):.1f}",
        }

    async def seconds(self, command, outcome):
        began = time.perf_counter()
        self.person.says(command)
        await self.person.sees(outcome, 10 * PATIENCE)
        return f"{time.perf_counter() - began:.2f} s"


async def compare(talks):
    while measuring := [talk for talk in talks if talk.summaries < _STRETCHES]:
        for talk in measuring:
            await talk.measured_turn()
    columns = [talk.figures() for talk in talks]
    for talk in talks:
        for _ in range(len(talk.sizes) // _STRETCHES // 2):
            await talk.turn()
    restarts = [[await talk.restart() for talk in talks] for _ in range(5)]
    for column, own in zip(columns, zip(*restarts, strict=True), strict=True):
        cpu, size = map(statistics.median, zip(*own, strict=True))
        column["First turn after a restart: CPU, ms"] = f"{1000 * cpu:.1f}"
        column["The same: memory, MiB"] = f"{size:.1f}"
    return columns


async def main(options):
    async with contextlib.AsyncExitStack() as stack:
        talks = []
        for turns in options.turns:
            talks.append(
                talk := Talk(await stack.enter_async_context(stage("telegram", options.wire)))
            )
            await talk.grow(turns)
        for each in talks:
            each.cpu = each.stage.cpu  # without what it spent waiting for the others to grow
        columns = await compare(talks)
        print("| Measure |", " | ".join(f"{turns:,} turns" for turns in options.turns), "|")
        print("|---|" + "--:|" * len(columns))
        for label in columns[0]:
            print("|", label, "|", " | ".join(column[label] for column in columns), "|")
        for which in ("first", "second"):
            print(f"The {which} search:", await talk.seconds("/history word7", "Conversations"))
        print("/export:", await talk.seconds("/export", lambda message: message.file))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python3 tasks.py bench long", description=__doc__)
    parser.add_argument("--turns", type=int, nargs="+", default=[200, 5000])
    parser.add_argument("--wire", default="openai", choices=["openai", "anthropic"])
    asyncio.run(main(parser.parse_args()))
