"""`/model`, `/role`, `/workspace` and `/approval`."""

import contextlib

from channels.catalogue import Problem, shorten
from channels.events import Message
from channels.forms.fields import Field, Form
from gateway import scope
from gateway.cards import lifecycle
from gateway.cards.kinds import Outcome, Picker
from gateway.desk import Desk, Handler
from gateway.store import cards
from gateway.store.people import Setting


def command(setting: Setting) -> Handler:
    def run(desk: Desk, message: Message) -> None:
        if desk.seat.trust == "guest":
            raise Problem("access.guest")
        if message.text:
            key, value = scope.change(desk, setting, scope.find(desk, setting, message.text))
            _close_lists(desk, setting)
            desk.say(key, value=value)
        else:
            _close_lists(desk, setting)
            lifecycle.ask(desk.tx, desk.seat, _picker(desk, setting), None, desk.message_id)

    return run


def _close_lists(desk: Desk, setting: Setting) -> None:
    """So that at most one list for each setting is open in a chat."""
    for card in cards.in_chat(desk.tx, desk.seat.chat.id):
        if isinstance(card.face.body, Picker) and card.face.body.setting == setting:
            lifecycle.close(desk.tx, card, Outcome("continued"))


def _picker(desk: Desk, setting: Setting) -> Picker:
    words, now = desk.seat.voice, scope.current(desk, setting)
    values = scope.options(desk, setting)
    labels = tuple(
        " – ".join(filter(None, [value + " ✓" * (value == now), _describe(desk, setting, value)]))
        for value in values
    )
    field = Field(setting, words.text(f"scope.{setting}"), "select", labels)
    return Picker(setting, Form(words.text(f"scope.pick_{setting}"), (field,)), values)


def _describe(desk: Desk, setting: Setting, value: str) -> str:
    if setting == "approval":
        return desk.seat.voice.text(f"scope.mode_{value}")
    if setting == "workspace" and value == scope.DEFAULT:
        return desk.seat.voice.text("scope.private")
    if setting == "role" and value != scope.DEFAULT:
        with contextlib.suppress(Problem):  # choosing it says what is wrong
            role = scope.role_of(desk.shop, desk.seat, value)
            return shorten(role.description, 80) if role else ""
    return ""
