"""Where a turn's card goes: to its own chat, or with `approvers = "owners"` to theirs."""

from channels.catalogue import shorten, voice
from channels.events import Chat
from channels.forms.fields import Form
from gateway import admission
from gateway.access import Seat, language_of_account
from gateway.cards import lifecycle, view
from gateway.cards.kinds import Approval, Question
from gateway.config.load import TERMINAL
from gateway.store import chats, outbox, turns
from gateway.store.cards import Card
from gateway.store.database import Tx
from gateway.store.outbox import File, Post
from gateway.store.turns import Turn
from runtime.entries import Call, Result
from runtime.tools.executor import Wait

_ON_CARD = 1500  # characters of arguments
_IN_MESSAGES = 12_000  # beyond this they go as a file


def ask_for_turn(tx: Tx, seat: Seat, turn: Turn, wait: Wait) -> None:
    call, config = wait.call, seat.config
    if isinstance(wait.question, Form):
        lifecycle.ask(
            tx, seat, Question(call.id, wait.question, resumes=wait.resumes), turn.id, turn.reply_to
        )
        return
    if seat.approves_own_calls:
        body = Approval(
            call.id, call.name, _arguments(tx, seat.chat.id, seat.language, call), wait.scope
        )
        lifecycle.ask(tx, seat, body, turn.id, turn.reply_to)
        return
    asker = f"{shorten(seat.person.label, 60)} ({seat.who})"
    # Not the terminal, which is seldom open.
    channels = [name for name in config.channels if name != TERMINAL]
    owners = [
        (name, account) for name in channels for account in admission.owners(tx, config, name)
    ]
    if not owners:
        refusal = Result(
            call.id, "Not run: it needs an owner's approval, and the bot has no owner.", "error"
        )
        turns.hand_in(tx, turns.get(tx, turn.id), refusal)
        return
    for channel, account in owners:
        language = language_of_account(tx, config, channel, account)
        chat_id = chats.ensure(tx, channel, Chat(account)).id
        body = Approval(
            call.id, call.name, _arguments(tx, chat_id, language, call), wait.scope, asker
        )
        face = lifecycle.new_face(tx, chat_id, body, language)
        lifecycle.open_card(tx, Card(face, chat_id, turn_id=turn.id, subject=turn.slot))
    told = seat.voice.line("card.owners_asked", tool=call.name)
    outbox.add(tx, seat.chat.id, Post(blocks=[told]), reply_to=turn.reply_to)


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
