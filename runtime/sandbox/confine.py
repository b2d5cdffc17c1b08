"""Turns a keeper's child into the confined program."""

import contextlib
import fcntl
import os
import resource
import signal
import socket
import termios
from pathlib import Path
from typing import NoReturn

from runtime.sandbox import filters, kernel
from runtime.sandbox.job import PROXY, Job
from runtime.sandbox.reach import MACHINE, Reach

_LANDLOCK_ABI = 3  # the first that covers truncating a file
_GIT_DEFAULTS = """\
[user]
name = Peergate
email = peergate@localhost
[safe]
directory = *
"""


def become(job: Job, reach: Reach, notifying: bytes, keeper: socket.socket, full: bool) -> NoReturn:
    """`keeper` is sent the descriptor on which the calls in `notifying` then wait."""
    os.setsid()
    kernel.die_with_parent()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.chdir(job.workspace.root)
    os.nice(10)
    with contextlib.suppress(OSError):  # when memory runs out, this goes before the gateway
        Path("/proc/self/oom_score_adj").write_text("1000")
    (reach.scratch / ".gitconfig").write_text(_GIT_DEFAULTS)
    allowing, refusing = filters.allowing(job), filters.refusing(job)
    if job.kind == "bubblewrap":
        # Its first process inside shows the environment that it was started with.
        argv, env = _bubblewrap(job, reach, allowing), {}
        programs = [refusing]
    else:
        argv, env = list(job.argv), _environment(job, str(reach.scratch))
        programs = [refusing, allowing]
        _landlock(reach)
    kernel.forbid_new_privileges()
    listener = kernel.listen(notifying)
    socket.send_fds(keeper, [b"\0"], [listener])
    for program in programs:
        kernel.load(program)
    for which, most in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_NOFILE, 4096),
        (resource.RLIMIT_FSIZE, 0 if full else job.limits.file),
        (resource.RLIMIT_DATA, job.limits.memory),
    ):
        hard = resource.getrlimit(which)[1]
        resource.setrlimit(which, (most if hard < 0 else min(most, hard),) * 2)
    os.execvpe(argv[0], argv, env)


def _environment(job: Job, scratch: str) -> dict[str, str]:
    home = job.workspace.private
    env = {
        "PATH": f"/usr/local/bin:/usr/bin:/bin:{home}/.local/bin",
        "HOME": str(home),
        "TMPDIR": scratch,
        "LANG": "C.UTF-8",
        "TERM": "dumb",
        "PAGER": "cat",
        "GIT_CONFIG_SYSTEM": f"{scratch}/.gitconfig",
    }
    if os.getuid() == 0:  # `tar` would take it that it can give files away, and fail
        env["TAR_OPTIONS"] = "--no-same-owner"
    if job.guard:
        names = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
        env |= dict.fromkeys(names, "http://{}:{}".format(*PROXY)) | {"NODE_USE_ENV_PROXY": "1"}
    return env | dict(job.env)


def _bubblewrap(job: Job, reach: Reach, allowing: bytes) -> list[str]:
    if os.getuid() == 0:
        kernel.freeze_devices()
    options = ["--unshare-all", "--unshare-user", "--die-with-parent", "--cap-drop", "ALL"]
    options += ["--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"]
    for place in ("/tmp", "/dev/shm"):
        options += ["--bind", str(reach.scratch), place]
    for path in map(str, reach.system):
        options += ["--ro-bind", path, path]
    for folder, writable in reach.folders.items():
        options += ["--bind" if writable else "--ro-bind", str(folder), str(folder)]
    for place in ("/proc", "/dev", "/"):  # the last two are memory, which nothing would count
        options += ["--remount-ro", place]
    for name, value in _environment(job, "/tmp").items():
        options += ["--setenv", name, value]
    options += ["--chdir", str(job.workspace.root), "--seccomp", _readable(allowing)]
    if any("\0" in option for option in options):
        raise ValueError("embedded null byte")
    # Not on the command line, which anyone can read.
    hidden = _readable(b"".join(os.fsencode(option) + b"\0" for option in options))
    # The terminal goes to the program alone, or Ctrl-C would end bubblewrap too.
    terminal = ["setsid", "-c"] if os.isatty(0) else []
    return [job.bwrap, "--args", hidden, "--", *terminal, *job.argv]


def _readable(data: bytes) -> str:
    file = os.memfd_create("options", 0)
    os.pwrite(file, data, 0)
    return str(file)


def _landlock(reach: Reach) -> None:
    from py_landlock import AccessFs, Landlock, get_abi_version

    if get_abi_version() < _LANDLOCK_ABI:
        raise OSError("it needs Linux 6.2 or later")
    if os.isatty(0):
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    read = AccessFs.READ_FILE | AccessFs.EXECUTE
    write = ~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK)
    rules = Landlock(strict=False)
    own = (f"/proc/self/{name}" for name in ("cmdline", "maps", "stat", "statm", "status"))
    machine = [Path(name) for name in (*MACHINE, *own)]
    for path, writable in {
        **dict.fromkeys([*reach.system, *filter(Path.exists, machine)], False),
        **reach.folders,
        reach.scratch: True,
    }.items():
        listing = AccessFs.READ_DIR if path.is_dir() else AccessFs(0)
        rules.add_path_rule(path, access=write if writable and listing else read | listing)
    device = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.IOCTL_DEV
    rules.add_path_rule(*filter(Path.exists, reach.devices), access=device)
    rules.apply()
    kernel.drop_capabilities()
