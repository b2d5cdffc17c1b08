"""How much disk a folder takes, though a hostile program may be changing it. It blocks."""

import contextlib
import os
import stat
import time
from pathlib import Path

LEAST = 4096  # so that empty files are not free
_MAX_DEPTH = 128
_UNMEASURABLE = 1 << 60
_TRUSTED_FOR = 50  # times as long as the measuring took
_known: dict[Path, tuple[float, int]] = {}  # until when, and how much


def size_of(root: Path) -> int:
    return _size(str(root), None, 0, set())


def claim(root: Path, growth: int, limit: int) -> bool:
    """Whether the folder may grow so much. A large one is not measured again for each write."""
    until, used = _known.get(root, (0, 0))
    if (began := time.monotonic()) >= until or used + growth > limit:
        used = size_of(root)
        until = began + (time.monotonic() - began) * _TRUSTED_FOR
    fits = used + growth <= limit
    for folder, (good_until, _) in _known.copy().items():  # other threads are here too
        if good_until < began:
            _known.pop(folder, None)
    _known[root] = until, used + growth * fits
    return fits


def _size(name: str, parent: int | None, depth: int, linked: set[int]) -> int:
    if depth > _MAX_DEPTH:
        return _UNMEASURABLE
    total = 0
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        folder = _enter(name, parent)
        stack.callback(os.close, folder)
        for entry in stack.enter_context(os.scandir(folder)):
            try:
                found = entry.stat(follow_symlinks=False)
            except OSError:
                continue
            if stat.S_ISDIR(found.st_mode):
                total += _size(entry.name, folder, depth + 1, linked)
            elif found.st_ino in linked:
                continue
            elif found.st_nlink > 1:
                linked.add(found.st_ino)
            total += max(found.st_size, LEAST)
    return total


def _enter(name: str, parent: int | None) -> int:
    flags = os.O_DIRECTORY | os.O_NOFOLLOW
    found = os.stat(name, dir_fd=parent, follow_symlinks=False)
    if found.st_uid == os.getuid() and ~found.st_mode & 0o500 and hasattr(os, "O_PATH"):
        # Or `chmod 0` would hide what a folder holds.
        held = os.open(name, flags | os.O_PATH, dir_fd=parent)
        try:
            Path(f"/proc/self/fd/{held}").chmod(stat.S_IMODE(found.st_mode) | 0o500)
        finally:
            os.close(held)
    return os.open(name, flags, dir_fd=parent)
