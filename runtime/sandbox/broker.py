"""Makes the file calls that the kernel cannot police, on a program's behalf.

A handler checks the very file that it holds open, and then acts on that. It returns None to leave
a call to the kernel, and only where the kernel is safe whatever the path has become by then.
"""

import contextlib
import ctypes
import errno
import functools
import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from runtime.sandbox.kernel import (
    AT_EMPTY_PATH,
    AT_FDCWD,
    AT_REMOVEDIR,
    AT_SYMLINK_NOFOLLOW,
    Call,
    failure,
    syscall,
)
from runtime.sandbox.reach import Reach

Handler = Callable[[Call], int | None]

_STAT_SIZES = {"x86_64": 144, "aarch64": 128, "riscv64": 128}
_STATX_SIZE = 256
_OWN = {
    "/proc/self/": "",
    "/proc/thread-self/": "",
    "/dev/fd/": "fd/",
    "/dev/stdin": "fd/0",
    "/dev/stdout": "fd/1",
    "/dev/stderr": "fd/2",
}


class At(NamedTuple):
    """Which of a call's arguments name a file."""

    folder: int | None
    path: int | None
    flags: int | None = None
    follows: bool = True


_PATH, _LINK, _OPEN, _AT = At(None, 0), At(None, 0, follows=False), At(0, None), At(0, 1)


class NotBrokered(Exception):
    """The kernel is to decide."""


class Broker:
    def __init__(self, reach: Reach, landlock: bool, file_limit: int) -> None:
        self._reach, self._landlock, self._file_limit = reach, landlock, file_limit

    def handlers(self) -> dict[str, Handler]:
        table: dict[str, tuple[Any, ...]] = {}  # a method, and where it finds its arguments
        if self._landlock:  # it does not cover a file's metadata
            if (size := _STAT_SIZES.get(machine := os.uname().machine)) is None:
                raise OSError(f"{machine} is not supported")
            table |= {
                "stat": (self._stat, _PATH, 1, size),
                "lstat": (self._stat, _LINK, 1, size),
                "fstat": (self._stat, _OPEN, 1, size),
                "newfstatat": (self._stat, At(0, 1, 3), 2, size),
                "statx": (self._statx, At(0, 1, 2)),
            }
        if self._landlock or self._reach.brokered:
            table |= {
                "chmod": (self._chmod, _PATH, 1),
                "fchmod": (self._chmod, _OPEN, 1),
                "fchmodat": (self._chmod, _AT, 2),
                "chown": (self._chown, _PATH, 1),
                "lchown": (self._chown, _LINK, 1),
                "fchown": (self._chown, _OPEN, 1),
                "fchownat": (self._chown, At(0, 1, 4), 2),
                "utimensat": (self._utime, At(0, 1, 3)),
            }
        if self._reach.brokered:
            table |= {
                "open": (self._open, _PATH, 1, 2),
                "openat": (self._open, _AT, 2, 3),
                "creat": (self._open, _PATH, None, 1),
                "truncate": (self._truncate, _PATH),
                "mkdir": (self._mkdir, _PATH, 1),
                "mkdirat": (self._mkdir, _AT, 2),
                "unlink": (self._remove, _PATH, 0),
                "rmdir": (self._remove, _PATH, AT_REMOVEDIR),
                "unlinkat": (self._remove, _AT, None),
                "symlink": (self._symlink, At(None, 1)),
                "symlinkat": (self._symlink, At(1, 2)),
                "rename": (self._rename, _PATH, At(None, 1), None),
                "renameat": (self._rename, _AT, At(2, 3), None),
                "renameat2": (self._rename, _AT, At(2, 3), 4),
            }
        if self._reach.brokered and not self._landlock:  # the mount would say "read-only"
            table |= {
                "access": (self._access, _PATH, 1),
                "faccessat": (self._access, _AT, 2),
                "faccessat2": (self._access, At(0, 1, 3), 2),
            }
        return {
            name: functools.partial(method, *places) for name, (method, *places) in table.items()
        }

    def _stat(self, at: At, out: int, size: int, call: Call) -> int:
        found = ctypes.create_string_buffer(size)
        syscall("fstat", self._seen(call, at), found)
        call.write(out, found.raw)
        return 0

    def _statx(self, at: At, call: Call) -> int:
        found = ctypes.create_string_buffer(_STATX_SIZE)
        syscall("statx", self._seen(call, at), b"", AT_EMPTY_PATH, call.integer(3), found)
        call.write(4, found.raw)
        return 0

    def _access(self, at: At, mode: int, call: Call) -> int:
        path = self._resolved(call, at, True)
        # A folder that must stay where it is may still take new files.
        _require(self._reach.may_change(path / "new" if path.is_dir() else path))
        return syscall("faccessat", AT_FDCWD, bytes(path), call.integer(mode))

    def _chmod(self, at: At, mode: int, call: Call) -> int:
        file = self._changed(call, at)
        # Closing a shared workspace would hide its instructions from the gateway.
        kept = stat.S_IRWXU if file.readlink() in self._reach.brokered else 0
        file.chmod(call.integer(mode) & 0o3777 | kept)
        return 0

    def _chown(self, at: At, user: int, call: Call) -> int:
        os.chown(self._changed(call, at), call.integer(user), call.integer(user + 1))
        return 0

    def _utime(self, at: At, call: Call) -> int:
        times = call.read(2, 32).ljust(32, b"\0") if call.arguments[2] else None
        return syscall("utimensat", AT_FDCWD, bytes(self._changed(call, at)), times, 0)

    def _open(self, at: At, given: int | None, mode: int, call: Call) -> int:
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC if given is None else call.integer(given)
        if flags & (os.O_DIRECTORY | os.O_PATH):
            raise NotBrokered
        folder, path = self._entry(call, at, follows=not flags & (os.O_NOFOLLOW | os.O_EXCL))
        file = self._regular(call, folder, path, flags, _masked(call, mode))
        os.set_blocking(file, not flags & os.O_NONBLOCK)
        return call.give(file, flags)

    def _truncate(self, at: At, call: Call) -> int:
        folder, path = self._entry(call, at, follows=True)
        if call.arguments[1] > self._file_limit:
            raise failure(errno.EFBIG)
        os.ftruncate(self._regular(call, folder, path, os.O_WRONLY, 0), call.arguments[1])
        return 0

    def _mkdir(self, at: At, mode: int, call: Call) -> int:
        folder, path = self._entry(call, at)
        if os.path.lexists(path):  # `mkdir -p` expects this of a folder that it may not change
            raise failure(errno.EEXIST)
        _require(self._reach.may_change(path))
        os.mkdir(path.name, _masked(call, mode), dir_fd=folder)
        return 0

    def _remove(self, at: At, flags: int | None, call: Call) -> int:
        folder, path = self._entry(call, at)
        _require(self._reach.may_change(path))
        flags = call.integer(2) if flags is None else flags
        return syscall("unlinkat", folder, os.fsencode(path.name), flags)

    def _symlink(self, at: At, call: Call) -> int:
        folder, path = self._entry(call, at)
        _require(self._reach.may_change(path))
        os.symlink(call.text(0), path.name, dir_fd=folder)
        return 0

    def _rename(self, source: At, target: At, flags: int | None, call: Call) -> int:
        ends = []
        for at in (source, target):
            with contextlib.suppress(NotBrokered):
                ends.append(self._entry(call, at))
        if len(ends) < 2:
            raise failure(errno.EXDEV) if ends else NotBrokered  # then `mv` copies and deletes
        (here, old), (there, new) = ends
        _require(self._reach.may_move(old) and self._reach.may_move(new))
        how = 0 if flags is None else call.integer(flags) & 3  # no replacing, or an exchange
        return syscall("renameat2", here, os.fsencode(old.name), there, os.fsencode(new.name), how)

    def _seen(self, call: Call, at: At) -> int:
        file, real = _hold(call, *_name(call, at))
        nameless = not real.startswith("/") or real.startswith("/memfd:")  # such as a pipe
        if not (nameless or self._reach.may_see(real)):
            raise failure(errno.ENOENT)
        return file

    def _changed(self, call: Call, at: At) -> Path:
        """A path that leads to the checked file whatever happens to its name."""
        if self._landlock:
            file, real = _hold(call, *_name(call, at))
        else:
            path = self._resolved(call, at, None)
            file, real = _hold(call, str(path), False)
        _require(self._reach.may_change(Path(real)))
        return Path(f"/proc/self/fd/{file}")

    def _resolved(self, call: Call, at: At, follows: bool | None) -> Path:
        """By name, since a descriptor from inside bubblewrap leads to its read-only mount."""
        try:
            name, by_default = _name(call, at)
            folder, last = os.path.split(name.rstrip("/"))
            if (by_default if follows is None else follows) or last in (".", ".."):
                path = Path(os.path.realpath(name))
            else:
                path = Path(os.path.realpath(folder), last)
        except OSError:
            raise NotBrokered from None
        if not self._reach.is_brokered(path):
            raise NotBrokered
        return path

    def _entry(self, call: Call, at: At, follows: bool = False) -> tuple[int, Path]:
        """An open folder, and the real path of a name in it."""
        path = self._resolved(call, at, follows)
        if path in self._reach.brokered:
            raise NotBrokered
        folder, real = _hold(call, str(path.parent), True)
        _require(real == str(path.parent))
        return folder, path

    def _regular(self, call: Call, folder: int, path: Path, flags: int, mode: int) -> int:
        _require(self._reach.may_change(path))
        flags |= os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
        file = call.holding(os.open(path.name, flags, mode, dir_fd=folder))
        _require(stat.S_ISREG(os.fstat(file).st_mode))
        return file


def _name(call: Call, at: At) -> tuple[str, bool]:
    """What we must call the caller's file, and whether to follow it if it is a link."""
    own = f"/proc/{call.thread}/"
    folder = AT_FDCWD if at.folder is None else call.integer(at.folder)
    base = own + ("cwd" if folder == AT_FDCWD else f"fd/{folder}")
    flags = 0 if at.flags is None else call.integer(at.flags)
    if at.path is None or not call.arguments[at.path]:
        return base, True
    if not (path := call.text(at.path)):
        if not flags & AT_EMPTY_PATH:
            raise failure(errno.ENOENT)
        return base, True
    follows = at.follows and not flags & AT_SYMLINK_NOFOLLOW
    for prefix, meaning in _OWN.items():
        if path.startswith(prefix):
            return own + meaning + path.removeprefix(prefix), True
    return path if path.startswith("/") else f"{base}/{path}", follows


def _hold(call: Call, name: str, follows: bool) -> tuple[int, str]:
    try:
        file = call.holding(os.open(name, os.O_PATH | (0 if follows else os.O_NOFOLLOW)))
    except FileNotFoundError:
        closed = name.rpartition("/")[0] == f"/proc/{call.thread}/fd"
        raise failure(errno.EBADF if closed else errno.ENOENT) from None
    return file, os.readlink(f"/proc/self/fd/{file}")  # noqa: PTH115 - each `stat` pays for this


def _masked(call: Call, mode: int) -> int:
    return call.integer(mode) & 0o1777 & ~call.fact("status", "Umask")


def _require(permitted: bool) -> None:
    if not permitted:
        raise failure(errno.EACCES)
