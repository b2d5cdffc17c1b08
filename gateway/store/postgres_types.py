"""Makes PostgreSQL's texts and numbers behave as SQLite's do, for every statement at once."""

import re
from typing import Any

from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Dumper, Loader
from sqlalchemy import Column
from sqlalchemy.dialects.postgresql.base import PGTypeCompiler

_SURROGATE = re.compile("[\ud800-\udfff]")


class Types(PGTypeCompiler):
    def visit_integer(self, type_: Any, **options: Any) -> str:
        """Parameters too, such as the offset of a page that somebody types."""
        return "BIGINT"

    def visit_text(self, type_: Any, **options: Any) -> str:
        """Ordered by code point whatever the database's locale, so a prefix is one range."""
        return 'TEXT COLLATE "C"' if isinstance(options.get("type_expression"), Column) else "TEXT"


class _Text(Dumper):
    """What cannot be stored is replaced. If it were dropped, one name could pass for another."""

    def dump(self, obj: str) -> bytes:
        text = obj.replace("\0", "\ufffd")
        try:
            return text.encode()
        except UnicodeEncodeError:
            return _SURROGATE.sub("\ufffd", text).encode()


class _Sum(Loader):
    def load(self, data: Buffer) -> float:
        digits = bytes(data)
        return int(digits) if digits.lstrip(b"-").isdigit() else float(digits)


def adapt(adapters: AdaptersMap) -> None:
    adapters.register_dumper(str, _Text)
    adapters.register_loader("numeric", _Sum)
