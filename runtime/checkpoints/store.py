"""One folder's checkpoints on disk. Everything here blocks, and one thing is done at a time.

Calls that overlap are not made to wait for each other. Instead the folder is looked at whenever one
begins or ends, and what has changed goes to those that were running: as unsure, if several were.
"""

import logging
import os
import time
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from runtime.checkpoints.ledger import (
    MAX_AGE,
    Author,
    Call,
    Change,
    Ledger,
    differences,
    unlisted_in,
)
from runtime.checkpoints.restore import Outcome, Restorer
from runtime.checkpoints.scan import Scan
from runtime.checkpoints.versions import Copies, Tree, is_folder, parents_of, same
from runtime.workspace import Workspace

log = logging.getLogger(__name__)

_FLUSHED = 100  # a revert of more files than this leaves flushing to the system


@dataclass
class Reversal:
    """Changes to take back in one folder."""

    turns: set[int]  # whose they are
    changes: dict[bytes, Change]
    whole: bool  # all of those turns' changes, rather than one path's
    seen: Tree = field(default_factory=dict)  # what was there when it was last checked
    outcomes: dict[bytes, Outcome] = field(default_factory=dict)

    @property
    def conflicts(self) -> list[bytes]:
        """Where going on could destroy something that those turns did not make."""
        return sorted(
            path
            for path, change in self.changes.items()
            if path not in self.outcomes
            and (change.unsure or not same(self.seen.get(path), change.after))
            and not same(self.seen.get(path), change.before)
            and not (is_folder(self.seen.get(path)) and change.before is None)  # only if empty
        )


class Store:
    def __init__(self, folder: Path, root: Path, running: Container[str]) -> None:
        self.folder, self.root = folder, root
        self.copies = Copies(folder / "copies")
        self._running = running

    def begin(self, call_id: str, author: Author, path: bytes | None, unsure: bool) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.copies.folder.mkdir(exist_ok=True)
        ledger = self.read()
        call = Call(author, [path, *filter(None, parents_of(path))] if path else [])
        if call.paths:
            call.before = self._look(ledger, call.paths)
            for other in ledger.calls.values():
                if other.paths[:1] == [path]:
                    call.unsure = other.unsure = True
        else:
            self._sweep(ledger)
            call.unsure = unsure
            for other in ledger.sweeping:  # from now on, as either may leave something running
                call.unsure = other.unsure = True
        ledger.calls[call_id] = call
        _save(self.folder, ledger)

    def end(self, call_id: str) -> None:
        ledger = self.read()
        if call_id in ledger.calls:
            self._close(ledger, call_id)
            _tidy(self.folder, ledger)

    def read(self) -> Ledger:
        """With any call that a crash cut short closed. Anyone may have been at work since."""
        ledger = _load(self.folder)
        if lost := [call_id for call_id in ledger.calls if call_id not in self._running]:
            for call_id in lost:
                ledger.calls[call_id].unsure = True
            for call_id in lost:
                self._close(ledger, call_id)
            _tidy(self.folder, ledger)
        return ledger

    def check(self, reversal: Reversal) -> None:
        reversal.seen = Scan(self.root, self.copies, self.read().tree).only(reversal.changes)

    def revert(self, reversal: Reversal, author: Author) -> None:
        """Each change that has no outcome yet. Safe to repeat after a new `check`."""
        ledger, changes, seen = self.read(), reversal.changes, reversal.seen
        paths = sorted(changes.keys() - reversal.outcomes.keys())
        if ledger.sweeping:
            self._look(ledger, paths)
        restorer = Restorer(self.root, self.copies, Scan(self.root, self.copies, seen))
        # A folder is emptied before it goes, and made before it is filled.
        removed = [path for path in reversed(paths) if changes[path].before is None]
        done = {}
        for path in removed + [path for path in paths if changes[path].before]:
            change, now = changes[path], seen.get(path)
            outcome: Outcome = "reverted"
            if same(now, change.before):
                now = change.after  # as after a crash
            else:
                outcome = restorer.put(path, now, change.before, len(paths) <= _FLUSHED)
            reversal.outcomes[path] = outcome
            if outcome == "reverted":
                done[path] = Change(now, change.before)
        _update(ledger.tree, done, {path: c.after for path, c in done.items() if c.after})
        _mark(ledger, reversal, author.turn)
        if not any(checkpoint.author == author for checkpoint in ledger.checkpoints):
            ledger.record(author, done, time.time()).reverts = True
        _tidy(self.folder, ledger)

    def _close(self, ledger: Ledger, call_id: str) -> None:
        call = ledger.calls[call_id]
        if call.paths:
            with Workspace(self.root).locked("."):  # a stopped call's thread may still be writing
                after = Scan(self.root, self.copies, call.before).only(call.paths)
            changed = list(differences(call.before, after, call.paths))
            _credit(ledger, [call], call.before, after, changed)
            _update(ledger.tree, changed if ledger.sweeping else (), after)
        else:
            self._sweep(ledger)
        del ledger.calls[call_id]

    def _sweep(self, ledger: Ledger) -> None:
        old, new = ledger.tree, Scan(self.root, self.copies, ledger.tree).everything()
        if calls := ledger.sweeping:
            claimed = {path for call in ledger.calls.values() for path in call.paths[:1]}
            paths = (old.keys() | new.keys()) - claimed
            changed = list(differences(old, new, paths))
            _credit(ledger, calls, old, new, changed, unlisted_in(old) | unlisted_in(new))
        ledger.tree = new

    def _look(self, ledger: Ledger, paths: list[bytes]) -> Tree:
        """Before these paths are written: whatever a running shell did to them is the shell's."""
        found = Scan(self.root, self.copies, ledger.tree).only(paths)
        if calls := ledger.sweeping:
            changed = list(differences(ledger.tree, found, paths))
            _credit(ledger, calls, ledger.tree, found, changed)
            _update(ledger.tree, changed, found)
        return found


def expire(folder: Path) -> None:
    """For checkpoints that nobody is using. With the last of them goes the copy of the files."""
    ledger = _load(folder)
    if not ledger.checkpoints and (folder / "ledger").stat().st_mtime < time.time() - MAX_AGE:
        ledger.tree, ledger.calls = {}, {}
    if Copies(folder / "copies").keep_only(ledger.digests()):
        stamp = (folder / "ledger").stat()
        _save(folder, ledger)
        os.utime(folder / "ledger", (stamp.st_atime, stamp.st_mtime))  # this is no use of it


def _credit(
    ledger: Ledger,
    calls: list[Call],
    old: Tree,
    new: Tree,
    paths: list[bytes],
    unlisted: Iterable[bytes] = (),
) -> None:
    for call in calls if paths else ():
        changes = {path: Change(old.get(path), new.get(path), call.unsure) for path in paths}
        ledger.record(call.author, changes, time.time()).unlisted.update(unlisted)


def _update(tree: Tree, paths: Iterable[bytes], found: Tree) -> None:
    for path in paths:
        if path not in found:
            tree.pop(path, None)
        elif not (is_folder(found[path]) and path in tree and tree[path].unlisted):
            tree[path] = found[path]


def _mark(ledger: Ledger, reversal: Reversal, turn: int) -> None:
    for checkpoint in ledger.checkpoints:
        for path, change in checkpoint.changes.items():
            # A path that has no outcome came back to where it began.
            reverted = reversal.outcomes.get(path, reversal.whole and "reverted") == "reverted"
            if checkpoint.author.turn in reversal.turns:
                if reverted or reversal.whole:
                    change.handled_by, change.reverted = turn, reverted
            elif reverted and change.handled_by in reversal.turns:  # its undoing is undone
                change.handled_by, change.reverted = 0, False


def _load(folder: Path) -> Ledger:
    try:
        ledger = msgspec.msgpack.decode((folder / "ledger").read_bytes(), type=Ledger)
    except FileNotFoundError:
        return Ledger()
    except msgspec.DecodeError:
        log.error("The checkpoints in %s are damaged, and start afresh", folder)
        return Ledger()
    ledger.expire(time.time())
    return ledger


def _save(folder: Path, ledger: Ledger) -> None:
    Workspace(folder).write("ledger", msgspec.msgpack.encode(ledger))


def _tidy(folder: Path, ledger: Ledger) -> None:
    ledger.prune()
    _save(folder, ledger)
    Copies(folder / "copies").keep_only(ledger.digests())
