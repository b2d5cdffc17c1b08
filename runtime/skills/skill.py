"""One skill: what its `SKILL.md` says of it, and its instructions."""

import contextlib
import re
import unicodedata
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from runtime import front_matter
from runtime.workspace import FileProblem, Missing, Workspace

FILE = "SKILL.md"
SPELLINGS = (FILE, "skill.md", "Skill.md", "SKILL.MD", "Skill.MD", "skill.MD")
MAX_SIZE = 256 << 10
UNCATEGORISED = "other"

_MAX_DESCRIPTION = 1024
_MAX_CATEGORY = 40
_MAX_BUNDLED = 40
_NAME = re.compile(r"[^\W_][\w.-]{0,63}")
_GAPS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


class SkillProblem(Exception):
    """Worded for the skill's author, without the host's paths."""


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    description: str
    category: str
    where: str  # its folder as people know it; for a workspace's skill, its path there
    folder: Path | None  # the real one, for the operator's skills only


@dataclass(frozen=True, slots=True)
class Broken:
    where: str
    cause: str


def read(files: Workspace, path: str) -> bytes:
    """The `SKILL.md` in the folder at `path`."""
    for spelling in SPELLINGS:
        with contextlib.suppress(Missing):
            return files.read(f"{path}/{spelling}".removeprefix("./"), MAX_SIZE)
    raise FileProblem(f"it has no {FILE}")


def parse(data: bytes, where: str, folder: Path | None) -> Skill:
    """Only the name, description and category are taken: no key can grant or configure anything."""
    try:
        front, _ = front_matter.split(data)
        if front is None:
            raise ValueError("it must start with front matter, between two lines of ---")
        fields = {key.lower(): value for key, value in front_matter.fields(front).items()}
    except ValueError as error:
        raise SkillProblem(f"{FILE}: {error}") from None
    description = fields.get("description", "")
    if not isinstance(description, str):
        raise SkillProblem(f"{FILE}: `description` must be text; put quotes around it")
    if not (description := one_line(description, _MAX_DESCRIPTION)):
        raise SkillProblem(f"{FILE}: the front matter needs a `description`")
    # Many skills in use have a title for a name, or none, and other programs load them.
    given = (fields.get("name"), where.rpartition("/")[2])
    names = (plain_name(name) for name in given if isinstance(name, str))
    if not (name := next(filter(_is_name, names), "")):
        raise SkillProblem(f"{FILE}: `name` must be 1 to 64 letters, digits and hyphens")
    metadata = fields.get("metadata")
    category = metadata.get("category") if isinstance(metadata, dict) else None
    category = one_line(category, _MAX_CATEGORY).lower() if isinstance(category, str) else ""
    return Skill(name, description, category or UNCATEGORISED, where, folder)


def contents(skill: Skill, workspace: Workspace) -> tuple[str, list[str]]:
    """Its instructions as they are now, and the first of the files that come with it."""
    files, path = (Workspace(skill.folder), ".") if skill.folder else (workspace, skill.where)
    try:
        _, body = front_matter.split(read(files, path))
    except ValueError as error:
        raise FileProblem(f"{FILE}: {error}") from None
    bundled: list[str] = []
    for name in _bundled(files, path):
        if len(bundled) == _MAX_BUNDLED:
            return body, [*bundled, "…"]
        bundled.append(one_line(name, 100))
    return body, bundled


def plain_name(name: str) -> str:
    """macOS writes an accent as a character of its own."""
    return unicodedata.normalize("NFC", name.strip().lower())


def _is_name(name: str) -> bool:
    """Vowel signs, as in Hindi and Thai, are marks and not letters."""
    letters = "".join(c for c in name[:200] if not unicodedata.category(c).startswith("M"))
    return len(name) <= 64 and bool(_NAME.fullmatch(letters))


def one_line(text: str, size: int) -> str:
    """Safe for a prompt's list, a log and a terminal."""
    text = _GAPS.sub(" ", text).strip()
    return text if len(text) <= size else text[: size - 1] + "…"


def _bundled(files: Workspace, path: str) -> Iterator[str]:
    """Shallow files first, by their path in the skill."""
    folders = deque([""])
    for _ in range(_MAX_BUNDLED):
        if not folders:
            return
        folder = folders.popleft()
        with contextlib.suppress(FileProblem):
            for item in files.items(f"{path}/{folder}"):
                name = item.path.rpartition("/")[2]
                if name.startswith(".") or name in ("node_modules", "__pycache__"):
                    continue
                if item.is_folder:
                    folders.append(f"{folder}{name}/")
                elif folder + name not in SPELLINGS:
                    yield folder + name
