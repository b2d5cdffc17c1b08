"""The folders that one program can reach, and which of them the kernel can police alone."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from runtime.sandbox.job import SYSTEM
from runtime.workspace import Workspace

DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty")
# The rest of /proc would show other people's command lines.
MACHINE = (
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/proc/stat",
    "/proc/loadavg",
    "/sys/devices/system/cpu",
)


class Reach:
    """Both sandboxes can only open a whole tree to writing.

    So a writable folder with an exception in it is `brokered`: read-only to the kernel, and
    changed by the keeper on the program's behalf.
    """

    def __init__(self, workspace: Workspace, scratch: Path) -> None:
        self.scratch = scratch
        self._workspace = workspace
        self.roots = [root for root in (workspace.private, workspace.shared) if root]
        self._areas = {
            mount.path: mount.writable
            for mount in workspace.mounts
            if mount.path.exists() and not _under(mount.path, self.roots)
        } | dict.fromkeys(self.roots, workspace.writable)
        if workspace.memory.exists():
            self._areas[workspace.memory.parent] = False
        for area in self._areas:
            if area.resolve() != area:
                raise OSError(f"{area} has been replaced by a link")
        exceptions = [area for area, writable in self._areas.items() if not writable]
        if workspace.shared and not workspace.owner:
            exceptions.append(workspace.shared)
        self.brokered = [
            area
            for area, writable in self._areas.items()
            if writable and any(path.is_relative_to(area) for path in exceptions)
        ]
        # No folder is named inside a writable one, where a link could be swapped in for it.
        self.folders: dict[Path, bool] = {}
        for area, writable in sorted(self._areas.items()):
            direct = writable and area not in self.brokered
            around = [self.folders[above] for above in area.parents if above in self.folders]
            if not around or (direct and not any(around)):
                self.folders[area] = direct
        self.system = [path for pattern in SYSTEM for path in _matches(pattern)]
        self.devices = [Path(name) for name in DEVICES]
        with contextlib.suppress(OSError):
            self.devices.append(Path(os.ttyname(0)))
        seen = [*self._areas, scratch, *self.system, *self.devices, *map(Path, MACHINE)]
        seen += [path.resolve() for path in self.system if path.is_symlink()]
        self._seen = tuple(f"{path}/" for path in seen)
        self._above = {str(parent) for path in seen for parent in path.parents}

    def may_see(self, path: str) -> bool:
        return f"{path}/".startswith(self._seen) or path in self._above

    def may_change(self, path: Path) -> bool:
        for area in (path, *path.parents):
            if area == self.scratch:
                return True
            if area in self._areas:
                return self._areas[area] and not self._workspace.guards(path)
        return False

    def may_move(self, path: Path) -> bool:
        """A folder takes along what it holds."""
        if not self.may_change(path) or any(area.is_relative_to(path) for area in self._areas):
            return False
        if path.is_symlink() or not path.is_dir():
            return True
        unread: list[OSError] = []
        guarded = any(
            self._workspace.guards(Path(folder, name))
            for folder, folders, files in os.walk(path, onerror=unread.append)
            for name in (*folders, *files)
        )
        return not (guarded or unread)

    def is_brokered(self, path: Path) -> bool:
        return _under(path, self.brokered)


def _under(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _matches(pattern: str) -> list[Path]:
    path = Path(pattern)
    found = path.parent.glob(path.name) if "*" in pattern else [path]
    return [each for each in found if os.access(each, os.F_OK)]
