"""Pruning takes what has done its job, and nothing else."""

import contextlib
import os
import sqlite3
import time

import pytest

from gateway.home import Home
from gateway.housekeeping import Housekeeper
from gateway.store import outbox, reserve, upkeep
from gateway.store.outbox import File, Post
from gateway.store.sqlite import Sqlite

DAY = 86400


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


@pytest.fixture
def database(home):
    with contextlib.closing(Sqlite(home.database)) as opened:
        yield opened


@pytest.fixture
def rows(home, database):
    with contextlib.closing(sqlite3.connect(home.database, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous=OFF")
        yield connection


def put(rows, table, **values):
    marks = ", ".join("?" * len(values))
    rows.execute(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", [*values.values()])


def left(rows, query):
    return {row[0] for row in rows.execute(f"SELECT {query}")}


def ago(days):
    return time.time() - days * DAY


async def test_rows(home, database, rows):
    for n in range(1300):  # more than two pages
        put(rows, "seen", channel="ab"[n % 2], key=n, at=ago(4 if n % 100 else 2))
    for key, expires_at in (("over", ago(1)), ("fresh", ago(-1)), ("lasting", None)):
        put(rows, "notes", channel="a", key=key, value="", address="", expires_at=expires_at)
    for number, peer in enumerate([1, 2, None, None, None], 1):
        place = {"channel": "a", "address": number, "thread": "", "is_group": False}
        put(rows, "chats", id=number, peer_id=peer, **place)
    put(rows, "cards", id="open", chat_id=3, body="", created_at=ago(400))
    for body, chat, state, days, slot in (
        ("long dead", 1, "dead", 91, None),
        ("dead", 4, "dead", 89, "dead's"),
        ("a dead question", 3, "dead", 400, "open"),
        ("waiting for its channel", 1, "waiting", 400, None),
        ("long held", 2, "held", 100, None),
        ("long behind it", 2, "waiting", 31, None),
        ("behind it", 2, "waiting", 29, None),
    ):
        letter = {"body": body, "state": state, "slot": slot, "frees_slot": True}
        put(rows, "outbox", chat_id=chat, created_at=ago(days), **letter)
    turn = {"chat_id": 1, "person_id": 1, "account": "", "ordered": False, "started_at": 0}
    for number, state in ((1, "done"), (2, "waiting")):
        put(rows, "turns", id=number, conversation_id=1, state=state, **turn)
    wanted = {"open": 3, "dead's": 4, "turn 2": 1, "progress 2": 1}
    for name, chat in (wanted | {"turn 1": 1, "progress 1": 1, "closed": 1}).items():
        put(rows, "slots", chat_id=chat, name=name, message_id="1")
    for number in range(10, 660):  # a chat's children come first, and must not hide the runs
        parent, days = (1, 99) if number < 600 else (None, 29 if number < 650 else 27)
        put(
            rows,
            "conversations",
            id=number,
            peer_id=1,
            chat_id=1,
            created_at=0,
            active_at=ago(days),
        )
        errand = {"key": number, "asked": 1, "state": "answered", "answer": ""}
        put(rows, "errands", conversation_id=number, parent_turn=parent, **errand)

    await Housekeeper(home, database).prune_rows()
    assert left(rows, "key FROM seen") == {str(n) for n in range(0, 1300, 100)}
    assert left(rows, "key FROM notes") == {"fresh", "lasting"}
    assert left(rows, "id FROM chats") == {1, 2, 3, 4}
    dead = {"dead", "a dead question", "long held", "long behind it"}
    assert left(rows, "body FROM outbox WHERE state = 'dead'") == dead
    assert left(rows, "body FROM outbox") - dead == {"waiting for its channel", "behind it"}
    assert left(rows, "name FROM slots") == wanted.keys()
    assert left(rows, "id FROM conversations") == {*range(10, 600), *range(650, 660)}


def test_no_transaction_reads_more_as_a_table_grows(database, rows):
    def most_steps(count):
        rows.execute("BEGIN")
        for n in range(count):
            put(rows, "seen", channel=count, key=n, at=ago(0))
            put(rows, "slots", chat_id=count + n, name=f"{count} {n}", message_id="")
            put(rows, "cards", id=f"{count} {n}", chat_id=count + n, body="", created_at=0)
            put(rows, "chats", id=count + n, channel=count, address=n, thread="", is_group=False)
            letter = {"body": "", "state": "dead", "frees_slot": True, "created_at": ago(40)}
            put(rows, "outbox", chat_id=count + n, **letter)
        rows.execute("COMMIT")
        steps = []
        database._connection.connection.set_progress_handler(lambda: steps.append(1), 100)
        most = 0
        for chore in upkeep.CHORES:
            place = True
            while place:
                steps.clear()
                place = None if place is True else place
                place = database.run_now(lambda tx: chore(tx, place))  # noqa: B023
                most = max(most, len(steps))
        return most

    assert most_steps(600) * 1.2 > most_steps(3000)


async def test_files(home, database):
    (outgoing := home.peer(1) / "outgoing").mkdir(parents=True)
    (backups := home.path / "backups").mkdir()
    ages = {outgoing / "stray": 2, outgoing / "owed": 2, outgoing / "just made": 0}
    ages |= {backups / "format-0001.db": 31, backups / "format-0002.db": 29}
    ages |= {backups / "peergate-20200101-000000.tar.gz": 999}
    for path, days in ages.items():
        path.touch()
        os.utime(path, (ago(days), ago(days)))
    await database.run(lambda tx: [outbox.add(tx, 1, Post("text")) for _ in range(600)])
    await database.run(outbox.add, 1, Post(file=File("a", "en", "peers/1/outgoing/owed")))
    await Housekeeper(home, database).prune_files()
    assert {path.name for path in ages if not path.exists()} == {"stray", "format-0001.db"}


def test_the_reserve_is_not_spent_while_there_is_room(home):
    reserve.keep(home.path)
    Sqlite(home.database).close()
    assert (home.path / reserve.NAME).stat().st_blocks * 512 >= reserve.SIZE
    (home.path / reserve.NAME).unlink()
