"""Works out which card typed words are meant for."""

from types import UnionType

from channels.catalogue import Problem, shorten
from channels.events import Message
from channels.forms.answers import fold, read_answer, read_answers
from gateway import queueing, scope
from gateway.cards import settle, view
from gateway.cards.kinds import Approval, Picker, Question
from gateway.desk import Desk
from gateway.store import cards, outbox, turns
from gateway.store.cards import Card


def addressed(desk: Desk, kinds: type | UnionType, words: str) -> tuple[Card, str]:
    """The card that a command is for, and the command's words without the card's code."""
    here = cards.in_chat(desk.tx, desk.seat.chat.id)
    first, *rest = words.split(maxsplit=1) or [""]
    named = next((card for card in here if fold(card.face.code) == fold(first)), None)
    if named:
        words = "".join(rest)
    chosen = named or _replied_to(desk, here)
    fitting = [card for card in ([chosen] if chosen else here) if isinstance(card.face.body, kinds)]
    mine = [card for card in fitting if settle.may_answer(desk.seat, card)]
    # A list that was only looked at should not get in the way of a question.
    mine = [card for card in mine if not isinstance(card.face.body, Picker)] or mine
    if len(mine) > 1:
        listed = [f"{card.face.code}: {shorten(view.title(card.face), 60)}" for card in mine[-20:]]
        raise Problem("card.which", cards="\n".join(listed), example=mine[-1].face.code)
    if mine:
        return mine[0], words
    if fitting:
        raise Problem("card.not_yours")
    other = chosen or next((c for c in here if c.turn_id and settle.may_answer(desk.seat, c)), None)
    if other is None:
        raise Problem("card.none_open")
    is_form = isinstance(other.face.body, Question | Picker)
    raise Problem("card.use_answer" if is_form else "card.use_approve")


def answer(desk: Desk, card: Card, text: str, by_name: bool) -> None:
    body = card.face.body
    assert isinstance(body, Question | Picker)
    form = body.form
    if isinstance(body, Picker):
        choice = scope.find(desk, body.setting, text)
        labels = dict(zip(body.values, form.current.options, strict=True))
        answers = {
            form.current.name: read_answer(form.current, labels.get(choice, text), desk.today)
        }
    elif by_name:
        answers = read_answers(form, text, desk.today)
    else:
        answers = {form.current.name: read_answer(form.current, text, desk.today)}
    settle.fill(desk, card, form.answered(answers))


def decline(desk: Desk, card: Card, guidance: Message) -> None:
    """Deny a call, and pass on what the person said instead."""
    assert card.turn_id is not None
    conversation_id = turns.get(desk.tx, card.turn_id).conversation_id
    if queueing.enqueue(desk, guidance, conversation_id):
        settle.decide(desk, card, approved=False)


def intercept(desk: Desk, message: Message) -> bool:
    """Give an ordinary message to the card that its sender owes an answer, if there is one."""
    seat = desk.seat
    here = cards.in_chat(desk.tx, seat.chat.id)
    card = _replied_to(desk, here)
    if not (
        card and isinstance(card.face.body, Question | Picker) and settle.may_answer(seat, card)
    ):
        card = next(
            (c for c in reversed(here) if c.turn_id and c.person_id == seat.person.id), None
        )
    if card is None:
        return False
    if isinstance(card.face.body, Approval):
        decline(desk, card, message)
    elif not message.attachments:
        try:
            answer(desk, card, message.text, by_name=False)
        except Problem as problem:
            voice = seat.voice
            desk.show([voice.line(problem.key, **problem.values), voice.line("card.still_open")])
    elif card.turn_id and card.person_id == seat.person.id:
        if queueing.enqueue(desk, message, turns.get(desk.tx, card.turn_id).conversation_id):
            desk.say("file.after_form")
    else:
        return False
    return True


def _replied_to(desk: Desk, here: list[Card]) -> Card | None:
    if not (here and desk.replied_to):
        return None
    slot = outbox.slot_of(desk.tx, desk.seat.chat.id, desk.replied_to)
    return next((card for card in here if card.face.id == slot), None)
