"""Reads a backup into an empty folder, and trusts nothing that it says.

Every name is new, and its parent is a folder that was made here. So no link is ever followed.
"""

import contextlib
import gzip
import os
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

import msgspec

from gateway.backup import layout
from gateway.backup.layout import Manifest, Parts
from gateway.home import Fatal
from gateway.store import snapshots

_PIECE = 1 << 20
_MAX_HEADER = 16 << 20
_SPARE = 4 << 20  # bytes that are left free on the disk
_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL


class Unsound(Exception):
    """The text says what is wrong with the archive."""


class _Forward:
    """A stream as `tarfile` wants it. It never goes back, so it may be a pipe."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._position = gzip.GzipFile(fileobj=stream), 0
        self.allowance = _MAX_HEADER  # `tarfile` reads a header whole, whatever size it claims

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        if not 0 <= position - self._position <= _MAX_HEADER:
            raise Unsound("its sizes do not add up")
        self.take(position - self._position)

    def read(self, size: int) -> bytes:
        self.allowance -= size
        if size < 0 or self.allowance < 0:
            raise Unsound("a header is too large")
        return self.take(size)

    def take(self, size: int) -> bytes:
        if len(data := self._stream.read(size)) < size:
            raise EOFError
        self._position += size
        return data

    def finish(self) -> None:
        """The checksum of all that was read comes at the very end."""
        if len(self._stream.read(_PIECE)) == _PIECE:
            raise Unsound("it goes on after its end")


def unpack(stream: IO[bytes], folder: Path, home: Path) -> Manifest:
    """What is made belongs to the owner of `home`."""
    source = _Forward(stream)
    try:
        with (
            contextlib.closing(_Tree(folder, home, source)) as tree,
            tarfile.TarFile(fileobj=cast(IO[bytes], source), encoding="utf-8") as archive,
        ):
            members = _members(archive, source)
            manifest = _manifest(next(members, None), source)
            for member in members:
                tree.add(member)
            source.finish()
            tree.finish()
    except EOFError:
        raise Unsound("it is cut short") from None
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error) as error:
        raise Unsound(f"it is damaged, or is no backup of Peergate ({error})") from None
    except (ValueError, OverflowError, RecursionError, IndexError):
        raise Unsound("a header is malformed") from None
    return manifest


def _members(archive: tarfile.TarFile, source: _Forward) -> Iterator[tarfile.TarInfo]:
    while member := archive.next():
        yield member
        archive.members.clear()  # type: ignore[attr-defined]
        source.allowance = _MAX_HEADER


def _manifest(member: tarfile.TarInfo | None, source: _Forward) -> Manifest:
    if not (member and member.name == layout.MANIFEST):
        raise Unsound("`peergate backup` did not make it")
    data = msgspec.json.decode(source.read(member.size), type=dict)
    if isinstance(version := data.get("format"), int) and version > layout.FORMAT:
        raise Fatal("This backup was written by a newer Peergate. Upgrade; nothing was changed.")
    manifest = msgspec.convert(data, Manifest)
    snapshots.refuse_newer(manifest.revision, "This backup")
    return manifest


class _Tree:
    def __init__(self, folder: Path, home: Path, source: _Forward) -> None:
        self._path, self._source = folder, source
        self._root = os.open(folder, os.O_RDONLY)
        self._folders: dict[Parts, tuple[int, float]] = {}  # with their modes and times
        self._files: set[str] = set()
        owner = home.stat()
        self._owner = (owner.st_uid, owner.st_gid) if os.geteuid() == 0 and owner.st_uid else None

    def close(self) -> None:
        os.close(self._root)

    def add(self, member: tarfile.TarInfo) -> None:
        name, parts = member.name, self._checked(member)
        mode = member.mode & (0o3777 if member.isdir() else 0o1777)  # never set-user-ID
        if name in layout.SECRET:
            mode &= 0o700
        mtime = min(max(member.mtime, -(2**31)), 2**33)
        try:
            if member.isdir() and name != layout.DATABASE:
                os.mkdir(name, 0o700, dir_fd=self._root)
                # A folder that is closed to its owner cannot be moved into place.
                self._folders[parts] = mode | (0o700 if len(parts) == 1 else 0), mtime
            elif member.isreg():
                self._add_file(member, mode, mtime)
            elif member.issym() and layout.may_link(parts):
                os.symlink(member.linkname, name, dir_fd=self._root)
            elif member.islnk() and self._is_own_file(member.linkname, parts):
                os.link(member.linkname, name, src_dir_fd=self._root, dst_dir_fd=self._root)
            else:
                raise Unsound(f"{name!r:.200} is a link or a special file where none can be")
        except FileExistsError:
            raise Unsound(f"{name!r:.200} is in it twice") from None
        if self._owner:
            os.chown(name, *self._owner, dir_fd=self._root, follow_symlinks=False)

    def finish(self) -> None:
        if layout.DATABASE not in self._files:
            raise Unsound("it is cut short")
        for parts, (mode, mtime) in reversed(self._folders.items()):  # children first
            os.utime("/".join(parts), (mtime, mtime), dir_fd=self._root)
            os.chmod("/".join(parts), mode, dir_fd=self._root)

    def _checked(self, member: tarfile.TarInfo) -> Parts:
        parts = tuple(member.name.split("/"))
        top = parts[0].lower()  # as some file systems would take it
        if (
            {"", ".", ".."} & set(parts)
            or (len(parts) > 1 and parts[:-1] not in self._folders)
            or len(parts) > layout.MAX_DEPTH
            or len(os.fsencode(member.name)) > layout.MAX_PATH
            or layout.is_local(parts[0])
            or (member.name == "peers" and not member.isdir())
            or (layout.is_database(top) and member.name != layout.DATABASE)
        ):
            raise Unsound(f"{member.name!r:.200} has no place in a home")
        return parts

    def _is_own_file(self, target: str, parts: Parts) -> bool:
        theirs = layout.owner_of(tuple(target.split("/")))
        return target in self._files and theirs == layout.owner_of(parts)

    def _add_file(self, member: tarfile.TarInfo, mode: int, mtime: float) -> None:
        sparse = cast(list[tuple[int, int]] | None, member.sparse)
        extents = [(0, member.size)] if sparse is None else sparse
        if any(min(start, length) < 0 or start + length > member.size for start, length in extents):
            raise Unsound("its sizes do not add up")
        if sum(length for _, length in extents) + _SPARE > shutil.disk_usage(self._path).free:
            raise Fatal("The disk has no room for this backup. Nothing was changed.")
        with os.fdopen(os.open(member.name, _NEW, 0o600, dir_fd=self._root), "wb") as file:
            for start, length in extents:
                file.seek(start)
                for offset in range(0, length, _PIECE):
                    file.write(self._source.take(min(_PIECE, length - offset)))
            file.truncate(member.size)
            os.fchmod(file.fileno(), mode)
            os.utime(file.fileno(), (mtime, mtime))
        self._files.add(member.name)
