"""People and peers."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sqlalchemy import bindparam, func, insert, select, update

from gateway.store.chats import ChatRow
from gateway.store.database import Tx
from gateway.store.schema import identities, peers, people, turns
from runtime.tools.executor import Mode

Setting = Literal["model", "role", "workspace", "approval"]


class Person(NamedTuple):
    id: int
    account: str
    name: str
    language: str

    @property
    def label(self) -> str:
        return self.name or self.account


class Peer(NamedTuple):
    id: int
    model: str | None = None
    role: str | None = None
    workspace: str | None = None
    approval: Mode | None = None
    model_by_owner: bool | None = None
    approval_by_owner: bool | None = None
    timezone: str | None = None


_identity = (identities.c.channel == bindparam("on")) & (identities.c.account == bindparam("who"))
_FIND = select(*identities.c["person_id", "account", "name", "language"]).where(_identity)
_RENAME = update(identities).where(_identity)
_ADD_PERSON = insert(people)
_ADD_IDENTITY = insert(identities)
_PEER = select(*peers.c[Peer._fields]).where(peers.c.id == bindparam("peer"))
_OWN_PEER = select(peers.c.id).where(peers.c.person_id == bindparam("person"))
_ADD_PEER = insert(peers)
_SET = update(peers).where(peers.c.id == bindparam("peer"))
# The sum keeps a planner from walking back through every chat's turns in the order of their ids.
_last = select(func.max(turns.c.id + 0)).where(
    turns.c.chat_id.in_(bindparam("chats", expanding=True))
)
_LAST_SERVED = select(turns.c.account).where(turns.c.id == _last.correlate(None).scalar_subquery())


def find(tx: Tx, channel: str, account: str) -> Person | None:
    row = tx.first(_FIND, on=channel, who=account)
    return Person(*row) if row else None


def language_in(tx: Tx, chat: ChatRow) -> str:
    """That of its person; for a group, of whoever the bot last worked for there."""
    account = last_served(tx, [chat.id]) if chat.is_group else None
    person = find(tx, chat.channel, account or chat.address)
    return person.language if person else ""


def last_served(tx: Tx, chat_ids: Sequence[int]) -> str | None:
    """The account that the bot last worked for in any of these chats."""
    row = tx.first(_LAST_SERVED, chats=chat_ids)
    return row[0] if row else None


def meet(tx: Tx, channel: str, account: str, name: str, language: str) -> Person:
    """The person behind an account, made or brought up to date. An empty value changes nothing."""
    known = find(tx, channel, account)
    if known is None:
        person = Person(tx.insert(_ADD_PERSON, created_at=tx.now), account, name, language)
        values = {"account": account, "name": name, "language": language}
        tx.run(_ADD_IDENTITY, channel=channel, person_id=person.id, **values)
        return person
    person = Person(known.id, account, name or known.name, language or known.language)
    if person != known:
        tx.run(_RENAME, on=channel, who=account, name=person.name, language=person.language)
    return person


def peer(tx: Tx, peer_id: int) -> Peer:
    return Peer(*tx.first(_PEER, peer=peer_id))


def own_peer_id(tx: Tx, person_id: int) -> int:
    row = tx.first(_OWN_PEER, person=person_id)
    return int(row.id) if row else tx.insert(_ADD_PEER, person_id=person_id)


def add_group_peer(tx: Tx) -> int:
    return tx.insert(_ADD_PEER, person_id=None)


def set_timezone(tx: Tx, peer_id: int, name: str | None) -> None:
    tx.run(_SET, peer=peer_id, timezone=name)


def set_scope(tx: Tx, peer_id: int, setting: Setting, value: str | None, by_owner: bool) -> None:
    whose = {f"{setting}_by_owner": by_owner} if setting in ("model", "approval") else {}
    tx.run(_SET, peer=peer_id, **{setting: value}, **whose)
