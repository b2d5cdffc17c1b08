"""One peer's checkpoints in all the folders that it can reach, and which to take back. Blocks."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import structs

from runtime.checkpoints.ledger import Author, Change, Checkpoint, Ledger, combined, unlisted_in
from runtime.checkpoints.scan import is_generated
from runtime.checkpoints.store import Reversal, Store
from runtime.checkpoints.versions import is_folder, parents_of, parts_of, same
from runtime.workspace import FileProblem, Workspace


class Place(NamedTuple):
    store: Store
    prefix: str  # what its paths start with, as a person writes them

    def name(self, path: bytes) -> str:
        return self.prefix + path.decode(errors="backslashreplace") or "."


class Line(NamedTuple):
    name: str
    place: Place
    change: Change
    outcome: str


@dataclass
class Selection:
    turn: int  # the first
    reversals: dict[Place, Reversal]
    unlisted: list[str]  # folders in which changes may have been missed
    incomplete: bool = False  # some of its checkpoints were pruned
    at_risk: list[str] = field(default_factory=list)  # conflicts that may be a last copy

    def lines(self) -> list[Line]:
        """A folder is only listed if nothing in it is."""
        found: list[tuple[bool, str, int, Line]] = []
        for place, reversal in self.reversals.items():
            changes = reversal.changes
            parents = {path.rpartition(b"/")[0] for path in changes}
            for path, change in changes.items():
                plain = all(v is None or is_folder(v) for v in (change.before, change.after))
                if not (plain and path in parents):
                    name = place.name(path) + "/" * plain
                    line = Line(name, place, change, reversal.outcomes.get(path, ""))
                    found.append((is_generated(path), name, len(found), line))
        return [line for *_, line in sorted(found)]

    def exclude(self, workspace: Workspace) -> None:
        """What cannot be done, so that nobody is asked about it."""
        for place, reversal in self.reversals.items():
            for path, change in reversal.changes.items():
                if same(reversal.seen.get(path), change.before):
                    continue
                if not workspace.may_change(place.store.root, parts_of(path)):
                    reversal.outcomes[path] = "forbidden"
                elif change.before and not change.before.restorable:
                    reversal.outcomes[path] = "no_copy"
        self._doubt_last_copies()

    def _doubt_last_copies(self) -> None:
        """What cannot be restored may have been moved or packed into a file that would go."""
        lost = any(
            reversal.outcomes.get(path) == "no_copy"
            if before.kind == "file"
            else before.unlisted and not is_folder(reversal.seen.get(path))
            for reversal in self.reversals.values()
            for path, change in reversal.changes.items()
            if (before := change.before)
        )
        for place, reversal in self.reversals.items():
            settled = {*reversal.conflicts, *reversal.outcomes}
            for path in sorted(reversal.changes.keys() - settled):
                now, change = reversal.seen.get(path), reversal.changes[path]
                goes = now and now.kind == "file" and not same(now, change.before)
                if now and goes and (lost or not (now.restorable or is_generated(path))):
                    reversal.changes[path] = structs.replace(change, unsure=True)
                    self.at_risk.append(place.name(path))

    def conflicts(self) -> tuple[list[str], str]:
        """Their names, and a digest of what they hold now. Consent is given to that alone."""
        names, digest = [], hashlib.sha256()
        for place, reversal in self.reversals.items():
            for path in reversal.conflicts:
                names.append(place.name(path))
                now = reversal.seen.get(path)
                held = now and (now.kind, now.mode, now.content or now.stamp)
                digest.update(repr((place.prefix, path, held)).encode())
        return names, digest.hexdigest()[:32]

    def keep_conflicts(self) -> None:
        for reversal in self.reversals.values():
            reversal.outcomes |= dict.fromkeys(reversal.conflicts, "kept")


@dataclass
class Timeline:
    asker: Author  # the command's own turn
    workspace: Workspace
    ledgers: dict[Place, Ledger]

    def last(self, words: str = "", turn: int = 0) -> Selection:
        """The last changes that still stand, or those of `turn`. `words` may name a path."""
        for name in self._spellings(words) if words else [None]:
            found = [
                (checkpoint, place, changes)
                for place, checkpoint in self._own()
                if not checkpoint.reverts and turn in (0, checkpoint.author.turn)
                if (changes := self._standing(place, checkpoint, name))
            ]
            if found:
                break
        else:
            return self._select(0, [], whole=False)

        def rank(checkpoint: Checkpoint) -> tuple[bool, float]:
            """After a crash, the command goes on with what it had begun."""
            begun = any(c.handled_by == self.asker.turn for c in checkpoint.changes.values())
            return begun, checkpoint.at

        turn = max((checkpoint for checkpoint, *_ in found), key=rank).author.turn
        return self._select(turn, [f for f in found if f[0].author.turn == turn], whole=not words)

    def since(self, turn: int) -> Selection:
        """All that this conversation did from a turn on, its reverts included."""
        conversation = self.asker.conversation
        found = [
            (checkpoint, place, checkpoint.changes)
            for place, checkpoint in self._own()
            if checkpoint.author.conversation == conversation
            and checkpoint.author.turn >= turn
            and checkpoint.author != self.asker
        ]
        selection = self._select(turn, found, whole=True)
        pruned = (ledger.forgotten.get(conversation, 0) for ledger in self.ledgers.values())
        selection.incomplete = max(pruned) >= turn
        return selection

    def _own(self) -> Iterator[tuple[Place, Checkpoint]]:
        for place, ledger in self.ledgers.items():
            yield from ((place, c) for c in ledger.checkpoints if c.author.peer == self.asker.peer)

    def _select(
        self, turn: int, found: list[tuple[Checkpoint, Place, dict[bytes, Change]]], whole: bool
    ) -> Selection:
        reversals, unlisted = {}, set[str]()
        for place, ledger in self.ledgers.items():
            here = [(checkpoint, changes) for checkpoint, at, changes in found if at == place]
            if here:
                turns = {checkpoint.author.turn for checkpoint, _ in here}
                reversals[place] = Reversal(turns, combined(c for _, c in here), whole)
            missed = unlisted_in(ledger.tree).union(*(c.unlisted for c, _ in here))
            unlisted.update(map(place.name, missed))
        return Selection(turn, reversals, sorted(unlisted))

    def _standing(
        self, place: Place, checkpoint: Checkpoint, name: str | None
    ) -> dict[bytes, Change]:
        """What was passed over once can still be asked for by name."""
        changes = {
            path: change
            for path, change in checkpoint.changes.items()
            if change.handled_by in (0, self.asker.turn) or (name and not change.reverted)
        }
        if name is None:
            return changes
        named = {p: c for p, c in changes.items() if f"{place.name(p)}/".startswith(f"{name}/")}
        # The folders that came or went with it.
        parents = {parent for path in named for parent in parents_of(path)} & changes.keys()
        return named | {
            p: changes[p] for p in parents if not (changes[p].before and changes[p].after)
        }

    def _spellings(self, words: str) -> Iterator[str]:
        """As it is listed, without quotes, and as the file tools would take it."""
        yield words
        yield (bare := os.path.normpath(words.strip("\"'`“”")))
        try:
            root, parts = self.workspace.locate(bare)
        except FileProblem:
            return
        yield from (
            p.prefix + "/".join(parts) for p in self.ledgers if p.store.root == root and parts
        )
