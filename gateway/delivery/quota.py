"""Spends a chat's ticket, and holds what cannot go until the chat speaks again."""

from msgspec import json

from channels.catalogue import voice
from channels.events import Ticket
from channels.markdown.blocks import Block
from channels.outgoing import Stub
from gateway.access import language_for
from gateway.config.model import Config
from gateway.store import outbox, people, tickets
from gateway.store.database import Tx
from gateway.store.outbox import Mail

_decode = json.Decoder(tuple[str, Stub]).decode


def renew(tx: Tx, chat_id: int, ticket: Ticket) -> None:
    tickets.replace(tx, chat_id, ticket)
    outbox.release(tx, chat_id)


def stub_for(tx: Tx, mail: Mail, key: str, keep: int) -> Stub | None:
    """Stored before the send, so that the platform can tell a second try from a new message."""
    if (stored := outbox.stub(tx, mail)) and (earlier := _decode(stored))[0] == key:
        return earlier[1]
    stub = tickets.take(tx, mail.chat.id, keep)
    outbox.set_stub(tx, mail, json.encode((key, stub)).decode() if stub else None)
    return stub


def last_word(tx: Tx, config: Config, mail: Mail) -> tuple[Stub, Block] | None:
    """The send that was kept back, and the words that say why the rest must wait."""
    if tickets.left(tx, mail.chat.id) != 1 or not (stub := tickets.take(tx, mail.chat.id, 0)):
        return None
    person = people.find(tx, mail.chat.channel, mail.chat.address)
    language = language_for(config, person.language if person else "")
    return stub, voice(language).line("message.more_waiting")


def refused(tx: Tx, mail: Mail) -> None:
    """Give up the ticket that was refused. If the send had none, wait for one."""
    if stored := outbox.stub(tx, mail):
        tickets.void(tx, mail.chat.id, _decode(stored)[1].token)
        outbox.set_stub(tx, mail, None)
    elif not tickets.left(tx, mail.chat.id):  # else one has come meanwhile
        outbox.hold(tx, mail)
