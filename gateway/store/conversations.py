"""Conversations and their entries."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import json
from sqlalchemy import bindparam, insert, select, update

from gateway.store.database import Tx
from gateway.store.people import Peer
from gateway.store.schema import conversations, entries
from runtime.entries import Entry, Reply, Usage

decode_entry = json.Decoder[Entry](Entry).decode


class Conversation(NamedTuple):
    id: int
    role: str | None
    workspace: str | None
    head: int
    epoch: int


_c = conversations.c
_this = _c.id == bindparam("conversation")
_ADD = insert(conversations)
_CLAIM = update(conversations).where(_this).values(epoch=_c.epoch + 1)
_CLAIM_ROW = _CLAIM.returning(*_c[Conversation._fields])
_EXTEND = (
    update(conversations)
    .where(_this, _c.epoch == bindparam("claimed"))
    .values(
        head=bindparam("last"),
        input_tokens=_c.input_tokens + bindparam("read"),
        output_tokens=_c.output_tokens + bindparam("written"),
        cached_tokens=_c.cached_tokens + bindparam("reused"),
    )
)
_USAGE = select(_c.input_tokens, _c.output_tokens, _c.cached_tokens).where(_this)
_ADD_ENTRY = insert(entries)
_SINCE = (
    select(entries.c.turn_id, entries.c.body)
    .where(entries.c.conversation_id == bindparam("conversation"))
    .where(entries.c.number > bindparam("after"))
    .order_by(entries.c.number)
)


def start(tx: Tx, chat_id: int, peer: Peer) -> int:
    scope = {"role": peer.role, "workspace": peer.workspace}
    return tx.insert(_ADD, peer_id=peer.id, chat_id=chat_id, created_at=tx.now, **scope)


def claim(tx: Tx, conversation_id: int) -> Conversation:
    """Become the only one who can append. Whoever could before is fenced off."""
    return Conversation(*tx.all(_CLAIM_ROW, conversation=conversation_id)[0])


def append(tx: Tx, held: Conversation, turn_id: int, added: Sequence[Entry]) -> Conversation | None:
    """None, with nothing written, if the claim has been lost."""
    usage = next((entry.usage for entry in added if isinstance(entry, Reply)), Usage())
    head = held.head + len(added)
    tokens = {"read": usage.input, "written": usage.output, "reused": usage.cached}
    if not tx.run(_EXTEND, conversation=held.id, claimed=held.epoch, last=head, **tokens):
        return None
    for number, entry in enumerate(added, held.head + 1):
        body = json.encode(entry).decode()
        tx.run(
            _ADD_ENTRY,
            conversation_id=held.id,
            number=number,
            turn_id=turn_id,
            body=body,
            at=tx.now,
        )
    return held._replace(head=head)


def since(tx: Tx, conversation_id: int, after: int) -> list[tuple[int, Entry]]:
    """Each later entry, with its turn."""
    rows = tx.all(_SINCE, conversation=conversation_id, after=after)
    return [(turn_id, decode_entry(body)) for turn_id, body in rows]


def usage(tx: Tx, conversation_id: int) -> Usage:
    return Usage(*tx.first(_USAGE, conversation=conversation_id))
