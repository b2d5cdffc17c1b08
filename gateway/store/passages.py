"""The index of what people and the agent said. It trails the entries until someone looks."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    Integer,
    Table,
    UniqueConstraint,
    bindparam,
    delete,
    func,
    insert,
    or_,
    select,
    update,
)

from gateway.store import fulltext
from gateway.store.database import Tx
from gateway.store.schema import Id, conversations, entries, key, metadata, numbered, required

# A long message is indexed in several, so that no transaction is long.
passages = numbered(
    "passages",
    required("conversation_id", Id),
    required("number", BigInteger),
    required("start", Integer),  # in the message's text
    UniqueConstraint("conversation_id", "number", "start", name="passages_place"),
)
# The last entry of each conversation that the index has dealt with.
indexed = Table("indexed", metadata, key("conversation_id", Id), required("number", BigInteger))


class Stored(NamedTuple):
    """An entry that is not decoded yet, since it may hold pictures."""

    conversation_id: int
    number: int
    turn_id: int
    at: float
    body: str


class Passage(NamedTuple):
    id: int
    conversation_id: int
    number: int
    start: int
    root: int


_INDEX = fulltext.Index("passages")
_c, _e, _p = conversations.c, entries.c, passages.c
_theirs = _c.peer_id == bindparam("peer")
_done = func.coalesce(indexed.c.number, _c.forked_at)  # a branch's parent has the rest
_BEHIND = (
    select(_c.id, _done, _c.head)
    .outerjoin(indexed, indexed.c.conversation_id == _c.id)
    .where(_theirs, _c.brief.is_(None), _done < _c.head)
    .order_by(_c.id)
)
_IS_THEIRS = select(_c.id).where(_theirs, _c.id == bindparam("conversation"))
_SPOKEN = (
    select(*_e[Stored._fields])
    .where(_e.conversation_id == bindparam("conversation"))
    .where(_e.number > bindparam("after"), _e.number <= bindparam("until"))
    .where(or_(*(_e.body.startswith(f'{{"type":"{tag}"') for tag in ("input", "reply"))))
    .order_by(_e.number)
)
_within = _p.conversation_id == bindparam("conversation")
_KNOWN = select(_p.id).where(_within, _p.number == bindparam("entry"), _p.start == bindparam("at"))
_ADD = insert(passages)
_mark = indexed.c.conversation_id == bindparam("conversation")
_BEGIN = insert(indexed)
_ADVANCE = update(indexed).where(_mark)
_UNMARK = delete(indexed).where(_mark)
_GET = (
    select(passages, func.coalesce(_c.root_id, _c.id))
    .join(conversations, _c.id == _p.conversation_id)
    .where(_theirs, _p.id.in_(bindparam("ids", expanding=True)))
)
_some = select(_p.id).where(_within).limit(bindparam("most"))
_REMOVE = delete(passages).where(_p.id.in_(_some)).returning(_p.id)


def behind(tx: Tx, peer_id: int) -> list[tuple[int, int, int]]:
    """Each conversation with news, its last indexed entry and its last. No errand is indexed."""
    return [(row[0], row[1], row[2]) for row in tx.all(_BEHIND, peer=peer_id)]


def spoken(tx: Tx, conversation_id: int, after: int, until: int) -> list[Stored]:
    """Its own inputs and replies between two numbers."""
    span = {"conversation": conversation_id, "after": after, "until": until}
    return [Stored(*row) for row in tx.all(_SPOKEN, **span)]


def add(
    tx: Tx, peer_id: int, conversation_id: int, texts: Sequence[tuple[int, int, str]], done: int
) -> None:
    """Each text follows its entry's number and its start. `done` is the last entry that is whole.

    Two searches may both bring the same, and the conversation may have been erased meanwhile.
    """
    if not tx.first(_IS_THEIRS, peer=peer_id, conversation=conversation_id):
        return
    for number, start, text in texts:
        if not tx.first(_KNOWN, conversation=conversation_id, entry=number, at=start):
            passage = tx.insert(_ADD, conversation_id=conversation_id, number=number, start=start)
            _INDEX.put(tx, peer_id, passage, text)
    if not tx.run(_ADVANCE, conversation=conversation_id, number=done):
        tx.run(_BEGIN, conversation_id=conversation_id, number=done)


def get(tx: Tx, peer_id: int, ids: Sequence[int]) -> list[Passage]:
    """Those that are this peer's, in the order given."""
    found = {row[0]: Passage(*row) for row in tx.all(_GET, peer=peer_id, ids=ids)}
    return [found[each] for each in ids if each in found]


def best(tx: Tx, peer_id: int, query: str, most: int) -> list[Passage]:
    """Those that hold most of the query, and of equals the newest."""
    return get(tx, peer_id, [hit.key for hit in _INDEX.match(tx, peer_id, query, most)])


def with_all(tx: Tx, peer_id: int, query: str, most: int) -> list[Passage]:
    return get(tx, peer_id, _INDEX.match_all(tx, peer_id, query, most))


def remove_some(tx: Tx, conversation_id: int, most: int) -> int:
    """Return how many went."""
    tx.run(_UNMARK, conversation=conversation_id)
    removed = tx.all(_REMOVE, conversation=conversation_id, most=most)
    for (passage,) in removed:
        _INDEX.remove(tx, passage)
    return len(removed)
