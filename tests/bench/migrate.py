"""Times a large home's move into PostgreSQL, and its backup: `python3 tasks.py bench migrate`."""

import contextlib
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from gateway.home import Home
from gateway.store.fulltext import Index
from gateway.store.sqlite import Sqlite
from tests.bench.backup import fill
from tests.standins.postgres import PostgresServer

PROGRAM = "from gateway.cli import main; main()"


def prepare(path):
    home, dice, index = Home(path), random.Random(1), Index("passages")
    words = [dice.randbytes(3).hex() for _ in range(5000)]

    def add(tx):
        for key in range(50_000):
            index.put(tx, key // 50, key, " ".join(dice.choices(words, k=40)))

    with contextlib.closing(Sqlite(home.database)) as database:
        database.run_now(add)
    fill(home)


def measure(server, env, *arguments):
    def servers_cpu():
        time.sleep(0.5)  # for its process to be reaped
        return sum(psutil.Process(server.process.pid).cpu_times()[:4])

    before, began = servers_cpu(), time.perf_counter()
    process = subprocess.Popen([sys.executable, "-c", PROGRAM, *arguments], env=env)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    print(
        f"{arguments[0]}: {time.perf_counter() - began:.1f} s, "
        f"{used.ru_utime + used.ru_stime:.1f} s of CPU and {servers_cpu() - before:.1f} s of the "
        f"server's, at most {used.ru_maxrss >> 10} MB of memory"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, PostgresServer(durable=True) as server:
        (path := Path(name, "home")).mkdir()
        prepare(path)
        print(f"The database has {Home(path).database.stat().st_size / 1e6:.0f} MB.")
        env = {
            "PEERGATE_HOME": str(path),
            "PEERGATE_DATABASE_URL": server.url(server.create()),
            "PEERGATE_REDIS_URL": "redis://127.0.0.1:1",  # neither command uses it
        }
        measure(server, env, "migrate")
        measure(server, env, "backup", name)
