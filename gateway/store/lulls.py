"""Conversations that have gone quiet, and how far each has been dealt with."""

from collections.abc import Sequence

from sqlalchemy import bindparam, select, update

from gateway.store.chats import is_served
from gateway.store.database import Tx
from gateway.store.schema import conversations

_c = conversations.c
_quiet = _c.stirred_at < bindparam("before")
_DUE = (
    select(_c.id)
    .where(_quiet, is_served(_c.chat_id))
    .order_by(_c.stirred_at)
    .limit(bindparam("most"))
)
_CHANGE = update(conversations).where(_c.id == bindparam("conversation"))
_TAKE = _CHANGE.where(_quiet).values(stirred_at=None)
_PUT_BACK = _CHANGE.values(stirred_at=_c.active_at)


def due(tx: Tx, channels: Sequence[str], quiet_for: float, most: int) -> list[int]:
    return [row[0] for row in tx.all(_DUE, channels=channels, before=tx.now - quiet_for, most=most)]


def take(tx: Tx, conversation_id: int, quiet_for: float) -> bool:
    """True once for each lull, so a conversation that is abandoned costs nothing more."""
    return bool(tx.run(_TAKE, conversation=conversation_id, before=tx.now - quiet_for))


def put_back(tx: Tx, conversation_id: int) -> None:
    tx.run(_PUT_BACK, conversation=conversation_id)


def set_digested(tx: Tx, conversation_id: int, number: int) -> None:
    tx.run(_CHANGE, conversation=conversation_id, digested=number)
