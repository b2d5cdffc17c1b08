"""Starts the program by forking a process that has its libraries loaded already.

Imports are nine tenths of a start. A `cold` gateway runs the installed command instead.
"""

import multiprocessing
import os
import signal
import sys
from pathlib import Path

from .tether import tether

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.standins.preloaded"])


class Forked:
    """Has as much of `subprocess.Popen` as the harness uses. Its three streams are files."""

    def __init__(self, arguments, env, cwd, log, errors=None, given=os.devnull):
        streams = given, log, errors or log
        self._process = _context.Process(target=_run, args=(arguments, env, cwd, streams))
        self._process.start()
        tether(self._process)
        self.pid, self.terminate = self._process.pid, self._process.terminate
        self.kill, self.wait = self._process.kill, self._process.join

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode


def _run(arguments, env, cwd, streams):
    from gateway.cli import main

    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path += filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY), number)
    sys.stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115 - multiprocessing closed it
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)  # as Python does when it starts
    sys.argv = [str(Path(sys.executable).with_name("peergate")), *arguments]
    main()
