"""What an answer does, whether it was tapped or typed.

A `Problem` is always raised before anything is written.
"""

import json
import re

from msgspec import structs

from channels.catalogue import Problem
from channels.events import Message, Press, Sender
from channels.forms.fields import Form
from channels.forms.keys import Action, pressed
from channels.forms.sheets import sheet_for, submitted
from channels.protocol import Capabilities, Receipt
from gateway import admission, linking, queueing, scope
from gateway.access import Seat
from gateway.cards import lifecycle, view
from gateway.cards.kinds import (
    Approval,
    Asking,
    Choice,
    Knock,
    Menu,
    Merge,
    Outcome,
    Picker,
    Question,
    Verdict,
)
from gateway.desk import Desk
from gateway.store import cards, chats, outbox, turns
from gateway.store.admissions import Grant
from gateway.store.cards import Card
from runtime.entries import Answer, Decision, Entry, Result

_DATA = re.compile(r"([0-9a-f]{16})((?::[0-9]{1,8}){1,3})")
_DISMISSED = "The person dismissed the form without finishing it. Answers so far: "


def may_answer(seat: Seat, card: Card) -> bool:
    if seat.trust == "owner" or card.person_id == seat.person.id:
        return True
    # A workflow's card, in the private chat that the operator named for it.
    return bool(card.face.errand) and card.person_id is None and not seat.chat.is_group


def press(desk: Desk, event: Press, can: Capabilities) -> Receipt:
    data = _DATA.fullmatch(event.data)
    card = cards.get(desk.tx, data[1]) if data else None
    # In any thread: a card goes to the chat itself when its thread is gone.
    there, here = card and chats.get(desk.tx, card.chat_id), desk.seat.chat
    if not (
        data and card and there and (there.channel, there.address) == (here.channel, here.address)
    ):
        raise Problem("card.closed")
    if not may_answer(desk.seat, card):
        raise Problem("card.not_yours")
    indexes = [int(index) for index in data[2][1:].split(":")]
    body, receipt = card.face.body, Receipt()
    if isinstance(body, Asking):
        if len(indexes) != 3 or indexes[0] != body.form.position:
            raise Problem("card.outdated")  # such as the second half of a double tap
        receipt = _press_on_form(desk, card, body.form, event, can, *indexes[1:])
    elif indexes in ([view.DENY], [view.APPROVE], [view.ALLOW]):
        decide(desk, card, approved=indexes != [view.DENY], lasting=indexes == [view.ALLOW])
    else:
        raise Problem("card.outdated")
    if event.message_id and not receipt.sheet:
        # After a crash in mid-send, the pressed message may be one whose id was never stored.
        outbox.set_slot(desk.tx, card.chat_id, card.face.id, event.message_id)
    return receipt


def _press_on_form(
    desk: Desk, card: Card, form: Form, event: Press, can: Capabilities, action: int, number: int
) -> Receipt:
    words = desk.seat.voice
    problems: list[str] = []
    if action == Action.CANCEL:
        cancel(desk, card)
        return Receipt()
    if action in (Action.OPEN, Action.SUBMIT):
        sheet = sheet_for(card.face.id, form, words, can.sheets)
        if sheet and action == Action.OPEN:
            return Receipt(sheet=sheet)
        if not sheet or sheet.submit.data != event.data or event.values is None:
            raise Problem("card.outdated")
        after, problems = submitted(form, sheet, event.values, desk.today, words)
    else:
        after = pressed(form, action, number)
    if after != form:
        fill(desk, card, after)
    notice = "\n".join(problems[:3])
    return Receipt(notice, "invalid" if problems else None)


def fill(desk: Desk, card: Card, form: Form) -> None:
    """Store what has been answered, and settle the card if that is everything."""
    assert isinstance(card.face.body, Asking)
    body = structs.replace(card.face.body, form=form)
    if not form.complete:
        lifecycle.change(desk.tx, card, body, below=desk.message_id)
    elif isinstance(body, Picker):
        key, value = scope.change(desk, body.setting, _chosen(body))
        lifecycle.close(desk.tx, card, Outcome("answered", _who(desk)), body)
        desk.say(key, value=value)
    elif isinstance(body, Menu):
        _follow(desk, card, body)
    else:
        lifecycle.close(desk.tx, card, Outcome("answered", _who(desk)), body)
        result = Result(body.call, json.dumps(form.answers, ensure_ascii=False))
        _resume(desk, card, Answer(body.call, form.answers) if body.resumes else result)


def _chosen(body: Choice) -> str:
    [field] = body.form.fields
    return body.values[field.options.index(str(body.form.answers[field.name]))]


def _follow(desk: Desk, card: Card, body: Menu) -> None:
    """The command checks the rights of whoever chose, as it would if they had typed it."""
    for copy in cards.about(desk.tx, card.subject) if card.subject else [card]:
        by = desk.seat.person.label if card.subject else _who(desk)
        lifecycle.close(desk.tx, copy, Outcome("answered", by), body)
    seat = desk.seat
    sender = Sender(seat.person.account, seat.person.name)
    message = Message(
        key="",
        chat=seat.chat.on_platform,
        sender=sender,
        id=desk.message_id or "",
        text=_chosen(body),
    )
    try:
        (desk.commands[body.command] if body.command else queueing.enqueue)(desk, message)
    except Problem as problem:
        desk.say(problem.key, **problem.values)


def decide(desk: Desk, card: Card, approved: bool, lasting: bool = False, reason: str = "") -> None:
    body, seat = card.face.body, desk.seat
    if isinstance(body, Merge):
        linking.settle(desk.tx, seat, card, approved)
        return
    if isinstance(body, Knock):
        address = chats.current_address(desk.tx, body.channel, body.address)
        grant: Grant | None = "member" if approved else None
        admission.decide(desk.tx, seat.config, body.channel, address, grant, seat.person.label)
        return
    assert isinstance(body, Approval)
    if approved and not seat.approves_own_calls:  # the card is older than that setting
        raise Problem("card.owners_only")
    kind: Verdict = "allowed" if lasting else "approved" if approved else "denied"
    person = seat.person.id
    if card.subject and card.turn_id:  # each owner has a copy, and decides on the member's behalf
        for copy in cards.about(desk.tx, card.subject):
            lifecycle.close(desk.tx, copy, Outcome(kind, seat.person.label))
        person = turns.get(desk.tx, card.turn_id).person_id
    else:
        lifecycle.close(desk.tx, card, Outcome(kind, _who(desk)))
    _resume(desk, card, Decision(body.call, approved, person, lasting, reason, body.scope))


def cancel(desk: Desk, card: Card) -> None:
    body = card.face.body
    if isinstance(body, Approval | Merge):
        decide(desk, card, approved=False)
        return
    lifecycle.close(desk.tx, card, Outcome("cancelled", _who(desk)))
    if isinstance(body, Question):
        so_far = json.dumps(body.form.answers, ensure_ascii=False)
        result = Result(body.call, _DISMISSED + so_far, "error")
        _resume(desk, card, Answer(body.call, None) if body.resumes else result)


def _resume(desk: Desk, card: Card, outcome: Entry) -> None:
    assert card.turn_id is not None
    turns.hand_in(desk.tx, turns.get(desk.tx, card.turn_id), outcome)


def _who(desk: Desk) -> str:
    return desk.seat.person.label if desk.seat.chat.is_group else ""
