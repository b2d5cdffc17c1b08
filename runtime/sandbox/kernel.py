"""What the standard library lacks: privileges, seccomp, and calls that wait for our answer."""

import contextlib
import ctypes
import errno
import fcntl
import functools
import os
import struct
from pathlib import Path

from runtime.sandbox.filters import number_of

AT_FDCWD, AT_SYMLINK_NOFOLLOW, AT_REMOVEDIR, AT_EMPTY_PATH = -100, 0x100, 0x200, 0x1000

_libc = ctypes.CDLL(None, use_errno=True)
_libc.syscall.restype = ctypes.c_long
_number = functools.cache(number_of)

# From <linux/seccomp.h>.
_RECEIVE, _SEND, _IS_VALID, _ADD_FD = 0xC0502100, 0xC0182101, 0x40082102, 0x40182103
_NOTICE = struct.Struct("=QIIiIQ6Q")
_NEW_LISTENER, _WAIT_KILLABLE = 1 << 3, 1 << 5
_PATH_MAX = 4096


def failure(code: int) -> OSError:
    return OSError(code, os.strerror(code))


def syscall(name: str, *arguments: object) -> int:
    given = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    if (result := _libc.syscall(ctypes.c_long(_number(name)), *given)) < 0:
        raise failure(ctypes.get_errno())
    return int(result)


def adopt_orphans() -> None:
    syscall("prctl", 36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER


def die_with_parent() -> None:
    syscall("prctl", 1, 9, 0, 0, 0)  # PR_SET_PDEATHSIG, SIGKILL


def forbid_new_privileges() -> None:
    syscall("prctl", 38, 1, 0, 0, 0)  # PR_SET_NO_NEW_PRIVS


def drop_capabilities() -> None:
    syscall("capset", ctypes.create_string_buffer(struct.pack("Ii", 0x20080522, 0)), bytes(24))


def freeze_devices() -> None:
    """Root owns /dev/null, and could change its mode for the whole machine."""
    syscall("unshare", 0x20000)  # CLONE_NEWNS
    syscall("mount", None, b"/dev", None, 0x1023, None)  # this bind, read-only and nosuid
    for stream in range(3):  # these were opened before
        if os.path.samestat(os.fstat(stream), Path(os.devnull).stat()):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)


def load(program: bytes, flags: int = 0) -> int:
    code = ctypes.create_string_buffer(program)
    return syscall(
        "seccomp", 1, flags, struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    )


def listen(program: bytes) -> int:
    try:
        return load(program, _NEW_LISTENER | _WAIT_KILLABLE)
    except OSError:  # before Linux 5.19
        return load(program, _NEW_LISTENER)


class Call(contextlib.ExitStack):
    """The next system call that waits for us. Its memory can change, so read each part once."""

    def __init__(self, listener: int) -> None:
        super().__init__()
        notice = bytearray(_NOTICE.size)
        fcntl.ioctl(listener, _RECEIVE, notice)
        self._listener = listener
        self._id, self.thread, _, self.number, _, _, *self.arguments = _NOTICE.unpack(notice)

    def integer(self, index: int) -> int:
        return ctypes.c_int(self.arguments[index]).value

    def holding(self, descriptor: int) -> int:
        self.callback(os.close, descriptor)
        return descriptor

    @functools.cached_property
    def _memory(self) -> int:
        memory = self.holding(os.open(f"/proc/{self.thread}/mem", os.O_RDWR))
        fcntl.ioctl(self._listener, _IS_VALID, struct.pack("Q", self._id))  # ids are reused
        return memory

    def read(self, index: int, size: int) -> bytes:
        return os.pread(self._memory, size, self.arguments[index])

    def write(self, index: int, data: bytes) -> None:
        os.pwrite(self._memory, data, self.arguments[index])

    def text(self, index: int) -> str:
        text, end, _ = self.read(index, _PATH_MAX).partition(b"\0")
        if not end:
            raise failure(errno.ENAMETOOLONG)
        return os.fsdecode(text)

    def fact(self, file: str, name: str) -> int:
        """An octal field of one of the caller's files in /proc."""
        text = Path(f"/proc/{self.thread}/{file}").read_bytes()
        return int(text.rpartition(f"\n{name}:".encode())[2].split()[0], 8)

    def give(self, descriptor: int, flags: int, replacing: int | None = None) -> int:
        """Returns its number in the caller."""
        fields = (replacing is not None, descriptor, replacing or 0, flags & os.O_CLOEXEC)
        order = bytearray(struct.pack("QIIII", self._id, *fields))
        return int(fcntl.ioctl(self._listener, _ADD_FD, order))

    def answer(self, result: int | None, error: int = 0) -> None:
        """With None, the kernel makes the call itself."""
        answer = struct.pack("QqiI", self._id, result or 0, -error, result is None)
        fcntl.ioctl(self._listener, _SEND, answer)
