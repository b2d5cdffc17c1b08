"""What channels keep for themselves."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import bindparam, delete, insert, or_, select, update

from channels.protocol import Note
from gateway.store.database import Database, Scope, Tx
from gateway.store.schema import notes

_ours = notes.c.channel == bindparam("on")
_this = _ours & (notes.c.key == bindparam("name"))
_fresh = or_(notes.c.expires_at.is_(None), notes.c.expires_at > bindparam("now"))
_GET = select(notes.c.value).where(_this, _fresh)
_UNDER = (
    select(notes.c.key, notes.c.value)
    .where(_ours, _fresh, notes.c.key >= bindparam("first"), notes.c.key < bindparam("past"))
    .order_by(notes.c.key)
)
_PAGE = (
    select(notes.c.key, notes.c.value)
    .where(_ours, _fresh, notes.c.key > bindparam("after"), notes.c.key < bindparam("past"))
    .order_by(notes.c.key)
    .limit(bindparam("most"))
)
_ADD = insert(notes)
_CHANGE = update(notes).where(_this)
_REMOVE = delete(notes).where(_this)
_TAKE = _REMOVE.where(_fresh).returning(notes.c.value)


def put(tx: Tx, channel: str, changes: Iterable[Note]) -> None:
    for note in changes:
        expires_at = None if note.seconds is None else tx.now + note.seconds
        values = {"value": note.value, "address": note.chat, "expires_at": expires_at}
        if note.value is None:
            tx.run(_REMOVE, on=channel, name=note.key)
        elif not tx.run(_CHANGE, on=channel, name=note.key, **values):
            tx.run(_ADD, channel=channel, key=note.key, **values)


def under(tx: Tx, channel: str, prefix: str, after: str = "", most: int = 0) -> dict[str, str]:
    ours = {"on": channel, "past": prefix + "\U0010ffff", "now": tx.now}
    if most:
        rows = tx.all(_PAGE, after=prefix + after, most=most, **ours)
    else:
        rows = tx.all(_UNDER, first=prefix, **ours)
    return {key.removeprefix(prefix): value for key, value in rows}


@dataclass(frozen=True)
class ChannelNotes:
    """A note is one row, so none of this keeps a cluster's other nodes waiting."""

    database: Database
    channel: str

    async def get(self, key: str) -> str | None:
        row = await self.database.read(
            lambda tx: tx.first(_GET, on=self.channel, name=key, now=tx.now)
        )
        return row[0] if row else None

    async def under(self, prefix: str, *, after: str = "", most: int = 0) -> dict[str, str]:
        return await self.database.read(under, self.channel, prefix, after, most)

    async def take(self, key: str) -> str | None:
        rows = await self.database.within(
            Scope(), lambda tx: tx.all(_TAKE, on=self.channel, name=key, now=tx.now)
        )
        return rows[0][0] if rows else None

    async def put(self, *changes: Note) -> None:
        # Under its chat's lock, as when it is accepted, or two batches could deadlock on the rows.
        places = {f"{self.channel}:{note.chat}" for note in changes if note.chat}
        await self.database.within(Scope(places=[*places]), put, self.channel, changes)
