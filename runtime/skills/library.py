"""Finds the skills for a turn: one `stat` for each, and a read only of those that have changed."""

import functools
import itertools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from runtime.skills.skill import (
    FILE,
    Broken,
    Skill,
    SkillProblem,
    one_line,
    parse,
    plain_name,
    read,
)
from runtime.workspace import FileProblem, Missing, Stamp, Workspace

MAX_ON_SHELF = 1000
MAX_IN_WORKSPACE = 200

_IN_WORKSPACE = ".agents/skills"
_REMEMBERED = 4096


@dataclass(slots=True)
class Found:
    skills: dict[str, Skill] = field(default_factory=dict)  # by name
    broken: list[Broken] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)  # these hold nothing but its skills
    absent: list[str] = field(default_factory=list)  # asked for by name, and nowhere

    def take(self, entry: Skill | Broken, wanted: frozenset[str] | None) -> bool:
        """Whether it is now one of the skills. The first of a name keeps it."""
        name = (
            entry.name if isinstance(entry, Skill) else plain_name(entry.where.rpartition("/")[2])
        )
        if wanted is not None and name not in wanted:
            return False
        if isinstance(entry, Broken):
            self.broken.append(entry)
            return False
        first = self.skills.setdefault(name, entry)
        if first is not entry and (entry.folder is None or entry.folder != first.folder):
            cause = f"{one_line(first.where, 200)} has the same name"
            self.broken.append(_broken(entry.where, cause))
        return first is entry


class Library:
    def __init__(self, shelves: Mapping[str, Path], others: Iterable[Path] = ()) -> None:
        """`shelves` are the operator's folders of skills, by the names that people know them by.

        `others` are the real paths that are private, or that chats can change. A skill's folder is
        opened to everyone, so it may neither hold one of them nor lie in one.
        """
        self._shelves = {label: str(path) for label, path in shelves.items()}
        self._others = tuple(others)
        self._from_shelf = functools.lru_cache(_REMEMBERED)(self._read)

    def find(self, workspace: Workspace | None, wanted: frozenset[str] | None = None) -> Found:
        """All the skills, or those that a role names."""
        found = Found()
        if wanted is not None and not (wanted := frozenset(map(plain_name, wanted))):
            return found
        for label, path in self._shelves.items():
            if os.access(path, os.F_OK):
                self._scan(label, os.path.realpath(path), wanted, found)
        heeded = workspace and (workspace.shared or workspace.instructs)
        if workspace and heeded and os.path.lexists(f"{workspace.root}/.agents"):
            own = _scan_workspace(Workspace(workspace.root), wanted)
            found.broken += own.broken
            # A workspace's skill replaces the operator's, but not one that a role asked for.
            found.skills = own.skills | found.skills if wanted else found.skills | own.skills
        found.absent = sorted(wanted - found.skills.keys()) if wanted else []
        return found

    def _scan(self, label: str, shelf: str, wanted: frozenset[str] | None, found: Found) -> None:
        try:
            with os.scandir(shelf) as scan:
                entries = sorted(itertools.islice(scan, MAX_ON_SHELF + 1), key=lambda e: e.name)
        except OSError as error:
            found.broken.append(Broken(label, str(error.strerror)))
            return
        if len(entries) > MAX_ON_SHELF:
            found.broken.append(Broken(label, f"it holds more than {MAX_ON_SHELF:,} items"))
            return
        plain: list[Path] = []
        for entry in entries:
            where = f"{label}/{entry.name}"
            if entry.name == FILE:
                found.take(Broken(where, "a skill needs a folder of its own"), wanted)
            if entry.name.startswith(".") or not (entry.is_symlink() or entry.is_dir()):
                continue
            stamp = _stamp(entry)
            try:
                skill = (self._from_shelf if stamp else self._read)(where, entry.path, stamp)
            except FileProblem as problem:  # it may pass, so it is not remembered
                skill = _broken(where, problem)
            if found.take(skill, wanted) and isinstance(skill, Skill) and skill.folder:
                (found.folders if entry.is_symlink() else plain).append(skill.folder)
        # Each folder costs the sandbox a mount, so a shelf with nothing else on it goes as one.
        whole = plain and wanted is None and len(plain) == len(entries)
        found.folders += [plain[0].parent] if whole else plain

    def _read(self, where: str, path: str, stamp: Stamp | None) -> Skill | Broken:
        place, folder = Path(path), Path(os.path.realpath(path))
        shelves = (Path(os.path.realpath(shelf)) for shelf in self._shelves.values())
        if any(other.is_relative_to(folder) for other in (*self._others, *shelves)):
            return _broken(where, "its folder holds more than a skill")
        # Where a link points counts too: a chat could put a link of its own there.
        pointed = os.path.normpath(place.parent / place.readlink()) if place.is_symlink() else path
        steps = (place, Path(pointed), folder)
        if any(step.is_relative_to(other) for other in self._others for step in steps):
            return _broken(where, "its folder is private, or chats can change it")
        return _entry(read(Workspace(folder), "."), where, folder)


def _stamp(entry: os.DirEntry[str]) -> Stamp | None:
    try:
        found = os.stat(f"{entry.path}/{FILE}")  # noqa: PTH116 - a Path would triple the cost
        link = entry.stat(follow_symlinks=False).st_ctime_ns if entry.is_symlink() else 0
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns, link


def _scan_workspace(files: Workspace, wanted: frozenset[str] | None) -> Found:
    found = Found()
    try:
        stamps = files.stamps(_IN_WORKSPACE, FILE, MAX_IN_WORKSPACE)
    except Missing:
        return found
    except FileProblem as problem:
        return Found(broken=[_broken(_IN_WORKSPACE, problem)])
    for name, stamp in sorted(stamps.items()):
        if name.startswith("."):
            continue
        where = f"{_IN_WORKSPACE}/{name}"
        try:
            skill = (_remembered if stamp else _from_workspace)(files, where, stamp)
        except FileProblem as problem:
            skill = _broken(where, problem)
        found.take(skill, wanted)
    return found


def _from_workspace(files: Workspace, where: str, stamp: Stamp | None) -> Skill | Broken:
    return _entry(read(files, where), where, None)


_remembered = functools.lru_cache(_REMEMBERED)(_from_workspace)


def _entry(data: bytes, where: str, folder: Path | None) -> Skill | Broken:
    try:
        return parse(data, where, folder)
    except SkillProblem as problem:
        return _broken(where, problem)


def _broken(where: str, cause: object) -> Broken:
    return Broken(one_line(where, 200), one_line(str(cause), 400).removesuffix("."))
