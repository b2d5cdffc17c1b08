"""For commands that work on the database directly, whether or not the bot is running."""

import contextlib
from collections.abc import Callable, Sequence
from typing import TypeVar

from gateway.cards.view import visible
from gateway.home import Fatal, Home
from gateway.store.database import Database, StoreError, Tx

T = TypeVar("T")


def transact(home: Home, work: Callable[[Tx], T]) -> T:
    with contextlib.closing(Database(home.database)) as database:
        try:
            return database.run_now(work)
        except StoreError as error:
            raise Fatal(f"The database failed: {error}") from None


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    # Strangers choose their own names, and could put escape sequences in them.
    table = [header, *([visible(" ".join(cell.split())) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
