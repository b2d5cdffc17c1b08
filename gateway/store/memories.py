"""Memories, on a shelf for each peer and each shared workspace, and traces of forgotten ones."""

import hashlib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    bindparam,
    delete,
    insert,
    or_,
    select,
    update,
)

from gateway.store import fulltext
from gateway.store.database import Signal, Tx
from gateway.store.schema import Id, conversations, counter, metadata, numbered, required

MAX_MEMORIES = 50_000  # on one shelf
CHANGED = "memories"  # a signal, which names the peer that changed some. It stays on its node
INDEX = fulltext.Index("memories")

_SHELF = 1 << 32
_TRACE_SECONDS = 30 * 86400

shelves = numbered(
    "shelves",
    required("name", Text),
    counter("written"),  # the number of its last memory
    counter("size"),
    counter("embedded"),  # the serial of its last vector
    UniqueConstraint("name", name="shelves_name"),
)

memories = Table(
    "memories",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),  # its shelf, then its number there
    required("shelf_id", Id),
    required("peer_id", Id),  # who wrote it
    required("turn_id", Id),  # the last that it can have come from
    required("text", Text),
    required("fingerprint", Text),
    required("core", Boolean),  # it belongs in the summary
    required("at", Double),
    required("model", Text),  # that made its vector, or empty
    counter("serial"),
    Column("vector", LargeBinary),
    Index("memories_text", "shelf_id", "fingerprint", unique=True),
    Index("memories_summary", "shelf_id", "core", "at"),
    Index("memories_vectors", "model", "shelf_id", "serial"),
)

forgotten = numbered(
    "forgotten",
    required("peer_id", Id),
    required("turn_id", Id),  # that forgot it
    required("written_in", Id),
    required("words", Text),  # their digests
    required("at", Double),
    Index("forgotten_peer", "peer_id", "turn_id"),
)


class Shelf(NamedTuple):
    id: int
    size: int
    embedded: int


class Note(NamedTuple):
    """A memory."""

    id: int
    shelf_id: int
    peer_id: int
    turn_id: int
    text: str
    core: bool
    at: float

    @property
    def number(self) -> int:
        return self.id % _SHELF


class Trace(NamedTuple):
    turn_id: int
    written_in: int
    words: str


_s, _m, _f = shelves.c, memories.c, forgotten.c
_on_shelf, _this = _m.shelf_id == bindparam("shelf"), _m.id == bindparam("memory")
_model, _most = bindparam("maker", type_=Text), bindparam("most", type_=Integer)
_FIND_SHELF = select(*_s[Shelf._fields]).where(_s.name == bindparam("called"))
_HOLD_SHELF = _FIND_SHELF.with_for_update()
_ADD_SHELF = insert(shelves)
_DROP_SHELF = delete(shelves).where(_s.id == bindparam("shelf"))
_SHELF_CHANGE = update(shelves).where(_s.id == bindparam("shelf"))
_GROW = (
    _SHELF_CHANGE.where(_s.size < MAX_MEMORIES)
    .values(written=_s.written + 1, size=_s.size + 1)
    .returning(_s.written)
)
_SHRINK = _SHELF_CHANGE.values(size=_s.size - 1)
_NEXT_SERIAL = _SHELF_CHANGE.values(embedded=_s.embedded + 1).returning(_s.embedded)
_NOTES = select(*_m[Note._fields])
_GET = _NOTES.where(_m.id.in_(bindparam("ids", expanding=True)))
_SAME = _NOTES.where(_on_shelf, _m.fingerprint == bindparam("same"))
_NEWEST = _NOTES.where(_m.id.between(bindparam("low"), bindparam("high"))).order_by(_m.id.desc())
_NEWEST = _NEWEST.limit(_most).offset(bindparam("skip"))
_LATEST = _NOTES.where(_on_shelf, _m.core == bindparam("is_core"))
_LATEST = _LATEST.order_by(_m.at.desc(), _m.id.desc()).limit(_most)
_ADD = insert(memories)
_CHANGE = update(memories).where(_this)
_REMOVE = delete(memories).where(_this)
_CLEAR = delete(memories).where(_on_shelf)
# Not `!=`, for which no index is used.
_UNEMBEDDED = _NOTES.where(or_(_m.model < _model, _m.model > _model)).limit(_most)
_EMBED = _CHANGE.where(_m.model != _model).values(model=_model)
_VECTORS = (
    select(_m.id, _m.vector, _m.serial)
    .where(_m.model == _model, _on_shelf, _m.serial > bindparam("after"))
    .order_by(_m.serial)
    .limit(_most)
)
_peers = _f.peer_id == bindparam("peer")
_ADD_TRACE = insert(forgotten)
_TRACES = select(*_f[Trace._fields]).where(_peers, _f.turn_id >= bindparam("since")).order_by(_f.id)
_DROP_TRACES = delete(forgotten).where(_peers, _f.at <= bindparam("before"))
_CONVERSATION = select(conversations.c.id).where(
    conversations.c.id == bindparam("conversation"), conversations.c.peer_id == bindparam("peer")
)


def own(peer_id: int) -> str:
    return f"peer {peer_id}"


def shared(folder: Path) -> str:
    """By folder, so that a name that is given to another workspace brings nothing with it."""
    return f"workspace {folder}"


def shelf(tx: Tx, name: str) -> Shelf | None:
    row = tx.first(_FIND_SHELF, called=name)
    return Shelf(*row) if row else None


def hold(tx: Tx, name: str) -> Shelf | None:
    """Before a change: several chats reach one shelf, and the others' changes then wait."""
    row = tx.first(_HOLD_SHELF, called=name)
    return Shelf(*row) if row else None


def add(
    tx: Tx, name: str, peer_id: int, turn_id: int, text: str, core: bool | None = None
) -> int | None:
    """Return its id, or None if the shelf is full. What is there already is only made fresh."""
    found = hold(tx, name)
    shelf_id = found.id if found else tx.insert(_ADD_SHELF, name=name)
    fingerprint = hashlib.sha256(text.casefold().rstrip(".。").encode()).hexdigest()[:24]
    tx.signals.append(Signal(CHANGED, peer_id))
    if same := tx.first(_SAME, shelf=shelf_id, same=fingerprint):
        core = same.core if core is None else core
        tx.run(_CHANGE, memory=same.id, at=tx.now, core=core, turn_id=max(turn_id, same.turn_id))
        return int(same.id)
    if not (grown := tx.all(_GROW, shelf=shelf_id)):
        return None
    key: int = shelf_id * _SHELF + grown[0].written
    origin = {"shelf_id": shelf_id, "peer_id": peer_id, "turn_id": turn_id, "at": tx.now}
    tx.run(_ADD, id=key, text=text, fingerprint=fingerprint, core=bool(core), model="", **origin)
    INDEX.put(tx, shelf_id, key, text)
    return key


def replace(
    tx: Tx, old: Sequence[Note], name: str, peer_id: int, turn_id: int, text: str, core: bool | None
) -> None:
    """The old ones go only once the new one is stored."""
    core = True if core is None and any(note.core for note in old) else core
    if key := add(tx, name, peer_id, turn_id, text, core):
        for note in old:
            if note.id != key:
                _remove(tx, note)


def forget(tx: Tx, notes: Sequence[Note], peer_id: int, turn_id: int) -> None:
    """Each leaves a trace, by which the messages that it came from are kept from extraction."""
    hold(tx, own(peer_id))
    tx.run(_DROP_TRACES, peer=peer_id, before=tx.now - _TRACE_SECONDS)
    for note in notes:
        _remove(tx, note)
        words = " ".join(sorted(fulltext.keywords(note.text)))
        turns = {"turn_id": turn_id, "written_in": note.turn_id}
        tx.run(_ADD_TRACE, peer_id=peer_id, words=words, at=tx.now, **turns)
    tx.signals.append(Signal(CHANGED, peer_id))


def traces(tx: Tx, peer_id: int, conversation_id: int, since_turn: int) -> list[Trace] | None:
    """None if the conversation has been erased, or is being."""
    if tx.first(_CONVERSATION, peer=peer_id, conversation=conversation_id) is None:
        return None
    return [Trace(*row) for row in tx.all(_TRACES, peer=peer_id, since=since_turn)]


def get(tx: Tx, ids: Collection[int]) -> list[Note]:
    return sorted(Note(*row) for row in tx.all(_GET, ids=list(ids)))


def by_number(tx: Tx, name: str, number: int) -> Note | None:
    found = shelf(tx, name) if 0 < number < _SHELF else None
    return next(iter(get(tx, [found.id * _SHELF + number])), None) if found else None


def newest(tx: Tx, shelf_id: int, most: int, skip: int = 0) -> list[Note]:
    span = {"low": shelf_id * _SHELF, "high": (shelf_id + 1) * _SHELF - 1}
    return [Note(*row) for row in tx.all(_NEWEST, most=most, skip=skip, **span)]


def summary(tx: Tx, name: str) -> list[Note]:
    """The core memories and then the latest others, each up to a number of characters."""
    if (found := shelf(tx, name)) is None:
        return []
    chosen = []
    for core, most, room in ((True, 40, 2500), (False, 10, 1200)):
        for row in tx.all(_LATEST, shelf=found.id, is_core=core, most=most):
            if len(row.text) <= room:
                chosen.append(Note(*row))
                room -= len(row.text)
    return chosen


def unembedded(tx: Tx, model: str, most: int) -> list[Note]:
    return [Note(*row) for row in tx.all(_UNEMBEDDED, maker=model, most=most)]


def set_vectors(tx: Tx, model: str, notes: Sequence[Note], vectors: Sequence[bytes]) -> None:
    for note, vector in zip(notes, vectors, strict=True):
        for (serial,) in tx.all(_NEXT_SERIAL, shelf=note.shelf_id):
            tx.run(_EMBED, memory=note.id, maker=model, vector=vector, serial=serial)


def vectors(
    tx: Tx, model: str, shelf_id: int, after: int, most: int
) -> list[tuple[int, bytes, int]]:
    """Each with its memory's id and its serial, in the order in which they were stored."""
    rows = tx.all(_VECTORS, maker=model, shelf=shelf_id, after=after, most=most)
    return [(key, vector, serial) for key, vector, serial in rows]


def erase(tx: Tx, peer_id: int) -> None:
    """What it gave to a shared workspace stays there, as its files do."""
    if found := shelf(tx, own(peer_id)):
        INDEX.erase(tx, found.id)
        tx.run(_CLEAR, shelf=found.id)
        tx.run(_DROP_SHELF, shelf=found.id)
    tx.run(_DROP_TRACES, peer=peer_id, before=float("inf"))


def _remove(tx: Tx, note: Note) -> None:
    if tx.run(_REMOVE, memory=note.id):
        tx.run(_SHRINK, shelf=note.shelf_id)
        INDEX.remove(tx, note.id)
