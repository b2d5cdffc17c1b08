"""What a turn costs in a short conversation and in a very long one, with default settings.

A turn's cost rises and falls with the distance from the last summary, so each figure is taken over
the same stretch: from the first summary after that many turns to the next.
"""

import argparse
import asyncio
import statistics
import time

from tests.bench.stage import PATIENCE, stage

_FILLER = " ".join(f"word{number}" for number in range(500))  # 3,900 characters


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

    async def until_summary(self):
        """Return the memory in use after each turn."""
        sizes = [self.stage.mebibytes]
        while not await self.turn():
            sizes.append(self.stage.mebibytes)
        return sizes

    async def restart(self):
        await self.stage.gateway.restart()
        await self.stage.talk(self.other, 2)  # what is built on first use
        await asyncio.sleep(0.5)
        cpu = self.stage.cpu
        await self.turn()
        return self.stage.cpu - cpu, self.stage.mebibytes

    async def figures(self, turns):
        while self.turns < turns:
            await self.turn()
        await self.until_summary()
        first, cpu = self.turns, self.stage.cpu
        sizes = await self.until_summary()
        figures = {
            "Turns measured": f"{first + 1:,} to {self.turns:,}",
            "CPU per turn, ms": f"{1000 * (self.stage.cpu - cpu) / len(sizes):.2f}",
            "Most memory, MiB": f"{max(sizes):.1f}",
        }
        for _ in range(len(sizes) // 2):
            await self.turn()
        cpus, sizes = zip(*[await self.restart() for _ in range(3)], strict=True)
        figures["First turn after a restart: CPU, ms"] = f"{1000 * statistics.median(cpus):.1f}"
        figures["The same: memory, MiB"] = f"{statistics.median(sizes):.1f}"
        return figures

    async def seconds(self, command, outcome):
        began = time.perf_counter()
        self.person.says(command)
        await self.person.sees(outcome, 10 * PATIENCE)
        return f"{time.perf_counter() - began:.2f} s"


async def main(options):
    async with stage("telegram", options.wire) as ready:
        await ready.gateway.restart()  # the first start also made the database
        talk = Talk(ready)
        columns = [await talk.figures(turns) for turns in options.turns]
        print("| Measure |", " | ".join(f"{turns:,} turns" for turns in options.turns), "|")
        print("|---|" + "--:|" * len(columns))
        for label in columns[0]:
            print("|", label, "|", " | ".join(column[label] for column in columns), "|")
        for which in ("first", "second"):
            print(f"The {which} search:", await talk.seconds("/history word7", "Conversations"))
        print("/export:", await talk.seconds("/export", lambda message: message.file))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.bench.long", description=__doc__)
    parser.add_argument("--turns", type=int, nargs="+", default=[200, 5000])
    parser.add_argument("--wire", default="openai", choices=["openai", "anthropic"])
    asyncio.run(main(parser.parse_args()))
