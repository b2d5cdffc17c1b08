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

_MAX_REFUSED = 4  # tickets, with no part sent between them
_decode = json.Decoder(tuple[str, Stub]).decode


def renew(tx: Tx, chat_id: int, ticket: Ticket) -> bool:
    """True if something was held for it."""
    tickets.replace(tx, chat_id, ticket)
    return outbox.release(tx, chat_id)


def stub_for(tx: Tx, mail: Mail, key: str) -> Stub | None:
    """Stored before the send, so that the platform can tell a second try from a new message."""
    if (stored := outbox.stub(tx, mail)) and (earlier := _decode(stored))[0] == key:
        return earlier[1]
    stub = tickets.take(tx, mail.chat.id, keep=1)  # for `last_word`
    outbox.set_stub(tx, mail, json.encode((key, stub)).decode() if stub else None)
    return stub


def last_word(tx: Tx, config: Config, mail: Mail) -> tuple[Stub, Block] | None:
    """The send that was kept back, and the words that say why the rest must wait."""
    is_last = not outbox.stub(tx, mail) and tickets.left(tx, mail.chat.id) == 1
    if not (is_last and (stub := tickets.take(tx, mail.chat.id, keep=0))):
        return None
    language = language_for(config, people.language_in(tx, mail.chat))
    return stub, voice(language).line("message.more_waiting")


def refused(tx: Tx, mail: Mail) -> bool:
    """Give up the ticket that was refused, or with none wait for one. False if that is no use."""
    if stored := outbox.stub(tx, mail):
        outbox.set_stub(tx, mail, None)
        if outbox.count_refusal(tx, mail) == _MAX_REFUSED:
            return False  # the fault is in the message, which must not block its chat for ever
        tickets.void(tx, mail.chat.id, _decode(stored)[1].token)
    elif not tickets.left(tx, mail.chat.id):  # else one has come meanwhile
        outbox.hold(tx, mail)
    return True
