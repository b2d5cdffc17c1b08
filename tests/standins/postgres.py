"""A real PostgreSQL server on a free loopback port, with a database for each test."""

import contextlib
import functools
import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg

from gateway.store.postgres import Postgres
from gateway.store.postgres_format import ALONE

from .serving import PATIENCE, free_port
from .tether import tether

_FILL = """
CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN RAISE disk_full USING MESSAGE = 'could not extend file: No space left'; END $$;
DO $$ DECLARE name text; BEGIN
    FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename != 'nodes'
    LOOP EXECUTE format('CREATE TRIGGER no_room BEFORE INSERT OR UPDATE ON %I '
        'FOR EACH ROW EXECUTE FUNCTION no_room()', name);
    END LOOP;
END $$"""


def _programs():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    assert any(found), "The tests need PostgreSQL's server: `python3 tasks.py test` installs it."
    return Path(next(filter(None, found))).parent


class PostgresServer:
    """Serves inside a `with` block. Unless `durable`, it does not wait for the disk."""

    password = "a-password-for-postgres-0123"

    def __init__(self, durable=False, **settings):
        self.port, self._names = free_port(), itertools.count()
        self._connections = {}  # making one costs more than most queries
        self._settings = {"fsync": durable, "shared_buffers": "32MB"} | settings

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self._as = {"cwd": self._folder, "stdin": subprocess.DEVNULL}
        (self._folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # as which it refuses to run
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        options = "-D data -U peergate -A password --pwfile password -E UTF8 --locale C.UTF-8 -N"
        subprocess.run(
            [_programs() / "initdb", *options.split()], check=True, capture_output=True, **self._as
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self._folder)

    def start(self):
        settings = {"listen_addresses": "127.0.0.1", "port": self.port} | self._settings
        options = [f"--{name}={value}" for name, value in settings.items()]
        with (self._folder / "log").open("ab") as log:
            command = [_programs() / "postgres", "-D", "data", "-k", "", *options]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._as)
        tether(self.process, signal.SIGQUIT, self._folder)
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                return self.query("SELECT 1")
            except psycopg.OperationalError:
                assert time.monotonic() < deadline, self.log
                time.sleep(0.05)

    def stop(self, how=signal.SIGINT):
        """SIGQUIT is a crash."""
        for database in list(self._connections):
            self._disconnect(database)
        self.process.send_signal(how)
        self.process.wait()

    @property
    def log(self):
        return (self._folder / "log").read_text(errors="replace")

    def url(self, database="postgres"):
        return f"postgresql://peergate:{self.password}@127.0.0.1:{self.port}/{database}"

    def query(self, sql, database="postgres"):
        cursor = self.connection(database).execute(sql)
        return cursor.fetchall() if cursor.description else []

    def connection(self, database):
        """It commits each statement, and is kept until the database is dropped."""
        with contextlib.suppress(KeyError, psycopg.OperationalError):
            self._connections[database].execute("")  # a test may have cut it
            return self._connections[database]
        self._disconnect(database)
        made = psycopg.connect(self.url(database), autocommit=True, prepare_threshold=None)
        return self._connections.setdefault(database, made)

    def create(self, prepared=False):
        """Return the name of a new database: an empty one, or as a first start leaves it."""
        name = f"test_{next(self._names)}"
        template = self._prepared if prepared else "template1"
        can_choose = self.connection("postgres").info.server_version >= 150_000
        cheaply = "STRATEGY file_copy" if can_choose and not self._settings["fsync"] else ""
        self.query(f"CREATE DATABASE {name} TEMPLATE {template} {cheaply}")
        return name

    def drop(self, name):
        self._disconnect(name)
        self.query(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")

    def refuse_writes(self, name, refusing):
        """With a full disk's error. A node's own row still fits on its page."""
        change = _FILL if refusing else "DROP FUNCTION no_room CASCADE"
        self.query(f"{ALONE}; {change}", name)

    @functools.cached_property
    def _prepared(self):
        Postgres(self.url(name := self.create())).close()
        return name

    def _disconnect(self, database):
        if connection := self._connections.pop(database, None):
            connection.close()
