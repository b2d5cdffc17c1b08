"""The two files by which a command finds the gateway that runs on its home."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from gateway.home import Fatal, Home

_LOCK = "listen.lock"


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


@contextlib.contextmanager
def announced(home: Home, origin: str, shared: bool) -> Iterator[None]:
    """Locked while it is true, so no token goes to whatever has the port after a crash.

    In a `shared` home each node has a file, and only commands on its own machine heed it.
    """
    path = home.path / (f"{_here()}.{os.getpid()}.lock" if shared else _LOCK)
    with path.open("wb", buffering=0) as file:
        with contextlib.suppress(OSError):  # a full disk must not keep the gateway from starting
            file.write(origin.encode())
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            if shared:
                path.unlink(missing_ok=True)


def running_at(home: Home) -> str | None:
    for path in (home.path / _LOCK, *sorted(home.path.glob(f"{_here()}.*.lock"))):
        try:
            with path.open() as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return file.read() or None
        except FileNotFoundError:
            pass
        except OSError as error:
            raise Fatal(f"Cannot read {error.filename}: {error.strerror}.") from None
    return None


def _here() -> str:
    return f"listen@{os.uname().nodename}"
