"""Works out which card typed words are meant for."""

import contextlib
from types import UnionType

from msgspec import structs

from channels.catalogue import Problem, shorten
from channels.events import Message
from channels.forms.answers import fold, is_word, read_answer, read_answers
from gateway import queueing, scope
from gateway.cards import lifecycle, settle, view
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
)
from gateway.desk import Desk
from gateway.store import cards, conversations, limits, outbox, turns
from gateway.store.cards import Card

# Apps cut a long paste into several messages, and send them at once.
_PASTE_LENGTH, _PASTE_SECONDS = 1500, 2
_JUST_ASKED = 120  # seconds for which a bare number counts as an explicit choice
_STILL_ASKING = 3600  # seconds for which any text answers a question that nobody asked for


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
    # A list that was only looked at, or a stranger at the door, is not what a turn waits for.
    mine = [card for card in mine if card.turn_id and card.person_id] or mine
    if len(mine) > 1 or (mine and not chosen and _needs_naming(desk, mine[0])):
        listed = [f"{card.face.code}: {shorten(view.title(card.face), 60)}" for card in mine[-20:]]
        raise Problem("card.which", cards="\n".join(listed), example=mine[-1].face.code)
    if mine:
        return mine[0], words
    if fitting:
        raise Problem("card.not_yours")
    other = chosen or next((c for c in here if c.turn_id and settle.may_answer(desk.seat, c)), None)
    if other is None:
        raise Problem("card.none_open")
    is_form = isinstance(other.face.body, Asking)
    raise Problem("card.use_answer" if is_form else "card.use_approve")


def _needs_naming(desk: Desk, card: Card) -> bool:
    """Where a guess could grant what the person did not mean."""
    body = card.face.body
    doubtful = isinstance(body, Approval) and bool(desk.replied_to or body.asker)
    return doubtful or isinstance(body, Knock | Merge)


def was_seen(desk: Desk, card: Card) -> bool:
    """Words that were written before a card arrived are no answer to it."""
    state = outbox.unseen(desk.tx, card.chat_id, card.face.id)
    if state == "dead":
        lifecycle.show(desk.tx, card)
    return state is None


def answer(desk: Desk, card: Card, text: str, by_name: bool) -> None:
    body = card.face.body
    assert isinstance(body, Asking)
    form, field = body.form, body.form.current
    if isinstance(body, Picker):
        labels = dict(zip(body.values, field.options, strict=True))
        label = labels.get(scope.find(desk, body.setting, text), text)
        answers = {field.name: read_answer(field, label, desk.today)}
    elif by_name and isinstance(body, Question):
        answers = read_answers(form, text, desk.today)
    else:
        answers = {field.name: read_answer(field, text, desk.today)}
        if isinstance(body, Question) and field.type in ("text", "textarea"):
            card = _after_paste(desk, card, body, field.name, text)
    settle.fill(desk, card, form.answered(answers))


def decline(desk: Desk, card: Card, guidance: Message) -> None:
    """Deny a call, and pass on what the person said instead."""
    if card.person_id != desk.seat.person.id:  # their words cannot join another's turn
        settle.decide(desk, card, approved=False, reason=guidance.text)
    elif queueing.enqueue(desk, guidance, _conversation_of(desk, card)):
        settle.decide(desk, card, approved=False)


def intercept(desk: Desk, message: Message) -> bool:
    """Give an ordinary message to the card that its sender owes an answer, if there is one."""
    seat = desk.seat
    here = cards.in_chat(desk.tx, seat.chat.id)
    card = _replied_to(desk, here)
    if card and isinstance(card.face.body, Approval) and card.face.body.asker:
        # It is meant neither for the owner's own card nor for their agent.
        desk.say("card.use_approve")
        return True
    if not (card and isinstance(card.face.body, Asking) and settle.may_answer(seat, card)):
        own = [card for card in here if card.person_id == seat.person.id]
        if _picks(desk, own, message):
            return True
        asked = (c for c in reversed(here) if c.turn_id and _is_asked(desk, c))
        card = next((c for c in asked if _is_awaited(desk, c, message)), None)
    if card is None:
        return False
    if _extends_paste(desk, card, message):
        return True
    seen, is_own = was_seen(desk, card), card.turn_id and card.person_id == seat.person.id
    if seen and isinstance(card.face.body, Approval) and is_word(message.text, "yes", "agree"):
        desk.say("card.use_approve")  # not explicit enough to approve, and surely no denial
    elif seen and isinstance(card.face.body, Approval):
        decline(desk, card, message)
    elif seen and not message.attachments:
        try:
            answer(desk, card, message.text, by_name=False)
        except Problem as problem:
            voice = seat.voice
            desk.show([voice.line(problem.key, **problem.values), voice.line("card.still_open")])
    elif not is_own:
        return False
    elif queueing.enqueue(desk, message, _conversation_of(desk, card)) and (
        not message.album or limits.take(desk.tx, f"album {seat.chat.id}", 1, 10)
    ):
        desk.say("card.kept_for_later")
    return True


def _is_asked(desk: Desk, card: Card) -> bool:
    if card.person_id is None and isinstance(card.face.body, Question):  # a workflow's
        return settle.may_answer(desk.seat, card)
    return card.person_id == desk.seat.person.id


def _is_awaited(desk: Desk, card: Card, message: Message) -> bool:
    """Whether a message that names no card is meant for this one."""
    current, body = desk.seat.chat.conversation_id, card.face.body
    asking = conversations.get(desk.tx, _conversation_of(desk, card))
    if not (asking.brief and asking.brief.background):
        return bool(asking.brief) or asking.id == current
    # The chat goes on beside this card, so the message must plainly follow it and fit it.
    if _has_moved_on(desk, card) or message.attachments or not was_seen(desk, card):
        return False
    if not isinstance(body, Question):
        return is_word(message.text, "yes", "agree", "no")
    if body.form.current.type in ("text", "textarea"):
        if is_stale := desk.tx.now - card.created_at >= _STILL_ASKING:
            desk.say("schedules.still_asks", code=card.face.code)  # it may have been meant as one
        return not is_stale
    with contextlib.suppress(Problem):
        read_answer(body.form.current, message.text, desk.today)
        return True
    return False


def expects_text(desk: Desk) -> bool:
    own = (
        c for c in cards.in_chat(desk.tx, desk.seat.chat.id) if c.person_id == desk.seat.person.id
    )
    forms = (card.face.body.form for card in own if isinstance(card.face.body, Question))
    return any(form.current.type in ("text", "textarea") for form in forms)


def _picks(desk: Desk, own: list[Card], message: Message) -> bool:
    """A number or a name right after a list chooses from it. Any other message closes the list."""
    lists = [card for card in own if isinstance(card.face.body, Choice)]
    picked = False
    if lists and lists[-1] is own[-1] and len(message.text) < 200 and not message.attachments:
        if (menu := _strict_menu(lists[-1])) and _is_vague(desk, lists[-1], message.text):
            desk.say(f"{menu.command}.be_explicit")
            return True
        with contextlib.suppress(Problem):
            answer(desk, lists[-1], message.text, by_name=False)
            picked = bool(lists.pop())
    for card in lists:
        lifecycle.close(desk.tx, card, Outcome("dropped"))
        if menu := _strict_menu(card):
            desk.say(f"{menu.command}.kept")
    return picked


def _strict_menu(card: Card) -> Menu | None:
    body = card.face.body
    return body if isinstance(body, Menu) and body.needs_explicit_choice else None


def _is_vague(desk: Desk, card: Card, text: str) -> bool:
    """A bare yes, or a number that may be meant for something that the bot has said since."""
    if not any(character.isnumeric() for character in text) or len(text.strip()) > 4:
        return is_word(text, "yes", "agree")
    return _has_moved_on(desk, card) or desk.tx.now - card.created_at > _JUST_ASKED


def _has_moved_on(desk: Desk, card: Card) -> bool:
    current = desk.seat.chat.conversation_id
    since = (conversations.get(desk.tx, current).active_at or 0) if current else 0
    return since > card.created_at


def _extends_paste(desk: Desk, card: Card, message: Message) -> bool:
    body = card.face.body
    if not isinstance(body, Question) or not body.pasted or message.attachments:
        return False
    name, at = body.pasted
    whole = f"{body.form.answers[name]}\n{message.text}"
    if desk.tx.now - at > _PASTE_SECONDS or len(whole) > queueing.MAX_MESSAGE:
        return False
    card = _after_paste(desk, card, body, name, message.text)
    settle.fill(desk, card, body.form.answered({name: whole}))
    return True


def _after_paste(desk: Desk, card: Card, body: Question, name: str, text: str) -> Card:
    pasted = (name, desk.tx.now) if len(text) >= _PASTE_LENGTH else None
    return card._replace(face=structs.replace(card.face, body=structs.replace(body, pasted=pasted)))


def _conversation_of(desk: Desk, card: Card) -> int:
    assert card.turn_id is not None
    return turns.get(desk.tx, card.turn_id).conversation_id


def _replied_to(desk: Desk, here: list[Card]) -> Card | None:
    if not (here and desk.replied_to):
        return None
    slot = outbox.slot_of(desk.tx, desk.seat.chat.id, desk.replied_to)
    return next((card for card in here if card.face.id == slot), None)
