"""The real program in a home of its own, pointed at the stand-ins."""

import asyncio
import contextlib
import os
import re
import shlex
import signal
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import aiohttp
import psutil

from gateway.cluster.claim import claim
from gateway.home import Home
from gateway.store.postgres import Postgres
from gateway.store.sqlite import Sqlite

from . import tomlfile
from .launching import Forked
from .screen import Screen
from .serving import PATIENCE, free_port, until
from .tether import descendants, end, tether

START_PATIENCE = 90  # the SDKs take seconds to import, and far longer on a busy machine


class Finished(NamedTuple):
    status: int
    stdout: str
    stderr: str


class Page(NamedTuple):
    status: int
    body: str


class Gateway:
    """Leaving a `with` block kills it. `config` is written before a start or a command."""

    def __init__(self, folder, platform, model, wire="openai"):
        self.home = folder / "home"
        self.home.mkdir(parents=True)
        self.process = self.postgres = None
        self.expect_traceback = False
        self.cold = "PEERGATE_PROGRAM" in os.environ  # run the command, rather than fork
        self.listen = f"127.0.0.1:{free_port()}"
        self.provider = {"id": "main", "provider": wire, "models": ["chat", "other"]}
        self.provider |= {"api_key": model.key, "base_url": model.base_url(wire)}
        self.config = {
            "providers": [self.provider],
            "defaults": {"chat_model": "main/chat"},
            "channels": {},
            "sandbox": {"kind": "off"},  # its probe takes time
            "server": {"listen": self.listen},
        }
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8", "TZ": "UTC"}
        self.env |= {
            "PEERGATE_HOME": str(self.home),
            "PYTHONUNBUFFERED": "1",
            "HF_HUB_OFFLINE": "1",
        }
        if not self.cold:
            self.env["PYTHONPATH"] = str(Path(__file__).parents[2])
        self._folder, self._model = folder, model
        self._platforms, self._unprepared = [], {}
        self._log = folder / "output.log"
        self._log.touch()
        self._written = None
        self._cli_output = ""
        self._commands_used, self._usual_variables = {"run"}, self._python_variables()
        self.channel = self.add(platform)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        started = descendants(self.process.pid) if self.running else []
        self.kill()
        end(started)  # such as a tool's server that hangs on request

    def add(self, platform, name=None):
        """A channel where person 1 is the owner, and 7 and 8 are members. Returns its table."""
        table = platform.settings() | ({"platform": platform.name} if name else {})
        table |= {
            "allow": [platform.account(7), platform.account(8)],
            "owners": [platform.account(1)],
        }
        self.config["channels"][name or platform.name] = table
        self._platforms.append(platform)
        self._unprepared[name or platform.name] = platform
        platform.log_tail = self.log_tail
        return table

    def configure(self, **changes):
        """Tables merge, None deletes a key, and anything else replaces what was there."""
        tomlfile.merge(self.config, changes)

    def allow(self, *people_or_groups):
        self.channel["allow"] += [str(each.id) for each in people_or_groups]

    def use_variables(self, **more):
        """Do without a configuration file."""
        vendor = self.provider["provider"].upper()
        for key, url in self.config.get("cluster", {}).items():
            self.env[f"PEERGATE_{key.upper()}"] = url
        self.config = None
        self.env |= {
            f"{vendor}_API_KEY": self.provider["api_key"],
            f"{vendor}_BASE_URL": self.provider["base_url"],
            "PEERGATE_MODEL": "chat",
            "PEERGATE_LISTEN": self.listen,
            "TELEGRAM_BOT_TOKEN": self.channel["token"],
            "TELEGRAM_API_BASE": self.channel["api_base"],
        } | more

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    @property
    def output(self):
        """Everything that `peergate run` has printed, over all its starts."""
        return self._log.read_text(errors="replace")

    def log_tail(self):
        state = "running" if self.running else "not running"
        refusals = [f"The model refused: {text}" for text in self._model.refusals]
        return "\n".join([*refusals, f"The gateway is {state}:", *self.output.splitlines()[-40:]])

    def problems(self):
        """What it should never print, unless a test provokes a traceback on purpose."""
        printed = self.output + self._cli_output
        banned = {} if self.expect_traceback else {"a traceback": "Traceback"}
        banned["the model's key"] = self._model.key
        banned |= {f"the secret {each}": each for p in self._platforms for each in p.secrets}
        return [
            f"It printed {what}:\n{printed}" for what, sign in banned.items() if sign in printed
        ]

    def files(self, name="*"):
        """The files in the private workspaces whose names match a glob."""
        found = self.home.glob(f"peers/*/workspace/**/{name}")
        return sorted(path for path in found if path.is_file())

    @staticmethod
    def listing(folder):
        """What a shared workspace holds, without the mark by which nodes know it."""
        marks = list(folder.glob(".agents/.peergate-*"))
        is_bare = marks and marks == list(folder.glob(".agents/*"))
        return sorted(path for path in folder.iterdir() if not (is_bare and path.name == ".agents"))

    def spawn(self, **changes):
        """Start without waiting."""
        assert not self.running, "the gateway is already running"
        self.configure(**changes)
        if not self.cold:
            self._write_config()
            # Loading the system's certificates is a sixth of a start, and no stand-in needs them.
            is_plain = self.provider.get("base_url", "").startswith("http://")
            env = ({"SSL_CERT_DIR": str(self._folder)} if is_plain else {}) | self.env
            self.process = Forked(["run"], env, self._folder, self._log)
            return
        with self._log.open("ab") as log:
            self.process = self._launch(["run"], stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    async def start(self, ready=None, **changes):
        """Start, and return once it has connected to each platform, or to those in `ready`."""
        while self._unprepared:
            name, platform = self._unprepared.popitem()
            await platform.prepare(self, name)
        await asyncio.sleep(0.05)  # a last poll of a killed process may still be on its way in
        before = {platform: platform.connections for platform in ready or self._platforms}
        self.spawn(**changes)
        await self._until(
            lambda: all(p.connections > n for p, n in before.items()) or not self.running,
            START_PATIENCE,
        )
        assert self.running, f"exit status {self.process.returncode}\n{self.log_tail()}"

    def kill(self):
        if self.running:
            self.process.kill()
            self.process.wait()

    def limit_file_size(self, size):
        """With 0, every write fails, as on a full disk. None lifts the limit."""
        unlimited = psutil.RLIM_INFINITY
        limits = (unlimited if size is None else size, unlimited)
        psutil.Process(self.process.pid).rlimit(psutil.RLIMIT_FSIZE, limits)

    def refuse_writes(self, refusing):
        """As the database does when its disk is full."""
        if self.postgres:
            self.postgres.refuse_writes(self.database, refusing)
        else:
            self.limit_file_size(0 if refusing else None)

    async def stop(self):
        self.process.terminate()
        return await self.exited()

    async def exited(self, timeout=PATIENCE):
        await self._until(lambda: not self.running, timeout)
        return self.process.returncode

    def use_cluster(self, postgres, redis, prepared=False):
        """A new database, which `query` then reads."""
        self.postgres, self.database = postgres, postgres.create(prepared)
        self.configure(
            cluster={"database_url": postgres.url(self.database), "redis_url": redis.url}
        )

    def opened(self):
        """The database, as a command opens it, for a `with` block."""
        if not self.postgres:
            return contextlib.closing(Sqlite(self.home / "peergate.db"))
        (self.home / "peers").mkdir(mode=0o700, exist_ok=True)
        claim(Home(self.home), database := Postgres(self.postgres.url(self.database)))
        return contextlib.closing(database)

    def query(self, sql):
        if self.postgres:
            return self.postgres.query(sql, self.database)
        with contextlib.closing(sqlite3.connect(self.home / "peergate.db")) as database:
            return database.execute(sql).fetchall()

    def alter(self, sql, rows=((),)):
        """As another process would, or as time passing does. Each `?` takes a value of a row."""
        if self.postgres:
            database = self.postgres.connection(self.database)
            with database.transaction():
                database.cursor().executemany(sql.replace("%", "%%").replace("?", "%s"), rows)
            return
        with contextlib.closing(sqlite3.connect(self.home / "peergate.db")) as database, database:
            database.executemany(sql, rows)

    async def delivered(self):
        """Wait until each send is known to have landed, so that a kill repeats none."""
        if self.postgres or (self.home / "peergate.db").exists():
            owed = "SELECT 1 FROM outbox WHERE state = 'waiting'"
            await self._until(lambda: not self.query(owed), PATIENCE)

    async def restart(self, **changes):
        """With SIGKILL, between sends."""
        await self.delivered()
        self.kill()
        await self.start(**changes)

    async def reload(self, hup=True, **changes):
        """Save the configuration, and return whether the running gateway put it in force."""
        self.configure(**changes)
        async with self.reloading(hup) as verdict:
            self._write_config()
        return verdict[0]

    @contextlib.asynccontextmanager
    async def reloading(self, hup=True):
        """Around an edit. Without SIGHUP, the gateway takes some seconds to notice."""

        def verdicts():
            return re.findall(r"configuration (is|stays) in force", self.output)

        before, verdict = len(verdicts()), []
        yield verdict
        if hup:
            os.kill(self.process.pid, signal.SIGHUP)
        await self._until(lambda: verdicts()[before:], START_PATIENCE)
        verdict.append(verdicts()[before] == "is")

    def on_terminal(self, *arguments):
        return Screen(self._command(arguments), env=self.env | {"TERM": "xterm"}, cwd=self._folder)

    async def cli(self, *arguments, stdin=""):
        """A command starts cold when a test first uses it, so a missing import is still found."""
        is_new = arguments[0] not in self._commands_used
        self._commands_used.add(arguments[0])
        for_python = self._python_variables() != self._usual_variables  # a fork ignores them
        run = self._run_cold if self.cold or is_new or for_python else self._run_forked
        finished = await run([str(word) for word in arguments], stdin)
        self._cli_output += finished.stdout + finished.stderr
        return finished

    def _python_variables(self):
        return {name: value for name, value in self.env.items() if name.startswith("PYTHON")}

    async def _run_forked(self, arguments, stdin):
        self._write_config()
        with tempfile.TemporaryDirectory() as folder:
            given, *printed = (Path(folder, name) for name in ("stdin", "stdout", "stderr"))
            given.write_text(stdin, "utf-8")
            for path in printed:
                path.touch()
            process = Forked(arguments, self.env, self._folder, *printed, given)
            try:
                await self._until(lambda: process.poll() is not None, START_PATIENCE)
            finally:
                process.kill()
            return Finished(process.returncode, *(path.read_text("utf-8") for path in printed))

    async def _run_cold(self, arguments, stdin):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with self._launch(arguments, **pipes, encoding="utf-8") as process:
            try:
                stdout, stderr = await asyncio.to_thread(process.communicate, stdin, START_PATIENCE)
            finally:
                process.kill()
        return Finished(process.returncode, stdout, stderr)

    async def get(self, path, **options):
        async with aiohttp.request("GET", f"http://{self.listen}{path}", **options) as response:
            return Page(response.status, await response.text())

    def _write_config(self):
        # An unchanged configuration is not written again, so what a command did to it stays.
        if self.config is not None and (text := tomlfile.dumps(self.config)) != self._written:
            (self.home / "config.toml").write_text(text, encoding="utf-8")
            self._written = text

    def _command(self, arguments):
        self._write_config()
        program = shlex.split(os.environ.get("PEERGATE_PROGRAM", ""))
        return [*(program or [Path(sys.executable).with_name("peergate")]), *arguments]

    def _launch(self, arguments, **streams):
        place = {"env": self.env, "cwd": self._folder, "start_new_session": True}
        return tether(subprocess.Popen(self._command(arguments), **place, **streams))

    async def _until(self, condition, timeout):
        try:
            await until(condition, timeout)
        except TimeoutError:
            raise AssertionError(f"Waited {timeout} s. {self.log_tail()}") from None
