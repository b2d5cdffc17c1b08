"""Times a new home, a backup, a restore and pruning: `python3 tasks.py bench backup`."""

import argparse
import contextlib
import io
import random
import sqlite3
import tempfile
import time
from pathlib import Path

from sqlalchemy import create_engine

from gateway.cli import backup
from gateway.home import Home
from gateway.store import migrate, upkeep
from gateway.store.sqlite import Sqlite


@contextlib.contextmanager
def timed(what):
    wall, cpu = time.perf_counter(), time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        yield
    print(f"{what}: {time.perf_counter() - wall:.2f} s, {time.process_time() - cpu:.2f} s of CPU")


def fill(home):
    dice = random.Random(1)
    words = [dice.randbytes(3).hex() for _ in range(5000)]
    texts = [" ".join(dice.choices(words, k=40)) for _ in range(10_000)]
    with contextlib.closing(sqlite3.connect(home.database)) as database, database:
        database.executemany("INSERT INTO peers (id) VALUES (?)", zip(range(1000)))
        entries = ((n // 1000, n, n // 2, dice.choice(texts)) for n in range(1_000_000))
        database.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, 0)", entries)
        events = ((n, time.time() - n % 2 * 4 * 86400) for n in range(1_000_000))
        database.executemany("INSERT INTO seen VALUES ('bot', ?, ?)", events)
    for number in range(10_000):
        (folder := home.peer(number // 10) / "workspace").mkdir(parents=True, exist_ok=True)
        (folder / str(number)).write_text("\n".join(dice.choices(texts, k=36)))


def prune(database):
    pages = []
    for chore in upkeep.CHORES:
        place = ()
        while place == () or place:
            began = time.process_time()
            place = database.run_now(lambda tx: chore(tx, place or None))  # noqa: B023
            pages.append(time.process_time() - began)
    return sorted(pages)


def main(folder):
    for name in ("home", "other"):
        (folder / name).mkdir()
    home, file = Home(folder / "home"), folder / "backup.tar.gz"
    Sqlite(folder / "warm.db").close()  # a gateway has imported the store anyway
    with timed("A new database"):
        Sqlite(home.database).close()
    engine = create_engine(f"sqlite:///{folder}/migrated.db")
    with timed("The same by migrations, with their imports"), engine.begin() as connection:
        connection.exec_driver_sql("BEGIN")
        migrate.run_migrations(connection)
    fill(home)
    with timed(f"Backup of {home.database.stat().st_size / 1e6:.0f} MB and 10,000 files of 10 KB"):
        backup.backup(home, argparse.Namespace(file=str(file)))
    with timed(f"Restore of {file.stat().st_size / 1e6:.0f} MB"):
        options = argparse.Namespace(file=str(file), replace=False, catch_up=None)
        backup.restore(Home(folder / "other"), options)
    with contextlib.closing(Sqlite(home.database)) as database, timed("Pruning a million rows"):
        pages = prune(database)
    print(f"A page: {pages[len(pages) // 2] * 1e3:.1f} ms of CPU, at most {pages[-1] * 1e3:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
