"""Proves that this node's home is the volume that the other nodes have."""

import fcntl
import secrets
from collections.abc import Sequence
from typing import IO

from gateway.home import Fatal, Home
from gateway.store import leases
from gateway.store.database import Tx

_REMEDY = "Mount one shared volume as PEERGATE_HOME on every node."


class Volume:
    """The home has the database's token, and a file for each node, which that node keeps locked."""

    def __init__(self, home: Home) -> None:
        self._home, self._folder = home.path, home.path / "cluster"
        self._held: IO[str] | None = None

    def verify(self, tx: Tx, others: Sequence[leases.Member]) -> str:
        """Return the token."""
        file = self._folder / "token"
        if (token := leases.volume_token(tx)) is None:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            file.write_text(token := secrets.token_hex(8))
            leases.set_volume_token(tx, token)
        if not file.exists() or file.read_text().strip() != token:
            raise Fatal(f"{self._home} is not the home that this database belongs to. {_REMEDY}")
        for other in others:
            if other.seconds_left > 0 and not (self._folder / str(other.id)).exists():
                raise Fatal(f"{self._home} is not shared with the node {other.name}. {_REMEDY}")
        return token

    def sign(self, node: int) -> None:
        """Before any other node can hear of this one."""
        if self._held:
            self._held.close()
        self._held = (self._folder / str(node)).open("a")
        fcntl.flock(self._held, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def has_ended(self, node: int) -> bool:
        """Certain only of a process that ran on this machine."""
        try:
            with (self._folder / str(node)).open("r+") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, FileNotFoundError):
            return False
        return True

    def forget(self, node: int) -> None:
        (self._folder / str(node)).unlink(missing_ok=True)
