"""The audit log, which is only ever added to."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Double, Text, bindparam, insert, select

from gateway.store.database import Tx
from gateway.store.schema import numbered, required

audit = numbered(
    "audit",
    required("at", Double),
    required("actor", Text),
    required("address", Text),
    required("action", Text),
    required("target", Text),  # ids, and never content
)

_ADD = insert(audit)
_PAGE = (
    select(audit)
    .where(audit.c.id < bindparam("before"))
    .order_by(audit.c.id.desc())
    .limit(bindparam("most"))
)


def add(tx: Tx, actor: str, address: str, action: str, target: str) -> None:
    tx.run(_ADD, at=tx.now, actor=actor, address=address, action=action, target=target)


def page(tx: Tx, before: int, most: int) -> Sequence[Any]:
    return tx.all(_PAGE, before=before, most=most)
