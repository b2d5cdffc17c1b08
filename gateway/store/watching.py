"""What health, metrics, traces and alerts read and keep."""

from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from channels.protocol import Note
from gateway.store import notes as noting
from gateway.store.database import Tx
from gateway.store.schema import UNFINISHED, cards, errands, inbox, notes, outbox, turns

_ALERTS = "(alerts)"  # in place of a channel's name


class Census(NamedTuple):
    queued: int  # messages that no turn has taken yet
    turns: dict[str, int]  # by state
    cards: int
    outbox: dict[str, int]  # by state
    oldest: float  # seconds for which the oldest row has been waiting to be sent


class Start(NamedTuple):
    turn: int
    at: float
    conversation: int
    parent: int | None  # the turn that delegated it


_QUEUED = select(func.count()).where(inbox.c.turn_id.is_(None))
_TURNS = (
    select(turns.c.state, func.count()).where(turns.c.state.in_(UNFINISHED)).group_by(turns.c.state)
)
_CARDS = select(func.count()).select_from(cards)
_OUTBOX = select(outbox.c.state, func.count()).group_by(outbox.c.state)
_held = outbox.alias()
_OLDEST = (
    select(outbox.c.created_at)
    .where(
        outbox.c.state == "waiting",
        outbox.c.chat_id.not_in(select(_held.c.chat_id).where(_held.c.state == "held")),
    )
    .order_by(outbox.c.id)
    .limit(1)
)
_START = (
    select(turns.c.id, turns.c.started_at, turns.c.conversation_id, errands.c.parent_turn)
    .select_from(turns.outerjoin(errands, errands.c.conversation_id == turns.c.conversation_id))
    .where(turns.c.id == bindparam("turn"))
)
_PENDING = (
    select(notes.c.key, notes.c.value).where(notes.c.channel == _ALERTS).order_by(notes.c.key)
)


def census(tx: Tx) -> Census:
    oldest = tx.first(_OLDEST)
    return Census(
        tx.first(_QUEUED)[0],
        dict.fromkeys(UNFINISHED, 0) | {row[0]: row[1] for row in tx.all(_TURNS)},
        tx.first(_CARDS)[0],
        {"waiting": 0, "held": 0, "dead": 0} | {row[0]: row[1] for row in tx.all(_OUTBOX)},
        max(tx.now - oldest[0], 0) if oldest else 0,
    )


def lineage(tx: Tx, turn_id: int | None) -> list[Start]:
    """A turn, and then each turn above it. Nothing if it has been erased."""
    found: list[Start] = []
    while turn_id and (row := tx.first(_START, turn=turn_id)):
        found.append(Start(*row))
        turn_id = found[-1].parent
    return found


def troubles(tx: Tx) -> dict[str, str]:
    return {row.key: row.value for row in tx.all(_PENDING)}


def set_trouble(tx: Tx, name: str, value: str | None) -> None:
    noting.put(tx, _ALERTS, [Note(name, value)])
