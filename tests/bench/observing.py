"""The gateway's CPU time for a turn, with nothing watching, with metrics, and with traces too."""

import asyncio
import statistics
import tempfile
from pathlib import Path

import psutil

from tests.standins.collector import Collector
from tests.standins.gateway import Gateway
from tests.standins.models import Model
from tests.standins.telegram import Telegram

ROUNDS, PEOPLE = 5, 100


async def measure(scraped, traced):
    async with Telegram(validate=False) as telegram, Model() as model, Collector() as collector:
        with tempfile.TemporaryDirectory() as folder, Gateway(Path(folder), telegram, model) as bot:
            people = [telegram.person(100 + number, "Someone") for number in range(PEOPLE)]
            bot.allow(*people)
            await bot.start(observability={"otlp": {"endpoint": collector.url}} if traced else {})
            if scraped:
                assert (await bot.get("/metrics")).status == 200
            process, spent = psutil.Process(bot.process.pid), []
            for number in range(ROUNDS + 1):
                before = sum(process.cpu_times()[:2])
                for person in people:
                    person.says(f"hello {number}")
                await asyncio.gather(*(person.sees(f"hello {number}") for person in people))
                if traced:
                    await collector.gets("deliver telegram", PEOPLE * (number + 1))
                spent.append((sum(process.cpu_times()[:2]) - before) / PEOPLE)
            return statistics.median(spent[1:]) * 1000, process.memory_info().rss >> 20


async def main():
    for name, scraped, traced in (("nothing", 0, 0), ("metrics", 1, 0), ("both", 1, 1)):
        milliseconds, megabytes = await measure(scraped, traced)
        print(f"{name}: {milliseconds:.1f} ms of CPU a turn, {megabytes} MB")


if __name__ == "__main__":
    asyncio.run(main())
