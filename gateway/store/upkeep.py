"""Deletes rows that have done their job.

Each table is walked along its primary key, a page to a transaction. So no transaction grows with
the table, and no turn pays for an index that only pruning would use.
"""

from collections.abc import Callable
from typing import Any

from msgspec import json
from sqlalchemy import (
    ColumnElement,
    Delete,
    Double,
    Table,
    Text,
    Update,
    bindparam,
    cast,
    delete,
    exists,
    literal,
    select,
    tuple_,
    update,
)

from channels.protocol import Note
from gateway.store import deliveries
from gateway.store.database import Tx
from gateway.store.notes import put as put_notes
from gateway.store.outbox import Post
from gateway.store.schema import (
    UNFINISHED,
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
    slots,
    tickets,
    turns,
)

# Takes what it last returned, or nothing at first. Returns nothing once it has been through.
Chore = Callable[[Tx, Any], Any]

_DAY = 86400
# Longer than a platform repeats an event, and shorter than Telegram takes to reuse an id.
_SEEN_FOR = 3 * _DAY
_RUNS_FOR = 28 * _DAY
_HELD_FOR = 30 * _DAY
_DEAD_FOR = 90 * _DAY  # from when it was written
_PAGE = 500  # rows
_BATCH = 20  # errands


class _Walk:
    """A chore that applies a statement to each page of its table, or of the rows `among`."""

    def __init__(
        self, table: Table, statement: Delete | Update, *among: ColumnElement[bool]
    ) -> None:
        keys = list(table.primary_key)
        key = tuple_(*keys)
        first, last = (
            tuple_(*(bindparam(f"{end}{n}", type_=each.type) for n, each in enumerate(keys)))
            for end in ("first", "last")
        )
        self._start = select(*keys).where(*among).order_by(*keys).limit(1)
        self._next = self._start.where(key >= first).offset(_PAGE)
        self._rest = statement.where(key >= first, *among)
        self._page = self._rest.where(key < last)

    def __call__(self, tx: Tx, first: Any) -> Any:
        if not (first := first or tx.first(self._start)):
            return None
        span = {f"first{n}": value for n, value in enumerate(first)}
        following = tx.first(self._next, **span)
        span |= {f"last{n}": value for n, value in enumerate(following or ())}
        tx.run(self._page if following else self._rest, now=tx.now, **span)
        return following


def _deleting(table: Table, *when: ColumnElement[bool]) -> _Walk:
    return _Walk(table, delete(table).where(*when))


_now = bindparam("now", type_=Double)
_o, _other = outbox.c, outbox.alias().c
_owed = _other.state.in_(("waiting", "held", "dead"))  # all, but its index begins with the state
_no_open_card = ~exists().where(cards.c.id == _o.slot)
_live = turns.c.state.in_(UNFINISHED)
_GIVE_UP = (
    update(outbox)
    .where(_o.created_at < _now - _HELD_FOR, _o.state != "dead", _no_open_card)
    .where(_o.chat_id.in_(select(_other.chat_id).where(_other.state == "held")))
    .values(state="dead", error=f"the chat has not spoken for {_HELD_FOR // _DAY} days")
)
_FILES = select(_o.id, _o.body).where(_o.id > bindparam("after")).order_by(_o.id).limit(_PAGE)

_this = bindparam("conversation", type_=Id)
_ERRANDS = (
    select(*errands.c["conversation_id", "parent_turn", "state"], conversations.c.active_at)
    .join(conversations, conversations.c.id == errands.c.conversation_id)
    .where(errands.c.conversation_id > bindparam("after"))
    .order_by(errands.c.conversation_id)
    .limit(_PAGE)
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


def _prune_runs(tx: Tx, last: tuple[int] | None) -> tuple[int] | None:
    """Finished errands that no turn started, with all below them. A chat keeps its own."""
    room, rows = _BATCH, tx.all(_ERRANDS, after=last[0] if last else 0)
    for errand, parent, state, active_at in rows:
        is_over = parent is None and state != "working" and (active_at or 0) < tx.now - _RUNS_FOR
        if is_over and not (room := remove_errand(tx, errand, room)):
            return (errand - 1,)
    return (rows[-1][0],) if len(rows) == _PAGE else None


CHORES: tuple[Chore, ...] = (
    _prune_runs,
    _deleting(seen, seen.c.at < _now - _SEEN_FOR),
    _deleting(limits, limits.c.until < _now),
    _deleting(codes, codes.c.expires_at < _now),
    _deleting(notes, notes.c.expires_at < _now),
    _deleting(tickets, tickets.c.until < _now),
    # In this order, so that a letter is there to be replayed for a while after it dies.
    _deleting(outbox, _o.created_at < _now - _DEAD_FOR, _o.state == "dead", _no_open_card),
    _Walk(outbox, _GIVE_UP),
    _deleting(  # of previews and cards that nothing will replace
        slots,
        ~exists().where(cards.c.id == slots.c.name),
        ~exists().where(_owed, _other.chat_id == slots.c.chat_id, _other.slot == slots.c.name),
        *(
            slots.c.name.not_in(select(literal(kind) + cast(turns.c.id, Text)).where(_live))
            for kind in ("turn ", "progress ")
        ),
    ),
    _Walk(  # strangers' chats, which an index has apart from the rest
        chats,
        delete(chats).where(
            ~exists().where(_owed, _other.chat_id == chats.c.id),
            ~exists().where(cards.c.chat_id == chats.c.id),
        ),
        chats.c.peer_id.is_(None),
    ),
    lambda tx, _: deliveries.prune(tx),
)


def files_owed(tx: Tx, after: int) -> tuple[list[str], int]:
    """Those of one page of the outbox, and where the next begins, or 0."""
    rows = tx.all(_FILES, after=after)
    posts = (json.decode(row.body, type=Post) for row in rows if '"file"' in row.body)
    return [post.file.ref for post in posts if post.file], rows[-1].id if rows else 0


def probe(tx: Tx) -> None:
    """A small write, to learn whether one can be made."""
    put_notes(tx, "", [Note("probe", str(tx.now), seconds=0)])


def remove_errand(tx: Tx, conversation_id: int, room: int) -> int:
    """Children first, so that a batch can stop anywhere. Return the room that is left."""
    for (child,) in tx.all(_CHILDREN, conversation=conversation_id):
        if not (room := remove_errand(tx, child, room)):
            return 0
    for statement in _REMOVE_ERRAND:
        tx.run(statement, conversation=conversation_id)
    return room - 1
