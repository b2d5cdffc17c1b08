"""The ledger: what model calls used, by day, peer, person and model. It holds no content.

Each call is added to four rows: its own, its person's, its peer's and everyone's, with `ALL` in
place of the ids that a row sums over. So a budget reads a row for each day and model, however many
people and however much history there is. In a cluster each node has its own row for everyone,
since a row stays locked until its batch commits.
"""

from collections.abc import Iterable
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    Double,
    Integer,
    Table,
    bindparam,
    func,
    literal_column,
    select,
    text,
)

from gateway.store.database import Tx
from gateway.store.schema import Id, identities, key, links, metadata, peers, required

ALL = 0


class Used(NamedTuple):
    calls: int = 0
    input_tokens: int = 0  # cached ones included
    output_tokens: int = 0
    cached_tokens: int = 0
    written_tokens: int = 0  # to the cache
    unpriced_tokens: int = 0  # those whose cost is unknown, and so not in `dollars`
    dollars: float = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Payer(NamedTuple):
    peer_id: int = ALL
    person_id: int = ALL


spending = Table(
    "spending",
    metadata,
    key("day", Integer),  # 20270314, in the operator's time zone
    key("peer_id", Id),
    key("person_id", Id),
    key("carried_from", Id),  # 0; above in a copy (see `carry`); below in a node's own row
    key("model"),
    *(required(name, BigInteger) for name in Used._fields[:-1]),
    required("dollars", Double),
    sqlite_with_rowid=False,
)

# SQLite and PostgreSQL spell an upsert alike, but SQLAlchemy has a construct for each.
_KEY = "day, peer_id, person_id, carried_from, model"
_INTO = f"INSERT INTO spending ({_KEY}, {', '.join(Used._fields)}) VALUES "
_AMOUNTS = ", ".join(f":{name}" for name in Used._fields)
_OR_SET = f" ON CONFLICT ({_KEY}) DO UPDATE SET "
_ADD = text(
    _INTO
    + ", ".join(
        f"(:day, {peer}, {person}, {':stripe' if peer == person else 0}, :model, {_AMOUNTS})"
        for peer in (ALL, ":peer_id")
        for person in (ALL, ":person_id")
    )
    + _OR_SET
    + ", ".join(f"{name} = spending.{name} + excluded.{name}" for name in Used._fields)
)
_COPY = text(
    f"{_INTO}(:day, :peer_id, :person_id, :carried_from, :model, {_AMOUNTS}){_OR_SET}"
    + ", ".join(f"{name} = excluded.{name}" for name in Used._fields)
    + " WHERE excluded.calls > spending.calls"
)

_c = spending.c
_amounts = _c[Used._fields]
_sums = [func.sum(column) for column in _amounts]
_payer = (_c.peer_id == bindparam("peer_id")) & (_c.person_id == bindparam("person_id"))
# A list, since a range of days would read every payer's rows.
_month = bindparam("month", type_=Integer)
_in_month = _c.day.in_([_month + literal_column(str(n)) for n in range(1, 32)])
_on_day = _c.day == bindparam("day")
_real = _c.carried_from <= 0
_USED = {
    whole: select(*_sums).where(days, _payer)
    for whole, days in ((False, _on_day), (True, _in_month))
}
_BY_MODEL = {
    whole: select(_c.model, *_sums).where(days, _payer, _real).group_by(_c.model).order_by(_c.model)
    for whole, days in ((False, _on_day), (True, _in_month))
}
_BY_DAY = (
    select(_c.day, _c.model, *_sums)
    .where(_c.day.in_(bindparam("days", expanding=True)), _payer, _real)
    .group_by(_c.day, _c.model)
    .order_by(_c.day, _c.model)
)
_ROWS = select(spending).where(_in_month, _payer)
_largest = (func.sum(_c.dollars).desc(), func.sum(_c.input_tokens + _c.output_tokens).desc())
_TOP_PEOPLE = (
    select(_c.person_id, *_sums)
    .where(_in_month, _c.peer_id == ALL, _c.person_id > ALL, _real)
    .group_by(_c.person_id)
    .order_by(*_largest, _c.person_id)
    .limit(bindparam("most"))
)
_TOP_GROUPS = (
    select(_c.peer_id, *_sums)
    .where(_in_month, _c.person_id == ALL)
    .where(_c.peer_id.in_(select(peers.c.id).where(peers.c.person_id.is_(None))))
    .group_by(_c.peer_id)
    .order_by(*_largest, _c.peer_id)
    .limit(bindparam("most"))
)
_i = identities.c
_NAMES = select(_i.person_id, _i.channel, _i.account, _i.name).where(
    _i.person_id.in_(bindparam("people", expanding=True)),
    ~select(links).where(links.c.channel == _i.channel, links.c.account == _i.account).exists(),
)


def number(day: date) -> int:
    return day.year * 10_000 + day.month * 100 + day.day


def add(tx: Tx, day: date, payer: Payer, model: str, used: Used) -> None:
    stripe = -(tx.node or 0)
    tx.run(_ADD, day=number(day), model=model, stripe=stripe, **payer._asdict(), **used._asdict())


def counted(tx: Tx, payer: Payer, day: date, whole_month: bool) -> Used:
    """What a budget counts, which includes what was carried over."""
    return _used(tx.first(_USED[whole_month], **_when(day), **payer._asdict()))


def by_model(tx: Tx, payer: Payer, day: date, whole_month: bool) -> dict[str, Used]:
    rows = tx.all(_BY_MODEL[whole_month], **_when(day), **payer._asdict())
    return {row[0]: _used(row[1:]) for row in rows}


def by_day(tx: Tx, payer: Payer, days: Iterable[date]) -> list[tuple[date, str, Used]]:
    """And by model."""
    numbered = {number(day): day for day in days}
    rows = tx.all(_BY_DAY, days=list(numbered), **payer._asdict())
    return [(numbered[row.day], row.model, _used(row[2:])) for row in rows]


def top_people(tx: Tx, day: date, most: int) -> dict[int, Used]:
    """In that day's month."""
    return {row[0]: _used(row[1:]) for row in tx.all(_TOP_PEOPLE, most=most, **_when(day))}


def top_groups(tx: Tx, day: date, most: int) -> dict[int, Used]:
    return {row[0]: _used(row[1:]) for row in tx.all(_TOP_GROUPS, most=most, **_when(day))}


def names(tx: Tx, people: Iterable[int]) -> dict[int, tuple[str, str]]:
    """Each person's CHANNEL:ID and name. None for one who is now linked to another."""
    rows = tx.all(_NAMES, people=list(people))
    return {row.person_id: (f"{row.channel}:{row.account}", row.name) for row in rows}


def carry(tx: Tx, source: Payer, target: Payer, day: date) -> None:
    """Have the target's budgets count what the source's have this month, but nothing twice."""
    for row in tx.all(_ROWS, **_when(day), **source._asdict()):
        if (origin := row.carried_from or max(source)) != max(target):
            tx.run(_COPY, **row._asdict() | target._asdict() | {"carried_from": origin})


def total(parts: Iterable[Used]) -> Used:
    return Used(*map(sum, zip(*parts, strict=True)))


def _when(day: date) -> dict[str, int]:
    return {"day": number(day), "month": number(day) - day.day}


def _used(sums: Any) -> Used:
    *counts, dollars = sums
    return Used._make([*map(int, counts), dollars]) if dollars is not None else Used()
