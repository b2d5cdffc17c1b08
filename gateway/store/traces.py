"""Reads turns for their timelines."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Index, bindparam, select

from gateway.store.database import Tx
from gateway.store.schema import UNFINISHED, chats, conversations, entries, errands, outbox, turns
from gateway.store.survey import Rows, newest

_c, _e, _h, _o, _t = conversations.c, entries.c, chats.c, outbox.c, turns.c

Index("entries_turn", _e.turn_id, _e.number)
_failed = _t.failure.is_not(None)
Index("turns_failed", _t.id, sqlite_where=_failed, postgresql_where=_failed)

_ANY_STATE = _t.state.in_([*UNFINISHED, "done"])  # which the index on conversations begins with
_TURNS = (
    select(
        *_t["id", "conversation_id", "chat_id", "ordered", "state", "failure"],
        *_t["started_at", "ended_at"],
        _c.peer_id,
        _c.brief,
        (_h.channel + ":" + _h.address).label("chat"),
        errands.c.parent_turn,
    )
    .select_from(
        turns.join(conversations, _c.id == _t.conversation_id)
        .outerjoin(chats, _h.id == _t.chat_id)
        .outerjoin(errands, errands.c.conversation_id == _t.conversation_id)
    )
    .where(_t.id.in_(bindparam("ids", expanding=True)))
    .order_by(_t.id.desc())
)
_ENTRIES = (
    select(_e.number, _e.body, _e.at)
    .where(_e.turn_id == bindparam("turn"), _e.number > bindparam("after"))
    .order_by(_e.number)
    .limit(bindparam("most"))
)
_children = select(errands.c.conversation_id).where(errands.c.parent_turn == bindparam("turn"))
_CHILDREN = select(_t.id).where(_ANY_STATE, _t.conversation_id.in_(_children))
_OWED = select(*_o["id", "body", "state", "created_at"]).where(
    _o.state.in_(("waiting", "held", "dead")),
    _o.chat_id == bindparam("chat"),
    _o.body.endswith(bindparam("ending")),
)


def page(
    tx: Tx, before: int, most: int, peer: int | None, conversation: int | None, only: str | None
) -> list[int]:
    wanted = select(_t.id)
    if conversation:
        wanted = wanted.where(_ANY_STATE, _t.conversation_id == conversation)
    if peer:
        theirs = select(_c.id).where(_c.peer_id == peer)
        wanted = wanted.where(_ANY_STATE, _t.conversation_id.in_(theirs))
    if only:
        wanted = wanted.where(_failed if only == "failed" else _t.state.in_(UNFINISHED))
    return [row.id for row in newest(tx, wanted, _t.id, before, most)]


def with_ids(tx: Tx, ids: Sequence[int]) -> Rows:
    """Newest first, without any that are being erased."""
    return [row for row in tx.all(_TURNS, ids=ids) if row.peer_id]


def entries_of(tx: Tx, turn_id: int, after: int, most: int) -> Rows:
    return tx.all(_ENTRIES, turn=turn_id, after=after, most=most)


def children(tx: Tx, turn_id: int) -> list[int]:
    return sorted(row.id for row in tx.all(_CHILDREN, turn=turn_id))


def owed(tx: Tx, turn: Any) -> Rows:
    """Its messages that have not gone out. The turn is a post's last field."""
    return sorted(tx.all(_OWED, chat=turn.chat_id, ending=f'"turn":{turn.id}}}'))


def newest_entries(tx: Tx, turn_id: int) -> Iterator[Any]:
    """Read one at a time, for as long as they are asked for."""
    before = 2**62
    while rows := newest(tx, select(entries).where(_e.turn_id == turn_id), _e.number, before, 1):
        yield rows[0]
        before = rows[0].number
