"""For whom each node of a cluster has programs running. To delete a row is to stop them."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import BigInteger, bindparam, delete, func, select, text

from gateway.store.database import Signal, Tx
from gateway.store.leases import leftovers


class Origin(NamedTuple):
    chat: int
    person: int

    def is_within(self, chat: int, person: int | None) -> bool:
        return self.chat == chat and person in (None, self.person)


_c = leftovers.c
_node = bindparam("node", type_=BigInteger)
_theirs = (_c.chat_id == bindparam("chat")) & (
    _c.person_id == func.coalesce(bindparam("person", type_=BigInteger), _c.person_id)
)
_elsewhere = _c.node_id.is_distinct_from(_node)
_ADD = text(
    "INSERT INTO leftovers (chat_id, person_id, node_id, peer_id, folder) "
    "VALUES (:chat, :person, :node, :peer, :folder) ON CONFLICT DO NOTHING"
)
_HERE = select(_c.chat_id, _c.person_id).where(_c.node_id == _node)
_IS_HERE = _HERE.where(_theirs)
_IS_ELSEWHERE = select(_c.node_id).where(_theirs, _elsewhere)
_FOLDERS = select(_c.folder).where(_elsewhere, _c.folder != "", _c.peer_id != bindparam("peer"))
_HALT = delete(leftovers).where(_theirs)
_REMOVE = _HALT.where(_c.node_id == _node)


def add(tx: Tx, origin: Origin, peer_id: int, folders: Collection[str]) -> None:
    """`folders` are those that it can write in, beyond the peer's own."""
    for folder in folders or [""]:
        tx.run(_ADD, node=tx.node, peer=peer_id, folder=folder, **origin._asdict())


def remove(tx: Tx, origin: Origin) -> None:
    tx.run(_REMOVE, node=tx.node, **origin._asdict())


def here(tx: Tx) -> set[Origin]:
    return {Origin(*row) for row in tx.all(_HERE, node=tx.node)}


def is_here(tx: Tx, origin: Origin) -> bool:
    return bool(tx.first(_IS_HERE, node=tx.node, **origin._asdict()))


def folders_elsewhere(tx: Tx, but_peer: int) -> set[str]:
    return {row[0] for row in tx.all(_FOLDERS, node=tx.node, peer=but_peer)}


def any_elsewhere(tx: Tx, chat_id: int, person_id: int | None) -> bool:
    whose = {"chat": chat_id, "person": person_id}
    return tx.dialect == "postgresql" and bool(tx.first(_IS_ELSEWHERE, node=tx.node, **whose))


def halt(tx: Tx, chat_id: int, person_id: int | None = None) -> None:
    """End what one person, or anyone, has left running from a chat, in whichever process."""
    if tx.dialect == "postgresql":
        tx.run(_HALT, chat=chat_id, person=person_id)
    tx.signals.append(Signal("halt", chat_id, person_id))
