"""Pruning takes what has done its job, and nothing else."""

import os
import time

import pytest
from sqlalchemy import insert, text

from gateway.home import Home
from gateway.housekeeping import Housekeeper
from gateway.store import outbox, reserve, upkeep
from gateway.store.outbox import File, Post
from gateway.store.schema import metadata
from gateway.store.sqlite import Sqlite

DAY = 86400


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def put(connection, table, **values):
    connection.execute(insert(metadata.tables[table]), values)


def left(connection, query):
    return set(connection.scalars(text(f"SELECT {query}")))


def ago(days):
    return time.time() - days * DAY


async def test_rows(home, database, connection):
    for n in range(1300):  # more than two pages
        put(connection, "seen", channel="ab"[n % 2], key=str(n), at=ago(4 if n % 100 else 2))
    for key, expires_at in (("over", ago(1)), ("fresh", ago(-1)), ("lasting", None)):
        put(connection, "notes", channel="a", key=key, value="", address="", expires_at=expires_at)
    for number, peer in enumerate([1, 2, None, None, None], 1):
        place = {"channel": "a", "address": str(number), "thread": "", "is_group": False}
        put(connection, "chats", id=number, peer_id=peer, **place)
    put(connection, "cards", id="open", chat_id=3, body="", created_at=ago(400))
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
        put(connection, "outbox", chat_id=chat, created_at=ago(days), **letter)
    turn = {"chat_id": 1, "person_id": 1, "account": "", "ordered": False, "started_at": 0}
    for number, state in ((1, "done"), (2, "waiting")):
        put(connection, "turns", id=number, conversation_id=1, state=state, **turn)
    wanted = {"open": 3, "dead's": 4, "turn 2": 1, "progress 2": 1}
    for name, chat in (wanted | {"turn 1": 1, "progress 1": 1, "closed": 1}).items():
        put(connection, "slots", chat_id=chat, name=name, message_id="1")
    for number in range(10, 660):  # a chat's children come first, and must not hide the runs
        parent, days = (1, 99) if number < 600 else (None, 29 if number < 650 else 27)
        put(
            connection,
            "conversations",
            id=number,
            peer_id=1,
            chat_id=1,
            created_at=0,
            active_at=ago(days),
        )
        errand = {"key": str(number), "asked": 1, "state": "answered", "answer": ""}
        put(connection, "errands", conversation_id=number, parent_turn=parent, **errand)

    await Housekeeper(home, database).prune_rows()
    assert left(connection, "key FROM seen") == {str(n) for n in range(0, 1300, 100)}
    assert left(connection, "key FROM notes") == {"fresh", "lasting"}
    assert left(connection, "id FROM chats") == {1, 2, 3, 4}
    dead = {"dead", "a dead question", "long held", "long behind it"}
    assert left(connection, "body FROM outbox WHERE state = 'dead'") == dead
    assert left(connection, "body FROM outbox") - dead == {"waiting for its channel", "behind it"}
    assert left(connection, "name FROM slots") == wanted.keys()
    assert left(connection, "id FROM conversations") == {*range(10, 600), *range(650, 660)}


def test_no_transaction_reads_more_as_a_table_grows(connection, effort):
    def most_steps(count):
        numbers = f"WITH RECURSIVE n(i) AS (SELECT {count} UNION ALL SELECT i + 1 FROM n"
        for rows in (
            f"seen SELECT {count}, i, {ago(0)}",
            "slots SELECT i, i, ''",
            "cards (id, chat_id, body, created_at) SELECT i, i, '', 0",
            f"chats (id, channel, address, thread, is_group) SELECT i, {count}, i, '', false",
            "outbox (chat_id, body, state, frees_slot, created_at) "
            f"SELECT i, '', 'dead', true, {ago(40)}",
        ):
            connection.execute(text(f"{numbers} WHERE i < {2 * count}) INSERT INTO {rows} FROM n"))
        most = 0
        for chore in upkeep.CHORES:
            place = True
            while place:
                place = None if place is True else place
                place, steps = effort(lambda tx: chore(tx, place))  # noqa: B023
                most = max(most, steps)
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
