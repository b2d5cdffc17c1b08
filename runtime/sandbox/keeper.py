"""The process that stands outside one sandboxed program, watches it, and ends all of it.

It is given a line to the gateway. The job comes down that line and the ending goes back up, and
when the line closes, for whatever reason, the program is killed.
"""

import contextlib
import json
import os
import pickle
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from runtime.sandbox import family, usage
from runtime.sandbox.job import Ending, Job
from runtime.sandbox.reach import Reach

_LOOK_EVERY = 0.2  # seconds
_SLACK = 1 << 20  # for a command that starts in a full workspace, to clear it
_FULL = "the workspace is full, so no file can be written until some are deleted"


class Watch:
    """The limits that the kernel does not enforce."""

    def __init__(self, job: Job, scratch: Path) -> None:
        self.breach = ""
        self.full = False
        self._job, self._scratch = job, scratch
        self._sizes = {}
        for root, limit in job.workspace.limits.items() if job.workspace.writable else ():
            used = usage.size_of(root)
            self.full |= used >= limit
            self._sizes[root] = limit, limit if used < limit else used + _SLACK

    def start(self) -> None:
        for check in (self._memory, self._disk):
            threading.Thread(target=self._repeat, args=[check], daemon=True).start()

    def _repeat(self, check: Callable[[], str]) -> None:
        took = 0.0
        while not self.breach:
            time.sleep(max(_LOOK_EVERY, min(took * 10, 10)))
            began = time.thread_time()
            try:
                breach = check()
            except (OSError, MemoryError):
                breach = "its limits could not be watched"
            if breach:
                self.breach = breach
            took = time.thread_time() - began

    def _memory(self) -> str:
        limit, processes = self._job.limits.memory, family.members()
        if sum(p.resident for p in processes) > limit and family.memory(processes) > limit:
            return f"it used more than {limit >> 20} MB of memory"
        return ""

    def _disk(self) -> str:
        for root, (limit, most) in self._sizes.items():
            if usage.size_of(root) > most:
                return f"the workspace grew past {limit >> 20} MB, so delete some files"
        limit = self._job.limits.file
        if usage.size_of(self._scratch) + family.nameless_files(family.members()) > limit:
            return f"its temporary files grew past {limit >> 20} MB"
        return ""


def keep(job: Job, line: socket.socket, scratch: Path) -> Ending:
    # Here, so that a missing libseccomp is reported like any other cause.
    from runtime.sandbox import confine, filters, kernel
    from runtime.sandbox.supervisor import Supervisor

    job.workspace.private.mkdir(parents=True, exist_ok=True)
    if not job.workspace.root.is_dir():
        raise OSError("the shared workspace's folder is missing")
    reach, watch = Reach(job.workspace, scratch), Watch(job, scratch)
    supervisor = Supervisor(job, reach)
    notifying = filters.notifying(supervisor.rules())
    kernel.adopt_orphans()
    ours, theirs = socket.socketpair()
    if not (first := os.fork()):
        try:
            confine.become(job, reach, notifying, theirs, watch.full)
        except Exception as error:  # noqa: BLE001 - it is told to the parent
            theirs.sendall(str(error).encode(errors="replace") or b"?")
        finally:
            os._exit(127)
    try:
        theirs.close()
        _let_go_of_streams()
        os.umask(0)  # the broker applies the caller's
        kernel.drop_capabilities()  # what it does for the program, it does with no more right
        problem, listeners, _, _ = socket.recv_fds(ours, 1, 1)
        if listeners:
            threading.Thread(target=supervisor.serve, args=listeners, daemon=True).start()
        if problem := (problem + ours.recv(2000)).strip(b"\0"):  # `exec` closes it
            raise OSError(problem.decode(errors="replace"))
        watch.start()
        return _wait(job, first, line, watch)
    finally:
        supervisor.closing = True
        family.end()


def _wait(job: Job, first: int, line: socket.socket, watch: Watch) -> Ending:
    signals, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    began = time.monotonic()
    while not watch.breach:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == first:
                status = os.waitstatus_to_exitcode(ended[1])
                return Ending(status if status >= 0 else 128 - status, _FULL * watch.full)
        if job.seconds and time.monotonic() - began > job.seconds:
            return Ending(None, f"it ran for more than {job.seconds:g} s")
        ready = select.select([line.fileno(), signals], [], [], _LOOK_EVERY)[0]
        if line.fileno() in ready or (ready and signal.SIGTERM in os.read(signals, 4096)):
            return Ending(None, "it was told to stop")
    return Ending(None, watch.breach)


def _let_go_of_streams() -> None:
    """So that they close when the program closes them."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1):
        os.dup2(nowhere, stream)


def _remove(scratch: Path) -> None:
    try:
        shutil.rmtree(scratch)
    except (OSError, RecursionError):  # locked, or nested without end
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, scratch], stderr=subprocess.DEVNULL)


def main() -> None:
    line = socket.socket(fileno=int(sys.argv[1]))
    line.set_inheritable(False)
    with contextlib.suppress(EOFError, pickle.UnpicklingError, ConnectionError):  # it gave up
        job = pickle.load(line.makefile("rb"))  # only the gateway holds the other end
        with contextlib.ExitStack() as stack:
            try:
                scratch = Path(tempfile.mkdtemp(prefix="peergate-")).resolve()
                stack.callback(_remove, scratch)
                ending = keep(job, line, scratch)
            except (OSError, RuntimeError) as error:
                ending = Ending(None, f"it could not start: {error}")
        line.sendall(json.dumps(ending).encode())
    os._exit(0)  # its threads may be waiting for the network


if __name__ == "__main__":
    main()
