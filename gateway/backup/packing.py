"""Writes a folder that is in use, and not to be trusted, as a tar stream.

Everything is opened from its parent's descriptor, following no link and waiting for nothing.
"""

import contextlib
import errno
import os
import stat
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path

from gateway.backup import layout
from gateway.backup.layout import Parts
from gateway.home import Fatal

_PIECE = 4 << 20  # a file up to this size is read whole, and again if it changes meanwhile
_TRIES = 3
_MAX_SPARSE = 4 << 30  # bytes of data; `tarfile` misreads a sparse file with 8 GB
_MAX_EXTENTS = 200_000
_OPEN = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY
_CHANGED = "changed while it was read, so its copy may be torn"


class _Unreadable(Exception):
    """Told apart from a failure to write the archive."""


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _Unreadable(error) from None


class Packer:
    def __init__(self, write: Callable[[bytes], object], warn: Callable[[str, str], None]) -> None:
        self.files = 0
        self._write, self._warn = write, warn
        self._linked: dict[tuple[object, ...], str] = {}

    def add_bytes(self, name: str, data: bytes, mtime: float) -> None:
        header = tarfile.TarInfo(name)
        header.mode, header.mtime = 0o600, mtime
        self._put(header, len(data), iter([data]))

    def add(self, path: Path, wanted: Callable[[Parts], bool] = lambda parts: True) -> None:
        """Under its last name, with all that is below it."""
        self._add(None, str(path), (path.name,), wanted)

    def finish(self) -> None:
        self._write(bytes(2 * tarfile.BLOCKSIZE))

    def _add(
        self, folder: int | None, name: str, parts: Parts, wanted: Callable[[Parts], bool]
    ) -> None:
        header = tarfile.TarInfo("/".join(parts))
        if not wanted(parts):
            return
        if len(parts) > layout.MAX_DEPTH or len(os.fsencode(header.name)) > layout.MAX_PATH:
            self._warn(header.name, "is nested too deeply, and is left out")
            return
        follow = len(parts) == 1 and parts[0] in layout.OWN
        try:
            with contextlib.ExitStack() as stack:
                with _reading():
                    found = os.stat(name, dir_fd=folder, follow_symlinks=follow)
                    if stat.S_ISLNK(found.st_mode):
                        header.linkname = os.readlink(name, dir_fd=folder)
                    elif stat.S_ISDIR(found.st_mode) or stat.S_ISREG(found.st_mode):
                        flags = _OPEN if follow else _OPEN | os.O_NOFOLLOW
                        stack.callback(os.close, opened := os.open(name, flags, dir_fd=folder))
                        found = os.fstat(opened)  # it may have been swapped meanwhile
                header.mode, header.mtime = stat.S_IMODE(found.st_mode), found.st_mtime
                if stat.S_ISDIR(found.st_mode):
                    self._add_folder(header, opened, parts, wanted)
                elif stat.S_ISREG(found.st_mode):
                    self._add_file(header, opened, parts, found)
                elif not header.linkname:
                    self._warn(header.name, "is a pipe, a socket or a device, and is left out")
                elif layout.may_link(parts):
                    header.type = tarfile.SYMTYPE
                    self._put(header)
                else:
                    self._warn(header.name, f"is a link to {header.linkname}, and is left out")
        except _Unreadable as unreadable:
            error: OSError = unreadable.args[0]
            if error.errno == errno.ENOENT:
                return
            # What someone does in a workspace must not stop everyone's backup.
            if parts[0] in (*layout.OWN, layout.DATABASE) and parts[2:3] != ("workspace",):
                raise Fatal(f"Cannot read {header.name} in the home: {error.strerror}.") from None
            self._warn(header.name, f"cannot be read ({error.strerror}), and is left out")

    def _add_folder(
        self, header: tarfile.TarInfo, opened: int, parts: Parts, wanted: Callable[[Parts], bool]
    ) -> None:
        with _reading(), os.scandir(opened) as entries:
            # Files first: a ledger of checkpoints is written after the copies that it names.
            names = sorted((entry.is_dir(follow_symlinks=False), entry.name) for entry in entries)
        header.type = tarfile.DIRTYPE
        self._put(header)
        for _, name in names:
            self._add(opened, name, (*parts, name), wanted)

    def _add_file(
        self, header: tarfile.TarInfo, opened: int, parts: Parts, found: os.stat_result
    ) -> None:
        identity = (layout.owner_of(parts), found.st_dev, found.st_ino, *_version(found))
        if first := self._linked.get(identity):
            header.type, header.linkname = tarfile.LNKTYPE, first
            self._put(header)
            return
        with _reading():
            extents = _extents(opened, found)
        if extents is not None:
            self._put_sparse(header, opened, found.st_size, extents)
        elif found.st_size > _PIECE:
            self._put(header, found.st_size, _pieces(opened, [(0, found.st_size)]))
        else:
            with _reading():
                data, found = _steady(opened, found)
            self._put(header, len(data), iter([data]))
        if _version(os.fstat(opened)) != _version(found):
            self._warn(header.name, _CHANGED)
        if found.st_nlink > 1:
            self._linked[identity] = header.name

    def _put_sparse(
        self, header: tarfile.TarInfo, opened: int, size: int, extents: list[tuple[int, int]]
    ) -> None:
        """In GNU's format 1.0, which `tarfile` can read but not write."""
        facts = {"major": "1", "minor": "0", "name": header.name, "realsize": str(size)}
        header.pax_headers = {f"GNU.sparse.{key}": value for key, value in facts.items()}
        pairs = "".join(f"{start}\n{length}\n" for start, length in [*extents, (size, 0)])
        table = f"{len(extents) + 1}\n{pairs}".encode()
        table += bytes(-len(table) % tarfile.BLOCKSIZE)
        total = len(table) + sum(length for _, length in extents)
        self._put(header, total, iter([table]), _pieces(opened, extents))

    def _put(self, header: tarfile.TarInfo, size: int = 0, *sources: Iterator[bytes]) -> None:
        header.size = size
        self._write(header.tobuf(tarfile.PAX_FORMAT, "utf-8"))
        for source in sources:
            for piece in source:
                self._write(piece)
        self._write(bytes(-size % tarfile.BLOCKSIZE))
        self.files += not header.isdir()


def _version(found: os.stat_result) -> tuple[int, int]:
    return found.st_size, found.st_mtime_ns


def _steady(opened: int, found: os.stat_result) -> tuple[bytes, os.stat_result]:
    """A small file's content, and the state in which it was read."""
    for tries_left in reversed(range(_TRIES)):
        data, after = os.pread(opened, found.st_size, 0), os.fstat(opened)
        if _version(after) == _version(found) or after.st_size > _PIECE or not tries_left:
            break
        found = after
    return data, found


def _pieces(opened: int, extents: list[tuple[int, int]]) -> Iterator[bytes]:
    """As many bytes as the header has promised, even of a file that has shrunk."""
    for start, length in extents:
        for offset in range(start, start + length, _PIECE):
            count = min(_PIECE, start + length - offset)
            yield os.pread(opened, count, offset).ljust(count, b"\0")


def _extents(opened: int, found: os.stat_result) -> list[tuple[int, int]] | None:
    """The start and length of each stretch of data, if the file has holes worth leaving out."""
    stored, size = found.st_blocks * 512, found.st_size
    if size - stored < 65536 or stored > _MAX_SPARSE:
        return None
    extents: list[tuple[int, int]] = []
    end = 0
    try:
        while (start := os.lseek(opened, end, os.SEEK_DATA)) < size:
            hole = os.lseek(opened, start, os.SEEK_HOLE) if len(extents) < _MAX_EXTENTS else size
            end = min(max(hole, start + 1), size)
            extents.append((start, end - start))
    except OSError as error:
        if error.errno != errno.ENXIO:  # no more data
            raise
    return extents if sum(length for _, length in extents) <= _MAX_SPARSE else None
