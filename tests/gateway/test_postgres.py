"""What only a server has: its format, transactions side by side, and a connection to lose."""

import asyncio
import contextlib
import threading
from datetime import date

import pytest
from sqlalchemy import text

from channels.events import Chat
from gateway.home import Fatal
from gateway.store import audit, chats, leases, memories, migrate, outbox, spending
from gateway.store.database import Scope, Unknown
from gateway.store.postgres import Postgres
from gateway.store.postgres_format import ALONE
from gateway.store.postgres_line import Line
from gateway.store.spending import Payer, Used
from tests.standins.serving import PATIENCE, until

pytestmark = pytest.mark.parametrize("database", ["postgresql"], indirect=True)

SHAPE = """
SELECT table_name || ' ' || column_name, concat_ws(' ', udt_name, collation_name, is_nullable,
    column_default) FROM information_schema.columns WHERE table_schema = 'public'
UNION ALL SELECT replace(indexname, '_pkc', '_pkey'), replace(indexdef, '_pkc', '_pkey')
    FROM pg_indexes WHERE schemaname = 'public'
UNION ALL SELECT attrelid::regclass || ' unsampled', string_agg(attname, ' ' ORDER BY attname)
    FROM pg_attribute WHERE attstattarget = 0 AND attnum > 0
    AND attrelid::regclass::text NOT LIKE 'pg%' GROUP BY 1
UNION ALL SELECT 'revision', version_num FROM alembic_version"""


def joined(database):
    database.node = database.run_now(lambda tx: leases.join(tx, "node", 600))
    return database


def write(tx):
    audit.add(tx, "", "", "", "")


def written(tx):
    return len(audit.page(tx, 2**62, 99))


async def test_nodes_migrate_once_to_what_a_new_database_has(database, postgres, monkeypatch):
    url = postgres.url(name := postgres.create())
    with contextlib.closing(Line(url)) as line:
        with line.transaction() as connection, monkeypatch.context() as older:
            older.setattr(migrate, "REVISION", "0001")
            migrate.run_migrations(connection)
            leases.metadata.create_all(connection)
        node = line.run(lambda tx: leases.join(tx, "older", 600))
        with pytest.raises(Fatal, match="nodes of an older Peergate are running"):
            Postgres(url)
        line.run(lambda tx: leases.dismiss(tx, node))

        waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
        with line.transaction(f"SET idle_in_transaction_session_timeout = 0; {ALONE}"):
            starts = asyncio.gather(*(asyncio.to_thread(Postgres, url) for _ in range(3)))
            await until(lambda: len(postgres.query(waiting)) == 3)  # each has seen the old format
    for started in await starts:
        started.close()
    assert dict(postgres.query(SHAPE, name)) == dict(postgres.query(SHAPE, "store"))

    postgres.query("UPDATE alembic_version SET version_num = '9999'", name)
    with pytest.raises(Fatal, match="written by a newer Peergate"):
        Postgres(url)
    postgres.drop(name)

    postgres.query("CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'")
    with pytest.raises(Fatal, match="encoded as LATIN1, and UTF8 is needed"):
        Postgres(postgres.url("latin"))
    postgres.drop("latin")


async def test_work_that_leaves_its_scope_is_run_again_and_stored_once(database):
    here, there = [(await database.run(chats.ensure, "bot", Chat(name))).id for name in "ab"]
    signals, tries = [], []
    joined(database).on_signal = signals.append

    def work(tx, reach):
        tries.append(tx.narrow)
        write(tx)
        reach(tx)

    def fail_once(tx):
        tx.run(text(f"SELECT 1 / {int(not tx.narrow)}"))

    for reach, narrow in (
        (lambda tx: outbox.add(tx, here, outbox.Post("ours")), [True]),
        (lambda tx: outbox.add(tx, there, outbox.Post("theirs")), [True, False]),
        (lambda tx: tx.widen(), [True, False]),
        (fail_once, [True, False]),
    ):
        tries.clear()
        await database.within(Scope(here), work, reach)
        assert tries == narrow
    assert await database.read(written) == 4
    assert [signal.id for signal in signals] == [here, there]

    # What is queued beside it does not have the whole database too.
    queued = threading.Event()
    database.run(lambda tx: queued.wait())
    batch = [database.read(do) for do in (lambda tx: tx.narrow, lambda tx: tx.widen() or tx.narrow)]
    queued.set()
    assert await asyncio.gather(*batch) == [True, False]


async def test_one_nodes_open_batch_holds_up_no_others_charge_and_no_scrub(database, postgres):
    day, charged, release = date(2027, 3, 14), threading.Event(), threading.Event()

    def charge(tx, payer):
        tx.run(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
        spending.add(tx, day, Payer(payer, payer), "m", Used(1))
        if payer == 1:
            charged.set()
            release.wait()

    with contextlib.closing(joined(Postgres(database.url))) as other:
        slow = joined(database).within(Scope(), charge, 1)
        try:
            await until(charged.is_set)
            await asyncio.wait_for(other.within(Scope(), charge, 2), PATIENCE)
            await asyncio.wait_for(asyncio.to_thread(other.scrub), PATIENCE)
        finally:
            release.set()
    await slow
    assert (await database.read(spending.counted, Payer(), day, True)).calls == 2


def test_a_scrub_frees_deleted_rows_and_no_sample_of_them_is_kept(database, postgres):
    database.run_now(lambda tx: memories.add(tx, "other", 2, 1, "Kept"))
    for text_ in ("A quetzal", "The quetzal"):
        database.run_now(lambda tx: memories.add(tx, memories.own(1), 1, 1, text_))  # noqa: B023
    postgres.query("ANALYZE memories", "store")
    database.run_now(lambda tx: memories.erase(tx, 1))
    database.scrub()
    postgres.query("CREATE EXTENSION pageinspect", "store")
    rows = "SELECT t_data FROM heap_page_items(get_raw_page('memories', 0)) WHERE lp_flags = 1"
    [(kept,)] = postgres.query(rows, "store")
    assert b"Kept" in kept
    assert "quetzal" not in str(postgres.query("SELECT s::text FROM pg_stats s", "store"))


def test_what_text_cannot_hold_is_replaced(database):
    database.run_now(lambda tx: audit.add(tx, "a\0b", "c\ud83dd", "", ""))
    [row] = database.run_now(lambda tx: audit.page(tx, 9, 9))
    assert (row.actor, row.address) == ("a\ufffdb", "c\ufffdd")


class Cutter:
    """A proxy that cuts one connection at its next COMMIT, before or after the server has it."""

    def __init__(self, port):
        self._port, self.cuts = port, None

    async def serve(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
        is_cut = False

        async def answer():
            with contextlib.closing(writer), contextlib.suppress(OSError):
                while (data := await far_reader.read(65536)) and not is_cut:
                    writer.write(data)

        answering = asyncio.create_task(answer())
        with contextlib.closing(far_writer), contextlib.suppress(OSError):
            while data := await reader.read(65536):
                if self.cuts and b"COMMIT" in data:
                    when, self.cuts, is_cut = self.cuts, None, True
                    if when == "before":
                        break
                far_writer.write(data)
        await answering


async def test_work_whose_commit_is_cut_is_stored_once(database, postgres):
    cutter = Cutter(postgres.port)
    async with await asyncio.start_server(cutter.serve, "127.0.0.1", 0) as proxy:
        port = proxy.sockets[0].getsockname()[1]
        node = await asyncio.to_thread(
            Postgres, database.url.replace(f":{postgres.port}/", f":{port}/")
        )
        try:
            node.node, tries = await node.run(leases.join, "node", 600), []

            def work(tx):
                write(tx)
                tries.append(cutter.cuts)
                return "its result"

            for when in ("before", "after"):
                cutter.cuts = when
                assert await node.run(work) == "its result"
            assert tries == ["before", None, "after"]
            assert await database.read(written) == 2

            node.node, cutter.cuts = None, "after"  # a command has no row to ask
            with pytest.raises(Unknown):
                await node.insist(work)
            assert await database.read(written) == 3
        finally:
            await asyncio.to_thread(node.close)
