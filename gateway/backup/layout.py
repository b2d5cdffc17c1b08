"""What a backup holds. Making and restoring one go by the same rules."""

from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import Meta, Struct

from gateway.store import migrate, reserve, snapshots

Parts = tuple[str, ...]  # of a path under the home

FORMAT = 1
MANIFEST = "peergate-backup.json"
DATABASE = "peergate.db"
PARTIAL = ".partial-"  # begins the name of a folder in which a backup or a restore is prepared
REPLACED = "replaced-"  # begins the name of a folder with what a restore has replaced
MAX_DEPTH, MAX_PATH = 200, 3500  # names, and bytes

# The gateway's own. The operator may have linked any of them to another place.
OWN = ("config.toml", ".env", "peers", "checkpoints", "roles", "scripts", "skills")
SECRET = ("config.toml", ".env", "peers", DATABASE)
# Caches, locks, other backups and this machine's token. They are neither saved nor replaced.
_LOCAL = (
    *("models", "prices", ".cache", "lost+found", "*.lock", reserve.NAME, snapshots.FOLDER),
    *(f"{PARTIAL}*", f"{REPLACED}*", migrate.RESTORING, MANIFEST, "admin.token"),
)


class Manifest(Struct, frozen=True):
    """A storage format."""

    format: int
    revision: str = ""  # of the database
    made_at: Annotated[float, Meta(ge=0, le=1e11)] = 0
    live: bool = False  # a gateway was running, and so went on from here
    elsewhere: list[str] = []  # folders that the configuration names outside the home


def is_local(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in _LOCAL)


def is_database(name: str) -> bool:
    return name in (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", f"{DATABASE}-journal")


def in_workspace(parts: Parts) -> bool:
    return len(parts) > 3 and (parts[0], parts[2]) == ("peers", "workspace")


def may_link(parts: Parts) -> bool:
    """Not where the gateway would follow a link as its own."""
    return in_workspace(parts) or (len(parts) > 1 and parts[0] not in ("peers", "checkpoints"))


def owner_of(parts: Parts) -> Parts:
    """No file is restored as a hard link to another owner's."""
    return parts[:3] if parts[0] == "peers" else parts[:1]
