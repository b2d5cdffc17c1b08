"""Roles: `NAME.md` files whose text is a prompt, under optional front matter. These calls block."""

import functools
import json
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from runtime import front_matter

_MAX_SIZE = 256 << 10


class RoleProblem(Exception):
    pass


class _Header(msgspec.Struct, forbid_unknown_fields=True):
    name: str = ""  # other programs write it; ours is the file's name
    description: str = ""
    model: str = ""
    tools: list[str] | str | None = None
    skills: list[str] | str | None = None
    mcp: list[str] | str | None = None


@dataclass(frozen=True)
class Role:
    prompt: str
    description: str = ""
    model: str = ""
    # For each of these, None is all that the peer has.
    tools: frozenset[str] | None = None
    skills: frozenset[str] | None = None
    mcp: frozenset[str] | None = None  # servers
    withheld: frozenset[str] = frozenset()  # tools

    def within(self, other: "Role") -> "Role":
        """This role's prompt and model, with only what both roles have."""
        return replace(
            self,
            tools=_common(self.tools, other.tools),
            skills=_common(self.skills, other.skills),
            mcp=_common(self.mcp, other.mcp),
            withheld=self.withheld | other.withheld,
        )


def _common(mine: frozenset[str] | None, theirs: frozenset[str] | None) -> frozenset[str] | None:
    return mine if theirs is None else theirs if mine is None else mine & theirs


def role_files(folder: Path) -> dict[str, Path]:
    files = sorted(folder.glob("*.[mM][dD]"), key=lambda path: path.stem.casefold())
    return {path.stem: path for path in files if not path.name.startswith(".")}


def load_role(folder: Path, name: str) -> Role:
    path = role_files(folder).get(name)
    if path is None:
        raise RoleProblem(f"roles/{name}.md does not exist")
    try:
        if path.stat().st_size > _MAX_SIZE:
            raise RoleProblem(f"roles/{path.name} is over {_MAX_SIZE >> 10} KB")
        return _parse(path.read_bytes())
    except OSError as error:
        raise RoleProblem(f"roles/{path.name}: {error.strerror}") from None
    except ValueError as error:
        raise RoleProblem(f"roles/{path.name}: {error}") from None


def as_file(role: Role) -> bytes:
    """What `load_role` reads. Raises `ValueError` if it could not."""
    lists = {"tools": role.tools, "skills": role.skills, "mcp": role.mcp}
    header: dict[str, object] = {"description": role.description, "model": role.model}
    header |= {key: sorted(names) for key, names in lists.items() if names is not None}
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in header.items()]
    data = "\n".join(["---", *lines, "---", role.prompt, ""]).encode()
    _parse(data)
    return data


@functools.lru_cache(maxsize=64)
def _parse(data: bytes) -> Role:
    front, prompt = front_matter.split(data)
    if front is None:
        return Role(prompt)
    try:
        header = msgspec.convert(front_matter.fields(front), _Header)
    except msgspec.ValidationError as error:
        raise ValueError(f"in the front matter: {error}") from None
    tools, skills, mcp = (_names(key, getattr(header, key)) for key in ("tools", "skills", "mcp"))
    if tools is not None:  # a role that lists its tools gets no others by saying nothing
        skills, mcp = skills or frozenset(), mcp or frozenset()
    return Role(prompt, header.description, header.model, tools, skills, mcp)


def _names(key: str, given: list[str] | str | None) -> frozenset[str] | None:
    if given == "":
        raise ValueError(f"`{key}` is blank; write [] for none, or leave the line out for all")
    if given is None:
        return None
    return frozenset(given.replace(",", " ").split() if isinstance(given, str) else given)
