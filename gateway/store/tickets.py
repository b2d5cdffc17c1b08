"""Each chat's reply window and quota, on platforms that have them."""

from sqlalchemy import bindparam, delete, insert, select, update

from channels.events import Ticket
from channels.outgoing import Stub
from gateway.store.database import Tx
from gateway.store.schema import tickets

_here = tickets.c.chat_id == bindparam("chat")
_open = _here & (tickets.c.until > bindparam("now"))
_ADD = insert(tickets)
_REMOVE = delete(tickets).where(_here)
_VOID = _REMOVE.where(tickets.c.token == bindparam("spent"))
_LEFT = select(tickets.c.sends - tickets.c.used).where(_open)
_TAKE = (
    update(tickets)
    .where(_open, tickets.c.sends - tickets.c.used > bindparam("keep"))
    .values(used=tickets.c.used + 1)
    .returning(tickets.c.token, tickets.c.used)
)


def replace(tx: Tx, chat_id: int, ticket: Ticket) -> None:
    tx.run(_REMOVE, chat=chat_id)
    tx.run(_ADD, chat_id=chat_id, token=ticket.token, sends=ticket.sends, until=ticket.until)


def take(tx: Tx, chat_id: int, keep: int) -> Stub | None:
    """One send, if more than `keep` are left."""
    rows = tx.all(_TAKE, chat=chat_id, now=tx.now, keep=keep)
    return Stub(*rows[0]) if rows else None


def left(tx: Tx, chat_id: int) -> int:
    row = tx.first(_LEFT, chat=chat_id, now=tx.now)
    return row[0] if row else 0


def void(tx: Tx, chat_id: int, token: str) -> None:
    tx.run(_VOID, chat=chat_id, spent=token)
