"""A cluster's nodes, and what each holds. These tables are in PostgreSQL alone.

A node renews one row, however much it holds. Its leases last until it releases them or that row
is marked as left, and from then on it can commit nothing.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    MetaData,
    Table,
    Text,
    bindparam,
    delete,
    func,
    insert,
    literal_column,
    select,
    text,
    update,
)

from gateway.store.chats import ChatRow
from gateway.store.database import Signal, Tx
from gateway.store.schema import counter, key, required

metadata = MetaData()

nodes = Table(
    "nodes",
    metadata,
    key("id", BigInteger),
    required("name", Text),
    required("joined_at", Double),
    required("until", Double),  # by the server's clock
    required("leaving", Boolean),  # it takes no new work
    Column("left_at", Double),
    counter("commits"),  # the number of its last
    counter("let_go"),  # the last erasure whose peer it no longer holds or writes for
)
leases = Table(
    "leases",
    metadata,
    key("name"),
    required("node_id", BigInteger),
    Column("cause", Text),  # of a channel's: why it is not up, once its node has said
    Column("tried", Text),  # and a digest of the settings that this is about
)
leftovers = Table(
    "leftovers",
    metadata,
    *(key(name, BigInteger) for name in ("chat_id", "person_id", "node_id", "peer_id")),
    key("folder"),
)
volume = Table("volume", metadata, key("token"))  # which the shared home has too


class Member(NamedTuple):
    id: int
    name: str
    joined_at: float
    leaving: bool
    seconds_left: float


class Lease(NamedTuple):
    doubted_until: float = 0  # a node that has left may have been sending what is older


_KEPT_FOR = 86400  # seconds after it has left
_n, _l = nodes.c, leases.c
_now = literal_column("date_part('epoch', clock_timestamp())", Double)
_until = _now + bindparam("seconds", type_=Double)
_present = (_n.id == bindparam("node")) & _n.left_at.is_(None)

_JOIN = insert(nodes).values(until=_until, leaving=False)
_PRUNE = delete(nodes).where(_n.left_at < bindparam("before"))
_CHANGE = update(nodes).where(_present)
_RENEW = _CHANGE.values(until=_until)
_EXPIRE = _CHANGE.where(_n.until < _now)
_MEMBERS = (
    select(*_n[Member._fields[:-1]], _n.until - _now).where(_n.left_at.is_(None)).order_by(_n.id)
)
_COMMITS = select(_n.commits).where(_n.id == bindparam("node")).with_for_update()

_its = _l.node_id == bindparam("node")
_LOOK = select(
    select(_l.node_id).where(_l.name == bindparam("lease")).scalar_subquery(),
    select(func.max(_n.left_at)).scalar_subquery(),
)
_ELSEWHERE = select(_l.name).where(~_its, _l.name.in_(bindparam("names", expanding=True)))
_TAKE = text("INSERT INTO leases (name, node_id) VALUES (:lease, :node) ON CONFLICT DO NOTHING")
_RELEASE_ALL = delete(leases).where(_its)
_DROP_LEFTOVERS = delete(leftovers).where(leftovers.c.node_id == bindparam("node"))
_HOLDING_ON = select(_n.until - _now).where(_n.left_at.is_(None), _n.let_go < bindparam("erasure"))
_RELEASE = _RELEASE_ALL.where(_l.name == bindparam("lease"))

# The chats and conversations that are asked for, each with its CHANNEL:ADDRESS.
PLACES = (
    "SELECT false AS of_conversation, id, channel || ':' || address AS place FROM chats "
    "WHERE id = ANY(CAST(:chats AS bigint[])) UNION ALL "
    "SELECT true, conversations.id, channel || ':' || address FROM conversations "
    "JOIN chats ON chats.id = chat_id "
    "WHERE conversations.id = ANY(CAST(:conversations AS bigint[]))"
)
_HOLDERS = text(
    f"SELECT of_conversation, id, place, node_id FROM ({PLACES}) AS places "
    "LEFT JOIN leases ON name = 'chat ' || place"
).columns()
# As a SELECT it is not fenced, and need not be: a node that has been dismissed holds nothing.
_RELEASE_IDLE = text(
    "WITH released AS (DELETE FROM leases WHERE node_id = :node AND name LIKE 'chat %' "
    f"AND substr(name, 6) NOT IN (SELECT place FROM ({PLACES}) AS places) RETURNING 1) "
    "SELECT count(*) FROM released"
).columns()
_OF_CONVERSATION = {"work": True, "interrupt": True, "mail": False, "halt": False}


def join(tx: Tx, name: str, seconds: float) -> int:
    tx.run(_PRUNE, before=tx.now - _KEPT_FOR)
    return tx.insert(_JOIN, name=name, joined_at=tx.now, seconds=seconds)


def renew(tx: Tx, node: int, seconds: float) -> bool:
    """Even late, so long as nobody has taken its work."""
    return bool(tx.run(_RENEW, node=node, seconds=seconds))


def members(tx: Tx) -> list[Member]:
    return [Member(*row) for row in tx.all(_MEMBERS)]


def live(tx: Tx) -> list[Member]:
    return [member for member in members(tx) if member.seconds_left > 0]


def ends(tx: Tx) -> dict[int, float]:
    """When each node's lease runs out."""
    return {row.id: row.until for row in tx.all(select(nodes).where(_n.left_at.is_(None)))}


def set_leaving(tx: Tx) -> None:
    tx.run(_CHANGE, node=tx.node, leaving=True)


def dismiss(tx: Tx, node: int, only_if_late: bool = False) -> bool:
    """It waits for a commit that has passed the fence, and no later one can."""
    if gone := tx.run(_EXPIRE if only_if_late else _CHANGE, node=node, left_at=tx.now):
        tx.run(_RELEASE_ALL, node=node)
        tx.run(_DROP_LEFTOVERS, node=node)
    return bool(gone)


def fence(tx: Tx, number: int) -> bool:
    """Last in a transaction, which may commit only if this is true."""
    return bool(tx.run(_CHANGE, node=tx.node, commits=number))


def last_commit(tx: Tx, node: int) -> int:
    """Once any that is under way has ended."""
    row = tx.first(_COMMITS, node=node)
    return int(row[0]) if row else 0


def set_let_go(tx: Tx, erasure_id: int) -> None:
    tx.run(_CHANGE, node=tx.node, let_go=erasure_id)


def all_let_go(tx: Tx, erasure_id: int) -> bool:
    """A silent node counts until it is dismissed, unless there may be no node to dismiss it."""
    rows = tx.all(_HOLDING_ON, erasure=erasure_id) if tx.dialect == "postgresql" else ()
    return not any(tx.node is not None or seconds_left > 0 for (seconds_left,) in rows)


def volume_token(tx: Tx) -> str | None:
    row = tx.first(select(volume))
    return row[0] if row else None


def set_volume_token(tx: Tx, token: str) -> None:
    tx.run(delete(volume))
    tx.run(insert(volume), token=token)


def take(tx: Tx, name: str) -> Lease | None:
    """None if another node holds it. A process outside a cluster holds everything."""
    if tx.node is None:
        return Lease()
    holder, last_left = tx.first(_LOOK, lease=name)
    ours = holder == tx.node if holder else tx.run(_TAKE, lease=name, node=tx.node)
    return Lease(last_left or 0) if ours else None


def take_chat(tx: Tx, chat: ChatRow, wanted_for: Signal) -> Lease | None:
    """One node serves a chat, with all its threads. If that is another, it is told of the work."""
    if (lease := take(tx, f"chat {chat.channel}:{chat.address}")) is None:
        tx.signals.append(wanted_for)
    return lease


def held_elsewhere(tx: Tx, names: Sequence[str]) -> set[str]:
    return {row.name for row in tx.all(_ELSEWHERE, node=tx.node, names=names)}


def release(tx: Tx, name: str) -> bool:
    return bool(tx.run(_RELEASE, node=tx.node, lease=name))


def release_chats(tx: Tx, but_chats: Collection[int], but_conversations: Collection[int]) -> int:
    kept = {"chats": list(but_chats), "conversations": list(but_conversations)}
    return int(tx.first(_RELEASE_IDLE, node=tx.node, **kept)[0])


def locate(tx: Tx, signals: Sequence[Signal]) -> tuple[list[Signal], set[str]]:
    """The signals with their holders, and the places that they are about."""
    keys = [(_OF_CONVERSATION.get(signal.kind), signal.id) for signal in signals]
    conversations, chats = ([n for kind, n in keys if kind is wanted] for wanted in (True, False))
    if not (conversations or chats):
        return list(signals), set()
    rows = tx.all(_HOLDERS, chats=chats, conversations=conversations)
    holders = {(row.of_conversation, row.id): row.node_id for row in rows}
    located = [s._replace(holder=holders.get(at)) for s, at in zip(signals, keys, strict=True)]
    return located, {row.place for row in rows}
