"""Prints for a terminal, which must obey nothing that a stranger has put in a name or a message."""

import argparse
import json
import shlex
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

Columns = Mapping[str, str | Callable[[Any], object]]  # by heading: an item's key, or a function


def harmless(text: str) -> str:
    odd = (character for character in set(text) - {"\n", "\t"} if not character.isprintable())
    return text.translate({ord(each): each.encode("unicode_escape").decode() for each in odd})


def when(moment: float | None) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment)) if moment else ""


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = [header, *([harmless(" ".join(cell.split())) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def print_items(items: Sequence[Any], columns: Columns) -> None:
    def cell(item: Any, column: str | Callable[[Any], object]) -> str:
        value: Any = item[column] if isinstance(column, str) else column(item)
        if isinstance(column, str) and column.rpartition("_")[2] == "at":
            return when(value)
        return "" if value is None else str(value)

    print_table(list(columns), [[cell(item, each) for each in columns.values()] for item in items])


def as_json(options: argparse.Namespace, answer: Any) -> bool:
    """Print it if that was asked for. Each command begins its output here."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly under `| head`
    if "json" in options:
        print(json.dumps(answer), flush=True)
    return "json" in options


def tell(options: argparse.Namespace, answer: Any, text: str) -> None:
    if not as_json(options, answer):
        print(harmless(text), flush=True)


def show_page(options: argparse.Namespace, page: Any, columns: Columns, if_empty: str) -> None:
    if as_json(options, page):
        return
    if page["items"]:
        print_items(page["items"], columns)
    else:
        print(if_empty)
    say_if_more(page)


def say_if_more(page: Any) -> None:
    if page["next"]:
        after = harmless(shlex.quote(page["next"]))
        print(f"There is more: add --all, or --after {after}", file=sys.stderr)


def show_content(options: argparse.Namespace, content: Any) -> None:
    parts = [
        f"{p['label']}:\n{indented(p['text'])}" if p["label"] else p["text"]
        for p in content["parts"]
    ]
    tell(options, content, "\n\n".join(filter(None, [content["title"], *parts])))


def indented(text: str) -> str:
    """So that no line of it can pass for a heading."""
    return "  " + text.replace("\n", "\n  ")
