"""One folder's checkpoints, as data. These types are a storage format."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from runtime.checkpoints.versions import Tree, Version, parents_of, same

MAX_CHECKPOINTS = 50  # for each peer
MAX_AGE = 14 * 86400
MAX_BYTES = 400 << 20
_LEAST_WEIGHT = 8192  # of a change, which also bounds how many there are
_MAX_FORGOTTEN = 1000


class Author(NamedTuple):
    peer: int
    conversation: int
    turn: int


class Change(Struct, array_like=True, gc=False):
    before: Version | None
    after: Version | None
    unsure: bool = False  # some of it may be another's work
    handled_by: int = 0  # the turn of the command that reverted it, or passed it over
    reverted: bool = False

    def then(self, later: "Change") -> "Change":
        interrupted = not same(self.after, later.before)
        return Change(self.before, later.after, self.unsure or later.unsure or interrupted)


class Checkpoint(Struct):
    author: Author
    at: float
    changes: dict[bytes, Change] = {}
    unlisted: set[bytes] = set()  # folders in which changes may have been missed
    reverts: bool = False  # made by taking other changes back

    @property
    def weight(self) -> int:
        return sum(
            max(_LEAST_WEIGHT, sum(v.size for v in (c.before, c.after) if v and v.digest))
            for c in self.changes.values()
        )


class Call(Struct):
    """One that has begun and not ended."""

    author: Author
    paths: list[bytes]  # the one file that it can change and its folders; none if it can change any
    before: Tree = {}  # of those paths
    unsure: bool = False


class Ledger(Struct):
    tree: Tree = {}  # as last scanned; kept true only while a call that can change any file runs
    calls: dict[str, Call] = {}
    checkpoints: list[Checkpoint] = []  # oldest first
    forgotten: dict[int, int] = {}  # by conversation: the last turn whose checkpoint was pruned

    @property
    def sweeping(self) -> list[Call]:
        return [call for call in self.calls.values() if not call.paths]

    def record(self, author: Author, changes: dict[bytes, Change], now: float) -> Checkpoint:
        """Add to a turn's checkpoint."""
        checkpoint = next((c for c in self.checkpoints if c.author == author), None)
        checkpoint = checkpoint or Checkpoint(author, now)
        checkpoint.at = now
        checkpoint.changes = combined([checkpoint.changes, changes])
        self.checkpoints = [c for c in self.checkpoints if c is not checkpoint]
        if checkpoint.changes:
            self.checkpoints.append(checkpoint)
        return checkpoint

    def expire(self, now: float) -> None:
        for checkpoint in [c for c in self.checkpoints if c.at < now - MAX_AGE]:
            self._forget(checkpoint)

    def prune(self) -> None:
        """The newest always stays. Room is taken from whichever peer uses the most."""
        counts = Counter[int]()
        for checkpoint in self.checkpoints[::-1]:
            counts[checkpoint.author.peer] += 1
            if counts[checkpoint.author.peer] > MAX_CHECKPOINTS:
                self._forget(checkpoint)
        weights = {c.author: c.weight for c in self.checkpoints}
        used = Counter[int]()
        for author, weight in weights.items():
            used[author.peer] += weight
        while used.total() > MAX_BYTES and len(self.checkpoints) > 1:
            oldest = max(self.checkpoints[:-1], key=lambda c: used[c.author.peer])
            used[oldest.author.peer] -= weights[oldest.author]
            self._forget(oldest)

    def digests(self) -> set[bytes]:
        trees = [self.tree, *(call.before for call in self.calls.values())]
        changes = [change for c in self.checkpoints for change in c.changes.values()]
        found = {version.content for tree in trees for version in tree.values()}
        return found | {v.content for c in changes for v in (c.before, c.after) if v}

    def _forget(self, checkpoint: Checkpoint) -> None:
        self.checkpoints = [c for c in self.checkpoints if c is not checkpoint]
        _, conversation, turn = checkpoint.author
        self.forgotten[conversation] = max(turn, self.forgotten.pop(conversation, 0))
        if len(self.forgotten) > _MAX_FORGOTTEN:
            del self.forgotten[next(iter(self.forgotten))]


def combined(steps: Iterable[dict[bytes, Change]]) -> dict[bytes, Change]:
    """What several sets of changes come to, one after another."""
    total: dict[bytes, Change] = {}
    for step in steps:
        for path, change in step.items():
            total[path] = total[path].then(change) if path in total else change
            if same(total[path].before, total[path].after):
                del total[path]
    return total


def differences(old: Tree, new: Tree, paths: Iterable[bytes]) -> Iterator[bytes]:
    """A path that one side could not see is not taken for a file that was made or deleted."""
    for path in paths:
        before, after = old.get(path), new.get(path)
        if before is after or same(before, after):
            continue
        if (before or _sees(old, path)) and (after or _sees(new, path)):
            yield path


def unlisted_in(tree: Tree) -> set[bytes]:
    return {path for path, version in tree.items() if version.unlisted}


def _sees(tree: Tree, path: bytes) -> bool:
    nearest = next((tree[parent] for parent in parents_of(path) if parent in tree), None)
    return not (nearest and nearest.unlisted)
