"""The typed equivalents of a card's buttons."""

from msgspec import structs

from channels.catalogue import Problem, shorten, spellings
from channels.events import Message
from channels.forms.answers import fold
from gateway.cards import settle, typed
from gateway.cards.kinds import Approval, Asking, Knock, Merge
from gateway.desk import Desk


def answer(desk: Desk, message: Message) -> None:
    card, text = typed.addressed(desk, Asking, message.text)
    if not text:  # a tap on the menu must not skip a field
        raise Problem("card.answer_usage")
    if not typed.was_seen(desk, card):
        raise Problem("card.unseen")
    typed.answer(desk, card, text, by_name=True)


def approve(desk: Desk, message: Message) -> None:
    card, rest = typed.addressed(desk, Approval | Knock | Merge, message.text)
    lasting = isinstance(card.face.body, Approval) and fold(rest) in spellings("typed.always")
    if rest and not lasting:  # "/approve but only the first" is not a plain yes
        raise Problem("card.approve_usage", given=shorten(rest, 60))
    if not typed.was_seen(desk, card):
        raise Problem("card.unseen")
    settle.decide(desk, card, approved=True, lasting=lasting)


def deny(desk: Desk, message: Message) -> None:
    card, reason = typed.addressed(desk, Approval | Knock | Merge, message.text)
    if reason and isinstance(card.face.body, Approval):
        typed.decline(desk, card, structs.replace(message, text=reason, quote=None))
    elif reason:
        raise Problem("card.no_such_code", given=shorten(reason, 60))
    else:
        settle.decide(desk, card, approved=False)


def cancel(desk: Desk, message: Message) -> None:
    card, rest = typed.addressed(desk, Asking | Approval | Knock | Merge, message.text)
    if rest:
        raise Problem("card.no_such_code", given=shorten(rest, 60))
    settle.cancel(desk, card)
