"""Finds a sandbox that works on this machine, and starts programs in it."""

import asyncio
import contextlib
import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from runtime.sandbox.job import SYSTEM, Ending, Job, Kind, Limits
from runtime.web.guard import Guard
from runtime.workspace import Mount, Workspace

_PROBE_SECONDS = 20
_PROBE = 'cd "$1" && : > made && chmod 600 made && ! cat ../kept && ! chmod 600 ../kept'


class NoSandbox(Exception):
    """The text says why."""


class Program:
    """A program, and all that it starts. They end together, and no later than this process."""

    def __init__(self, keeper: asyncio.subprocess.Process, line: socket.socket) -> None:
        self.stdin, self.stdout, self.stderr = keeper.stdin, keeper.stdout, keeper.stderr
        self._keeper, self._line = keeper, line
        self.ended = asyncio.create_task(self._hear())

    def stop(self) -> None:
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)

    async def wait(self) -> Ending:
        """Until none of its processes is left. Its pipes may still hold output."""
        return await asyncio.shield(self.ended)

    async def _hear(self) -> Ending:
        said = b""
        with self._line, contextlib.suppress(ConnectionError):
            while more := await asyncio.get_running_loop().sock_recv(self._line, 4096):
                said += more
        with contextlib.suppress(TimeoutError):  # it can wait for pipes that nobody reads
            await asyncio.wait_for(self._keeper.wait(), 1)
        return _ending(said)


class Sandbox:
    def __init__(
        self, kinds: Sequence[Kind], limits: Limits, guard: Guard, hidden: Sequence[Path] = ()
    ) -> None:
        """The first of `kinds` that works is used. No program may see the `hidden` folders."""
        self.limits = limits
        self.kind: Kind | None = None
        self._kinds, self._guard, self._hidden = kinds, guard, hidden
        self._bwrap = ""
        self._problem: str | None = None
        self._probing = threading.Lock()
        self._running: dict[Program, Workspace] = {}

    def problem(self) -> str:
        """Why nothing can be run, or nothing. Blocks until the first caller has found out."""
        with self._probing:
            if self._problem is None:
                self._problem = self._choose()
            return self._problem

    def adopt(self, other: "Sandbox") -> None:
        """Its settings and what it has found out, for the programs that start from now on."""
        self.limits, self._guard, self._hidden = other.limits, other._guard, other._hidden
        self._kinds, self._bwrap = other._kinds, other._bwrap
        self.kind, self._problem = other.kind, other._problem

    async def start(
        self,
        argv: Sequence[str],
        workspace: Workspace,
        *,
        network: bool = False,
        env: Mapping[str, str] | None = None,
        readable: Sequence[Path] = (),
        seconds: float | None = None,
        stdin: int = subprocess.PIPE,
        stdout: int = subprocess.PIPE,
        stderr: int = subprocess.DEVNULL,
        line_limit: int = 1 << 16,
    ) -> Program:
        """`readable` names further folders by their real paths, such as the program's own."""
        if self.kind is None:
            await asyncio.to_thread(self.problem)
        if self.kind is None:
            raise NoSandbox(self._problem)
        for folder in readable:
            if any(hidden.is_relative_to(folder) for hidden in self._hidden):
                raise NoSandbox(f"{folder} holds other people's data, so no program may read it")
        mounts = dict.fromkeys(readable, False) | {m.path: m.writable for m in workspace.mounts}
        job = Job(
            kind=self.kind,
            bwrap=self._bwrap,
            argv=list(argv),
            env=dict(env or {}),
            workspace=replace(workspace, mounts=tuple(Mount(*m) for m in sorted(mounts.items()))),
            guard=self._guard if network else None,
            limits=self.limits,
            seconds=seconds,
        )
        line, theirs = socket.socketpair()
        try:
            with theirs:
                command, options = _keeper(theirs)
                keeper = await asyncio.create_subprocess_exec(
                    *command, stdin=stdin, stdout=stdout, stderr=stderr, limit=line_limit, **options
                )
            line.setblocking(False)
            await asyncio.get_running_loop().sock_sendall(line, pickle.dumps(job))
        except BaseException:
            line.close()
            raise
        program = Program(keeper, line)
        self._running[program] = workspace
        program.ended.add_done_callback(lambda _: self._running.pop(program))
        return program

    def writers(self, folder: Path) -> set[Path]:
        """The peers, by private workspace, with a running program that can change a folder."""
        return {
            each.private
            for each in list(self._running.values())
            if (each.writable and folder in (each.root, each.private))
            or any(
                m.writable and (folder.is_relative_to(m.path) or m.path.is_relative_to(folder))
                for m in each.mounts
            )
        }

    def _choose(self) -> str:
        if sys.platform != "linux":
            return "the sandbox needs Linux, so run Peergate in Docker"
        if not self._kinds:
            return "the sandbox is switched off"
        for folder in self._hidden:
            if any(folder.is_relative_to(path) for path in SYSTEM):
                return f"{folder} lies among the system's files, which every command can read"
        if found := shutil.which("bwrap"):
            self._bwrap = str(Path(found).absolute())  # it is started from a workspace
        problems = []
        for kind in self._kinds:
            try:
                problem = self._try(kind)
            except (OSError, subprocess.TimeoutExpired) as error:
                problem = str(error)
            if not problem:
                self.kind = kind
                return ""
            problems.append(f"{kind}: {problem}")
        return "; ".join(problems)

    def _try(self, kind: Kind) -> str:
        """Runs a real command, which must reach its workspace and not the file beside it."""
        if kind == "bubblewrap" and not self._bwrap:
            return "bwrap is not installed"
        line, theirs = socket.socketpair()
        with line, theirs, tempfile.TemporaryDirectory() as folder:
            Path(folder, "kept").touch()
            root = Path(folder, "workspace").resolve()
            job = Job(
                kind=kind,
                bwrap=self._bwrap,
                argv=["sh", "-c", _PROBE, "sh", str(root)],
                env={},
                workspace=Workspace(root),
                guard=None,
                limits=Limits(),
                seconds=None,
            )
            line.sendall(pickle.dumps(job))
            command, options = _keeper(theirs)
            said = subprocess.run(
                command, input=b"", capture_output=True, timeout=_PROBE_SECONDS, **options
            )
            theirs.close()
            status, reason = _ending(line.recv(4096))
        last = said.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return "" if status == 0 else reason or last or "a trial command was not confined"


def _keeper(line: socket.socket) -> tuple[list[str], dict[str, Any]]:
    """It gets none of our environment, and no signal that is meant for our terminal."""
    path = [str(Path(__file__).parents[2]), *(p for p in sys.path if p.startswith("/"))]
    env = {"PYTHONPATH": os.pathsep.join(path), "PYTHONUTF8": "1", "TMPDIR": tempfile.gettempdir()}
    command = [sys.executable, "-P", "-S", "-m", "runtime.sandbox.keeper", str(line.fileno())]
    return command, {"env": env, "cwd": "/", "pass_fds": [line.fileno()], "start_new_session": True}


def _ending(said: bytes) -> Ending:
    return Ending(*json.loads(said)) if said else Ending(None, "the sandbox failed")
