"""The operator's script files and their headers. Nothing is kept, so an edit holds at once."""

import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from runtime.saved import text_of
from runtime.tools.tool import ToolError

MAX_SOURCE = 256 << 10
_SUFFIX = ".star"
_TAG = re.compile(r"#+[ \t]*@(description|secrets?|effect|allow)\b:?(.*)", re.IGNORECASE)
_AUDIENCE = re.compile(r"((owners|members|\*|[\w-]+:[^\s,]+)[\s,]+)+", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Script:
    file: str
    source: str
    description: str
    secrets: tuple[str, ...]
    only_reads: bool
    allow: frozenset[str] | None  # narrows who has it


def files_in(folder: Path) -> list[str]:
    """Without the hidden files that editors and macOS leave beside a script."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 - on every turn, where a Path each costs too much
    except OSError:
        return []
    return sorted(name for name in names if name.lower().endswith(_SUFFIX) and name[0] != ".")


def find(folder: Path, name: str) -> Script | None:
    """`name` is only compared with those of the files, so it cannot lead anywhere else."""
    alike = [file for file in files_in(folder) if _key(file) == _key(name)]
    exact = [file for file in alike if name in (file, file[: -len(_SUFFIX)])]
    return read(folder, (exact or alike)[0]) if alike else None


def read(folder: Path, file: str) -> Script:
    source = _text(folder / file)
    tags: dict[str, list[str]] = {}
    in_header = True
    for number, line in enumerate(source.split("\n"), 1):
        in_header = in_header and line.lstrip()[:1] in ("", "#")
        if not (found := _TAG.match(line.lstrip())):
            continue
        tag, value = found[1].lower().removesuffix("s"), found[2].strip()
        if in_header:
            words = value.split() if tag == "description" else value.replace(",", " ").split()
            tags.setdefault(tag, []).extend(words)
        elif tag != "description":  # ignoring an @allow would open the script to others
            raise ToolError(
                f"{file}:{number}: @{found[1]} must come before the first line of code."
            )
        if tag == "effect" and value.lower() not in ("read", "outside"):
            raise ToolError(f"{file}:{number}: @effect must be read or outside.")
        if tag == "allow" and not _AUDIENCE.fullmatch(value + " "):
            raise ToolError(f"{file}:{number}: @allow takes owners, members or CHANNEL:ID.")
    allow = frozenset(name if ":" in name else name.lower() for name in tags.get("allow", ()))
    return Script(
        file=file,
        source=source,
        description=" ".join(tags.get("description", ())),
        secrets=tuple(dict.fromkeys(tags.get("secret", ()))),
        only_reads={word.lower() for word in tags.get("effect", ())} == {"read"},
        allow=allow or None,
    )


def _text(path: Path) -> str:
    try:
        if not path.is_file():  # opening a pipe would never return
            raise ToolError(f"{path.name}: it is not a file.")
        with path.open("rb") as file:
            data = file.read(MAX_SOURCE + 1)
    except OSError as error:
        raise ToolError(f"{path.name}: it cannot be read: {error.strerror}.") from None
    if len(data) > MAX_SOURCE:
        raise ToolError(f"{path.name}: it is larger than {MAX_SOURCE >> 10} KB.")
    try:
        return text_of(data)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ToolError(f"{path.name}:{line}: save it as UTF-8.") from None


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold().removesuffix(_SUFFIX)
