"""What a turn costs on 1, 2 and 3 nodes, as the servers count it, and what limits a cluster.

python3 tasks.py bench cluster [--nodes 1 2 3] [--only costs|limits] [--statements]
"""

import argparse
import asyncio
import contextlib
import re
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from tests.bench.stage import PATIENCE, Stage, cpu_of
from tests.standins.cluster import Node, holder, resumed
from tests.standins.gateway import Gateway
from tests.standins.models import Model
from tests.standins.postgres import PostgresServer
from tests.standins.serving import until
from tests.standins.telegram import Telegram
from tests.standins.workflows import RedisServer

_STATEMENTS = "SELECT query, calls FROM pg_stat_statements WHERE query NOT LIKE '%pg_stat_stat%'"
_WRITTEN = """SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint,
    (pg_current_wal_insert_lsn() - '0/0')::bigint, xact_rollback
    FROM pg_stat_database, pg_stat_statements_info WHERE datname = '{}'"""
_OPENINGS = ("SELECT pg_advisory_xact_lock", "UPDATE nodes SET until")  # of every transaction
_SIZE = "SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables"
_LOGGED = re.compile(r"^([\d.]+) (\d+) LOG:  (?:statement|execute [^:]*): (.*)", re.MULTILINE)


class Cluster:
    def __init__(self, stage, nodes, redis):
        self.stage, self.nodes, self.redis = stage, nodes, redis
        self.gateway, self.postgres = stage.gateway, stage.gateway.postgres

    def counts(self):
        calls = Counter()
        for query, count in self.postgres.query(_STATEMENTS):
            calls[query] += count
        [(writes, wal, undone)] = self.postgres.query(_WRITTEN.format(self.gateway.database))
        # The extension misses a prepared COMMIT, and the server's own count of them lags.
        begun = sum(count for query, count in calls.items() if query.startswith(_OPENINGS))
        calls["COMMIT"], calls["ROLLBACK"] = begun - undone, undone
        server, redis = psutil.Process(self.postgres.process.pid), self.redis.client.info()
        commands = self.redis.client.info("commandstats").items()
        return calls + Counter({name: each["calls"] for name, each in commands}), {
            "nodes' CPU, ms": 1000 * sum(cpu_of(node.process.pid) for node in self.nodes),
            "PostgreSQL's CPU, ms": 1000 * sum(cpu_of(p.pid) for p in [server, *server.children()]),
            "Redis's CPU, ms": 1000 * (redis["used_cpu_sys"] + redis["used_cpu_user"]),
            "statements": calls.total(),
            "commits": calls["COMMIT"],
            "commits that write": writes,
            "rollbacks": calls["ROLLBACK"],
            "cluster-wide locks": calls["SELECT pg_advisory_xact_lock($1, $2)"],
            "WAL, bytes": wal,
            "Redis commands": redis["total_commands_processed"],
        }

    async def measure(self, work):
        """What it added to each count, its seconds, and the statements that it caused."""
        (calls, before), began = self.counts(), time.monotonic()
        await work
        await asyncio.sleep(1.5)  # the chats are released
        later, after = self.counts()
        added = {name: after[name] - before[name] for name in after}
        return added, time.monotonic() - began, later - calls

    async def crowd(self, people, turns):
        await asyncio.gather(*(self.stage.talk(person, turns) for person in people))

    async def in_turn(self, people):
        for person in people:
            await self.stage.ask(person)
            await asyncio.sleep(0.1)  # or its last commit is shared with the next turn's first


@contextlib.asynccontextmanager
async def cluster(size):
    settings = {"shared_preload_libraries": "pg_stat_statements", "log_line_prefix": "%n %p "}
    settings |= {"autovacuum": False, "checkpoint_timeout": "1h", "shared_buffers": "128MB"}
    async with Telegram(validate=False) as telegram, Model() as model:
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            postgres = stack.enter_context(PostgresServer(durable=True, **settings))
            postgres.query("CREATE EXTENSION pg_stat_statements")
            await (redis := stack.enter_context(RedisServer(folder))).start()
            gateway = stack.enter_context(Gateway(folder / "gateway", telegram, model))
            gateway.use_cluster(postgres, redis)
            gateway.channel["allow"] = ["*"]
            nodes = [Node(gateway) for _ in range(size)]
            for node in nodes:
                stack.callback(node.kill)
                await node.start()
            yield Cluster(Stage(gateway, telegram, model), nodes, redis)


async def costs(size, shows_statements):
    """A turn's figures leave out what the nodes would have used in that time while idle."""
    async with cluster(size) as it:
        people = it.stage.people(200)
        await it.crowd(people, 1)  # their rows, and what is built on first use
        for _ in range(6):  # and on each node, which looks once for a newcomer's memories
            await it.crowd(people[:60], 1)
            await asyncio.sleep(1.2)
        await asyncio.sleep(3)
        idle, idled, calls = await it.measure(asyncio.sleep(6.5))
        figures = {"idle, per node and second": {k: v / idled / size for k, v in idle.items()}}
        shown = {"idle, per second": (calls, idled)}
        for title, turns, work in [
            ("one at a time, per turn", 60, lambda: it.in_turn(people[:60])),
            ("200 people at once, per turn", 600, lambda: it.crowd(people, 3)),
        ]:
            added, seconds, calls = await it.measure(work())
            figures[title] = {k: (v - idle[k] * seconds / idled) / turns for k, v in added.items()}
            shown[title] = calls, turns
    for title, (calls, per) in shown.items() if shows_statements else ():
        print(f"\n{size} nodes, {title}")
        for query, count in calls.most_common():
            print(f"{count / per:8.2f}  {' '.join(query.split())[:150]}")
    return figures


async def limits():
    async with cluster(3) as it:
        people = it.stage.people(300)
        figures = await _storage(it, people) | await _command_lock(it, people[0])
        receiver = holder(it.gateway, it.nodes, "channel telegram")
        it.stage.delay, asked = 600, len(it.stage.model.requests)
        for person in people[:90]:
            person.says("wait")
        await until(lambda: len(it.stage.model.requests) >= asked + 90, PATIENCE)
        figures |= await _accepting(it, receiver, people[:90])
        receiver.kill()
        seconds = await resumed(it.gateway, receiver, PATIENCE)
        return figures | {"from the receiver's death until its work has resumed, s": seconds}


async def _storage(it, people):
    """Tables and indexes, packed. A question of two words has an answer of fifty."""
    sizes = []
    for turns in (0, 1, 3):
        await it.crowd(people, turns)
        await it.gateway.delivered()
        it.gateway.query("VACUUM FULL")
        sizes.append(it.gateway.query(_SIZE)[0][0])
    per_turn = (sizes[2] - sizes[1]) / len(people) / 3
    per_peer = (sizes[1] - sizes[0]) / len(people) - per_turn
    return {"stored per turn, bytes": per_turn, "stored per peer, bytes": per_peer}


async def _command_lock(it, person):
    """From asking for the lock to asking to commit, by the server's log."""

    async def log(statements):
        it.postgres.query(f"ALTER SYSTEM SET log_statement = '{statements}'")
        it.postgres.query("SELECT pg_reload_conf()")
        await asyncio.sleep(0.2)

    await log("all")
    for _ in range(30):
        person.chat.mark_read()
        person.says("/new")
        await person.sees()
    await log("none")
    since, held = {}, []
    for at, process, statement in _LOGGED.findall(it.postgres.log):
        if statement.endswith("pg_advisory_xact_lock(0, 0)"):
            since[process] = float(at)
        elif statement == "COMMIT" and process in since:
            held.append(float(at) - since.pop(process))
    return {"/new holds the cluster-wide lock, median ms": 1000 * statistics.median(held)}


async def _accepting(it, receiver, people):
    """These have turns at the model on other nodes, so their messages are only accepted."""
    elsewhere = [
        person
        for person in people
        if holder(it.gateway, it.nodes, f"chat telegram:{person.id}") is not receiver
    ]
    figures, pending = {}, it.stage.platform.updates.pending
    for name, polls in {
        "alone": [[p] for p in elsewhere],
        "in full polls": [elsewhere * 10],
    }.items():
        before = cpu_of(receiver.process.pid)
        for senders in polls:
            for person in senders:
                person.says("and another thing")
            await until(lambda: not pending, PATIENCE)
        each = (cpu_of(receiver.process.pid) - before) / sum(map(len, polls))
        figures[f"the receiver's CPU per message {name}, ms"] = 1000 * each
    return figures


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--only", choices=["costs", "limits"])
    parser.add_argument("--statements", action="store_true", help="list them, with their counts")
    options = parser.parse_args()
    if options.only != "limits":
        columns = [await costs(size, options.statements) for size in options.nodes]
        for title, names in columns[0].items():
            print(f"\n{title:34}" + "".join(f"{size:>4} nodes" for size in options.nodes))
            for name in names:
                print(f"  {name:32}" + "".join(f"{each[title][name]:10.2f}" for each in columns))
    if options.only != "costs":
        print()
        for name, figure in (await limits()).items():
            print(f"{name:60}{figure:10.1f}")


if __name__ == "__main__":
    asyncio.run(main())
