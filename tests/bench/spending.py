"""The CPU time of the ledger in a step, and of finding a price. It calls no provider."""

import asyncio
import resource
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import psutil

from channels.events import Chat, Sender
from gateway import spending
from gateway.access import take_seat
from gateway.config.load import load
from gateway.home import Home
from gateway.spending.budgets import today
from gateway.spending.report import Report
from gateway.store import spending as ledger
from gateway.store.spending import Payer, Used
from gateway.store.sqlite import Sqlite
from runtime.entries import Usage
from runtime.providers.almanac import Almanac
from runtime.providers.models import Charge

CONFIG = """
providers = [{ id = "main", provider = "openai", base_url = "127.0.0.1:9" }]
defaults.chat_model = "main/chat"
models."main/chat".same_as = "openai/gpt-4o"
channels.telegram = { token = "1:abc", allow = ["7", "*"], owners = ["1"] }
"""
ALL_SIX = "".join(
    f"budgets.{scope} = {{ daily_dollars = 1e6, monthly_dollars = 1e6 }}\n"
    for scope in ("person", "peer", "total")
)
PEOPLE, DAYS = 1000, 90


def timed(label, work, times):
    began = time.process_time()
    for _ in range(times):
        work()
    print(f"{label}: {1000 * (time.process_time() - began) / times:.3f} ms")


def configured(home, text=""):
    home.config.write_text(CONFIG + text)
    return load(home, {})


def measure_ledger(tx, home):
    day = today(tx, configured(home)).replace(day=28)
    for back in range(DAYS):
        for n in range(1, PEOPLE + 1):
            ledger.add(tx, day - timedelta(back), Payer(n, n), "main/chat", Used(1, 9, 9))
    tab = [Charge("main/chat", Usage(100, 10), 1e-6)]
    cases = {"no budget": ("7", ""), "the default": ("99", ""), "six budgets": ("1", ALL_SIX)}
    for label, (account, text) in cases.items():
        config = configured(home, text)
        seat = take_seat(tx, config, "telegram", Chat(account), Sender(account, "Ann"))

        def step(seat=seat):
            spending.is_spent(tx, seat)
            spending.charge(tx, seat, tab)

        timed(f"Checking and charging a step, {label}", step, 2000)
    timed("An owner's /usage", lambda: Report(tx, seat).here(), 10)


async def measure_prices(home):
    config, process = configured(home), psutil.Process()
    for label in ("for the first time", "after a restart"):
        began, memory = time.process_time(), process.memory_info().rss
        children = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        await Almanac(config.models, home.path / "prices").facts(config.providers[0], "main/chat")
        print(
            f"Finding a price {label}: {1000 * (time.process_time() - began):.1f} ms, "
            f"{sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - children:.2f} s in a child, "
            f"{(process.memory_info().rss - memory) / 2**20:.1f} MiB more"
        )


with tempfile.TemporaryDirectory() as folder:
    home = Home(Path(folder))
    asyncio.run(measure_prices(home))
    Sqlite(home.database).run_now(lambda tx: measure_ledger(tx, home))
