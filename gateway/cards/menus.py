"""Lists to tap, each choice of which stands for a command or a message."""

from collections.abc import Sequence

from channels.catalogue import shorten
from channels.forms.fields import Field, Form
from gateway.access import Seat
from gateway.cards import lifecycle
from gateway.cards.kinds import Menu, Outcome
from gateway.store import cards
from gateway.store.database import Tx

_LABEL = 120


def menu(command: str, title: str, choices: Sequence[tuple[str, str]]) -> Menu:
    """Each choice is a label, and the words that it stands for."""
    labels: dict[str, str] = {}
    for number, (label, words) in enumerate(choices, 1):
        label = shorten(label, _LABEL)
        labels[f"{label} ({number})" if label in labels else label] = words
    field = Field("choice", title, "select", tuple(labels))
    return Menu(command, Form(title, (field,)), list(labels.values()))


def offer(tx: Tx, seat: Seat, body: Menu, reply_to: str | None = None) -> None:
    """In place of the person's last one. Their next message closes it, unless that chooses."""
    for card in cards.in_chat(tx, seat.chat.id):
        if isinstance(card.face.body, Menu) and card.person_id == seat.person.id:
            lifecycle.close(tx, card, Outcome("continued"))
    lifecycle.ask(tx, seat, body, None, reply_to)
