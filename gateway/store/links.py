"""Accounts that stand for a person who came by another account, and what they had before."""

from typing import NamedTuple

from msgspec import Struct, json
from sqlalchemy import bindparam, delete, insert, select, update

from gateway.store import chats, people
from gateway.store.database import Tx
from gateway.store.schema import chats as chat_table
from gateway.store.schema import identities, links


class Account(NamedTuple):
    channel: str
    id: str

    def __str__(self) -> str:
        return f"{self.channel}:{self.id}"


class _Aside(Struct):
    person_id: int
    chats: dict[int, tuple[int | None, int | None]]  # each private chat's peer and conversation


_this = (links.c.channel == bindparam("on")) & (links.c.account == bindparam("who"))
_accounts = select(links.c.channel, links.c.account)
_HOST = select(links.c.host_channel, links.c.host_account).where(_this)
_ON = _accounts.where(links.c.channel == bindparam("on"))
_TO = _accounts.where(
    links.c.host_channel == bindparam("on"), links.c.host_account == bindparam("who")
)


def host_of(tx: Tx, channel: str, account: str) -> Account | None:
    row = tx.first(_HOST, on=channel, who=account)
    return Account(*row) if row else None


def on_channel(tx: Tx, channel: str) -> list[Account]:
    return [Account(*row) for row in tx.all(_ON, on=channel)]


def to_host(tx: Tx, host: Account) -> list[Account]:
    return sorted(Account(*row) for row in tx.all(_TO, on=host.channel, who=host.id))


def add(tx: Tx, account: Account, was: int, host: Account, becomes: int) -> None:
    """`was` and `becomes` are people."""
    private = chats.threads(tx, *account)
    aside = _Aside(was, {chat.id: (chat.peer_id, chat.conversation_id) for chat in private})
    tx.run(
        insert(links),
        channel=account.channel,
        account=account.id,
        host_channel=host.channel,
        host_account=host.id,
        aside=json.encode(aside).decode(),
    )
    peer_id = people.own_peer_id(tx, becomes)
    _become(tx, account, _Aside(becomes, {chat.id: (peer_id, None) for chat in private}))


def remove(tx: Tx, account: Account) -> None:
    [row] = tx.all(
        delete(links).where(_this).returning(links.c.aside), on=account.channel, who=account.id
    )
    _become(tx, account, json.decode(row.aside, type=_Aside))


def _become(tx: Tx, account: Account, state: _Aside) -> None:
    identity = (identities.c.channel == account.channel) & (identities.c.account == account.id)
    tx.run(update(identities).where(identity), person_id=state.person_id)
    for chat in chats.threads(tx, *account):
        peer_id, conversation_id = state.chats.get(chat.id, (None, None))
        tx.run(
            update(chat_table).where(chat_table.c.id == chat.id),
            peer_id=peer_id,
            conversation_id=conversation_id,
        )
