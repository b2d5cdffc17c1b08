"""Deletes rows that have done their job."""

from sqlalchemy import bindparam, delete, func, select

from gateway.store import deliveries
from gateway.store.database import Tx
from gateway.store.schema import (
    Id,
    cards,
    chats,
    codes,
    conversations,
    entries,
    errands,
    limits,
    notes,
    outbox,
    seen,
    tickets,
    turns,
)

# Longer than a platform repeats an event, and shorter than Telegram takes to reuse an id.
_SEEN_FOR = 3 * 86400
_RUNS_FOR = 28 * 86400
_BATCH = 20  # errands

_this = bindparam("conversation", type_=Id)
# In the order of their ids, which the comparison keeps the planner to, so few rows are read.
_OLDEST_RUNS = (
    select(errands.c.conversation_id, conversations.c.active_at)
    .join(conversations, conversations.c.id == errands.c.conversation_id)
    .where(func.coalesce(errands.c.parent_turn, 0) == 0, errands.c.state != "working")
    .order_by(errands.c.conversation_id)
    .limit(10 * _BATCH)
)
_its_turns = (turns.c.state == "done", turns.c.conversation_id == _this)
_CHILDREN = (
    select(errands.c.conversation_id)
    .where(errands.c.parent_turn.in_(select(turns.c.id).where(*_its_turns)))
    .limit(_BATCH)
)
_REMOVE_ERRAND = (
    delete(entries).where(entries.c.conversation_id == _this),
    delete(turns).where(*_its_turns),
    delete(errands).where(errands.c.conversation_id == _this),
    delete(conversations).where(conversations.c.id == _this),
)


def prune(tx: Tx) -> bool:
    """True if there may be more, which is left for another transaction."""
    tx.run(delete(seen).where(seen.c.at < tx.now - _SEEN_FOR))
    tx.run(delete(limits).where(limits.c.until < tx.now))
    tx.run(delete(codes).where(codes.c.expires_at < tx.now))
    tx.run(delete(notes).where(notes.c.expires_at < tx.now))
    tx.run(delete(tickets).where(tickets.c.until < tx.now))
    unused = (chats.c.id.not_in(select(table.c.chat_id)) for table in (outbox, cards))
    tx.run(delete(chats).where(chats.c.peer_id.is_(None), *unused))  # strangers' chats
    return deliveries.prune(tx) | _prune_runs(tx)


def _prune_runs(tx: Tx) -> bool:
    """Finished errands that no turn started, with all below them. A chat keeps its own."""
    room = _BATCH
    for conversation_id, active_at in tx.all(_OLDEST_RUNS):
        if room and (active_at or 0) < tx.now - _RUNS_FOR:
            room = remove_errand(tx, conversation_id, room)
    return not room


def remove_errand(tx: Tx, conversation_id: int, room: int) -> int:
    """Children first, so that a batch can stop anywhere. Return the room that is left."""
    for (child,) in tx.all(_CHILDREN, conversation=conversation_id):
        if not (room := remove_errand(tx, child, room)):
            return 0
    for statement in _REMOVE_ERRAND:
        tx.run(statement, conversation=conversation_id)
    return room - 1
