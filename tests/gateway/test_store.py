"""The database's format, and its transactions."""

import asyncio
import contextlib
import importlib
import pkgutil

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from gateway import store
from gateway.store import conversations, fulltext, inbox, migrate, people
from gateway.store.schema import metadata
from gateway.store.sqlite import Sqlite
from runtime.entries import Reply


@pytest.fixture
def database(tmp_path):
    with contextlib.closing(Sqlite(tmp_path / "test.db")) as opened:
        yield opened


def test_the_migrations_build_the_schema(tmp_path):
    for module in pkgutil.iter_modules(store.__path__):  # each declares its own tables
        importlib.import_module(f"gateway.store.{module.name}")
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
