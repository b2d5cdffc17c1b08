"""Accepts and routes events. An event and all that it causes commit together, exactly once."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import structs

from channels import events
from channels.catalogue import Problem, voice
from channels.events import Act, Event, Message
from gateway import admission, commands, queueing
from gateway.access import language_for, standing, take_seat
from gateway.cards import lifecycle, settle, typed
from gateway.commands import talking
from gateway.config.model import Config
from gateway.desk import Desk
from gateway.home import Home
from gateway.store import cards, chats, inbox, limits
from gateway.store.database import Database, StoreError, Tx

log = logging.getLogger(__name__)

_COMMANDS_A_MINUTE = 120


@dataclass(frozen=True)
class Router:
    database: Database
    home: Home
    config: Config
    channel: str

    async def accept(self, batch: Sequence[Event]) -> list[str]:
        """Return a notice for each event, which only a press shows."""
        if not batch:
            return []
        try:
            return await self.database.run(lambda tx: [self._once(tx, event) for event in batch])
        except StoreError:
            raise  # the platform is not acknowledged, and will send them again
        except Exception:
            if len(batch) > 1:
                return [(await self.accept([event]))[0] for event in batch]
            log.exception("Could not handle the event %s", batch[0].key)
            return [await self.database.run(self._apologise, batch[0])]

    def _once(self, tx: Tx, event: Event) -> str:
        if not inbox.first_sight(tx, self.channel, event.key):
            return ""
        if isinstance(event, events.Moved):
            move_group(tx, self.channel, event.chat.id, event.new_id)
        elif isinstance(event, Act):
            if event.chat.is_group:
                address = chats.current_address(tx, self.channel, event.chat.id)
                event = structs.replace(event, chat=structs.replace(event.chat, id=address))
            return self._route(tx, event)
        return ""

    def _route(self, tx: Tx, event: Act) -> str:
        command = commands.parse(event.text) if isinstance(event, Message) else None
        if command and command[0] == commands.PAIR:
            try:
                admission.pair(tx, self.config, self.channel, event, command[1])
            except Problem as problem:
                return self._refuse(tx, event, problem)
            return ""
        seat = take_seat(tx, self.config, self.channel, event.chat, event.sender)
        if seat is None:
            if isinstance(event, events.Press):
                return self._refuse(tx, event, Problem("card.not_yours"))
            admission.knock(tx, self.config, self.channel, event)
            return ""
        desk = Desk(tx, self.home, seat)
        if isinstance(event, Message):
            quoted = event.quote.message_id if event.quote and event.quote.from_bot else None
            desk = Desk(tx, self.home, seat, event.id, quoted)
        try:
            _dispatch(desk, event, command)
        except Problem as problem:
            if isinstance(event, events.Press):
                return seat.voice.text(problem.key, **problem.values)
            desk.say(problem.key, **problem.values)
        return ""

    def _refuse(self, tx: Tx, event: Act, problem: Problem) -> str:
        """For someone who may have no seat."""
        config, channel, language = self.config, self.channel, event.sender.language
        if isinstance(event, events.Press):
            return voice(language_for(config, language)).text(problem.key)
        known = standing(tx, config, channel, event.chat, event.sender.id)
        if known or admission.may_answer_stranger(tx, channel):
            admission.tell(tx, config, channel, event.chat, language, problem.key)
        return ""

    def _apologise(self, tx: Tx, event: Event) -> str:
        if inbox.first_sight(tx, self.channel, event.key) and isinstance(event, Act):
            return self._refuse(tx, event, Problem("message.failed"))
        return ""


def _dispatch(desk: Desk, event: Act, command: tuple[str, str] | None) -> None:
    match event:
        case Message() if command:
            _run_command(desk, command[0], structs.replace(event, text=command[1]))
        case Message():
            if not typed.intercept(desk, event):
                queueing.enqueue(desk, event)
        case events.Press():
            settle.press(desk, event)
        case events.StopPressed():
            talking.stop(desk, event)
        case events.Unreadable():
            if _within_rate(desk):
                desk.say("message.unreadable")


def _run_command(desk: Desk, name: str, message: Message) -> None:
    run = commands.COMMANDS.get(name)
    if (run is None and message.overheard) or not _within_rate(desk):
        return
    if run is None:
        raise commands.unknown(name)
    run(desk, message)


def _within_rate(desk: Desk) -> bool:
    """What the bot answers by itself passes no queue, so it has a limit of its own."""
    person = desk.seat.person.id
    if limits.take(desk.tx, f"commands {person}", _COMMANDS_A_MINUTE, 60):
        return True
    if limits.take(desk.tx, f"too fast {person}", 1, 60):
        desk.say("message.too_fast", limit=_COMMANDS_A_MINUTE)
    return False


def move_group(tx: Tx, channel: str, former: str, address: str) -> None:
    for chat in chats.move(tx, channel, former, address):
        for card in cards.in_chat(tx, chat.id):  # their messages stayed behind
            lifecycle.show(tx, card)
