"""The seccomp filters. A call that is not listed fails, so a new kernel opens no new door."""

import errno
import os
import socket
import stat
from collections.abc import Iterable

import pyseccomp
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, NOTIFY, Arg, SyscallFilter

from runtime.sandbox.job import Job

Rule = tuple[str, list[Arg]]

_INT = 0xFFFFFFFF  # the kernel ignores the upper half of an `int` argument
_NEW_NAMESPACES = 0x7E020000
_TEMPORARY = 0o20000000  # the bit that O_TMPFILE adds to O_DIRECTORY
_F_SETOWN, _F_SETOWN_EX, _F_SETLEASE = 8, 15, 1024
_PR_SET_DUMPABLE = 4

_ALWAYS = """
access alarm arch_prctl brk capget chdir chmod chown clock_getres clock_gettime clock_nanosleep
close close_range copy_file_range creat dup dup2 dup3 epoll_create epoll_create1 epoll_ctl
epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 execve execveat exit exit_group faccessat
faccessat2 fadvise64 fchdir fchmod fchmodat fchown fchownat fcntl fdatasync flock fork fstat
fstatfs fsync ftruncate futex futex_waitv get_mempolicy getcpu getcwd getdents getdents64 getegid
geteuid getgid getgroups getitimer getpeername getpgid getpgrp getpid getppid getpriority getrandom
getresgid getresuid getrlimit getrusage getsid getsockname getsockopt gettid gettimeofday getuid
kill lchown link linkat lseek lstat madvise mbind membarrier memfd_create mincore mkdir mkdirat
mknod mknodat mlock mlock2 mmap mprotect mremap msync munlock munmap nanosleep newfstatat open
openat pause pipe pipe2 pkey_alloc pkey_free pkey_mprotect poll ppoll prctl pread64 preadv preadv2
pselect6 pwrite64 pwritev pwritev2 read readahead readlink readlinkat readv recvfrom recvmmsg
recvmsg rename renameat renameat2 restart_syscall rmdir rseq rt_sigaction rt_sigpending
rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait sched_get_priority_max
sched_get_priority_min sched_getaffinity sched_getattr sched_getparam sched_getscheduler
sched_setaffinity sched_yield select sendfile sendmmsg sendmsg sendto set_robust_list
set_tid_address setfsgid setfsuid setgid setgroups setitimer setpgid setregid setresgid setresuid
setreuid setrlimit setsid setsockopt setuid shutdown sigaltstack signalfd signalfd4 splice stat
statfs statx symlink symlinkat sync_file_range sysinfo tee tgkill time timer_create timer_delete
timer_getoverrun timer_gettime timer_settime timerfd_create timerfd_gettime timerfd_settime times
tkill truncate umask uname unlink unlinkat utimensat vfork wait4 waitid write writev
"""
# Harmless where other people's files and processes have no name.
_IN_NAMESPACES = """
futimesat inotify_add_watch inotify_init inotify_init1 inotify_rm_watch ioctl pidfd_open
pidfd_send_signal prlimit64 rt_sigqueueinfo rt_tgsigqueueinfo utime utimes
"""
_SERVING = "accept accept4 bind listen"
# Programs do without these if the file system seems to lack them. `fallocate` would fill a disk
# faster than it can be watched.
_UNSUPPORTED = """
fallocate fgetxattr flistxattr fremovexattr fsetxattr getxattr lgetxattr listxattr llistxattr
lremovexattr lsetxattr removexattr setxattr
"""


def number_of(name: str) -> int:
    """Negative if this architecture has no such call."""
    try:
        return int(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name))
    except (OSError, ValueError):
        return -1


def bits(index: int, mask: int, value: int | None = None) -> Arg:
    return Arg(index, MASKED_EQ, mask, mask if value is None else value)


def allowing(job: Job) -> bytes:
    allowed = _each(_ALWAYS)
    allowed += [("clone", [bits(0, _NEW_NAMESPACES, 0)])]
    allowed += [("setpriority", [Arg(0, EQ, os.PRIO_PROCESS), Arg(1, EQ, 0)])]
    if job.kind == "bubblewrap":
        allowed += _each(_IN_NAMESPACES)
    else:
        allowed += [("prlimit64", [Arg(0, EQ, 0)])]
        allowed += [("ioctl", [bits(1, 0xFF00, ord("T") << 8)])]  # terminals and pipes
    refused: list[Rule] = []
    if job.kind == "bubblewrap" and not job.guard:  # a loopback of its own, and nothing else
        families = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6)
        allowed += [("socket", [Arg(0, EQ, family)]) for family in families]
        allowed += _each(f"{_SERVING} connect socketpair")
    else:
        # Not a pair for datagrams, which can be sent to any socket's path.
        for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
            allowed += [("socketpair", [Arg(0, EQ, socket.AF_UNIX), bits(1, 0xF, kind)])]
        refused += _each(_SERVING)
        if job.guard:  # the supervisor answers every `connect`
            stream = [Arg(0, EQ, socket.AF_INET), bits(1, 0xF, socket.SOCK_STREAM)]
            allowed += [("socket", [*stream, Arg(2, EQ, p)]) for p in (0, socket.IPPROTO_TCP)]
            allowed += _each("connect")
        else:
            refused += _each("socket connect")
    return _compiled(
        ERRNO(errno.ENOSYS),
        {
            ALLOW: allowed,
            ERRNO(errno.EACCES): refused,
            ERRNO(errno.EOPNOTSUPP): _each(_UNSUPPORTED),
        },
    )


def refusing(job: Job) -> bytes:
    """The exceptions to what is allowed."""
    flags = {"sendto": 3, "sendmmsg": 3, "sendmsg": 2}  # this flag connects without `connect`
    refused = [(name, [bits(index, socket.MSG_FASTOPEN)]) for name, index in flags.items()]
    # A set-user-ID file would lend the gateway's account to whoever can run it.
    modes = {"chmod": 1, "fchmod": 1, "creat": 1, "mknod": 1, "fchmodat": 2, "mknodat": 2}
    refused += [(name, [bits(index, stat.S_ISUID)]) for name, index in modes.items()]
    for name, index in (("open", 1), ("openat", 2)):
        for making in (os.O_CREAT, _TEMPORARY):
            refused += [(name, [bits(index, making), bits(index + 1, stat.S_ISUID)])]
    # A lease makes whoever else opens the file wait, and root could take one on any of /usr.
    refused += [("fcntl", [bits(1, _INT, _F_SETLEASE)])]
    if job.kind == "landlock":  # these aim SIGIO at any process
        refused += [("fcntl", [bits(1, _INT, order)]) for order in (_F_SETOWN, _F_SETOWN_EX)]
    # The keeper must be able to look into every process, so this only seems to work.
    ignored = [("prctl", [bits(0, _INT, _PR_SET_DUMPABLE), Arg(1, EQ, 0)])]
    return _compiled(ALLOW, {ERRNO(errno.EPERM): refused, ERRNO(0): ignored})


def notifying(rules: Iterable[Rule]) -> bytes:
    return _compiled(ALLOW, {NOTIFY: list(rules)})


def _each(names: str) -> list[Rule]:
    return [(name, []) for name in names.split()]


def _compiled(default: int, actions: dict[int, list[Rule]]) -> bytes:
    rules = SyscallFilter(default)
    rules.set_attr(pyseccomp.Attr.ACT_BADARCH, pyseccomp.KILL_PROCESS)
    for action, listed in actions.items():
        for name, conditions in listed:
            if (number := number_of(name)) >= 0:
                rules.add_rule(action, number, *conditions)
    with os.fdopen(os.memfd_create("filter"), "w+b") as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
