"""What is wrong with the configuration, and where."""

import contextlib
import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from gateway.config.positions import lines_of
from gateway.home import Fatal
from runtime.saved import text_of


class Mistake(NamedTuple):
    text: str  # for the operator: it starts with the key, and may quote a value that is no secret
    key: str = ""  # as far as the file has it
    line: int | None = None

    def __str__(self) -> str:
        return f"line {self.line}: {self.text}" if self.line else self.text


class Invalid(Fatal):
    def __init__(self, file: Path | None, mistakes: Sequence[Mistake]) -> None:
        source = file or "the environment's settings"
        super().__init__("\n  ".join([f"Cannot use {source}:", *map(str, mistakes)]))
        self.file, self.mistakes = file, mistakes


@contextlib.contextmanager
def located(file: Path, text: str) -> Iterator[None]:
    """Each line of a `ValueError` starts with a key, which is looked up in the file's text."""
    try:
        yield
    except tomllib.TOMLDecodeError as error:
        raise Invalid(file, [_syntax(str(error), text)]) from None
    except ValueError as error:
        lines, rows = lines_of(text), text.split("\n")
        found = [_placed(each.strip(), lines, rows) for each in str(error).split("\n  ")]
        raise Invalid(file if text or file.exists() else None, found) from None


@contextlib.contextmanager
def blamed(file: Path, key: str) -> Iterator[None]:
    """For what only shows when the settings under a key are put to use."""
    try:
        yield
    except Invalid:
        raise
    except Fatal as error:
        text, cause = read_text(file), str(error)
        cause = cause if cause.startswith(key) else f"{key}: {cause}"
        found = _placed(cause, lines_of(text), text.split("\n"))
        raise Invalid(file, [found._replace(key=found.key or key)]) from None


def read_text(file: Path) -> str:
    """Empty if there is no such file."""
    try:
        return text_of(file.read_bytes())
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Invalid(file, [Mistake("save it as UTF-8", line=line)]) from None
    except OSError as error:
        raise Invalid(file, [Mistake(str(error.strerror))]) from None


def _syntax(message: str, text: str) -> Mistake:
    cause, _, where = message.rpartition(" (at ")
    rows = text.rstrip().split("\n")
    found = re.match(r"line (\d+)", where)
    line = min(int(found[1]), len(rows)) if found else len(rows)
    keys = [key for key, at in lines_of("\n".join(rows[:line])).items() if at == line]
    # A line with no `=` may be a secret that was pasted by itself.
    key = keys[-1] if keys and re.search(r"=\s*[^=\s]|\s=", rows[line - 1]) else ""
    advice = "; text goes in straight quotes" if cause == "Invalid value" and found else ""
    return Mistake(f"{key}: {cause}{advice}".removeprefix(": "), key, line)


def _placed(text: str, lines: dict[str, int], rows: Sequence[str]) -> Mistake:
    starts = (text[: end.start()] for end in re.finditer(r"[.:\[,]", text))
    key = max((start for start in starts if start in lines), key=len, default="")
    if key and (quoted := re.search(r"'([^']+)'", text)) and text.startswith(f"{key}: "):
        # One item of a long list, or one key of a table.
        written = re.compile(rf"(?<![\w-]){re.escape(quoted[1])}(?![\w-])")
        for inner, line in lines.items():
            if inner.startswith((f"{key}.", f"{key}[")) and written.search(rows[line - 1]):
                return Mistake(text, key, line)
    if key == "channels" and text.startswith("channels."):
        return Mistake(text, key)  # it comes from variables, and the line is another channel's
    return Mistake(text, key, lines.get(key))
