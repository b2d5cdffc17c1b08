"""Variables: the environment's, then those in the home's `.env`. Either can name a `_FILE`.

Nothing here reaches `os.environ`, so no child process inherits a secret from it.
"""

import io
import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from gateway.config.mistakes import Invalid, Mistake, read_text
from gateway.home import Home
from runtime.saved import text_of

_LARGEST_SECRET = 64 << 10  # bytes
_REFERENCE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


class Stamp(NamedTuple):
    """It differs once a file has been written, replaced or given other permissions."""

    size: int = 0
    inode: int = 0
    changed: int = 0
    written: int = 0


def stamp(path: Path) -> Stamp:
    try:
        found = path.stat()
    except (OSError, ValueError):
        return Stamp()
    return Stamp(found.st_size, found.st_ino, found.st_ctime_ns, found.st_mtime_ns)


def env_file(home: Home) -> Path:
    return home.path / ".env"


class Variables(Mapping[str, str]):
    """A `_FILE` is read only when its variable is asked for: others are other programs'."""

    def __init__(
        self, home: Home, environment: Mapping[str, str] = os.environ, hidden: Collection[str] = ()
    ) -> None:
        self._hidden = hidden
        self.files: dict[Path, Stamp] = {}  # of the secrets that have been asked for
        self._file = env_file(home)
        self._real, self._written = environment, dict[str, str]()
        self._lines: dict[str, int] = {}
        if text := read_text(self._file):
            self._parse(text)

    def __getitem__(self, name: str) -> str:
        """A blank one gives way, since Compose and templates leave blanks for what is not set."""
        if name in self._hidden:
            raise KeyError(name)
        for layer in (self._real, self._written):
            value, path = layer.get(name, ""), layer.get(f"{name}_FILE", "").strip()
            if path:
                return self._secret(name, path, layer is self._written, bool(value.strip()))
            if value.strip():
                return value
        return self._real[name] if name in self._real else self._written[name]

    def __iter__(self) -> Iterator[str]:
        return (name for name in {**self._written, **self._real} if name not in self._hidden)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _secret(self, name: str, given: str, is_written: bool, is_set_too: bool) -> str:
        def invalid(cause: str) -> Invalid:  # without the path, in case it is the secret itself
            key = f"{name}_FILE"
            mistake = Mistake(f"{key}: {cause}", key, self._lines[key] if is_written else None)
            return Invalid(self._file if is_written else None, [mistake])

        if is_set_too:
            raise invalid(f"{name} is set too; keep one of them")
        path = (self._file.parent if is_written else Path.cwd()) / os.path.expanduser(given)  # noqa: PTH111
        self.files.setdefault(path, stamp(path))
        try:
            if path.stat().st_size > _LARGEST_SECRET or not path.is_file():
                raise invalid("must name an ordinary file of at most 64 KB")
            secret = text_of(path.read_bytes()).strip()
        except OSError as error:
            raise invalid(f"its file cannot be read: {error.strerror}") from None
        except ValueError:
            raise invalid("save its file as UTF-8") from None
        if not secret:
            raise invalid("its file is empty")
        return secret

    def _parse(self, text: str) -> None:
        from dotenv.parser import parse_stream  # `dotenv_values` would skip a line that is wrong

        for name, value, (written, line), broken in parse_stream(io.StringIO(text)):
            line += written[: -len(written.lstrip()) or None].count("\n")
            bare = name and value is None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name)
            if broken or bare or "\0" in written:
                raise Invalid(self._file, [Mistake("must look like NAME=value", line=line)])
            if name and value is not None:
                literal = written.partition("=")[2].lstrip().startswith("'")
                self._written[name] = value if literal else self._expanded(name, value, line)
                self._lines[name] = line

    def _expanded(self, name: str, value: str, line: int) -> str:
        def replace(found: re.Match[str]) -> str:
            if found[2] is None and found[1] not in self:
                cause = f"{name}: it uses a variable that is not set; 'single quotes' keep ${{…}}"
                raise Invalid(self._file, [Mistake(cause, name, line)])
            return self.get(found[1]) or found[2] or ""

        return _REFERENCE.sub(replace, value)
