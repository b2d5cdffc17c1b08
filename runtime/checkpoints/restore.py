"""Puts one version back. No link is followed, and no folder is removed with anything in it."""

import contextlib
import errno
import os
from pathlib import Path
from typing import Literal

from runtime import locks
from runtime.checkpoints.scan import Scan
from runtime.checkpoints.versions import Copies, Version, is_folder, parts_of, same
from runtime.workspace import SCRATCH, open_folder

Outcome = Literal["reverted", "kept", "no_copy", "forbidden", "occupied", "failed"]

_NEW = f"{SCRATCH}restore"  # a fixed name, so that the next try clears away what a crash left


class Restorer:
    def __init__(self, root: Path, copies: Copies, scan: Scan) -> None:
        self._root, self._copies, self._scan = root, copies, scan
        self._lock = locks.lock(root)

    def put(
        self, path: bytes, seen: Version | None, wanted: Version | None, flush: bool
    ) -> Outcome:
        """Only over `seen`: what is there is looked at again at the last moment."""
        *parents, name = parts_of(path)
        try:
            with open_folder(self._root, tuple(parents), create=wanted is not None) as folder:
                try:
                    if wanted and not self._prepare(folder, wanted, flush):
                        return "no_copy"
                    with self._lock:
                        if not same(self._scan.item(folder, name, path), seen):
                            return "kept"
                        _swap(folder, name, seen, wanted)
                    if flush:
                        os.fsync(folder)
                finally:
                    _clear(folder)
        except OSError as error:
            return "occupied" if error.errno == errno.ENOTEMPTY else "failed"
        return "reverted"

    def _prepare(self, folder: int, wanted: Version, flush: bool) -> bool:
        _clear(folder)
        if wanted.kind == "link":
            os.symlink(wanted.content, _NEW, dir_fd=folder)
        elif wanted.kind == "file":
            if (data := self._copies.read(wanted.content)) is None:
                return False
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            with os.fdopen(os.open(_NEW, flags, 0o600, dir_fd=folder), "wb") as file:
                file.write(data)
                file.flush()
                os.fchmod(file.fileno(), wanted.mode)
                if flush:
                    os.fsync(file.fileno())
        return True


def _swap(folder: int, name: str, seen: Version | None, wanted: Version | None) -> None:
    if is_folder(seen):
        if not is_folder(wanted):
            os.rmdir(name, dir_fd=folder)
    elif seen and (wanted is None or is_folder(wanted)):
        os.unlink(name, dir_fd=folder)
    if wanted and is_folder(wanted):
        if not is_folder(seen):
            os.mkdir(name, dir_fd=folder)
        inner = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
        try:
            os.fchmod(inner, wanted.mode)
        finally:
            os.close(inner)
    elif wanted:
        os.rename(_NEW, name, src_dir_fd=folder, dst_dir_fd=folder)


def _clear(folder: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_NEW, dir_fd=folder)
