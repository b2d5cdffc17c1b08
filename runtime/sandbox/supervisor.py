"""Answers the system calls that a filter alone cannot judge."""

import contextlib
import errno
import os
import select
import signal
import socket
import struct
import time

from runtime.sandbox import family
from runtime.sandbox.broker import Broker, Handler, NotBrokered
from runtime.sandbox.filters import Rule, bits, number_of
from runtime.sandbox.job import PROXY, Job
from runtime.sandbox.kernel import Call, failure
from runtime.sandbox.proxy import Proxy
from runtime.sandbox.reach import Reach

_SA_RESTART = 0x10000000
_PROXY_ADDRESS = b"".join(
    (struct.pack("H", socket.AF_INET), struct.pack("!H", PROXY[1]), socket.inet_aton(PROXY[0]))
)


class Supervisor:
    def __init__(self, job: Job, reach: Reach) -> None:
        self.closing = False
        self._limit = job.limits.processes
        self._tasks = 1  # at most: those last counted, and all that were started since
        self._full_until = 0.0
        landlock = job.kind == "landlock"
        self._handlers = Broker(reach, landlock, job.limits.file).handlers()
        self._handlers |= dict.fromkeys(("fork", "vfork", "clone"), self._fork)
        self._handlers["rt_sigaction"] = self._restart_after_children
        if landlock:  # it confines signals only from Linux 6.12
            aimed = ("kill", "tkill", "tgkill", "sched_setaffinity")
            self._handlers |= dict.fromkeys(aimed, self._aim)
        if job.guard:
            self._proxy = Proxy(job.guard)
            self._handlers["connect"] = self._connect

    def rules(self) -> list[Rule]:
        writing = (os.O_WRONLY, os.O_RDWR, os.O_CREAT)
        only = {
            "open": [[bits(1, flag)] for flag in writing],
            "openat": [[bits(2, flag)] for flag in writing],
            "access": [[bits(1, os.W_OK)]],
            "faccessat": [[bits(2, os.W_OK)]],
            "faccessat2": [[bits(2, os.W_OK)]],
            "rt_sigaction": [[bits(0, 0xFF, signal.SIGCHLD)]],
        }
        return [(name, when) for name in self._handlers for when in only.get(name, [[]])]

    def serve(self, listener: int) -> None:
        handlers = {number_of(name): handler for name, handler in self._handlers.items()}
        waiting = select.poll()
        waiting.register(listener, select.POLLIN)
        while not waiting.poll()[0][1] & select.POLLHUP:
            with contextlib.suppress(OSError), Call(listener) as call:  # the caller may be dead
                call.answer(*_outcome(handlers[call.number], call))

    def _fork(self, call: Call) -> None:
        """RLIMIT_NPROC would count everybody's processes together, and does not bind root."""
        if self._tasks >= self._limit and time.monotonic() > self._full_until:
            self._tasks = sum(process.threads for process in family.members())
            self._full_until = time.monotonic() + 0.02 if self._tasks >= self._limit else 0
        if self.closing or self._tasks >= self._limit:
            raise failure(errno.EAGAIN)
        self._tasks += 1

    def _restart_after_children(self, call: Call) -> None:
        """A signal can interrupt any call that waits for us, which `sh` does not expect of `fork`.

        So a handler for SIGCHLD, the one signal that comes unasked, always restarts calls.
        """
        if call.arguments[1]:
            with contextlib.suppress(OSError, OverflowError, struct.error):
                handler, flags = struct.unpack("QQ", call.read(1, 16))
                if not flags & _SA_RESTART:
                    call.write(1, struct.pack("QQ", handler, flags | _SA_RESTART))

    def _aim(self, call: Call) -> None:
        """The target is in a register, so it cannot change after this check."""
        target = call.integer(0)
        if target < 0:
            ours = any(process.group == -target for process in family.members())
        else:
            ours = target == 0 or family.includes(target)
        if not ours:
            raise failure(errno.ESRCH)

    def _connect(self, call: Call) -> int:
        """The program never connects: its socket is replaced by one that leads to the proxy."""
        if call.read(1, len(_PROXY_ADDRESS)) != _PROXY_ADDRESS:
            raise failure(errno.ENETUNREACH)
        flags = call.fact(f"fdinfo/{call.integer(0)}", "flags")
        with self._proxy.connection() as connection:
            connection.setblocking(not flags & os.O_NONBLOCK)
            call.give(connection.fileno(), flags, replacing=call.integer(0))
        return 0


def _outcome(handler: Handler, call: Call) -> tuple[int | None, int]:
    try:
        return handler(call), 0
    except NotBrokered:
        return None, 0
    except OSError as error:
        return 0, error.errno or errno.EIO
    except Exception:  # noqa: BLE001 - whatever the arguments were, the call fails and we go on
        return 0, errno.EINVAL
