"""Chats: one row for each thread of each chat on each channel."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, delete, insert, select, update

from channels.events import Chat
from gateway.store.database import Tx
from gateway.store.schema import (
    admissions,
    cards,
    chats,
    conversations,
    inbox,
    moves,
    outbox,
    slots,
    turns,
)


class ChatRow(NamedTuple):
    id: int
    channel: str
    address: str
    thread: str
    is_group: bool
    peer_id: int | None = None
    conversation_id: int | None = None

    @property
    def on_platform(self) -> Chat:
        return Chat(self.address, self.is_group, self.thread)


_at = (chats.c.channel == bindparam("on")) & (chats.c.address == bindparam("at"))
_THREADS = select(chats).where(_at).order_by(chats.c.id)
_FIND = select(chats).where(_at, chats.c.thread == bindparam("within"))
_GET = select(chats).where(chats.c.id == bindparam("chat"))
_OF_PEER = select(chats).where(chats.c.peer_id == bindparam("peer")).order_by(chats.c.id)
_ADD = insert(chats)
_CHANGE = update(chats).where(chats.c.id == bindparam("chat"))
_moves = select(moves).where(moves.c.channel == bindparam("on"))
_MOVED_FROM = _moves.where(moves.c.former == bindparam("at"))
_MOVED_TO = _moves.where(moves.c.address == bindparam("at"))


def is_served(chat_id: ColumnElement[int]) -> ColumnElement[bool]:
    """On one of `channels`. Not a join, which a planner may begin by reading every chat."""
    channel = select(chats.c.channel).where(chats.c.id == chat_id).scalar_subquery()
    return channel.in_(bindparam("channels", expanding=True))


def get(tx: Tx, chat_id: int) -> ChatRow:
    return ChatRow(*tx.first(_GET, chat=chat_id))


def ensure(tx: Tx, channel: str, chat: Chat) -> ChatRow:
    if row := tx.first(_FIND, on=channel, at=chat.id, within=chat.thread):
        found = ChatRow(*row)
        if found.peer_id is None and chat.is_group and not found.is_group:
            tx.run(_CHANGE, chat=found.id, is_group=True)  # the configuration took it for a person
            return found._replace(is_group=True)
        return found
    values = {"address": chat.id, "thread": chat.thread, "is_group": chat.is_group}
    chat_id = tx.insert(_ADD, channel=channel, **values)
    return ChatRow(chat_id, channel, chat.id, chat.thread, chat.is_group)


def threads(tx: Tx, channel: str, address: str) -> list[ChatRow]:
    return [ChatRow(*row) for row in tx.all(_THREADS, on=channel, at=address)]


def has_peer(tx: Tx, channel: str, address: str) -> bool:
    return any(chat.peer_id for chat in threads(tx, channel, address))


def of_peer(tx: Tx, peer_id: int) -> list[ChatRow]:
    return [ChatRow(*row) for row in tx.all(_OF_PEER, peer=peer_id)]


def set_peer(tx: Tx, chat: ChatRow, peer_id: int) -> ChatRow:
    tx.run(_CHANGE, chat=chat.id, peer_id=peer_id)
    return chat._replace(peer_id=peer_id)


def set_conversation(tx: Tx, chat_id: int, conversation_id: int | None) -> None:
    tx.run(_CHANGE, chat=chat_id, conversation_id=conversation_id)


def current_address(tx: Tx, channel: str, address: str) -> str:
    row = tx.first(_MOVED_FROM, on=channel, at=address)
    return str(row.address) if row else address


def addresses(tx: Tx, channel: str, address: str) -> list[str]:
    """A group's id, and any that it had before."""
    return [address, *(row.former for row in tx.all(_MOVED_TO, on=channel, at=address))]


def move(tx: Tx, channel: str, former: str, address: str) -> list[ChatRow]:
    """Give a group its new id, and return its threads. Platforms announce a move more than once."""
    if tx.first(_MOVED_FROM, on=channel, at=former):
        return []
    tx.run(insert(moves), channel=channel, former=former, address=address)
    moved = threads(tx, channel, former)
    for chat in moved:
        # Message ids mean nothing under the new address.
        tx.run(delete(slots).where(slots.c.chat_id == chat.id))
        tx.run(update(outbox).where(outbox.c.chat_id == chat.id), reply_to=None)
        tx.run(update(turns).where(turns.c.chat_id == chat.id), reply_to=None)
        if early := tx.first(_FIND, on=channel, at=address, within=chat.thread):
            # A message from the new address got here before the news did.
            for table in (conversations, inbox, turns, cards, outbox):
                tx.run(update(table).where(table.c.chat_id == early.id), chat_id=chat.id)
            tx.run(delete(chats).where(chats.c.id == early.id))
        tx.run(_CHANGE, chat=chat.id, address=address)
    here = admissions.c.channel == channel
    if tx.first(select(admissions).where(here, admissions.c.address == former)):
        tx.run(delete(admissions).where(here, admissions.c.address == address))
        tx.run(update(admissions).where(here, admissions.c.address == former), address=address)
    return moved
