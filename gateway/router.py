"""Accepts and routes events. An event and all that it causes commit together, exactly once."""

import itertools
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from channels import events
from channels.catalogue import Problem, voice
from channels.events import Act, Chat, Event, Message, Sender
from channels.forms.answers import is_word
from channels.protocol import Capabilities, Note, Receipt, Refusal
from gateway import admission, codes, commands, queueing
from gateway.access import language_for, standing, take_seat
from gateway.cards import lifecycle, settle, typed
from gateway.commands import talking
from gateway.config.model import Config
from gateway.delivery import quota
from gateway.desk import Desk
from gateway.kits.kit import Shop
from gateway.observing.events import Accepted
from gateway.store import cards, chats, inbox, limits, notes, people, turns
from gateway.store.database import Database, Scope, StoreError, Tx

log = logging.getLogger(__name__)

_COMMANDS_A_MINUTE = 120
_NOTHING = Receipt()
_REFUSALS: dict[str, Refusal] = {
    "card.closed": "closed",
    "card.outdated": "closed",
    "card.not_yours": "not_yours",
}


@dataclass(frozen=True)
class Router:
    shop: Shop
    channel: str
    capabilities: Callable[[Chat], Capabilities]

    @property
    def database(self) -> Database:
        return self.shop.database

    @property
    def config(self) -> Config:
        return self.shop.config

    async def accept(self, batch: Sequence[Event], kept: Sequence[Note] = ()) -> list[Receipt]:
        if len(batch) < 2 or not self.database.heeds_scopes:
            return await self._accept(batch, kept)
        # So that a command does not hold up every other node for the whole batch.
        *runs, last = [list(run) for _, run in itertools.groupby(batch, _reaches_far)]
        receipts = [receipt for run in runs for receipt in await self._accept(run)]
        return receipts + await self._accept(last, kept)

    async def _accept(self, batch: Sequence[Event], kept: Sequence[Note] = ()) -> list[Receipt]:
        admitted: list[tuple[int, Act]] = []  # with their chats

        def work(tx: Tx) -> list[Receipt]:
            admitted.clear()
            receipts = [self._once(tx, event, admitted) for event in batch]
            # What a stranger wrote is not kept.
            wanted = (n for n in kept if not n.chat or chats.has_peer(tx, self.channel, n.chat))
            notes.put(tx, self.channel, wanted)
            return receipts

        scope = self._scope(batch)
        try:
            receipts = await self.database.within(scope, work) if batch or kept else []
        except StoreError:
            raise  # the platform is not acknowledged, and will send them again
        except Exception:
            if not batch:
                raise
            if len(batch) > 1 or kept:  # the notes last: a cursor must not pass an unstored event
                receipts = [(await self.accept([event]))[0] for event in batch]
                await self.accept((), kept)
                return receipts
            log.exception("Could not handle the event %s", batch[0].key)
            return [await self.database.run(self._apologise, batch[0])]
        if feed := self.shop.feed:
            for chat_id, act in admitted:
                feed.publish(_accepted(self.channel, chat_id, act))
        return receipts

    async def suggest(self, chat: Chat, sender: Sender, command: str, typed: str) -> list[str]:
        def work(tx: Tx) -> list[str]:
            seat = take_seat(tx, self.config, self.channel, chat, sender)
            return (
                commands.suggest(Desk(tx, self.shop, commands.COMMANDS, seat), command, typed)
                if seat
                else []
            )

        return await self.database.within(Scope(places=[f"{self.channel}:{chat.id}"]), work)

    async def admits(self, chat: Chat, sender: Sender) -> bool:
        return bool(await self.database.read(standing, self.config, self.channel, chat, sender.id))

    async def folder(self, chat: Chat, sender: Sender) -> Path | None:
        scope = Scope(places=[f"{self.channel}:{chat.id}"])
        seat = await self.database.within(scope, take_seat, self.config, self.channel, chat, sender)
        return self.shop.home.peer(seat.peer.id) / "channels" / self.channel if seat else None

    def _scope(self, batch: Sequence[Event]) -> Scope | None:
        if any(map(_reaches_far, batch)):
            return None
        return Scope(places=[f"{self.channel}:{e.chat.id}" for e in batch if isinstance(e, Act)])

    def _once(self, tx: Tx, event: Event, admitted: list[tuple[int, Act]]) -> Receipt:
        if not inbox.first_sight(tx, self.channel, event.key):
            return _NOTHING
        if isinstance(event, events.Moved):
            move_group(tx, self.channel, event.chat.id, event.new_id)
        if not isinstance(event, Act):
            return _NOTHING
        if event.chat.is_group:
            address = chats.current_address(tx, self.channel, event.chat.id)
            if address != event.chat.id:
                tx.widen()
            event = structs.replace(event, chat=structs.replace(event.chat, id=address))
        if event.ticket:
            released = quota.renew(tx, chats.ensure(tx, self.channel, event.chat).id, event.ticket)
            if (
                released
                and isinstance(event, Message)
                and not event.attachments
                and is_word(event.text, "more")
            ):
                return _NOTHING
        try:
            return self._route(tx, event, admitted)
        except Problem as problem:
            return self._refuse(tx, event, problem)

    def _route(self, tx: Tx, event: Act, admitted: list[tuple[int, Act]]) -> Receipt:
        command = commands.parse(event.text) if isinstance(event, Message) else None
        if isinstance(event, Message) and (kind := codes.kind_of(tx, event.text)):
            tx.widen()
            command = (kind, event.text)
        if command and (unseated := commands.FOR_ANYONE.get(command[0])):
            unseated(tx, self.config, self.channel, event, command[1])
            return _NOTHING
        seat = take_seat(tx, self.config, self.channel, event.chat, event.sender)
        if seat is None:
            if isinstance(event, events.Press):
                raise Problem("card.not_yours")
            admission.knock(tx, self.config, self.channel, event)
            return _NOTHING
        admitted.append((seat.chat.id, event))
        desk = Desk(tx, self.shop, commands.COMMANDS, seat)
        if isinstance(event, events.Press):
            return settle.press(desk, event, self.capabilities(event.chat))
        if isinstance(event, Message):
            quoted = event.quote.message_id if event.quote and event.quote.from_bot else None
            desk = replace(desk, message_id=event.id, replied_to=quoted or event.quoted_id)
        try:
            _dispatch(desk, event, command)
        except Problem as problem:
            desk.say(problem.key, **problem.values)
        return _NOTHING

    def _refuse(self, tx: Tx, event: Act, problem: Problem) -> Receipt:
        """For someone who may have no seat."""
        config, channel, key = self.config, self.channel, problem.key
        person = people.find(tx, channel, event.sender.id)
        language = event.sender.language or (person.language if person else "")
        if isinstance(event, events.Press):
            notice = voice(language_for(config, language)).text(key, **problem.values)
            return Receipt(notice, _REFUSALS.get(key, "invalid"))
        known = standing(tx, config, channel, event.chat, event.sender.id)
        if known or admission.may_answer_stranger(tx, channel):
            admission.tell(tx, config, channel, event.chat, language, key, **problem.values)
        return _NOTHING

    def _apologise(self, tx: Tx, event: Event) -> Receipt:
        if inbox.first_sight(tx, self.channel, event.key) and isinstance(event, Act):
            return self._refuse(tx, event, Problem("message.failed"))
        return _NOTHING


def _reaches_far(event: Event) -> bool:
    command = commands.parse(event.text) if isinstance(event, Message) else None
    return command is not None and command[0] not in commands.IN_ONE_CHAT


def _accepted(channel: str, chat_id: int, act: Act) -> Accepted:
    if isinstance(act, Message):
        return Accepted(channel, chat_id, "command" if commands.parse(act.text) else "message")
    return Accepted(channel, chat_id, "press" if isinstance(act, events.Press) else "other")


def _dispatch(desk: Desk, event: Act, command: tuple[str, str] | None) -> None:
    match event:
        case Message() if command:
            if event.attachments and command[0] != "new" and not event.overheard:
                _dispatch(desk, structs.replace(event, text=""), None)
                desk = desk.reread()
            _run_command(desk, event, *command)
        case Message():
            if not typed.intercept(desk, event):
                queueing.enqueue(desk, event)
        case events.StopPressed():
            talking.stop(desk, event)
        case events.Unreadable():
            if _within_rate(desk):
                desk.say("message.unreadable")


def _run_command(desk: Desk, message: Message, name: str, words: str) -> None:
    run = commands.COMMANDS.get(name)
    if (run is None and message.overheard) or not _within_rate(desk):
        return
    if run is None:
        problem = commands.unknown(name)
        if problem.key == "help.misspelt" or not typed.expects_text(desk):
            raise problem
        typed.intercept(desk, message)  # such as "/tmp"
    elif name == "new":
        run(desk, structs.replace(message, text=words))
    else:
        run(desk, structs.replace(message, text=words, attachments=()))


def _within_rate(desk: Desk) -> bool:
    """What the bot answers by itself passes no queue, so it has a limit of its own."""
    person = desk.seat.person.id
    if limits.take(desk.tx, f"commands {person}", _COMMANDS_A_MINUTE, 60):
        return True
    if limits.take(desk.tx, f"too fast {person}", 1, 60):
        desk.say("message.too_fast", limit=_COMMANDS_A_MINUTE)
    return False


def move_group(tx: Tx, channel: str, former: str, address: str) -> None:
    tx.widen()
    for chat in chats.move(tx, channel, former, address):
        for turn in turns.live(tx, chat.id):  # what they know of their chat is out of date
            turns.interrupt(tx, turn)
        for card in cards.in_chat(tx, chat.id):  # their messages stayed behind
            lifecycle.show(tx, card)
