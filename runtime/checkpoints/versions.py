"""What is at a path, and the copies of files' contents. Paths are bytes, as any name is valid."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct


class Version(Struct, frozen=True, array_like=True, gc=False):
    """A storage format."""

    kind: Literal["file", "link", "folder", "special"]
    mode: int = 0
    content: bytes = b""  # a link's target, or a file's digest if there is a copy of it
    size: int = 0
    stamp: int = 0  # from the inode's times, which no program can set back
    settled: bool = False  # old enough that any further write would change the stamp
    unlisted: bool = False  # a folder whose items are not known

    @property
    def restorable(self) -> bool:
        return self.kind == "folder" or bool(self.content)

    @property
    def digest(self) -> bytes:
        return self.content if self.kind == "file" else b""


Tree = dict[bytes, Version]


def same(one: Version | None, other: Version | None) -> bool:
    if one is None or other is None:
        return one is other
    if one.kind != other.kind or one.mode != other.mode:
        return False
    if one.content and other.content:
        return one.content == other.content
    return one.stamp == other.stamp


def is_folder(version: Version | None) -> bool:
    return version is not None and version.kind == "folder"


def parts_of(path: bytes) -> tuple[str, ...]:
    return tuple(os.fsdecode(path).split("/")) if path else ()


def parents_of(path: bytes) -> Iterator[bytes]:
    """Nearest first. The last is the root, whose path is empty."""
    while path:
        yield (path := path.rpartition(b"/")[0])


class Copies:
    """Contents by digest. Flushing each would be too slow, so each is checked when it is read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, data: bytes, flush: bool) -> bytes:
        digest = hashlib.sha256(data).digest()
        path = self.folder / digest.hex()
        with contextlib.suppress(FileNotFoundError):
            if path.stat().st_size == len(data):
                return digest
        with path.open("wb", buffering=4096) as file:
            file.write(data)
            if flush:
                file.flush()
                os.fsync(file.fileno())
        return digest

    def read(self, digest: bytes) -> bytes | None:
        path = self.folder / digest.hex()
        with contextlib.suppress(FileNotFoundError):
            if hashlib.sha256(data := path.read_bytes()).digest() == digest:
                return data
            path.unlink()
        return None

    def keep_only(self, digests: set[bytes]) -> int:
        """Returns how many it removed."""
        wanted = {digest.hex() for digest in digests}
        with os.scandir(self.folder) as entries:
            unwanted = [entry.name for entry in entries if entry.name not in wanted]
        for name in unwanted:
            (self.folder / name).unlink()
        return len(unwanted)
