"""When each of a turn's messages went out. It holds no content."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Double, Table, Text, bindparam, delete, insert, select

from gateway.store.database import Tx
from gateway.store.schema import Id, key, metadata, required

deliveries = Table(
    "deliveries",
    metadata,
    key("turn_id", Id),
    key("mail_id", Id),
    required("kind", Text),
    required("created_at", Double),
    required("sent_at", Double),
    sqlite_with_rowid=False,
)

_KEPT_FOR = 28 * 86400
_BATCH = 1000

_d = deliveries.c
_ADD = insert(deliveries)
_OF_TURN = select(deliveries).where(_d.turn_id == bindparam("turn")).order_by(_d.mail_id)
_oldest = select(_d.turn_id).order_by(_d.turn_id).limit(_BATCH)
_PRUNE = delete(deliveries).where(_d.turn_id.in_(_oldest), _d.sent_at < bindparam("before"))


def add(tx: Tx, turn_id: int, mail_id: int, kind: str, created_at: float) -> None:
    tx.run(_ADD, turn_id=turn_id, mail_id=mail_id, kind=kind, created_at=created_at, sent_at=tx.now)


def of_turn(tx: Tx, turn_id: int) -> Sequence[Any]:
    return tx.all(_OF_TURN, turn=turn_id)


def prune(tx: Tx) -> bool:
    """True if there may be more."""
    return bool(tx.run(_PRUNE, before=tx.now - _KEPT_FOR))
