"""How long the admin API's lists and the list commands take on a large database.

python3 tasks.py bench admin [--peers 10000] [--entries 1000000]
"""

import argparse
import asyncio
import contextlib
import json
import resource
import sqlite3
import statistics
import time
from datetime import UTC, datetime, timedelta

from tests.bench.stage import stage
from tests.standins.admin import Admin

FIRST = 100  # of the ids that are made up
DAYS = 30
ROUNDS = 5
ROUTES = """status peers peers?search=person%2077 peers?search=nobody pairing pairing?state=member
conversations conversations?peer=100 traces traces?after=1000 traces?peer=100 traces?peer=200
traces?conversation=100 traces?only=failed traces?only=unfinished traces/100 cards
cards?kind=question dead-letters schedules workflows usage usage?days=366 usage?peer=100 usage/top
roles audit"""
COMMANDS = "status peers pair conversations traces cards outbox schedules workflows usage audit"


def fill(path, peers, entries):
    """A fifth of all turns are in one conversation. Every peer has one of each other thing."""
    turns, now, text = entries // 2, time.time(), "word " * 40
    question = json.dumps({"type": "input", "text": text, "time": ""}, separators=",:")
    answer = json.dumps({"type": "reply", "text": text, "model": "main/chat"}, separators=",:")
    body = {"type": "approval", "call": "1", "tool": "terminal", "arguments": "{}"}
    face = json.dumps({"id": "", "code": "", "body": body, "language": "en"}, separators=",:")
    spec = json.dumps({"prompt": text, "when": {"cron": "0 9 * * *"}, "brief": {"source": "x"}})
    place = "'telegram', i"
    for_each_peer = [
        f"people (id, created_at) SELECT i, {now}",
        f"identities SELECT {place}, i, 'Person ' || i, 'en'",
        "peers (id, person_id) SELECT i, i",
        f"admissions SELECT {place}, 0, 'Person ' || i, 'en', 'member', 1, 1, {now}",
        f"chats SELECT i, {place}, '', 0, i, i",
        f"conversations (id, peer_id, chat_id, created_at, active_at) SELECT i, i, i, {now}, {now}",
        f"cards (id, chat_id, body, created_at) SELECT i, i, '{face}', {now} + i",
        "outbox (chat_id, body, frees_slot, state, error, created_at) "
        f"SELECT i, '{{}}', 1, 'dead', 'blocked', {now}",
        "schedules (peer_id, code, person_id, channel, account, address, thread, is_group, "
        f"next_at, answer, spec) SELECT i, 'a', i, {place}, i, '', 0, {now + 86400}, '', '{spec}'",
        f"audit (at, actor, address, action, target) SELECT {now}, 'token', '', 'admit', i",
    ]
    whose = f"{FIRST} + (i % 5 > 0) * (i / 5 * 4 + i % 5) % {peers}"
    with contextlib.closing(sqlite3.connect(path)) as database, database:

        def insert(rows, count):
            numbers = f"SELECT {FIRST} UNION ALL SELECT i + 1 FROM n LIMIT {count}"
            database.execute(f"WITH RECURSIVE n(i) AS ({numbers}) INSERT INTO {rows} FROM n")

        for rows in for_each_peer:
            insert(rows, peers)
        insert(
            "turns (id, conversation_id, chat_id, person_id, account, ordered, state, failure, "
            f"started_at, ended_at) SELECT i, {whose}, {whose}, {whose}, {whose}, 0, 'done', "
            f"CASE WHEN i < 110 THEN 'auth' END, {now}, {now + 1}",
            turns,
        )
        for offset, entry in enumerate((question, answer)):
            insert(f"entries SELECT {whose}, 2 * i + {offset}, i, '{entry}', {now}", turns)
        today, amounts = datetime.now(UTC), "0, 'main/chat', 2, 4000, 100, 0, 0, 0, 0.01"
        # As at a month's end, when everyone has spoken on each of its days.
        for day in range(DAYS):
            number = f"{today.replace(day=1) + timedelta(day):%Y%m%d}"
            for payer in ("i, i", "i, 0", "0, i"):
                insert(f"spending SELECT {number}, {payer}, {amounts}", peers)
            database.execute(f"INSERT OR IGNORE INTO spending SELECT {number}, 0, 0, {amounts}")


def children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


async def filled(ready, peers, entries):
    await ready.gateway.stop()
    fill(ready.gateway.home / "peergate.db", peers, entries)
    await ready.gateway.start()
    return Admin(ready.gateway)


async def measure(peers, entries):
    async with stage("telegram", "openai") as ready:
        gateway, admin = ready.gateway, await filled(ready, peers, entries)

        async def timed(name, work, rounds=ROUNDS):
            walls, cpu = [], ready.cpu + children_cpu()
            for _ in range(rounds):
                began = time.perf_counter()
                await work()
                walls.append(1000 * (time.perf_counter() - began))
            cpu = 1000 * (ready.cpu + children_cpu() - cpu) / rounds
            print(
                f"{name:36}{statistics.median(walls):8.0f}{max(walls):8.0f}{cpu:8.0f}", flush=True
            )

        async def command(name):
            assert not (await gateway.cli(name)).stderr.startswith(("peergate:", "Traceback"))

        print(f"{'ms':36}{'median':>8}{'worst':>8}{'CPU':>8}")
        await timed("the first request", lambda: admin.get("/session"), 1)
        for route in ROUTES.split():
            await timed(route, lambda route=route: admin.get(f"/{route}"))
        for name in COMMANDS.split():
            await timed(f"peergate {name}", lambda name=name: command(name))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=int, default=10_000)
    parser.add_argument("--entries", type=int, default=1_000_000)
    options = parser.parse_args()
    asyncio.run(measure(options.peers, options.entries))
