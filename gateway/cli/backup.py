"""`peergate backup` and `peergate restore`."""

import argparse
import contextlib
import gc
import os
import signal
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from gateway.backup import layout, restoring, saving
from gateway.backup.layout import Manifest
from gateway.backup.unpacking import Unsound
from gateway.home import Fatal, Home
from gateway.store import snapshots
from gateway.store.database import StoreError

_NAMED = 20  # files that there is something to say about


def backup(home: Home, options: argparse.Namespace) -> None:
    _prepare()
    piped, remarks = options.file == "-", 0
    say = _saying(to_stderr=piped)

    def warn(name: str, what: str) -> None:
        nonlocal remarks
        if (remarks := remarks + 1) <= _NAMED:
            _saying(to_stderr=True)(f"{name:.300} {what:.300}.")

    if piped and sys.stdout.isatty():
        raise Fatal("A backup cannot go to a terminal. Redirect it, and in Docker use `exec -T`.")
    target = None
    try:
        target = None if piped else _target(home, options.file)
        # Beside the archive, so that a full home can still be saved to another disk.
        with tempfile.TemporaryDirectory(
            prefix=layout.PARTIAL, dir=target and target.parent
        ) as name:
            partial = Path(name, "archive")
            place = os.open(partial, os.O_WRONLY | os.O_CREAT, 0o600) if target else os.dup(1)
            with os.fdopen(place, "wb") as output:
                manifest, files = saving.save(home, output, Path(name), warn)
            if target:
                snapshots.flush(partial)
                partial.replace(target)
                snapshots.flush(target.parent)
    except (OSError, sqlite3.DatabaseError, StoreError) as error:
        where = f" to {target or options.file}" if options.file else ""
        cause = getattr(error, "strerror", None) or error
        raise Fatal(f"Cannot back up {home.path}{where}: {cause}.") from None
    if remarks > _NAMED:
        _saying(to_stderr=True)(f"And {remarks - _NAMED:,} more that are left out or changed.")
    where = f" in {target} ({max(target.stat().st_size / 1e6, 0.1):,.1f} MB)" if target else ""
    say(f"Saved {files:,} file(s){where}. It holds your keys and everyone's conversations.")
    _say_what_is_missing(say, manifest)
    if target and target.is_relative_to(home.path):
        say("It is inside the home, so copy it to another disk.")


def restore(home: Home, options: argparse.Namespace) -> None:
    _prepare()
    piped, say = options.file == "-", _saying(to_stderr=False)
    name = "standard input" if piped else options.file
    if piped and sys.stdin.isatty():
        raise Fatal("Pipe a backup in, and in Docker use `run -T`.")
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if piped else Path(name).open("rb") as file:
            done = restoring.restore(home, file, options.replace, options.catch_up)
    except Unsound as error:
        raise Fatal(f"Cannot restore from {name}: {error}. Nothing was changed.") from None
    except OSError as error:
        raise Fatal(f"Cannot restore from {name} to {home.path}: {error.strerror}.") from None
    made = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(done.manifest.made_at))
    say(f"Restored {home.path} as it was at {made}.")
    if done.replaced:
        say(f"What was there is in {done.replaced}. Delete that once you are sure.")
    if any(done.unfinished):
        say(
            "The next start answers {} message(s) and sends {}, which were under way then.".format(
                *done.unfinished
            )
        )
    if not done.catches_up:
        say(
            "Chats' histories will not be read again, so what was said since is not answered twice."
        )
    say("Any /forget, and any revoked access, since then is undone.")
    _say_what_is_missing(say, done.manifest)
    if _names_a_cluster(home):
        say(
            f"The data is in {layout.DATABASE}, and PostgreSQL is as it was. Name an empty "
            "database under [cluster] and run `peergate migrate`, or start without [cluster]."
        )


def _names_a_cluster(home: Home) -> bool:
    from gateway.config.load import load_cluster

    try:
        return load_cluster(home) is not None
    except Fatal:  # a start will say what is wrong
        return False


def _prepare() -> None:
    gc.enable()
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that what is half made is removed
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(128 + number))


def _target(home: Home, given: str | None) -> Path:
    if not given:
        (home.path / snapshots.FOLDER).mkdir(mode=0o700, exist_ok=True)
        snapshots.hand_over(home.path / snapshots.FOLDER, home.path)
    path = Path(os.path.realpath(given or home.path / snapshots.FOLDER))
    if path.is_dir():
        path /= time.strftime("peergate-%Y%m%d-%H%M%S.tar.gz")
    elif given and given.endswith("/"):
        raise Fatal(f"{given} is not a folder.")
    if os.path.lexists(path):
        raise Fatal(f"{path} exists already. Name a new file or a folder, or - for a pipe.")
    if path.parent.is_relative_to(home.path) and path.parent != home.path:
        top = path.relative_to(home.path).parts[0]
        if top != snapshots.FOLDER:
            raise Fatal(f"People could read a backup in {top}/. Put it outside the home.")
    return path


def _say_what_is_missing(say: Callable[[str], None], manifest: Manifest) -> None:
    for folder in manifest.elsewhere:
        say(f"Not in the backup: the shared folder {folder}")
    say("Not in the backup: variables set outside the home, and downloaded models.")


def _saying(to_stderr: bool) -> Callable[[str], None]:
    def say(text: str) -> None:
        """People choose their files' names, and could put escape sequences in them."""
        shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
        print(shown, file=sys.stderr if to_stderr else sys.stdout)

    return say
