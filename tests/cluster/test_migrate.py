"""An operator moves a home into a cluster, looks after it there, and leaves again."""

import contextlib
import json
import shutil
import sqlite3

import pytest

from gateway.cluster import moving
from gateway.home import Fatal, Home
from gateway.store import snapshots
from gateway.store.database import StoreError
from gateway.store.fulltext import Index
from gateway.store.postgres import Postgres
from gateway.store.postgres_transfer import Transfer
from gateway.store.sqlite import Sqlite
from tests.cluster.test_live import ready
from tests.e2e.test_cards import TEA
from tests.e2e.test_memory import KEYWORDS, sends, uses
from tests.e2e.test_upgrade import query, released
from tests.standins.launching import Forked
from tests.standins.models import say
from tests.standins.serving import free_port, until


@pytest.fixture
def backend():
    """The tests say when the cluster begins."""
    return "sqlite"


@pytest.fixture
def command(gateway, tmp_path, postgres, shared_redis):
    """Run one to its end with these variables, and return all that it printed."""

    async def run(*arguments, status=0, **variables):
        gateway._write_config()
        (log := tmp_path / "command.log").write_text("")
        variables = {f"PEERGATE_{name.upper()}": str(value) for name, value in variables.items()}
        process = Forked(list(arguments), gateway.env | variables, tmp_path, log)
        try:
            await until(lambda: process.poll() is not None, 60)
        finally:
            process.kill()
        said = log.read_text()
        print(said)
        assert process.returncode == status, said
        for banned in ("Traceback", postgres.password, shared_redis.password, "hunter"):
            assert banned not in said
        return said

    return run


async def test_a_bot_moves_into_a_cluster_is_saved_there_and_comes_back(
    gateway, command, model, postgres, shared_redis, tmp_path, ann, bob, sam, olga
):
    gateway.allow(sam)
    await gateway.start(memory=KEYWORDS)
    await sends(ann, "My locker is 4711, in 北京南站", "You said")
    await sends(ann, "/new", "conversation")
    await uses(model, ann, "memory_write", text="Her dog is Rex, from 上海")
    await uses(model, ann, "schedule", prompt="Water the plants", cron="0 8 1 1 *", timezone="UTC")
    await uses(model, ann, "write_file", path="plan.txt", content="Ann's own")
    assert "4711" in await uses(model, ann, "history_search", query="locker")
    model.will(TEA)
    bob.says("tea?")
    await bob.is_offered("Green", "Black")
    await gateway.delivered()
    gateway.alter("UPDATE sqlite_sequence SET seq = 50 WHERE name = 'peers'")  # since deleted
    spent = gateway.query("SELECT * FROM spending")
    indexed = gateway.query("SELECT count(*) FROM passages_fts")

    async def remembers():
        assert "4711" in await uses(model, ann, "history_search", query="南站 locker")
        assert "Rex" in await uses(model, ann, "memory_search", query="上海")
        assert "Ann's own" in await uses(model, ann, "read_file", path="plan.txt")
        await sends(ann, "/schedules", "Water the plants")

    assert "add [cluster]" in await command("migrate", status=1)
    gateway.use_cluster(postgres, shared_redis)
    cluster = gateway.config.pop("cluster")
    assert "Stop it first" in await command("migrate", status=1, **cluster)
    gateway.kill()
    assert "`peergate migrate`" in await command("run", status=1, **cluster)
    said = await command("migrate", **cluster)
    assert "/forget does not reach" in said
    assert "already" in await command("migrate", **cluster)
    assert "belongs to a cluster" in await command("run", status=1)
    assert b"Rex" not in (gateway.home / "peergate.db").read_bytes()
    [way_back] = (gateway.home / "backups").iterdir()
    assert str(way_back) in said
    assert sorted(query(way_back, "SELECT * FROM spending")) == sorted(spent) != []
    assert sorted(gateway.query("SELECT * FROM spending")) == sorted(spent)
    assert gateway.query("SELECT count(*) FROM passages_fts") == indexed

    await gateway.start(cluster=cluster)
    await remembers()
    model.will(say("Green it is"))
    await bob.taps("Green")
    await bob.sees("Green it is")
    assert json.loads(model.requests[-1].results[0]) == {"tea": "Green"}
    await uses(model, sam, "write_file", path="sam.txt", content="x")
    assert gateway.files("sam.txt") == [gateway.home / "peers/51/workspace/sam.txt"]

    await gateway.delivered()
    await command("backup", archive := str(tmp_path / "cluster.tar.gz"))
    await uses(model, olga, "write_file", path="later.txt", content="x")
    await gateway.delivered()
    assert await gateway.stop() == 0
    said = await command("restore", "--replace", archive)
    assert "run `peergate migrate`" in said
    assert "not be read again" in said  # it knew that a node was running
    assert "holds data already" in await command("migrate", status=1)

    gateway.postgres = None
    await gateway.start(cluster=None)
    await remembers()
    await uses(model, olga, "write_file", path="anew.txt", content="x")
    assert int(gateway.files("anew.txt")[0].parents[1].name) > 52
    await gateway.delivered()
    gateway.kill()
    gateway.use_cluster(postgres, shared_redis)
    await command("migrate")
    await gateway.start()
    await remembers()


def test_a_move_from_the_first_format_is_cut_short_at_each_step(tmp_path, postgres, monkeypatch):
    home, url = Home(tmp_path), postgres.url(name := postgres.create())
    with contextlib.closing(sqlite3.connect(released(home.database))) as database, database:
        database.execute("UPDATE identities SET name = ?", ["a\0b\t\\N\n🙂"])
    entries = query(home.database, "SELECT * FROM entries")

    def cut_short(target, step, after=False):
        def cut(*arguments, real=getattr(target, step)):  # noqa: B008
            if after:
                real(*arguments)
            raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(target, step, cut)
            with pytest.raises(KeyboardInterrupt):
                moving.move(home, url)

    def garbling(self, table, rows, write=Transfer._write):
        tally = write(self, table, rows)
        self.connection.exec_driver_sql("UPDATE entries SET at = at + 0.001 WHERE number = 1")
        return tally

    with monkeypatch.context() as patch:
        patch.setattr(Transfer, "_write", garbling)
        with pytest.raises(StoreError, match="the table entries differs"):
            moving.move(home, url)
    assert not home.token
    cut_short(moving.claim, "write_token", after=True)
    assert postgres.query("SELECT to_regclass('entries')", name) == [(None,)]
    cut_short(snapshots, "vacate")
    postgres.query("INSERT INTO seen VALUES ('a', 'b', 0)", name)
    with pytest.raises(StoreError, match="the table seen differs"):
        moving.move(home, url)
    postgres.query("DELETE FROM seen WHERE channel = 'a'", name)
    assert moving.move(home, url).rows > len(entries)

    assert sorted(postgres.query("SELECT * FROM entries", name)) == sorted(entries)
    assert postgres.query("SELECT DISTINCT name FROM identities", name) == [("a\ufffdb\t\\N\n🙂",)]
    assert query(home.database, "SELECT * FROM alembic_version") > [("9999",)]  # to older versions
    with pytest.raises(Fatal, match="belongs to another database"):
        moving.move(home, postgres.url(postgres.create()))


def test_a_moved_text_is_indexed_as_a_new_one_would_be(tmp_path, postgres):
    home, url = Home(tmp_path), postgres.url(name := postgres.create())
    index, texts = (
        Index("passages"),
        ["", "Trains to 北京南站 and 서울, trains back", "𠀀𠀁 ก็ a 京"],
    )

    def put(tx, first):
        for key, text in enumerate(texts, first):
            index.put(tx, 7, key, text)

    with contextlib.closing(Sqlite(home.database)) as database:
        database.run_now(lambda tx: put(tx, 0))
    with contextlib.closing(sqlite3.connect(home.database)) as database, database:
        database.execute("UPDATE passages_fts SET terms = replace(terms, '+', ' ')")  # as in 0.2.0
    moving.move(home, url)
    with contextlib.closing(Postgres(url)) as database:
        database.run_now(lambda tx: put(tx, len(texts)))
    rows = postgres.query("SELECT terms, listed FROM passages_fts ORDER BY key", name)
    rows = [(terms, sorted(listed)) for terms, listed in rows]
    assert rows[: len(texts)] == rows[len(texts) :]


async def test_nodes_must_share_the_volume_and_commands_find_one(
    gateway, command, nodes, postgres, shared_redis, tmp_path
):
    (handbook := tmp_path / "handbook").mkdir()
    gateway.use_cluster(postgres, shared_redis)
    workspaces = [{"name": "handbook", "path": str(handbook), "allow": ["*"]}]
    gateway.configure(cluster={"lease": 2}, workspaces=workspaces, memory=KEYWORDS)
    assert "No node is running" in await command("doctor", "--offline")
    assert gateway.query("SELECT to_regclass('nodes')") == [(None,)]
    assert not (gateway.home / "cluster").exists()
    [second] = nodes(1)
    await gateway.start()
    await second.start()
    await until(lambda: len(list(gateway.home.glob("cluster/*.listen"))) == 2)
    assert "2 node(s) share this home" in await command("doctor", "--offline")
    assert "already" in await command("migrate")
    assert "overrides" in await command("run", status=1, listen=second.listen)

    async def refused(home=gateway.home):
        return await command("run", status=1, home=home, listen=f"127.0.0.1:{free_port()}")

    (other := tmp_path / "other").mkdir()
    shutil.copy(gateway.home / "config.toml", other)
    assert "is not the home that this database belongs to" in await refused(other)
    released(other / "peergate.db")
    assert "is running on the database" in await command("migrate", status=1, home=other)
    # Every file is there and no lock is, just as on a share that keeps locks to each machine.
    copy = shutil.copytree(gateway.home, tmp_path / "copy")
    assert "its file locks stay on one machine" in await refused(copy)
    handbook.rename(tmp_path / "mounted")
    handbook.mkdir()
    assert f"The workspace {handbook} is not the folder" in await refused()
    (tmp_path / "mounted").replace(handbook)

    assert await gateway.stop() == 0
    assert f":{second.listen.rpartition(':')[2]}/" in await command("console")
    await ready(second)
    assert f"It is running at {second.listen}" in await command("doctor", "--offline")
    assert f"//{second.listen}/chat/web/#" in await command("login", "web")
    [announcement] = gateway.home.glob("cluster/*.listen")
    announcement.rename(announcement.with_name("another-machine.1.listen"))
    assert "No node is running on this machine" in await command("console", status=1)
    assert await second.stop() == 0

    # Nobody has spoken, so the database can still take a home that somebody has.
    await command("migrate", home=other)
    assert "belongs to another database" in await refused()
    (other / "peers/900").mkdir()  # and that home is newer than its database
    assert "telegram:99" in await command("pair", "admit", "99", home=other)
    assert gateway.query("SELECT nextval('peers_id_seq') > 900") == [(True,)]


async def test_a_wrong_url_is_named_without_its_password(gateway, command, postgres, shared_redis):
    url, redis = postgres.url(name := postgres.create()), shared_redis.url
    postgres.query(f"CREATE USER {name} PASSWORD 'hunter2'")
    postgres.query(f"CREATE DATABASE {name}_ascii ENCODING SQL_ASCII TEMPLATE template0")
    postgres.query("REVOKE CREATE ON SCHEMA public FROM PUBLIC", name)
    wrong = {
        url.replace(postgres.password, "hunter2"): "password authentication failed",
        url.replace(postgres.password, "hunter/2@x"): "write @ as %40",
        url.replace(f"peergate:{postgres.password}", f"{name}:hunter2"): "permission denied",
        url.replace(str(postgres.port), str(free_port())): "refused",
        f"{url}_missing": "does not exist",
        f"{url}_ascii": "UTF8 is needed",
        f"{url}?hunter": "the URL is malformed",
    }
    for given, cause in wrong.items():
        said = await command("pair", status=1, database_url=given, redis_url=redis)
        assert cause in said
        assert len(said.splitlines()) <= 2, said
    assert "PEERGATE_REDIS_URL" in await command("pair", status=1, database_url=url)
    given = redis.replace(shared_redis.password, "hunter2")
    assert "does not accept" in await command("run", status=1, database_url=url, redis_url=given)

    away = f"redis://127.0.0.1:{free_port()}"
    await gateway.start(cluster={"database_url": url, "redis_url": away})
    await until(lambda: "Redis cannot be reached" in gateway.output)
