"""The files by which a command finds the gateway that runs on its home."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from gateway.home import Fatal, Home

_LOCK = "listen.lock"
_OF_NODE = ".listen"


def token_file(home: Home) -> Path:
    return home.path / "admin.token"


def read_token(home: Home) -> str:
    try:
        return token_file(home).read_text(errors="replace").strip()
    except OSError:
        return ""


def make_token(home: Home) -> str:
    """Unless there is one. Whoever can read it can read the database beside it anyway."""
    try:
        with os.fdopen(os.open(token_file(home), os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if not (token := file.read().strip()):
                os.fchmod(file.fileno(), 0o600)
                if os.geteuid() == 0 and (owner := home.path.stat()).st_uid:  # under sudo
                    os.fchown(file.fileno(), owner.st_uid, owner.st_gid)
                file.write(f"{(token := os.urandom(32).hex())}\n")
        return token
    except OSError as error:
        raise Fatal(f"Cannot use {token_file(home)}: {error.strerror}.") from None


def machine() -> str:
    """The same for processes that have the same loopback, until it is booted again."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}-{Path('/proc/self/ns/net').stat().st_ino}"
    except OSError:
        return os.uname().nodename.encode(errors="replace").hex()[:128]


@contextlib.contextmanager
def announced(home: Home, origin: str) -> Iterator[None]:
    """Locked while it is true, so no token goes to whatever has the port after a crash."""
    own = home.cluster / f"{machine()}.{os.urandom(4).hex()}.new" if home.token else None
    with (own or home.path / _LOCK).open("wb", buffering=0) as file:
        with contextlib.suppress(OSError):  # a full disk must not keep the gateway from starting
            file.write(origin.encode())
        fcntl.flock(file, fcntl.LOCK_EX)
        if own:  # under this name, one that is not locked is a dead node's
            own = own.rename(own.with_suffix(_OF_NODE))
            for other in home.cluster.glob(f"*{_OF_NODE}"):
                with contextlib.suppress(OSError):
                    if other != own and _announcement(other) is None:
                        other.unlink()
        try:
            yield
        finally:
            if own:
                own.unlink(missing_ok=True)


def running_at(home: Home) -> str | None:
    """In a cluster, of a node on this machine."""
    return _first(home, machine())


def is_running(home: Home) -> bool:
    """On any machine."""
    return _first(home, "*") is not None


def _first(home: Home, on: str) -> str | None:
    files = home.cluster.glob(f"{on}.*{_OF_NODE}") if home.token else [home.path / _LOCK]
    try:
        return next(filter(None, map(_announcement, files)), None)
    except OSError as error:
        raise Fatal(f"Cannot read {error.filename}: {error.strerror}.") from None


def _announcement(path: Path) -> str | None:
    with contextlib.suppress(FileNotFoundError), path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read()
    return None
