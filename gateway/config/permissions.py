"""What a person's or a group's tools can reach."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator

from channels.settings import Ids, Section


def _audience(names: frozenset[str]) -> frozenset[str]:
    names = frozenset(name if ":" in name else name.lower() for name in names)
    for name in names - {"owners", "members", "*"}:
        if not all(name.partition(":")):
            raise ValueError(
                f'{name!r} must be "owners", "members", "*" or an id such as telegram:1234'
            )
    return names


# Who has a tool: see `Seat.is_offered`.
Audience = Annotated[Ids, AfterValidator(_audience)]
OWNERS = frozenset({"owners"})


class Profile(Section):
    files: Literal["read", "write"] = "write"
    """What tools may do in the workspace."""
    network: bool = False
    """Let the terminal reach public addresses."""
    read: frozenset[Path] = frozenset()
    """Further folders that tools may read."""
    write: frozenset[Path] = frozenset()
    """Further folders that tools may change."""

    def __and__(self, other: "Profile") -> "Profile":
        """What both allow. A folder lies within another's grant if it is under it."""

        def shared(mine: frozenset[Path], theirs: frozenset[Path]) -> frozenset[Path]:
            pairs = ((a, b) for a in mine for b in theirs)
            return frozenset(
                max(a, b) for a, b in pairs if a.is_relative_to(b) or b.is_relative_to(a)
            )

        return Profile(
            files=min(self.files, other.files),
            network=self.network and other.network,
            read=shared(self.read | self.write, other.read | other.write),
            write=frozenset(
                folder
                for folder in shared(self.write, other.write)
                if self._writes(folder) and other._writes(folder)
            ),
        )

    def _writes(self, folder: Path) -> bool:
        """The innermost grant around it decides."""
        return max(filter(folder.is_relative_to, self.read | self.write)) in self.write


BUILT_IN = {
    "read-only": Profile(files="read"),
    "workspace": Profile(),
    "network": Profile(network=True),
}
