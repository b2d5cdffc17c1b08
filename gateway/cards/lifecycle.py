"""Opening, changing and closing a card. Each stores the card and its message together."""

import secrets

from msgspec import structs

from channels.catalogue import Problem
from gateway import codes
from gateway.access import Seat
from gateway.cards.kinds import Approval, Body, Choice, Face, Menu, Outcome, Question
from gateway.store import cards, outbox
from gateway.store.cards import Card
from gateway.store.database import Tx
from gateway.store.outbox import Post


def new_face(tx: Tx, chat_id: int, body: Body, language: str, asked: str = "") -> Face:
    taken = {card.face.code for card in cards.in_chat(tx, chat_id)}
    return Face(secrets.token_hex(8), codes.short("A9A", taken), body, language, asked)


def ask(
    tx: Tx, seat: Seat, body: Body, turn_id: int | None, reply_to: str | None, errand: str = ""
) -> None:
    asked = seat.person.label if seat.chat.is_group else ""
    face = new_face(tx, seat.chat.id, body, seat.language, asked)
    face = structs.replace(face, errand=errand, timezone=seat.peer.timezone)
    open_card(tx, Card(face, seat.chat.id, seat.person.id, turn_id), reply_to)


def open_card(tx: Tx, card: Card, reply_to: str | None = None) -> None:
    cards.add(tx, card)
    show(tx, card, reply_to, card.turn_id or 0)


def show(tx: Tx, card: Card, reply_to: str | None = None, turn: int = 0) -> None:
    post = Post(card=card.face, turn=turn)
    outbox.add(tx, card.chat_id, post, reply_to=reply_to, slot=card.face.id, frees_slot=False)


def change(tx: Tx, card: Card, body: Body, below: str | None = None) -> None:
    """Redraw in place, or under the message `below`, which has pushed the card up the screen."""
    face = structs.replace(card.face, body=body)
    if not cards.change(tx, card, face):
        raise Problem("card.outdated")
    if below:
        left = Post(card=structs.replace(face, outcome=Outcome("continued")), only_in_place=True)
        outbox.add(tx, card.chat_id, left, slot=face.id)
    show(tx, card._replace(face=face), below)


def close(tx: Tx, card: Card, outcome: Outcome, body: Body | None = None) -> None:
    """The one atomic change that settles a card. Its message loses its buttons."""
    asked = card.face.body  # an answer to any other kind can act on other chats
    is_local = isinstance(asked, Question | Approval) or (
        isinstance(asked, Menu) and not asked.command
    )
    if card.subject or not (is_local or outcome.kind == "dropped"):
        tx.widen()
    if not cards.remove(tx, card):
        raise Problem("card.closed")
    face = structs.replace(card.face, body=body or card.face.body, outcome=outcome)
    quiet = outcome.kind in ("continued", "dropped") or isinstance(face.body, Choice)
    outbox.add(tx, card.chat_id, Post(card=face, only_in_place=quiet), slot=face.id)
