"""Ends what a test run has started, even if the run itself is killed.

This file is also the watcher's program. It acts when its input closes, as it does on any exit.
"""

import contextlib
import functools
import json
import shutil
import signal
import subprocess
import sys

import psutil


@functools.cache
def _watcher():
    quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
    command = [sys.executable, "-I", __file__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, **quiet)


def tether(process, how=signal.SIGKILL, folder=None):
    """The process and its own are sent this signal, and then its folder is removed."""
    _watcher().stdin.write(json.dumps([process.pid, how, folder], default=str).encode() + b"\n")
    _watcher().stdin.flush()
    return process


def descendants(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).children(recursive=True)
    return []


def end(processes, how=signal.SIGKILL):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(how)


def _watch():
    tethered, folders = {}, set()
    for pid, how, folder in map(json.loads, sys.stdin):
        folders.add(folder)
        with contextlib.suppress(psutil.NoSuchProcess):
            tethered[psutil.Process(pid)] = how  # which is never confused with a later one
    alive = [process for process in tethered if process.is_running()]
    for process in alive:
        end([process, *descendants(process.pid)], tethered[process])
    psutil.wait_procs(alive, timeout=5)
    for folder in filter(None, folders):
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch()
