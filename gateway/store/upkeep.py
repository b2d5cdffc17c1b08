"""Deletes rows that have done their job."""

from sqlalchemy import delete, select

from gateway.store.database import Tx
from gateway.store.schema import cards, chats, codes, limits, notes, outbox, seen, tickets

# Longer than a platform repeats an event, and shorter than Telegram takes to reuse an id.
_SEEN_FOR = 3 * 86400


def prune(tx: Tx) -> None:
    tx.run(delete(seen).where(seen.c.at < tx.now - _SEEN_FOR))
    tx.run(delete(limits).where(limits.c.until < tx.now))
    tx.run(delete(codes).where(codes.c.expires_at < tx.now))
    tx.run(delete(notes).where(notes.c.expires_at < tx.now))
    tx.run(delete(tickets).where(tickets.c.until < tx.now))
    unused = (chats.c.id.not_in(select(table.c.chat_id)) for table in (outbox, cards))
    tx.run(delete(chats).where(chats.c.peer_id.is_(None), *unused))  # strangers' chats
