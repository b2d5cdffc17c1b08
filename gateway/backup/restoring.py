"""Puts a backup in a home's place. The home's own folder stays, since it may be a mount point."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO, NamedTuple

from gateway.backup import layout
from gateway.backup.layout import Manifest
from gateway.backup.unpacking import Unsound, unpack
from gateway.home import Fatal, Home
from gateway.store import migrate, snapshots


class Restored(NamedTuple):
    manifest: Manifest
    unfinished: snapshots.Unfinished
    catches_up: bool
    replaced: Path | None


def restore(home: Home, stream: IO[bytes], replace: bool, catch_up: bool | None) -> Restored:
    """Nothing in the home is touched until all of the archive has been read and checked."""
    with snapshots.stopped(home), contextlib.ExitStack() as stack:
        if (present := _contents(home, stream)) and not replace:
            raise Fatal(
                f"{home.path} is in use: it has {', '.join(path.name for path in present[:4])}. "
                "Add --replace to set what is there aside, or set PEERGATE_HOME to an empty folder."
            )
        _remove(*home.path.glob(f"{layout.PARTIAL}restore-*"))  # of one that was killed
        staged = Path(tempfile.mkdtemp(prefix=f"{layout.PARTIAL}restore-", dir=home.path))
        stack.callback(_remove, staged)
        manifest = unpack(stream, staged, home.path)
        catch_up = not manifest.live if catch_up is None else catch_up
        try:
            unfinished = snapshots.revive(staged / layout.DATABASE, catch_up)
        except sqlite3.DatabaseError as error:
            raise Unsound(f"its database cannot be used: {error}") from None
        os.sync()  # far quicker than flushing each file
        return Restored(
            manifest, unfinished, catch_up, _swap(home, staged, _contents(home, stream))
        )


def _contents(home: Home, archive: IO[bytes]) -> list[Path]:
    def counts(path: Path) -> bool:
        if path.name == "peers" and path.is_dir() and not path.is_symlink():
            return any(path.iterdir())  # every command makes it
        is_archive = os.path.samestat(path.lstat(), os.fstat(archive.fileno()))
        return not (layout.is_local(path.name) or is_archive)

    return sorted(filter(counts, home.path.iterdir()))


def _swap(home: Home, staged: Path, present: list[Path]) -> Path | None:
    """While the marker stands nothing opens the home, which is a mix of two."""
    marker, aside = home.path / migrate.RESTORING, None
    was_mixed = marker.exists()
    moves: list[tuple[Path, Path]] = []
    if present:
        prefix = f"{layout.REPLACED}{time.strftime('%Y%m%d-%H%M%S')}-"
        aside = Path(tempfile.mkdtemp(prefix=prefix, dir=home.path))
        snapshots.hand_over(aside, home.path)
        moves = [(path, aside / path.name) for path in present]
    moves += [(path, home.path / path.name) for path in staged.iterdir()]
    marker.touch()
    snapshots.flush(home.path)
    for count, (old, new) in enumerate(moves):
        try:
            if os.path.lexists(new) and not new.is_dir():  # the archive itself
                raise FileExistsError(0, "its name is taken")
            old.rename(new)
        except OSError as error:  # as for a file that is mounted on its own
            for back, moved in reversed(moves[:count]):
                moved.rename(back)
            if aside:
                aside.rmdir()
            if not was_mixed:
                marker.unlink()
            raise Fatal(
                f"Cannot replace {home.path / old.name}: {error.strerror}. Nothing was changed."
            ) from None
    snapshots.flush(home.path)
    marker.unlink()
    return aside


def _remove(*folders: Path) -> None:
    for folder in folders:
        try:
            shutil.rmtree(folder)
        except OSError:  # it has folders that are closed to their owner
            subprocess.run(["chmod", "-R", "u+rwX", folder], check=False)
            shutil.rmtree(folder, ignore_errors=True)
