"""Proves that this node sees the same files as the other nodes, and the same locks on them."""

import contextlib
import fcntl
import logging
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import IO

import msgspec

from gateway.admin.local import machine
from gateway.cluster.claim import REMEDY
from gateway.home import Fatal, Home
from gateway.store import leases
from gateway.store.database import StoreError

log = logging.getLogger(__name__)

_GLANCE = 0.1  # seconds
_LONGEST_WAIT = 30


class _Signature(msgspec.Struct):
    machine: str = ""
    folders: list[str] = []  # outside the home, in which the node has seen the cluster's mark


class Volume:
    """The home has a file for each node, which that node keeps locked."""

    def __init__(self, home: Home, workspaces: Collection[Path] = ()) -> None:
        self._home, self._folder = home, home.cluster
        self._outside = [path for path in workspaces if not path.is_relative_to(home.path)]
        self._marked: list[str] = []
        self._held: IO[bytes] | None = None

    def mark_workspaces(self, others: Sequence[leases.Member]) -> None:
        """On one node at a time."""
        self.verify_workspaces(others)
        self._marked = []
        for folder in self._outside:
            try:
                if not (mark := self._mark(folder)).exists():
                    mark.parent.mkdir(exist_ok=True)
                    mark.touch(exist_ok=False)
                self._marked.append(str(folder))
            except OSError as error:
                log.warning("Cannot tell whether the nodes share %s: %s", folder, error.strerror)

    def verify_workspaces(self, others: Sequence[leases.Member]) -> None:
        for folder in self._outside:
            seen_by = [m for m in others if str(folder) in self._signature(m.id).folders]
            if seen_by and not (mark := self._mark(folder)).exists():
                raise Fatal(
                    f"The workspace {folder} is not the folder that the node {seen_by[0].name} "
                    f"has. Mount it on every node, or if {mark} was only deleted, make it again."
                )

    def verify(
        self, ends: Callable[[], dict[int, float]], others: Sequence[leases.Member], lease: float
    ) -> None:
        """Blocks. A free lock is no fault if its node has died, so see if that renews its lease."""
        suspects = [other for other in others if self._fault(other)]
        deadline = time.monotonic() + min(lease / 2, _LONGEST_WAIT)
        first: dict[int, float] = {}
        while suspects and time.monotonic() < deadline:
            time.sleep(_GLANCE)  # even at first: a dead node's last renewal may be on its way
            with contextlib.suppress(StoreError):
                now = ends()
                first, suspects = first or now, [other for other in suspects if other.id in now]
                for other in suspects:
                    if now[other.id] != first[other.id] and (fault := self._fault(other)):
                        raise Fatal(fault)

    def sign(self, node: int) -> None:
        """Before any other node can hear of this one."""
        if self._held:
            self._held.close()
        self._held = (self._folder / str(node)).open("wb", buffering=0)
        fcntl.flock(self._held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        with contextlib.suppress(OSError):  # a full disk must not keep a node from starting
            self._held.write(msgspec.json.encode(_Signature(machine(), self._marked)))

    def has_ended(self, node: int) -> bool:
        """Certain only of a process that ran on this machine."""
        with contextlib.suppress(FileNotFoundError):
            return not self._is_locked(node) and self._signature(node).machine == machine()
        return False

    def forget(self, node: int) -> None:
        (self._folder / str(node)).unlink(missing_ok=True)

    def _fault(self, other: leases.Member) -> str:
        """If that node is alive."""
        try:
            if self._is_locked(other.id):
                return ""
        except FileNotFoundError:
            return f"{self._home.path} is not shared with the node {other.name}. {REMEDY}"
        return (
            f"The node {other.name} holds a lock in its home that is free in {self._home.path}, "
            "so this is a copy, or its file locks stay on one machine, as with NFS's `nolock` and "
            f"`local_lock`. {REMEDY}"
        )

    def _is_locked(self, node: int) -> bool:
        with (self._folder / str(node)).open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def _signature(self, node: int) -> _Signature:
        try:
            return msgspec.json.decode((self._folder / str(node)).read_bytes(), type=_Signature)
        except (OSError, msgspec.DecodeError):
            return _Signature()

    def _mark(self, workspace: Path) -> Path:
        """Where only owners can write, or anyone could keep nodes from starting."""
        return workspace / ".agents" / f".peergate-{self._home.token}"
