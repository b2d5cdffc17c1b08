"""The names of accounts and groups, from wherever each was learnt."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, and_, exists, literal, select

from channels.protocol import Note
from gateway.store import notes, people, schema
from gateway.store.database import Tx

_KEY = "known as/"  # of a note. An empty one says that the platform would not tell
_DAYS_FOUND, _DAYS_REFUSED = 30, 1

_a, _h, _i, _n = schema.admissions.c, schema.chats.c, schema.identities.c, schema.notes.c


def noted(channel: Any, address: Any) -> ColumnElement[bool]:
    """Picks the note that holds a name."""
    return and_(_n.channel == channel, _n.key == literal(_KEY).concat(address))


def known(tx: Tx, channel: str, addresses: Collection[str]) -> dict[str, str]:
    """Of those that have a name, or have been asked about."""
    keys = [_KEY + address for address in addresses]
    sources = (
        select(_n.address, _n.value).where(_n.channel == channel, _n.key.in_(keys)),
        *(
            select(address, c.name).where(
                c.channel == channel, address.in_(addresses), c.name != ""
            )
            for c, address in ((_a, _a.address), (_i, _i.account))
        ),
    )
    return {row[0]: row[1] for source in sources for row in tx.all(source)}


def wanted(tx: Tx, channel: str, configured: Collection[str], most: int) -> list[str]:
    """Those with no name that have not been asked about."""
    found = sorted(set(configured) - known(tx, channel, configured).keys())[:most]
    for c, address, nameless in (
        (_a, _a.address, _a.name == ""),
        (_i, _i.account, _i.name == ""),
        (_h, _h.address, _h.is_group & _h.peer_id.is_not(None)),
    ):
        unasked = ~exists().where(noted(channel, address))
        rows = select(address).distinct().where(c.channel == channel, nameless, unasked)
        found += [row[0] for row in tx.all(rows.limit(most))]
    return list(dict.fromkeys(found))[:most]


def keep(tx: Tx, channel: str, address: str, name: str) -> None:
    days = _DAYS_FOUND if name else _DAYS_REFUSED
    notes.put(tx, channel, [Note(_KEY + address, name, address, days * 86400)])
    if (person := people.find(tx, channel, address)) and not person.name:
        people.meet(tx, channel, address, name, "")
