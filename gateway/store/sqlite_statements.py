"""Runs Core's statements on the driver's own cursor, each compiled once.

SQLite answers a turn's statements in less time than `Connection.execute` takes to wrap them.
"""

import functools
import sqlite3
from collections import namedtuple
from collections.abc import Callable
from typing import Any

from sqlalchemy import Boolean, Connection, Executable
from sqlalchemy.dialects import sqlite

from gateway.store.database import Tx

_DIALECT = sqlite.dialect(paramstyle="qmark")  # SQLite finds names in quadratic time


class _Compiled:
    def __init__(self, statement: Any, names: tuple[str, ...]) -> None:
        self._compiled = compiled = statement.compile(dialect=_DIALECT, column_keys=list(names))
        self._given = {
            name: bind.effective_value
            for bind, name in compiled.bind_names.items()
            if not bind.required
        }
        self._order = compiled.positiontup
        columns = getattr(statement, "exported_columns", ())
        self._flags = [n for n, column in enumerate(columns) if isinstance(column.type, Boolean)]

    def run(self, driver: sqlite3.Connection, values: dict[str, object]) -> sqlite3.Cursor:
        if not self._compiled.post_compile_params:
            values = self._given | values
            return driver.execute(self._compiled.string, [values[name] for name in self._order])
        expanded = self._compiled.construct_expanded_state(values)  # it has lists, for IN
        return driver.execute(expanded.statement, expanded.positional_parameters)

    def rows(self, cursor: sqlite3.Cursor, fetched: list[Any]) -> list[Any]:
        if not fetched:
            return fetched
        make = _row(cursor.description)
        return [make(self._with_flags(row) if self._flags else row) for row in fetched]

    def _with_flags(self, row: tuple[Any, ...]) -> list[Any]:
        values = list(row)
        for number in self._flags:
            values[number] = None if row[number] is None else bool(row[number])
        return values


class QuickTx(Tx):
    def __init__(self, connection: Connection, driver: sqlite3.Connection) -> None:
        super().__init__(connection)
        self._driver = driver

    def run(self, statement: Executable, /, **values: object) -> int:
        cursor = _compiled(statement, *values).run(self._driver, values)
        cursor.fetchall()  # with RETURNING, rows are counted as they are read
        return cursor.rowcount

    def insert(self, statement: Executable, /, **values: object) -> int:
        return _compiled(statement, *values).run(self._driver, values).lastrowid or 0

    def first(self, statement: Executable, /, **values: object) -> Any:
        cursor = (compiled := _compiled(statement, *values)).run(self._driver, values)
        return next(iter(compiled.rows(cursor, cursor.fetchmany(1))), None)

    def all(self, statement: Executable, /, **values: object) -> list[Any]:
        cursor = (compiled := _compiled(statement, *values)).run(self._driver, values)
        return compiled.rows(cursor, cursor.fetchall())


@functools.lru_cache(maxsize=512)  # some statements are built for one use
def _compiled(statement: Executable, *names: str) -> _Compiled:
    """The names say which columns an INSERT or an UPDATE sets."""
    return _Compiled(statement, names)


@functools.cache
def _row(description: tuple[Any, ...]) -> Callable[[Any], Any]:
    names = [column[0] for column in description]
    row: Any = namedtuple("Row", names, rename=True)  # type: ignore[misc]
    return functools.partial(tuple.__new__, row)
