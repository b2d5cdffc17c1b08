"""What `/forget` has begun and not finished.

One short transaction takes a peer's conversations away from it. Their rows go a few at a time.
"""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    Executable,
    Text,
    bindparam,
    delete,
    exists,
    insert,
    select,
    text,
    update,
)

from gateway.store import passages
from gateway.store.database import Signal, Tx
from gateway.store.schema import (
    UNFINISHED,
    Id,
    cards,
    chats,
    conversations,
    entries,
    errands,
    inbox,
    notes,
    numbered,
    outbox,
    required,
    slots,
    turns,
)

erasures = numbered(
    "erasures",
    required("peer_id", Id),
    required("chat_id", Id),  # which is told when it is done
    required("language", Text),
    required("has_files", Boolean),
    Column("told_at", Double),  # from then on, it only waits for the database to be rewritten
)


class Erasure(NamedTuple):
    id: int
    peer_id: int
    chat_id: int
    language: str
    has_files: bool
    told_at: float | None


BEGUN = "erasing"  # a signal

_NOBODY = 0  # the peer of a conversation that is being erased
_AT_ONCE = 100  # rows

_c = conversations.c
# A message waits while the folder that its turn would use is being removed.
HOLDS_BACK = exists().where(
    erasures.c.has_files, _c.peer_id == erasures.c.peer_id, _c.id == inbox.c.conversation_id
)

_this = erasures.c.id == bindparam("erasure")
_ADD = insert(erasures)
_PENDING = select(erasures).order_by(erasures.c.id)
_CLEARED = update(erasures).where(_this).values(has_files=False)
_TELL = update(erasures).where(_this, erasures.c.told_at.is_(None))
_FINISH = delete(erasures).where(_this)
_SIZE: dict[str, Executable] = {
    "sqlite": text("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"),
    "postgresql": text("SELECT pg_database_size(current_database())").columns(),
}
_RUNNING = select(turns.c.id).where(turns.c.state == "running").limit(1)
_STIRRED = select(_c.id).where(_c.stirred_at > bindparam("since")).limit(1)

_theirs = _c.peer_id == bindparam("peer")
_OF_PEER = select(_c.id).where(_theirs)
_OWNED = select(_c.id).where(_c.id.in_(bindparam("ids", expanding=True)), _c.peer_id != _NOBODY)
_DETACH = (
    update(conversations)
    .where(_theirs)
    .values(peer_id=_NOBODY, epoch=_c.epoch + 1, active_at=None, stirred_at=None)
    .returning(_c.id)
)
_live = turns.c.state.in_(UNFINISHED) & turns.c.conversation_id.in_(_OF_PEER)
_LIVE = select(turns.c.id).where(_live)
_DROP_LIVE = delete(turns).where(_live)
_DROP_QUEUED = delete(inbox).where(inbox.c.conversation_id.in_(_OF_PEER))
_ASKED = select(cards.c.id).where(cards.c.turn_id.in_(_LIVE))
_DROP_CARD = (
    delete(cards).where(cards.c.id == bindparam("card")),
    delete(outbox).where(outbox.c.slot == bindparam("card")),
    delete(slots).where(slots.c.name == bindparam("card")),
)
_in_use = select(outbox.c.slot).where(
    outbox.c.chat_id == bindparam("chat"), outbox.c.slot.is_not(None)
)
_DROP_SLOTS = delete(slots).where(
    slots.c.chat_id == bindparam("chat"),
    slots.c.name.not_in(_in_use),
    slots.c.name.not_in(select(cards.c.id)),
)
_DROP_NOTES = delete(notes).where(
    notes.c.channel == bindparam("on"), notes.c.address.in_(bindparam("at", expanding=True))
)
_LEAVE = update(chats).where(chats.c.peer_id == bindparam("peer")).values(conversation_id=None)

_one = bindparam("conversation", type_=Id)
_e, _t = entries.c, turns.c
_some_entries = select(_e.number).where(_e.conversation_id == _one).limit(_AT_ONCE)
_some_turns = select(_t.id).where(_t.state == "done", _t.conversation_id == _one).limit(_AT_ONCE)
_PURGES = (
    delete(entries).where(_e.conversation_id == _one, _e.number.in_(_some_entries)),
    delete(turns).where(_t.id.in_(_some_turns)),
    delete(errands).where(errands.c.conversation_id == _one),
)
_DROP_CONVERSATION = delete(conversations).where(_c.id == _one)
_NEXT = _OF_PEER.limit(1)


def begin(tx: Tx, peer_id: int, chat_id: int, language: str) -> None:
    """From here on nothing of the peer's conversations runs, can be read, or can be added to."""
    for statement in (_DROP_QUEUED, _DROP_LIVE, _LEAVE):
        tx.run(statement, peer=peer_id)
    tx.signals += [Signal("erased", row[0]) for row in tx.all(_DETACH, peer=peer_id)]
    tx.run(_ADD, peer_id=peer_id, chat_id=chat_id, language=language, has_files=True)


def cards_of_turns(tx: Tx, peer_id: int) -> list[str]:
    """In any chat, since an owner may have been asked."""
    return [row[0] for row in tx.all(_ASKED, peer=peer_id)]


def drop_cards(tx: Tx, card_ids: Collection[str]) -> None:
    """With no last word, which would repeat what they say."""
    for card_id in card_ids:
        for statement in _DROP_CARD:
            tx.run(statement, card=card_id)


def drop_traces(tx: Tx, chat_id: int, channel: str, addresses: list[str]) -> None:
    """What the channel noted of a chat, and the slots that nothing is left to fill."""
    tx.run(_DROP_SLOTS, chat=chat_id)
    tx.run(_DROP_NOTES, on=channel, at=addresses)


def pending(tx: Tx) -> list[Erasure]:
    return [Erasure(*row) for row in tx.all(_PENDING)]


def erased_among(tx: Tx, conversation_ids: list[int]) -> set[int]:
    return set(conversation_ids) - {row[0] for row in tx.all(_OWNED, ids=conversation_ids)}


def set_cleared(tx: Tx, erasure: Erasure) -> None:
    tx.run(_CLEARED, erasure=erasure.id)
    tx.signals += [Signal("work", row[0]) for row in tx.all(_OF_PEER, peer=erasure.peer_id)]


def purge_some(tx: Tx) -> bool:
    """False once nothing is left."""
    if (row := tx.first(_NEXT, peer=_NOBODY)) is None:
        return False
    counts = [tx.run(statement, conversation=row[0]) for statement in _PURGES]
    if max(passages.remove_some(tx, row[0], _AT_ONCE), *counts) < _AT_ONCE:
        tx.run(_DROP_CONVERSATION, conversation=row[0])
    return True


def set_told(tx: Tx, erasure: Erasure) -> bool:
    """True for only one caller."""
    return bool(tx.run(_TELL, erasure=erasure.id, told_at=tx.now))


def finish(tx: Tx, erasure: Erasure) -> None:
    tx.run(_FINISH, erasure=erasure.id)


def database_size(tx: Tx) -> int:
    return int(tx.first(_SIZE[tx.dialect])[0])


def can_rewrite(tx: Tx) -> bool:
    """A server keeps deleted rows in its log and its free room, out of the gateway's reach."""
    return tx.dialect == "sqlite"


def is_quiet(tx: Tx, seconds: float) -> bool:
    """No turn is running anywhere, and no chat has stirred for so long."""
    return not (tx.first(_RUNNING) or tx.first(_STIRRED, since=tx.now - seconds))
