"""Changes to the configuration file that leave all the rest of it as it was written.

Given a whole file, tomlkit regroups tables that stand apart. So it gets one table's lines at a
time, and a change counts only if the file then parses to exactly what was meant.
"""

import contextlib
import copy
import re
import tomllib
from collections.abc import Iterator
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from gateway.home import Fatal, Home
from runtime.saved import encoding_of

Table = dict[str, Any]
Place = tuple[str] | tuple[str, str | int]  # of a table; a number counts in an array of tables

_BOM = "\ufeff"


class Draft:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._original = self._read()
        self._encoding = encoding_of(self._original)
        try:
            self.text = self._original.decode(self._encoding).removeprefix(_BOM)
            self.data: Table = tomllib.loads(self.text)
        except UnicodeDecodeError:
            raise Fatal(f"Cannot use {home.config}: save it as UTF-8.") from None
        except (ValueError, RecursionError) as error:
            raise Fatal(f"Cannot use {home.config}: {error}") from None
        self._start = self.text
        self._crlf = self.text.count("\r\n") * 2 > self.text.count("\n")

    @property
    def changed(self) -> bool:
        return self.text != self._start

    def set(self, place: Place, values: Table) -> None:
        """Set keys in a table, which is added if there is none."""
        wanted = copy.deepcopy(self.data)
        table = _reach(wanted, place, dict)
        values = {key: value for key, value in values.items() if table.get(key) != value}
        table |= values
        if wanted == self.data:
            return
        for text in self._attempts(place, values):
            with contextlib.suppress(tomllib.TOMLDecodeError):
                if tomllib.loads(text) == wanted:
                    self.text, self.data = text, wanted
                    return
        raise Fatal(f"Cannot change `{place[0]}` as {self._home.config} has it. Edit it by hand.")

    def save(self) -> None:
        if self._read() != self._original:
            raise Fatal(f"{self._home.config} has been changed meanwhile, so nothing was saved.")
        mark = _BOM if self._original.startswith(_BOM.encode(self._encoding)) else ""
        self._home.replace_config((mark + self.text).encode(self._encoding))

    def _read(self) -> bytes:
        try:
            return self._home.config.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise Fatal(f"Cannot read {self._home.config}: {error.strerror}.") from None

    def _attempts(self, place: Place, values: Table) -> Iterator[str]:
        yield from self._edits(place, values, None)
        is_array = isinstance(place[-1], int)
        header = f"[[{place[0]}]]" if is_array else f"[{'.'.join(map(_key, place))}]"
        gap = "" if not self.text else "\n" if self.text.endswith("\n") else "\n\n"
        yield self.text + self._ended(f"{gap}{header}\n{tomlkit.dumps(values)}")
        yield from self._edits(place, values, tomlkit.inline_table)  # in a parent that is inline

    def _edits(self, place: Place, values: Table, make: Any) -> Iterator[str]:
        for start, end in _spans(self.text):
            lines = self.text[start:end]
            if is_crlf := "\r\n" in lines and lines.count("\r\n") == lines.count("\n"):
                lines = lines.replace("\r\n", "\n")
            with contextlib.suppress(LookupError, TypeError, AttributeError, TOMLKitError):
                document = tomlkit.parse(lines)
                table = _reach(document, place, make)
                for key, value in values.items():
                    table[key] = value
                lines = document.as_string()
                lines = lines.replace("\n", "\r\n") if is_crlf else lines
                yield self.text[:start] + lines + self.text[end:]

    def _ended(self, text: str) -> str:
        return text.replace("\n", "\r\n") if self._crlf else text


def _key(name: str | int) -> str:
    return tomlkit.key(str(name)).as_string()


def _reach(root: Any, place: Place, make: Any) -> Any:
    """With `make`, what is missing is added. A table's own lines have it first in its array."""
    parent, last = root, place[-1]
    if len(place) == 2:
        if make is dict:
            root.setdefault(place[0], [] if isinstance(last, int) else {})
        parent = root[place[0]]
    if isinstance(last, int):
        if make and last == len(parent):
            parent.append(make())
        return parent[min(last, len(parent) - 1)]
    if make and last not in parent:
        parent[last] = make()
    return parent[last]


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Each table's lines, less the comments after them, which are about the next table."""
    start = 0
    for end in [*(found.start() for found in re.finditer(r"^[ \t]*\[", text, re.M)), len(text)]:
        try:
            tomllib.loads(text[start:end])
        except tomllib.TOMLDecodeError:
            continue  # that bracket is inside a string or a list
        lines = re.findall(r"[^\n]*\n|[^\n]+", text[start:end])
        while lines and re.fullmatch(r"\s*(#.*\s*)?", lines[-1]):
            lines.pop()
        yield start, start + sum(map(len, lines))
        start = end
