"""What has happened to a budget in its present period: warnings, stops and a raise."""

from datetime import date
from typing import Literal

from sqlalchemy import Double, Integer, Table, bindparam, delete, select, text

from gateway.store.database import Tx
from gateway.store.schema import Id, chats, key, metadata, required
from gateway.store.spending import number

Kind = Literal["warned", "stopped", "asked", "raised"]

marks = Table(
    "budget_marks",
    metadata,
    key("budget"),
    key("last_day", Integer),  # of the period
    key("kind"),
    key("chat_id", Id),  # 0 where it is about no one chat
    required("amount", Double),  # the limit that it is about
)

_of = (marks.c.budget == bindparam("budget")) & (marks.c.last_day == bindparam("last_day"))
_PUT = text(
    "INSERT INTO budget_marks (budget, last_day, kind, chat_id, amount) "
    "VALUES (:budget, :last_day, :kind, :chat_id, :amount) "
    "ON CONFLICT (budget, last_day, kind, chat_id) DO UPDATE SET amount = excluded.amount "
    "WHERE budget_marks.amount <> excluded.amount"
)
_GET = select(marks.c.amount).where(_of, marks.c.kind == bindparam("kind"))
_RELEASE = (
    delete(marks)
    .where(_of, marks.c.kind == "stopped", marks.c.chat_id.in_(select(chats.c.id)))
    .returning(marks.c.chat_id)
)
_PRUNE = delete(marks).where(
    marks.c.budget == bindparam("budget"), marks.c.last_day < bindparam("last_day")
)


def put(tx: Tx, budget: str, last_day: date, kind: Kind, amount: float, chat_id: int = 0) -> bool:
    """False if it is there already, with this amount."""
    which = {"budget": budget, "last_day": number(last_day)}
    is_new = bool(tx.run(_PUT, **which, kind=kind, chat_id=chat_id, amount=amount))
    if is_new:
        tx.run(_PRUNE, **which)
    return is_new


def amount(tx: Tx, budget: str, last_day: date, kind: Kind) -> float | None:
    row = tx.first(_GET, budget=budget, last_day=number(last_day), kind=kind)
    return float(row.amount) if row else None


def release(tx: Tx, budget: str, last_day: date) -> list[int]:
    """The chats that it has stopped since they were last released."""
    return [row.chat_id for row in tx.all(_RELEASE, budget=budget, last_day=number(last_day))]
