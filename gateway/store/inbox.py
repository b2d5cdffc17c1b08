"""Events that were seen, and messages that are not answered yet."""

from typing import Literal, NamedTuple

from msgspec import Struct, json
from sqlalchemy import Double, Text, bindparam, delete, exists, func, insert, or_, select, update

from channels.events import Attachment
from gateway.store.database import Signal, Tx
from gateway.store.erasures import HOLDS_BACK
from gateway.store.people import Person
from gateway.store.schema import chats, inbox, seen, turns
from runtime.entries import Input


class Letter(Struct, frozen=True, omit_defaults=True):
    message_id: str
    input: Input
    # What is still to be fetched or waited for.
    attachments: tuple[Attachment, ...] = ()
    quoted_id: str = ""
    unnamed: bool = False
    album_until: float = 0
    order: str = ""  # a command that runs as a turn of its own, with the text as its words

    @property
    def ready(self) -> bool:
        return not (self.attachments or self.quoted_id or self.unnamed)


class Queued(NamedTuple):
    id: int
    chat_id: int
    person_id: int
    account: str
    letter: Letter


_decode = json.Decoder(Letter).decode
_channel, _key = bindparam("on", type_=Text), bindparam("event", type_=Text)
_SEE = insert(seen).from_select(
    ["channel", "key", "at"],
    select(_channel, _key, bindparam("now", type_=Double)).where(
        ~exists().where(seen.c.channel == _channel, seen.c.key == _key)
    ),
)
_ADD = insert(inbox)
_COUNT = select(func.count()).where(
    inbox.c.person_id == bindparam("person"), inbox.c.origin.is_(None)
)
# What a person sends while their own turn waits on a card or a child is kept for that turn.
STARTABLE = inbox.c.turn_id.is_(None) & ~exists().where(
    or_(turns.c.state == "waiting", turns.c.state == "parked"),
    turns.c.conversation_id == inbox.c.conversation_id,
    turns.c.person_id == inbox.c.person_id,
)
STARTABLE &= ~HOLDS_BACK
_QUEUE = select(*inbox.c["id", "chat_id", "person_id", "account", "body"]).where(
    inbox.c.conversation_id == bindparam("conversation"), STARTABLE
)
_CHANGE = update(inbox).where(inbox.c.id == bindparam("row"))
_ANSWERED = delete(inbox).where(
    inbox.c.person_id == bindparam("person"), inbox.c.turn_id == bindparam("turn")
)


def first_sight(tx: Tx, channel: str, key: str) -> bool:
    return tx.run(_SEE, on=channel, event=key, now=tx.now) == 1


def add(
    tx: Tx,
    conversation_id: int,
    chat_id: int,
    person: Person,
    letter: Letter,
    origin: Literal["errand", "note"] | None = None,
) -> None:
    tx.run(
        _ADD,
        conversation_id=conversation_id,
        chat_id=chat_id,
        person_id=person.id,
        account=person.account,
        body=json.encode(letter).decode(),
        origin=origin,
    )
    tx.signals.append(Signal("work", conversation_id))


def unanswered(tx: Tx, person_id: int) -> int:
    return int(tx.first(_COUNT, person=person_id)[0])


def queue(tx: Tx, conversation_id: int) -> list[Queued]:
    # Sorted here, since for the order's sake PostgreSQL may read everybody's rows.
    rows = sorted(tx.all(_QUEUE, conversation=conversation_id))
    return [Queued(r[0], r[1], r[2], r[3], _decode(r[4])) for r in rows]


def chats_of(tx: Tx, person_id: int, channel: str, account: str) -> set[int]:
    """Where one of a person's accounts has messages that are not answered yet."""
    theirs = (
        inbox.c.person_id == person_id,
        inbox.c.account == account,
        chats.c.channel == channel,
    )
    return {
        row[0] for row in tx.all(select(chats.c.id).where(chats.c.id == inbox.c.chat_id, *theirs))
    }


def rewrite(tx: Tx, row_id: int, letter: Letter) -> None:
    tx.run(_CHANGE, row=row_id, body=json.encode(letter).decode())


def assign(tx: Tx, row_id: int, turn_id: int) -> None:
    tx.run(_CHANGE, row=row_id, turn_id=turn_id)


def move(tx: Tx, conversation_id: int, to: int) -> None:
    """Those of its messages that could start a turn."""
    for queued in queue(tx, conversation_id):
        tx.run(_CHANGE, row=queued.id, conversation_id=to)
        tx.signals.append(Signal("work", to))


def answered(tx: Tx, person_id: int, turn_id: int) -> None:
    tx.run(_ANSWERED, person=person_id, turn=turn_id)


def errands_in(tx: Tx, chat_id: int, person_id: int | None) -> set[int]:
    """The conversations of one person's unfinished errands from a chat, or of everyone's."""
    whose = [] if person_id is None else [inbox.c.person_id == person_id]
    theirs = select(inbox.c.conversation_id).where(inbox.c.chat_id == chat_id, *whose)
    return {row[0] for row in tx.all(theirs.where(inbox.c.origin == "errand"))}


def withdraw(tx: Tx, chat_id: int, person_id: int | None) -> int:
    """Drop one person's messages in a chat, or everyone's. Return how many there were."""
    whose = [] if person_id is None else [inbox.c.person_id == person_id]
    said = inbox.c.origin.is_distinct_from("note")
    return tx.run(delete(inbox).where(inbox.c.chat_id == chat_id, said, *whose))
