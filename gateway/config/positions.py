"""The line of each key in a TOML text, which no parser reports. It is only needed for errors."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

_TOKEN = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^\\"\n])*"'''
    r"""|'''.*?'{3,5}|'[^'\n]*'"""
    r"""|#[^\n]*|[^\s"'#\[\]{}=,]+|\S|\n""",
    re.DOTALL,
)
_DEEPEST = 50

Steps = tuple[str | int, ...]


def spelt(steps: Iterable[str | int]) -> str:
    """Such as `providers[1].api_key`. People count from one."""
    return "".join(f"[{s + 1}]" if isinstance(s, int) else f".{s}" for s in steps)[1:]


@dataclass
class _Open:
    """A table or a list that is being read."""

    at: Steps
    items: int | None = None  # so far, if it is a list
    key: Steps | None = None  # whose value is being read


def lines_of(text: str) -> dict[str, int]:
    """By `spelt` key, for tables and lists' items too, as far as the text makes sense."""
    lines: dict[str, int] = {}
    tables = Counter[Steps]()  # how many each [[header]] has opened
    stack, words, line = [_Open(())], "", 1

    def note(steps: Steps) -> Steps:
        for size in range(1, len(steps) + 1):
            lines.setdefault(spelt(steps[:size]), line)
        return steps

    for token in _TOKEN.findall(text):
        here = stack[-1]
        if token == "\n" and len(stack) == 1:
            if words.startswith("["):
                here.at = note(_header(words, tables))
            here.key, words = None, ""
        elif token == "\n" or token.startswith("#"):
            pass
        elif token in "]}" and len(stack) > 1:
            stack.pop()
        elif token == "," and len(stack) > 1:
            here.key = None
        elif here.items is None and here.key is None:
            if token == "=":
                here.key, words = note(here.at + _steps(words)), ""
            else:
                words += token
        else:
            if here.items is not None and here.key is None:
                here.key, here.items = note((*here.at, here.items)), here.items + 1
            if token in "[{":
                stack.append(_Open(here.key or (), 0 if token == "[" else None))
        if len(stack) > _DEEPEST:
            break
        line += token.count("\n")
    if words.startswith("["):
        note(_header(words, tables))
    return lines


def _header(words: str, tables: Counter[Steps]) -> Steps:
    at: Steps = ()
    steps = _steps(words.strip("[]"))
    for number, step in enumerate(steps, 1):
        at += (step,)
        if number == len(steps) and words.startswith("[["):
            tables[at] += 1
        if at in tables:
            at += (tables[at] - 1,)
    return at


def _steps(key: str) -> Steps:
    try:
        table, steps = tomllib.loads(f"{key} = 0"), list[str]()
    except tomllib.TOMLDecodeError:
        return ()
    while table and len(steps) < _DEEPEST:
        [(step, table)] = table.items()
        steps.append(step)
    return tuple(steps)
