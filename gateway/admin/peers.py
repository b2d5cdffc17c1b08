"""Whom the bot talks to."""

from collections import defaultdict
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from channels.events import Chat
from gateway.access import granted, standing
from gateway.admin.calls import Call, One, Page, Paged, Time, Word, found
from gateway.config.model import Config
from gateway.config.workflows import WORKFLOW
from gateway.store import chats, survey
from gateway.store.database import Tx


class Peer(Struct):
    id: int
    name: str
    kind: Literal["person", "group", "workflow"]
    chats: Annotated[list[str], Meta(description="Each as CHANNEL:ID")]
    trust: Annotated[Literal["owner", "member"] | None, Meta(description="None: no access now")]
    conversations: int
    active_at: Annotated[Time | None, Meta(description="In a current conversation")]
    # Each is none for the default.
    model: str | None
    role: str | None
    workspace: str | None
    approval: str | None
    timezone: str | None


class Search(Paged):
    search: Annotated[Word, Meta(description="Part of a name or of a CHANNEL:ID")] = ""


async def list_peers(call: Call, asked: Search) -> Page[Peer]:
    """People, groups and workflows that have used the bot, newest first."""

    def read(tx: Tx) -> list[Peer]:
        rows = survey.peers_page(tx, asked.number(), asked.limit + 1, asked.search.strip())
        return _peers(tx, call.config, rows)

    return asked.page(await call.database.read(read), lambda peer: peer, lambda peer: peer.id)


async def get_peer(call: Call, asked: One) -> Peer:
    """One peer."""
    peers = await call.database.read(
        lambda tx: _peers(tx, call.config, survey.peers_page(tx, asked.id + 1, 1))
    )
    return found(next((peer for peer in peers if peer.id == asked.id), None), f"peer {asked.id}")


def _peers(tx: Tx, config: Config, rows: survey.Rows) -> list[Peer]:
    places = defaultdict(list)
    for place in survey.places(tx, [row.id for row in rows]):
        places[place.peer_id].append(place)
    return [_peer(tx, config, row, places[row.id]) for row in rows]


def _peer(tx: Tx, config: Config, row: Any, places: list[Any]) -> Peer:
    is_group, trusts = row.person_id is None, set[str | None]()
    for _, channel, address, _ in (p for p in places if p.channel in config.channels):
        if is_group:
            known = chats.addresses(tx, channel, address)
            trusts |= {granted(tx, config, channel, each) for each in known}
        elif seat := standing(tx, config, channel, Chat(address), address):
            trusts.add(seat[0])
    is_flow = bool(config.workflows) and any(place.channel == WORKFLOW for place in places)
    return Peer(
        row.id,
        row.name,
        "group" if is_group else "workflow" if is_flow else "person",
        [f"{place.channel}:{place.address}" for place in places],
        "owner" if "owner" in trusts else "member" if "member" in trusts else None,
        row.conversations,
        max((place.active_at for place in places if place.active_at), default=None),
        row.model,
        row.role,
        row.workspace,
        row.approval,
        row.timezone,
    )
