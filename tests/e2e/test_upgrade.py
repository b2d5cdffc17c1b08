"""A home that a released version wrote opens whole. `released/` has a dump for each format."""

import contextlib
import json
import sqlite3
import stat
from pathlib import Path

import pytest
from sqlalchemy import create_engine

from gateway.home import Fatal
from gateway.store import migrate
from gateway.store.schema import REVISION
from gateway.store.sqlite import Sqlite
from tests.standins.jobs import alter, asks, obedient
from tests.standins.marks import sqlite_only
from tests.standins.workflows import Caller, route, step


def released(path, revision="0001"):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode=WAL")
        database.execute("PRAGMA synchronous=OFF")
        dump = Path(__file__).parent / f"released/{revision}.sql"
        database.executescript(dump.read_text("utf-8"))
    return path


def query(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@sqlite_only
async def test_the_first_format(gateway, model, telegram, ann, bob, olga):
    telegram.expect_refusal("message to edit not found")  # this one never showed the old cards
    entries = query(released(gateway.home / "peergate.db"), "SELECT * FROM entries")
    await gateway.start()
    [copy] = (gateway.home / "backups").iterdir()
    assert str(copy) in gateway.output
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600
    assert query(copy, "SELECT * FROM alembic_version") == [("0001",)]
    assert query(copy, "SELECT * FROM entries") == entries

    ann.says("and now?")
    await ann.sees("You said: and now?")
    assert all(f"Fact {number}:" in model.requests[-1].text for number in range(8))

    olga.says("after a rewind")
    await olga.sees("You said: after a rewind")
    assert "keep this" in model.requests[-1].text
    assert "drop this" not in model.requests[-1].text

    bob.says("yes")  # to a form that is half filled in
    await bob.sees("You said: plan a trip")
    assert json.loads(model.requests[-1].results[0]) == {"city": "Lyon", "sure": True}


@sqlite_only
async def test_the_format_of_version_0_2(gateway, model, telegram, ann, bob):
    telegram.expect_refusal("message to edit not found")
    released(gateway.home / "peergate.db", "0009")
    alter(gateway, "UPDATE workflow_runs SET expires_at = 1e10")
    alter(gateway, "UPDATE schedules SET next_at = 1e10")
    alter(gateway, "UPDATE conversations SET stirred_at = NULL")
    alter(gateway, "DELETE FROM seen")  # this Telegram numbers its updates from the start again
    alter(gateway, "UPDATE spending SET day = strftime('%Y%m%d')")
    model.respond, caller = obedient, Caller(gateway)
    flow = {"trigger": route("/go"), "steps": [step("one", "Sort {{payload.what}}")]}
    await gateway.start(workflows={"triage": flow}, memory={"embedding_model": ""})

    again = await caller.asks("/go", {"what": "socks"}, headers={"Idempotency-Key": "first"})
    assert (again.json["id"], model.requests) == ("f3c085def01207732090", [])
    for command, shown in (("/usage", "9.94"), ("/schedules", "Water the plants")):
        ann.says(command)
        await ann.sees(shown)
    for tool, query, found in (
        ("memory_search", "running", "Runs daily in Zürich"),
        ("memory_search", "团子", "家里的猫叫团子"),
        ("history_search", "北京南站", "number 4711"),
    ):
        asks(ann, tool, query=query)
        assert found in (await ann.sees("Result: ")).text
    bob.says("Black")  # to a card that was left open
    assert "Black" in (await bob.sees("Result: ")).text


@sqlite_only
async def test_a_command_does_not_migrate_under_an_older_gateway(gateway):
    path = released(gateway.home / "peergate.db")
    with contextlib.closing(sqlite3.connect(path)) as older:
        assert older.execute("SELECT * FROM alembic_version").fetchall() == [("0001",)]
        status, _, told = await gateway.cli("pair")
        assert (status, "an older Peergate" in told) == (1, True)
        assert older.execute("SELECT * FROM alembic_version").fetchall() == [("0001",)]


def test_with_no_backup_or_with_a_failure_nothing_is_migrated(tmp_path):
    path = released(tmp_path / "peergate.db")
    (tmp_path / "backups").write_text("in the way")
    before = contents(tmp_path)
    with pytest.raises(Fatal, match="cannot first be copied"):
        Sqlite(path)
    assert contents(tmp_path) == before

    (tmp_path / "backups").unlink()
    query(path, "CREATE TABLE schedules (foreign_one)")  # which a late migration trips over
    tables = query(path, "SELECT * FROM sqlite_master")
    for _ in range(2):
        with pytest.raises(Fatal, match=r"Cannot upgrade .* already exists"):
            Sqlite(path)
    assert query(path, "SELECT * FROM sqlite_master") == tables
    assert len(list((tmp_path / "backups").iterdir())) == 1


@pytest.mark.parametrize("crashed", [False, True])
def test_a_newer_format_is_refused_untouched(tmp_path, crashed):
    (home := tmp_path / "home").mkdir()
    with contextlib.closing(sqlite3.connect(released(tmp_path / "peergate.db"))) as newer:
        newer.executescript("UPDATE alembic_version SET version_num = '9999'")
        before = contents(tmp_path)  # with the change only in the log
    before = before if crashed else contents(tmp_path)
    for name, data in before.items():
        (home / name).write_bytes(data)
    with pytest.raises(Fatal, match="newer Peergate"):
        Sqlite(home / "peergate.db")
    assert contents(home) == before


def test_a_new_home_has_the_schema_that_the_migrations_build(tmp_path):
    def shape(path):
        found = {}
        for kind, name, sql in query(path, "SELECT type, name, sql FROM sqlite_master"):
            if kind == "table":
                columns = query(path, f"SELECT * FROM pragma_table_info('{name}')")
                unique = query(
                    path,
                    f"SELECT group_concat(c.name) FROM pragma_index_list('{name}') i, "
                    "pragma_index_info(i.name) c WHERE i.origin <> 'c' GROUP BY i.name ORDER BY 1",
                )
                traits = [word in sql for word in ("AUTOINCREMENT", "WITHOUT ROWID", "VIRTUAL")]
                found[name] = {column[1:] for column in columns}, unique, traits
            elif sql:
                found[name] = sql
        return found, query(path, "SELECT * FROM alembic_version")

    Sqlite(tmp_path / "new.db").close()
    with create_engine(f"sqlite:///{tmp_path}/migrated.db").begin() as connection:
        connection.exec_driver_sql("BEGIN")
        migrate.run_migrations(connection)
    assert shape(tmp_path / "new.db") == shape(tmp_path / "migrated.db")
    assert shape(tmp_path / "new.db")[1] == [(REVISION,)]
