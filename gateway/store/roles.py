"""How often each peer has used each role."""

from sqlalchemy import Table, bindparam, delete, insert, select, update

from gateway.store.database import Tx
from gateway.store.schema import Id, counter, key, metadata

role_uses = Table("role_uses", metadata, key("peer_id", Id), key("role"), counter("uses"))

_theirs = role_uses.c.peer_id == bindparam("peer")
_this = _theirs & (role_uses.c.role == bindparam("name"))
_ADD = insert(role_uses)
_COUNT = update(role_uses).where(_this).values(uses=role_uses.c.uses + 1)
_USES = select(role_uses.c.role, role_uses.c.uses).where(_theirs)
_FORGET = delete(role_uses).where(_this)
_ERASE = delete(role_uses).where(_theirs)


def count_use(tx: Tx, peer_id: int, name: str) -> None:
    if not tx.run(_COUNT, peer=peer_id, name=name):
        tx.run(_ADD, peer_id=peer_id, role=name, uses=1)


def uses(tx: Tx, peer_id: int) -> dict[str, int]:
    return {row.role: row.uses for row in tx.all(_USES, peer=peer_id)}


def forget(tx: Tx, peer_id: int, name: str) -> None:
    tx.run(_FORGET, peer=peer_id, name=name)


def erase(tx: Tx, peer_id: int) -> None:
    tx.run(_ERASE, peer=peer_id)
