"""Copies skills onto a shelf. They appear whole, and either all of them or none."""

import contextlib
import os
import shutil
import stat
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from runtime.skills.library import MAX_ON_SHELF, Library
from runtime.skills.skill import FILE, SPELLINGS, Broken, Skill, SkillProblem, one_line, parse, read
from runtime.skills.source import Source
from runtime.workspace import FileProblem, Workspace

MAX_FILES = 5000  # in one skill
MAX_BYTES = 100 << 20

_MAX_FOLDERS = 20_000  # searched for skills
_STAGE = ".adding"  # on the shelf, since a rename cannot cross file systems
_LEFT_OUT = frozenset({".git", "__pycache__", ".DS_Store"})
_UNSEARCHED = _LEFT_OUT | {"node_modules", ".venv"}


class Installed(NamedTuple):
    skills: list[Skill]
    skipped: list[Broken]


def install(source: Source, shelf: Path, force: bool) -> Installed:
    """Only one may run on a shelf at a time."""
    folders = list(_skill_folders(source.start))
    if not folders:
        raise SkillProblem(f"there is no {FILE} in that source")
    shelf.mkdir(exist_ok=True)
    shelf = shelf.resolve()
    _clear_stage(shelf)
    skills: dict[str, Skill] = {}
    skipped = []
    try:
        for part in ("new", "old"):
            (shelf / _STAGE / part).mkdir(parents=True)
        for folder in folders:
            where = str(folder.relative_to(source.root.parent))
            try:
                skill = _stage(folder, where, source.root, shelf, skills)
                skills[skill.name] = skill
            except (SkillProblem, FileProblem) as problem:
                skipped.append(Broken(one_line(where, 200), one_line(str(problem), 400)))
        _swap(list(skills), shelf, force)
    finally:
        _clear_stage(shelf)
    return Installed(list(skills.values()), skipped)


def _skill_folders(start: Path) -> Iterator[Path]:
    """The shallowest first. What lies inside a skill is its own."""
    queue = deque([start])
    for _ in range(_MAX_FOLDERS):
        if not queue:
            return
        with os.scandir(folder := queue.popleft()) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
        if any(entry.name in SPELLINGS for entry in entries):
            yield folder
        else:
            inner = (entry for entry in entries if entry.is_dir(follow_symlinks=False))
            queue += (Path(entry.path) for entry in inner if entry.name not in _UNSEARCHED)
    raise SkillProblem(f"that source has over {_MAX_FOLDERS:,} folders. Give the one with skills")


def _stage(folder: Path, where: str, root: Path, shelf: Path, taken: dict[str, Skill]) -> Skill:
    if shelf.is_relative_to(folder):
        raise SkillProblem("it holds the folder that it would be installed in")
    files = _files(folder, root)
    confined = Workspace(root)  # the source may be a chat's folder, with a shell at work in it
    skill = parse(read(confined, str(folder.relative_to(root))), where, None)
    if skill.name in taken:
        raise SkillProblem(f"{taken[skill.name].where} has the same name")
    shutil.rmtree(staged := shelf / _STAGE / "new" / skill.name, ignore_errors=True)
    for name, real in files:
        copy = staged / name
        if real.is_dir():
            copy.mkdir()
        else:
            copy.write_bytes(confined.read(f"./{real.relative_to(root)}", MAX_BYTES))
        # Whoever the sandbox runs as can read it, and no set-id bit comes along.
        copy.chmod(0o755 if real.stat().st_mode & 0o111 else 0o644)
    return skill


def _files(folder: Path, root: Path) -> list[tuple[Path, Path]]:
    """Each folder and file to copy, and its real path. A link stands for what it leads to."""
    files, size = [(Path(), folder)], 0
    for parent, inside in files:  # it grows as folders are met
        for child in sorted(inside.iterdir()) if inside.is_dir() else ():
            if child.name in _LEFT_OUT:
                continue
            name, real = parent / child.name, Path(os.path.realpath(child))
            # A clone's .git holds its URL, with any password in it.
            if not real.is_relative_to(root) or ".git" in real.relative_to(root).parts:
                raise SkillProblem(f"{name} is a link that leads out of the source")
            if not real.exists() or inside.is_relative_to(real):
                raise SkillProblem(f"{name} is a link that leads nowhere, or in a circle")
            found = real.stat()
            if not (stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode)):
                raise SkillProblem(f"{name} is not a regular file")
            files.append((name, real))
            size += found.st_size
            if len(files) > MAX_FILES or size > MAX_BYTES:
                raise SkillProblem(f"it has over {MAX_FILES:,} files or {MAX_BYTES >> 20} MB")
    return files


def _swap(names: list[str], shelf: Path, force: bool) -> None:
    # A skill of the same name may be in a folder of another.
    present = Library({"": shelf}).find(None).skills
    clashes = {present[name].where[1:] for name in names if name in present}
    clashes |= {name for name in names if os.path.lexists(shelf / name)}
    if clashes and not force:
        listed = one_line(", ".join(sorted(clashes)), 600)
        raise SkillProblem(f"already installed: {listed}. Add --force to replace")
    if sum(1 for _ in shelf.iterdir()) - len(clashes) + len(names) > MAX_ON_SHELF:
        raise SkillProblem(f"there would be over {MAX_ON_SHELF:,} skills")
    stage = shelf / _STAGE
    moves = [(shelf / name, stage / "old" / name) for name in clashes]
    moves += [(stage / "new" / name, shelf / name) for name in names]
    with contextlib.ExitStack() as undo:
        for old, new in moves:
            old.rename(new)
            undo.callback(new.rename, old)
        (stage / "old").rename(stage / "replaced")
        undo.pop_all()


def _clear_stage(shelf: Path) -> None:
    """What a killed install had moved aside goes back, unless its successor is in place."""
    if (stage := shelf / _STAGE).exists():
        for old in stage.glob("old/*"):
            if not os.path.lexists(shelf / old.name):
                old.rename(shelf / old.name)
        shutil.rmtree(stage)
