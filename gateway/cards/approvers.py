"""Where a turn's card goes: to its own chat, the owners', or the one that its workflow names."""

from msgspec import structs

from channels.catalogue import shorten, voice
from channels.forms.fields import Form
from gateway.access import Seat, language_of_chat
from gateway.automation.workflows import places, runs
from gateway.cards import lifecycle, view
from gateway.cards.kinds import Approval, Question
from gateway.config.workflows import WORKFLOW
from gateway.owners import owners_chats
from gateway.store import outbox, turns
from gateway.store.cards import Card
from gateway.store.conversations import Brief
from gateway.store.database import Tx
from gateway.store.outbox import File, Post
from gateway.store.turns import Turn
from runtime.entries import Call, Ended, Result
from runtime.tools.executor import Wait

_ON_CARD = 1500  # characters of arguments
_IN_MESSAGES = 12_000  # beyond this they go as a file


def ask_for_turn(tx: Tx, seat: Seat, turn: Turn, wait: Wait, brief: Brief | None) -> None:
    config, label = seat.config, brief.label if brief else ""
    if config.workflows and seat.chat.channel == WORKFLOW:
        # Looked up only now: the configuration may have changed since the run began.
        if chat := places.cards_chat(tx, seat):
            language = language_of_chat(tx, config, chat)
            _ask_others(tx, turn, wait, chat.id, language, seat.who, label or seat.who)
            runs.make_way(tx, config, seat.chat.address)
        else:  # nobody can be asked, and a model that went on would pass that off as a result
            turns.hand_in(tx, turns.get(tx, turn.id), Ended("scope"))
        return
    if isinstance(wait.question, Form) or seat.approves_own_calls:
        body = _body(tx, wait, seat.chat.id, seat.language)
        lifecycle.ask(tx, seat, body, turn.id, turn.reply_to, label)
        return
    if not (owners := owners_chats(tx, config)):
        refusal = "Not run: it needs an owner's approval, and the bot has no owner."
        turns.hand_in(tx, turns.get(tx, turn.id), Result(wait.call.id, refusal, "error"))
        return
    asker = f"{shorten(seat.person.label, 60)} ({seat.who})"
    for chat_id, language in owners:
        _ask_others(tx, turn, wait, chat_id, language, asker, "")
    told = seat.voice.line("card.owners_asked", tool=wait.call.name)
    outbox.add(tx, seat.chat.id, Post(blocks=[told]), reply_to=turn.reply_to)


def _ask_others(
    tx: Tx, turn: Turn, wait: Wait, chat_id: int, language: str, asker: str, label: str
) -> None:
    face = lifecycle.new_face(tx, chat_id, _body(tx, wait, chat_id, language, asker), language)
    face = structs.replace(face, errand=label)
    lifecycle.open_card(tx, Card(face, chat_id, turn_id=turn.id, subject=turn.slot))


def _body(tx: Tx, wait: Wait, chat_id: int, language: str, asker: str = "") -> Question | Approval:
    call = wait.call
    if isinstance(wait.question, Form):
        return Question(call.id, wait.question, resumes=wait.resumes)
    return Approval(call.id, call.name, _arguments(tx, chat_id, language, call), wait.scope, asker)


def _arguments(tx: Tx, chat_id: int, language: str, call: Call) -> str | None:
    """What is approved is always shown whole: on the card, or else just before it."""
    if len(view.visible(call.arguments)) <= _ON_CARD:
        return call.arguments
    if len(call.arguments) <= _IN_MESSAGES:
        heading = voice(language).line("card.arguments", tool=call.name)
        post = Post(blocks=[heading, *view.arguments(call.arguments)])
    else:
        text = view.arguments_as_text(call.arguments)
        post = Post(file=File(f"{call.name}-arguments.txt", language, text=text))
    outbox.add(tx, chat_id, post)
    return None
