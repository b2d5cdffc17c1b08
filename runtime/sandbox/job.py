"""What the gateway tells a keeper, and what it hears back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from runtime.web.guard import Guard
from runtime.workspace import Workspace

Kind = Literal["bubblewrap", "landlock"]

PROXY = ("127.0.0.1", 3128)  # nothing listens there: see `Supervisor`

# Software, and as much of /etc as it needs. The rest of /etc may hold the host's secrets.
SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d"),
    *("/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/hosts", "/etc/os-release"),
    *("/etc/localtime", "/etc/timezone", "/etc/locale.alias", "/etc/mime.types", "/etc/magic"),
    *("/etc/protocols", "/etc/services", "/etc/fonts", "/etc/terminfo", "/etc/inputrc"),
    *("/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/crypto-policies"),
    *("/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/ca-trust", "/etc/ca-certificates"),
    *("/etc/python3*", "/etc/perl", "/etc/java*", "/etc/bash.bashrc", "/etc/debian_version"),
)


@dataclass(frozen=True, slots=True)
class Limits:
    memory: int = 1 << 30  # bytes
    processes: int = 256  # threads count too
    file: int = 1 << 30  # bytes in any one file, and in all the temporary ones


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    kind: Kind
    bwrap: str
    argv: Sequence[str]
    env: Mapping[str, str]
    workspace: Workspace
    guard: Guard | None  # None: no network
    limits: Limits
    seconds: float | None


class Ending(NamedTuple):
    status: int | None  # as a shell gives it; None if the program did not end by itself
    reason: str = ""  # why not, or what hindered it; worded for the model
