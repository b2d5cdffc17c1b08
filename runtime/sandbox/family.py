"""The processes under this one. Orphans come to a keeper, so none of them can leave."""

import contextlib
import os
import signal
import stat
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_PAGE = os.sysconf("SC_PAGE_SIZE")


class Process(NamedTuple):
    id: int
    parent: int
    group: int
    threads: int
    resident: int
    living: int  # a thread of its own, since /proc shows nothing of one that has ended


def members() -> list[Process]:
    children = defaultdict(list)
    for name in os.listdir("/proc"):  # noqa: PTH208
        if name.isdigit() and (process := _look(int(name))):
            children[process.parent].append(process)
    found = children.pop(os.getpid(), [])
    for process in found:
        found += children.pop(process.id, [])
    return found


def includes(thread: int) -> bool:
    while process := _look(thread):
        if (thread := process.parent) == os.getpid():
            return True
    return False


def memory(processes: Iterable[Process]) -> int:
    """With each shared page counted once. It is slower than `resident`."""
    total = 0
    for process in processes:
        try:
            text = Path(f"/proc/{process.living}/smaps_rollup").read_bytes()
            total += int(text.partition(b"\nPss:")[2].split()[0]) << 10
        except (OSError, IndexError):
            total += process.resident if _look(process.id) else 0
    return total


def nameless_files(processes: Iterable[Process]) -> int:
    """The bytes in open files that no folder lists."""
    sizes = {}
    for process in processes:
        with contextlib.suppress(OSError), os.scandir(f"/proc/{process.living}/fd") as entries:
            for entry in entries:
                with contextlib.suppress(OSError):
                    found = entry.stat()
                    if stat.S_ISREG(found.st_mode) and not found.st_nlink:
                        sizes[found.st_dev, found.st_ino] = found.st_blocks * 512
    return sum(sizes.values())


def end() -> None:
    """Returns when there is none left."""
    with contextlib.suppress(ChildProcessError):
        while True:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
            for process in members():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process.id, signal.SIGKILL)
            time.sleep(0.005)


def _fields(thread: int) -> list[bytes]:
    with open(f"/proc/{thread}/stat", "rb", buffering=0) as file:  # noqa: PTH123
        return file.read(4096).rpartition(b")")[2].split()


def _look(process: int) -> Process | None:
    try:
        living, fields = process, _fields(process)
        if fields[0] == b"Z":  # its other threads may run on
            for thread in map(int, os.listdir(f"/proc/{process}/task")[1:]):  # noqa: PTH208
                with contextlib.suppress(OSError):
                    living, fields = thread, _fields(thread)
                    break
        parent, group, threads, pages = (int(fields[index]) for index in (1, 2, 17, 21))
    except (OSError, IndexError):
        return None
    return Process(process, parent, group, threads, pages * _PAGE, living)
