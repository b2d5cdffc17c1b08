"""A file that only takes up room, so that a full disk has some to give back."""

import contextlib
import os
import shutil
from pathlib import Path

NAME = "reserve"
SIZE = 16 << 20

_PIECE = 1 << 20


def keep(home: Path) -> None:
    """Unless that would itself leave the disk short. Blocks."""
    path = home / NAME
    with contextlib.suppress(FileNotFoundError):
        if path.stat().st_size >= SIZE:
            return
    if shutil.disk_usage(home).free >= 3 * SIZE:
        with path.open("wb") as file:
            for _ in range(SIZE // _PIECE):
                file.write(os.urandom(_PIECE))  # a file system may compress zeros away


def spend(home: Path) -> bool:
    """If the disk is full. True if that made room."""
    with contextlib.suppress(OSError):
        if shutil.disk_usage(home).free < SIZE:
            (home / NAME).unlink()
            return True
    return False
