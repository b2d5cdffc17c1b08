"""Reads a folder that a shell may be changing. No link is followed, and every cost is bounded."""

import errno
import heapq
import itertools
import os
import stat
import time
from collections.abc import Iterable
from pathlib import Path

from runtime.checkpoints.versions import Copies, Tree, Version, is_folder, parts_of
from runtime.workspace import MAX_FILE, SCRATCH, open_folder

MAX_ITEMS = 25_000
MAX_DEPTH = 64
# Each has its own room, so that a few videos cannot crowd out the text.
SMALL_FILE, ROOM_FOR_SMALL, ROOM_FOR_LARGE = 1 << 20, 100 << 20, 150 << 20

_FLUSHED = 8  # copies in one scan
_GENERATED = frozenset({b".git", b".venv", b"node_modules", b"__pycache__", b".cache"})
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


def is_generated(path: bytes) -> bool:
    """Made by programs. Such folders are scanned and shown last."""
    return not _GENERATED.isdisjoint(path.split(b"/"))


class Scan:
    """One pass, which copies each file that is not as `known` has it."""

    def __init__(self, root: Path, copies: Copies, known: Tree) -> None:
        self._root, self._copies, self._known = root, copies, known
        self._room = [ROOM_FOR_SMALL, ROOM_FOR_LARGE]
        self._copied = 0

    def everything(self) -> Tree:
        """Shallow folders first, so that the limit cuts off the deepest."""
        tree = {b"": Version("folder")}
        waiting = [(False, 0, b"")]
        patience = 4 * MAX_ITEMS  # names, those of folders that turn out too full included
        while waiting:
            _, depth, path = heapq.heappop(waiting)
            room = min(MAX_ITEMS + 1 - len(tree), patience)
            listed = self._list(path, room) if room > 0 and depth < MAX_DEPTH else None
            if listed is None:
                tree[path] = Version("folder", tree[path].mode, unlisted=True)
                patience -= room
                continue
            tree |= listed
            for inner, version in listed.items():
                if is_folder(version):
                    heapq.heappush(waiting, (is_generated(inner), depth + 1, inner))
        return tree

    def only(self, paths: Iterable[bytes]) -> Tree:
        tree = {}
        for path in paths:
            *parents, name = parts_of(path)
            try:
                with open_folder(self._root, tuple(parents)) as folder:
                    version = self.item(folder, name, path)
            except OSError as error:
                version = None if error.errno in _ABSENT else Version("special")
            if version:
                tree[path] = version
        return tree

    def item(self, folder: int, name: str, path: bytes) -> Version | None:
        try:
            found = os.stat(name, dir_fd=folder, follow_symlinks=False)
        except FileNotFoundError:
            return None
        mode = found.st_mode & 0o777
        if stat.S_ISDIR(found.st_mode):
            return Version("folder", mode | 0o700)  # or nothing could be put back in it
        if stat.S_ISLNK(found.st_mode):
            return Version("link", content=os.readlink(os.fsencode(name), dir_fd=folder))
        if not stat.S_ISREG(found.st_mode):
            return Version("special", stamp=hash(found.st_ino))
        size, changed = found.st_size, found.st_ctime_ns
        stamp = hash((found.st_ino, size, found.st_mtime_ns, changed))
        if size > min(MAX_FILE, self._room[size > SMALL_FILE]):
            return Version("file", mode, b"", size, stamp)
        self._room[size > SMALL_FILE] -= size
        known = self._known.get(path)
        if known and known.stamp == stamp and known.settled and known.content:
            return known
        tick = 50_000_000 if changed % 1_000_000_000 else 2_000_000_000  # of the disk's clock
        settled = time.time_ns() - changed > tick
        return Version("file", mode, self._copy(folder, name, found), size, stamp, settled)

    def _list(self, path: bytes, room: int) -> Tree | None:
        """All that a folder holds, or else None."""
        prefix, listed = path + b"/" if path else b"", {}
        try:
            with open_folder(self._root, parts_of(path)) as folder:
                with os.scandir(folder) as entries:
                    names = sorted(entry.name for entry in itertools.islice(entries, room + 1))
                if len(names) > room:
                    return None
                for name in names:
                    inner = prefix + os.fsencode(name)
                    if not name.startswith(SCRATCH) and (found := self.item(folder, name, inner)):
                        listed[inner] = found
        except OSError:  # a missing root may be a drive that is not mounted, so it is not empty
            return None
        return listed

    def _copy(self, folder: int, name: str, found: os.stat_result) -> bytes:
        try:
            # It may have become a link or a pipe since it was looked at.
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            descriptor = os.open(name, flags, dir_fd=folder)
            try:
                opened = os.fstat(descriptor)
                if not (stat.S_ISREG(opened.st_mode) and os.path.samestat(opened, found)):
                    return b""
                data = os.read(descriptor, found.st_size + 1)
            finally:
                os.close(descriptor)
            if len(data) < found.st_size:
                return b""
            self._copied += 1
            return self._copies.add(data[: found.st_size], flush=self._copied <= _FLUSHED)
        except OSError:
            return b""
