"""The database's format, and its transactions."""

import asyncio

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from channels.events import Chat
from channels.forms.fields import Form
from channels.protocol import Note
from gateway.cards.kinds import Face, Menu
from gateway.store import (
    cards,
    chats,
    conversations,
    fulltext,
    inbox,
    listing,
    memories,
    migrate,
    notes,
    people,
    survey,
)
from gateway.store.schema import metadata
from runtime.entries import Reply


def test_the_migrations_build_the_schema(tmp_path):
    migrate.declare_tables()
    with create_engine(f"sqlite:///{tmp_path}/test.db").begin() as connection:
        connection.exec_driver_sql("BEGIN")
        migrate.run_migrations(connection)
        options = {
            "compare_server_default": True,
            "include_name": lambda name, kind, _: kind != "table" or fulltext.SUFFIX not in name,
        }
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, metadata) == []


async def test_a_failing_transaction_leaves_nothing_and_spares_its_batch(database):
    def see(tx, key, fail=False):
        first = inbox.first_sight(tx, "bot", key)
        if fail:
            raise ValueError(key)
        return first

    batch = [database.run(see, str(n), fail=n == 25) for n in range(50)]
    outcomes = await asyncio.gather(*batch, return_exceptions=True)
    assert outcomes.count(True) == 49
    assert isinstance(outcomes[25], ValueError)
    assert [n for n in range(50) if await database.run(see, str(n))] == [25]


async def test_only_the_newest_claim_can_append(database):
    conversation = await database.run(conversations.start, 1, people.Peer(1))
    stale, fresh = [await database.run(conversations.claim, conversation) for _ in range(2)]
    assert await database.run(conversations.append, stale, 1, [Reply("late")]) is None
    assert await database.run(conversations.append, fresh, 1, [Reply("kept")])
    assert await database.run(conversations.read, conversation, 0, 9) == [(1, 1, Reply("kept"))]


def test_text_is_ordered_by_code_point_and_searched_as_typed(database):
    keys = ["a/", "a/B", "a/a", "a/é", "a/\U0001f600"]

    def work(tx):
        notes.put(tx, "bot", [Note(key, "") for key in ["A/c", "a0", "ab", "a", *reversed(keys)]])
        assert list(notes.under(tx, "bot", "a/")) == [key[2:] for key in keys]
        page = notes.under(tx, "bot", "a/", after=keys[0][2:], most=2)
        assert list(page) == [key[2:] for key in keys[1:3]]
        for name in ("Ann", "100%", "back\\slash", "a_n"):
            people.own_peer_id(tx, people.meet(tx, "bot", name, name, "").id)
        for typed, name in (("aNN", "Ann"), ("%", "100%"), ("\\", "back\\slash"), ("A_", "a_n")):
            assert [row.name for row in survey.peers_page(tx, 2**62, 9, typed)] == [name]

    database.run_now(work)


def test_odd_values_are_stored_and_pass_for_nothing_else(database):
    def work(tx):
        people.meet(tx, "bot", "ann", "A\0nn", "")
        assert people.find(tx, "bot", "ann").name in ("A\0nn", "A\ufffdnn")
        assert people.find(tx, "bot", "ann\0") is None
        memories.add(tx, "shelf", 2**40, 2**40, "Likes tea")
        assert memories.newest(tx, 1, 9, skip=2**40) == listing.page(tx, 1, 2**40, 9) == []
        memories.set_vectors(tx, "m", memories.unembedded(tx, "m", 9), [b"\0\xff\\"])
        assert memories.vectors(tx, "m", 1, 0, 9) == [(2**32 + 1, b"\0\xff\\", 1)]

    database.run_now(work)


def test_rows_keep_their_order_when_they_are_changed(database):
    def work(tx):
        threads = [chats.ensure(tx, "bot", Chat("g", True, name)) for name in "cab"]
        for chat in reversed(threads):
            chats.set_peer(tx, chat, 1)
        assert [chat.thread for chat in chats.of_peer(tx, 1)] == list("cab")
        for name in "cab":
            cards.add(tx, cards.Card(Face(name, name, Menu("", Form("", ()), []), "en"), 1))
        tx.now -= 1  # another node's clock
        cards.change(tx, first := cards.get(tx, "c"), first.face)
        assert [card.face.id for card in cards.in_chat(tx, 1)] == list("abc")

    database.run_now(work)
