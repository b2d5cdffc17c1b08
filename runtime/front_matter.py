"""Markdown under YAML front matter, as roles and skills are written. The text may be hostile."""

import json
import re
from typing import Any

from runtime.saved import text_of

_MAX_CHARS = 16_000
_MAX_DEPTH = 16
_MAX_EVENTS = 1000

_FENCED = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
# Keys whose values are sentences, with any indented lines that continue them.
_PROSE = re.compile(
    r"^(description|compatibility|license|argument-hint|when[_-]to[_-]use):[ \t]+"
    r"([^\s|>].*(?:\n+[ \t].*)*)",
    re.MULTILINE | re.IGNORECASE,
)


def split(data: bytes) -> tuple[str | None, str]:
    """The front matter, if there is any, and the body. A `ValueError` says what is wrong."""
    try:
        text = text_of(data)
    except UnicodeDecodeError:
        raise ValueError("it must be saved as UTF-8") from None
    if found := _FENCED.match(text):
        return found[1], text[found.end() :].strip()
    if text.lstrip().startswith("---"):  # a role's limits would silently become prose
        raise ValueError("the front matter has no closing ---")
    return None, text.strip()


def fields(header: str) -> dict[str, Any]:
    """Every value is a string, a list or a dict: `no` and `1.10` stay as they were written."""
    if len(header) > _MAX_CHARS:
        raise ValueError(f"the front matter is over {_MAX_CHARS:,} characters")
    header = header.replace("\xa0", " ")  # as pasted from a web page
    try:
        loaded = _load(header)
    except ValueError:
        # "description: Use when: ..." is not YAML, but other programs take it, so people write it.
        loaded = _load(_PROSE.sub(_quoted, header))
    if not isinstance(loaded, dict):
        raise ValueError("the front matter must be lines of `key: value`")
    return loaded


def _quoted(found: re.Match[str]) -> str:
    value = " ".join(found[2].split())
    if value[0] in "'\"" and value[-1] == value[0]:
        return found[0]
    line_ends = "\n" * found[2].count("\n")  # so that an error names the right line
    return f"{found[1]}: {json.dumps(value, ensure_ascii=False)}{line_ends}"


def _load(header: str) -> object:
    import yaml

    loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
    depth = 0
    try:
        # Events come without recursion or expansion, so the bounds hold before anything is built.
        for count, event in enumerate(yaml.parse(header, loader)):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent):
                raise ValueError("the front matter has a YAML alias (*); write the value out")
            if depth > _MAX_DEPTH:
                raise ValueError(f"the front matter is nested more than {_MAX_DEPTH} deep")
            if count > _MAX_EVENTS:
                raise ValueError(f"the front matter has more than {_MAX_EVENTS:,} items")
        return yaml.load(header, loader) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"line {mark.line + 1} of " if mark else ""
        raise ValueError(
            f"{where}the front matter is not YAML; indent with spaces, and put quotes around a "
            "value that has a colon"
        ) from None
