"""How far each errand has got, and what it answered."""

from typing import Literal, NamedTuple

from sqlalchemy import bindparam, func, insert, select, update

from gateway.store.database import Tx
from gateway.store.schema import conversations, errands
from runtime.entries import Reason


class Errand(NamedTuple):
    conversation_id: int
    parent_turn: int | None
    key: str
    asked: int = 1
    state: Literal["working", "answered", "accepted", "failed"] = "working"
    answer: str = ""
    failure: Reason | None = None


_this = errands.c.conversation_id == bindparam("conversation")
_of_parent = errands.c.parent_turn == bindparam("turn")
_ADD = insert(errands)
_GET = select(errands).where(_this)
_CHILDREN = select(errands).where(_of_parent).order_by(errands.c.key)
_WORKING = _CHILDREN.with_only_columns(errands.c.conversation_id, errands.c.key).where(
    errands.c.state == "working"
)
_CHANGE = update(errands).where(_this)
_UNDER_WAY = select(func.count()).where(
    conversations.c.peer_id == bindparam("peer"),
    conversations.c.id == errands.c.conversation_id,
    errands.c.parent_turn.is_(None),
    errands.c.key == bindparam("named"),
    errands.c.state == "working",
)


def add(tx: Tx, errand: Errand) -> None:
    tx.run(_ADD, **errand._asdict())


def get(tx: Tx, conversation_id: int) -> Errand:
    return Errand(*tx.first(_GET, conversation=conversation_id))


def children(tx: Tx, turn_id: int) -> dict[str, Errand]:
    return {row.key: Errand(*row) for row in tx.all(_CHILDREN, turn=turn_id)}


def working(tx: Tx, turn_id: int) -> dict[str, int]:
    """The conversations of a turn's unfinished children, by key."""
    return {row.key: row.conversation_id for row in tx.all(_WORKING, turn=turn_id)}


def under_way(tx: Tx, peer_id: int, key: str) -> int:
    """How many of a peer's unfinished errands have this key, and no parent."""
    return int(tx.first(_UNDER_WAY, peer=peer_id, named=key)[0])


def put(tx: Tx, errand: Errand) -> None:
    values = errand._asdict()
    tx.run(_CHANGE, conversation=values.pop("conversation_id"), **values)
