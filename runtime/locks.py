"""Locks by name, between threads and, after `share`, between processes. Everything here blocks.

Each name is a byte of one file that no sandbox can reach. The kernel frees a dead process's.
"""

import errno
import fcntl
import hashlib
import os
import threading
import time
from pathlib import Path
from weakref import WeakValueDictionary

_PATIENCE = 30  # seconds; a process that is frozen must not hold the others' threads for ever
_GLANCE = 0.01

_file: int | None = None  # never closed, which would free all of this process's bytes
_making = threading.Lock()


def share(path: Path) -> None:
    """With every process that names this file. Before any lock is taken."""
    global _file
    _file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


class _Lock:
    def __init__(self, name: str) -> None:
        self._name, self._threads, self._depth = name, threading.RLock(), 0

    def __enter__(self) -> None:
        deadline = time.monotonic() + _PATIENCE
        self._threads.acquire()
        try:
            while not (self._depth or _set(self._name, fcntl.LOCK_EX)):
                if time.monotonic() > deadline:
                    raise OSError(errno.EBUSY, "Another node is using the folder")
                time.sleep(_GLANCE)
        except BaseException:
            self._threads.release()
            raise
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        try:
            if not self._depth:
                _set(self._name, fcntl.LOCK_UN)
        finally:
            self._threads.release()


_locks = WeakValueDictionary[str, _Lock]()


def lock(name: str | Path) -> _Lock:
    """For a `with` block, which the same thread may enter again."""
    with _making:
        return _locks.setdefault(str(name), _Lock(str(name)))


class Living:
    """A set of random names. It also contains those of other processes, for as long as they run."""

    def __init__(self) -> None:
        self._own: set[str] = set()

    def add(self, name: str) -> None:
        self._own.add(name)
        _set(name, fcntl.LOCK_EX)

    def discard(self, name: str) -> None:
        if name in self._own:
            self._own.discard(name)
            _set(name, fcntl.LOCK_UN)

    def __contains__(self, name: object) -> bool:
        if name in self._own or not _set(str(name), fcntl.LOCK_SH):
            return True
        _set(str(name), fcntl.LOCK_UN)
        return False


def _set(name: str, how: int) -> bool:
    """False if another process is in the way."""
    if _file is not None:
        byte = int.from_bytes(hashlib.sha256(os.fsencode(name)).digest()[:7])
        try:
            fcntl.lockf(_file, how if how == fcntl.LOCK_UN else how | fcntl.LOCK_NB, 1, byte)
        except (BlockingIOError, PermissionError):
            return False
    return True
