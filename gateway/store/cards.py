"""Open cards. Each change is conditional, so two answers cannot both win."""

from typing import Any, NamedTuple

from msgspec import json
from sqlalchemy import bindparam, delete, func, insert, select, update

from gateway.cards.kinds import Face
from gateway.store.database import Tx
from gateway.store.schema import cards


class Card(NamedTuple):
    face: Face
    chat_id: int
    person_id: int | None = None  # who is asked; none for any owner
    turn_id: int | None = None
    subject: str | None = None
    version: int = 0
    created_at: float = 0


_decode = json.Decoder(Face).decode
_columns = select(*cards.c["body", *Card._fields[1:]]).order_by(cards.c.created_at, cards.c.chat_id)
_unchanged = (cards.c.id == bindparam("card")) & (cards.c.version == bindparam("seen"))
_ADD = insert(cards)
_IN_CHAT = _columns.where(cards.c.chat_id == bindparam("chat"))
_LATEST = select(func.max(cards.c.created_at)).where(cards.c.chat_id == bindparam("chat"))
_GET = _columns.where(cards.c.id == bindparam("card"))
_ABOUT = _columns.where(cards.c.subject == bindparam("about"))
_CHANGE = update(cards).where(_unchanged)
_REMOVE = delete(cards).where(_unchanged)


def add(tx: Tx, card: Card) -> None:
    values = card._replace(created_at=_stamp(tx, card))._asdict()
    body = json.encode(values.pop("face")).decode()
    tx.run(_ADD, id=card.face.id, body=body, **values)


def get(tx: Tx, card_id: str) -> Card | None:
    row = tx.first(_GET, card=card_id)
    return _card(row) if row else None


def in_chat(tx: Tx, chat_id: int) -> list[Card]:
    """Oldest first."""
    return [_card(row) for row in tx.all(_IN_CHAT, chat=chat_id)]


def about(tx: Tx, subject: str) -> list[Card]:
    return [_card(row) for row in tx.all(_ABOUT, about=subject)]


def change(tx: Tx, card: Card, face: Face) -> bool:
    """It then counts as just asked, so that typed words go on answering it."""
    values = {"body": json.encode(face).decode(), "version": card.version + 1}
    at = _stamp(tx, card)
    return bool(tx.run(_CHANGE, card=face.id, seen=card.version, created_at=at, **values))


def remove(tx: Tx, card: Card) -> bool:
    return bool(tx.run(_REMOVE, card=card.face.id, seen=card.version))


def _stamp(tx: Tx, card: Card) -> float:
    """After the chat's other cards, even within one transaction or by a node's slower clock."""
    return max(tx.now, float(tx.first(_LATEST, chat=card.chat_id)[0] or 0) + 1e-6)


def _card(row: Any) -> Card:
    return Card(_decode(row[0]), *row[1:])
