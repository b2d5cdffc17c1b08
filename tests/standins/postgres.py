"""A real PostgreSQL server on a free loopback port, with a database for each test."""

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

from .serving import PATIENCE, free_port


def _programs():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    assert any(found), "The tests need PostgreSQL's server: `python3 tasks.py test` installs it."
    return Path(next(filter(None, found))).parent


class PostgresServer:
    """Serves inside a `with` block. Unless `durable`, it does not wait for the disk."""

    password = "a-password-for-postgres-0123"

    def __init__(self, durable=False, **settings):
        self.port, self._names = free_port(), itertools.count()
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
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                return self.query("SELECT 1")
            except psycopg.OperationalError:
                assert time.monotonic() < deadline, self.log
                time.sleep(0.05)

    def stop(self, how=signal.SIGINT):
        """SIGQUIT is a crash."""
        self.process.send_signal(how)
        self.process.wait()

    @property
    def log(self):
        return (self._folder / "log").read_text(errors="replace")

    def url(self, database="postgres"):
        return f"postgresql://peergate:{self.password}@127.0.0.1:{self.port}/{database}"

    def query(self, sql, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def create(self):
        """Return the name of a new, empty database."""
        self.query(f"CREATE DATABASE {(name := f'test_{next(self._names)}')}")
        return name

    def drop(self, name):
        self.query(f"DROP DATABASE {name} WITH (FORCE)")
