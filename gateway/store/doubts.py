"""Tools whose outcome an errand lost, on their way to a conversation that it worked for.

Only a conversation's own session may append to it, so they wait here to become a `Doubt`.
"""

from collections.abc import Iterable

from msgspec import json
from sqlalchemy import bindparam, select, update

from gateway.store.database import Tx
from gateway.store.schema import conversations

_this = conversations.c.id == bindparam("conversation")
_GET = select(conversations.c.doubts).where(_this)
_SET = update(conversations).where(_this)


def waiting(tx: Tx, conversation_id: int) -> tuple[str, ...]:
    row = tx.first(_GET, conversation=conversation_id)
    return json.decode(row.doubts, type=tuple[str, ...]) if row and row.doubts else ()


def add(tx: Tx, conversation_id: int, tools: Iterable[str]) -> None:
    merged = sorted({*tools, *waiting(tx, conversation_id)})
    tx.run(_SET, conversation=conversation_id, doubts=json.encode(merged).decode())


def clear(tx: Tx, conversation_id: int) -> None:
    tx.run(_SET, conversation=conversation_id, doubts=None)
