"""Turns. One runs at a time in a conversation; any number can wait on cards or children."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import json
from sqlalchemy import Text, bindparam, insert, literal_column, select, union, update

from gateway.store import conversations
from gateway.store.chats import is_served
from gateway.store.database import Signal, Tx
from gateway.store.inbox import STARTABLE, Queued
from gateway.store.schema import DUE, UNFINISHED, chats, inbox, turns
from runtime.entries import Entry


class Turn(NamedTuple):
    id: int
    conversation_id: int
    chat_id: int
    person_id: int
    account: str
    reply_to: str | None
    ordered: bool
    state: Literal["running", "waiting", "parked", "ready", "done"] = "running"
    outcome: str | None = None
    tries: int = 1

    @property
    def slot(self) -> str:
        """Where its preview is, on platforms that stream by editing a message."""
        return f"turn {self.id}"


_columns = select(*turns.c[Turn._fields])
# Not OR, for which PostgreSQL reads the index's entries of ended turns until the next vacuum.
_due, _unfinished = (
    turns.c.state.in_([literal_column(f"'{each}'", Text) for each in states])
    for states in (DUE, UNFINISHED)
)
_this = turns.c.id == bindparam("turn")
_ADD = insert(turns)
_GET = _columns.where(_this)
_CHANGE = update(turns).where(_this)
_PAUSE = _CHANGE.where(turns.c.state == "running").values(tries=turns.c.tries - 1)
_DUE = _columns.where(_due, turns.c.conversation_id == bindparam("conversation"))
_live = _columns.where(_unfinished)
_LIVE = _live.where(turns.c.chat_id == bindparam("chat"))
_LIVE_IN = _live.where(turns.c.conversation_id == bindparam("conversation"))
_ANY_LIVE = (
    _live.join(chats, chats.c.id == turns.c.chat_id)
    .where(chats.c.peer_id == bindparam("peer"), turns.c.person_id == bindparam("person"))
    .limit(1)
)
_UNPARK = _CHANGE.where(turns.c.state == "parked").returning(turns.c.conversation_id)
_PROGRESS = select(turns.c.progress).where(_this)
_PROGRESS_IN = (
    _LIVE.with_only_columns(turns.c.progress)
    .where(turns.c.progress.is_not(None))
    .order_by(turns.c.id)
)
_WORK = union(
    select(turns.c.conversation_id).where(_due, is_served(turns.c.chat_id)),
    select(inbox.c.conversation_id).where(STARTABLE, is_served(inbox.c.chat_id)),
)


def get(tx: Tx, turn_id: int) -> Turn:
    return Turn(*tx.first(_GET, turn=turn_id))


def start(tx: Tx, conversation_id: int, first: Queued) -> Turn:
    message_id = first.letter.message_id or None
    turn = Turn(
        0,
        conversation_id,
        first.chat_id,
        first.person_id,
        first.account,
        message_id,
        bool(first.letter.order),
    )
    values = turn._asdict()
    del values["id"]
    return turn._replace(id=tx.insert(_ADD, started_at=tx.now, **values))


def next_due(tx: Tx, conversation_id: int) -> Turn | None:
    """An interrupted turn comes before one whose card was answered meanwhile."""
    due = [Turn(*row) for row in tx.all(_DUE, conversation=conversation_id)]
    return min(due, key=lambda turn: (turn.state != "running", turn.id), default=None)


def live(tx: Tx, chat_id: int) -> list[Turn]:
    return sorted(Turn(*row) for row in tx.all(_LIVE, chat=chat_id))


def live_in(tx: Tx, conversation_id: int) -> list[Turn]:
    return sorted(Turn(*row) for row in tx.all(_LIVE_IN, conversation=conversation_id))


def any_live(tx: Tx, peer_id: int, person_id: int) -> bool:
    """Whether the person has a turn in any of the peer's chats."""
    return bool(tx.first(_ANY_LIVE, peer=peer_id, person=person_id))


def set_running(tx: Tx, turn: Turn, tries: int) -> Turn:
    tx.run(_CHANGE, turn=turn.id, state="running", outcome=None, tries=tries)
    return turn._replace(state="running", outcome=None, tries=tries)


def pause(tx: Tx, turn_id: int) -> None:
    """Take back the current try: a clean stop is not a crash."""
    tx.run(_PAUSE, turn=turn_id)


def set_waiting(tx: Tx, turn: Turn) -> None:
    tx.run(_CHANGE, turn=turn.id, state="waiting", tries=0)


def park(tx: Tx, turn: Turn) -> None:
    """Until one of its children ends."""
    tx.run(_CHANGE, turn=turn.id, state="parked", tries=0)


def unpark(tx: Tx, turn_id: int) -> None:
    for (conversation_id,) in tx.all(_UNPARK, turn=turn_id, state="ready"):
        tx.signals.append(Signal("work", conversation_id))


def progress(tx: Tx, turn: Turn) -> str | None:
    row = tx.first(_PROGRESS, turn=turn.id)
    return row[0] if row else None


def progress_in(tx: Tx, chat_id: int) -> list[str]:
    return [row[0] for row in tx.all(_PROGRESS_IN, chat=chat_id)]


def set_progress(tx: Tx, turn: Turn, shown: str | None) -> None:
    tx.run(_CHANGE, turn=turn.id, progress=shown)


def finish(tx: Tx, turn: Turn, failure: str | None) -> None:
    tx.run(_CHANGE, turn=turn.id, state="done", outcome=None, failure=failure, ended_at=tx.now)


def hand_in(tx: Tx, turn: Turn, outcome: Entry) -> None:
    """Leave an entry for the turn's session, which alone may append to the conversation."""
    state = "running" if turn.state == "running" else "ready"
    tx.run(_CHANGE, turn=turn.id, state=state, outcome=json.encode(outcome).decode())
    interrupt(tx, turn)


def interrupt(tx: Tx, turn: Turn) -> None:
    """Fence off the session that runs this turn, and have it claimed anew."""
    if turn.state == "running":
        conversations.claim(tx, turn.conversation_id)
        tx.signals.append(Signal("interrupt", turn.conversation_id))
    tx.signals.append(Signal("work", turn.conversation_id))


def conversations_with_work(tx: Tx, channels: Sequence[str]) -> list[int]:
    return sorted(row[0] for row in tx.all(_WORK, channels=channels))
