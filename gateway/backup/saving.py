"""Makes a backup, whether or not the gateway is running."""

import contextlib
import gzip
import os
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import IO

from msgspec import json

from gateway.backup import layout, sources
from gateway.backup.layout import Manifest, Parts
from gateway.backup.packing import Packer
from gateway.home import Home
from gateway.store import migrate, reserve, snapshots
from runtime.saved import text_of

_LEVEL = 3  # of gzip: the next few take twice the time and save little


def save(
    home: Home,
    output: IO[bytes],
    scratch: Path,
    warn: Callable[[str, str], None],
) -> tuple[Manifest, int]:
    """Return also how many files it holds. The database is copied to `scratch` meanwhile.

    The database is copied first. A file that it refers to was written before that, and is deleted
    only after its row. So if its row is still there after the walk, the walk has met the file.
    """
    migrate.refuse_half_restored(home.path)
    reserve.spend(home.path)
    copy, own = scratch / layout.DATABASE, os.fstat(output.fileno())
    made_at = time.time()
    with sources.copied(home, copy) as source:
        manifest = Manifest(layout.FORMAT, source.revision, made_at, source.live, _elsewhere(home))
        peers = snapshots.peers_in(copy)

        def wanted(parts: Parts) -> bool:
            """A peer that has come since would leave a folder that nobody could erase."""
            return not (len(parts) == 2 and parts[0] == "peers") or parts[1] in peers

        with gzip.GzipFile("", "wb", _LEVEL, output) as stream:
            packer = Packer(stream.write, warn)
            packer.add_bytes(layout.MANIFEST, json.encode(manifest), manifest.made_at)
            for path in sorted(home.path.iterdir()):
                skipped = layout.is_local(path.name) or layout.is_database(path.name.lower())
                # Restored, it is a home on SQLite until it is moved again.
                if not (skipped or _is_same(path, own) or (path == home.cluster and home.token)):
                    packer.add(path, wanted)
            snapshots.drop_sent(copy, source.owed())
            packer.add(copy)
            packer.finish()
    return manifest, packer.files - 1


def _is_same(path: Path, other: os.stat_result) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return os.path.samestat(path.lstat(), other)
    return False


def _elsewhere(home: Home) -> list[str]:
    """Read leniently: a backup needs none of the secrets, and must not wait for a valid file."""
    given: list[str] = []
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        data = tomllib.loads(text_of(home.config.read_bytes()))
        given += [str(table["path"]) for table in data.get("workspaces", ())]
        for profile in data.get("profiles", {}).values():
            paths = profile.get("write", [])
            given += map(str, paths if isinstance(paths, list) else [paths])
    outside = set()
    for text in map(os.path.expandvars, given):
        path = Path(os.path.realpath(home.path / os.path.expanduser(text)))  # noqa: PTH111
        inner = path.relative_to(home.path).parts if path.is_relative_to(home.path) else ()
        if "${" in text:  # a variable that only the gateway is given
            outside.add(text)
        elif not inner or layout.is_local(inner[0]):
            outside.add(str(path))
    return sorted(outside)
