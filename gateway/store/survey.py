"""What the operator's lists read. Nothing here writes, and each page is found by its key."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from sqlalchemy import ColumnElement, Index, Select, func, or_, select, tuple_

from gateway.store import spending
from gateway.store.database import Tx
from gateway.store.names import noted
from gateway.store.schedules import schedules
from gateway.store.schema import (
    ASIDE,
    DUE,
    admissions,
    cards,
    chats,
    conversations,
    identities,
    inbox,
    links,
    notes,
    outbox,
    peers,
    people,
    turns,
)
from gateway.store.workflows import runs

Index("identities_person", identities.c.person_id)

Rows = Sequence[Any]

_a, _c, _h, _i, _o, _p = admissions.c, conversations.c, chats.c, identities.c, outbox.c, peers.c
_where = (_h.channel + ":" + _h.address).label("chat")
_admitted = (_a.channel == _h.channel) & (_a.address == _h.address)


def _count(source: Any, *conditions: ColumnElement[bool]) -> Any:
    return select(func.count()).select_from(source).where(*conditions).scalar_subquery()


_COUNTS = select(
    _count(peers).label("peers"),
    _count(conversations).label("conversations"),
    _count(admissions, _a.state == "pending").label("pairing_requests"),
    _count(inbox, inbox.c.turn_id.is_(None)).label("queued"),
    _count(turns, turns.c.state.in_(DUE)).label("running_turns"),
    _count(turns, turns.c.state.in_(ASIDE)).label("waiting_turns"),
    _count(cards).label("cards"),
    _count(outbox, _o.state == "waiting").label("unsent"),
    _count(outbox, _o.state == "held").label("held"),
    _count(outbox, _o.state == "dead").label("dead_letters"),
    _count(schedules).label("schedules"),
)
_person_name = select(func.max(_i.name)).where(_i.person_id == _p.person_id).scalar_subquery()
_noted = noted(_h.channel, _h.address)
_chat_names = (
    select(func.max(name)).where(of_chat, _h.peer_id == _p.id, name != "").scalar_subquery()
    for name, of_chat in ((notes.c.value, _noted), (_a.name, _admitted))
)
_name = func.coalesce(func.nullif(_person_name, ""), *_chat_names, "").label("name")
_PEERS = select(peers, _name, _count(conversations, _c.peer_id == _p.id).label("conversations"))
_PLACES = (
    select(_h.peer_id, _h.channel, _h.address, func.max(_c.active_at).label("active_at"))
    .select_from(chats.outerjoin(conversations, _c.id == _h.conversation_id))
    .group_by(_h.peer_id, _h.channel, _h.address)
    .order_by(_h.peer_id, _h.channel, _h.address)
)
_CONVERSATIONS = (
    select(
        *_c["id", "peer_id", "role", "workspace", "head", "brief", "parent_id", "created_at"],
        *_c["active_at", "input_tokens", "output_tokens", "cached_tokens"],
        _where,
        _h.is_group,
        _h.conversation_id.label("current"),
    )
    .select_from(conversations.outerjoin(chats, _h.id == _c.chat_id))
    .where(_c.peer_id != 0)  # or it is being erased
)
_CARDS = select(cards, _where, _h.peer_id).join(chats, _h.id == cards.c.chat_id)
_DEAD = (
    select(*_o["id", "error", "created_at"], _where, _h.peer_id)
    .join(chats, _h.id == _o.chat_id)
    .where(_o.state == "dead")
)
_r = runs.c
_RUNS = select(
    *_r["id", "uid", "workflow", "state", "tries", "conversation_id", "created_at", "ended_at"]
)


def newest(tx: Tx, rows: Select[*tuple[Any, ...]], key: Any, before: int, most: int) -> Rows:
    return tx.all(rows.where(key < before).order_by(key.desc()).limit(most))


def counts(tx: Tx) -> dict[str, int]:
    return dict(tx.first(_COUNTS)._asdict())


def peers_page(tx: Tx, before: int, most: int, search: str = "") -> Rows:
    rows = _PEERS
    if search:
        persons = select(_i.person_id).where(_i.name.icontains(search, autoescape=True))
        places = select(_h.peer_id).where(_where.icontains(search, autoescape=True))
        groups = select(_h.peer_id).join(admissions, _admitted)
        groups = groups.where(_a.is_group, _a.name.icontains(search, autoescape=True))
        titled = select(_h.peer_id).where(
            _h.is_group, _noted, notes.c.value.icontains(search, autoescape=True)
        )
        by_chat = (_p.id.in_(each) for each in (places, groups, titled))
        rows = rows.where(or_(_p.person_id.in_(persons), *by_chat))
    return newest(tx, rows, _p.id, before, most)


def places(tx: Tx, peer_ids: Sequence[int]) -> Rows:
    return tx.all(_PLACES.where(_h.peer_id.in_(peer_ids)))


def names(tx: Tx, peer_ids: Sequence[int | None]) -> dict[int | None, str]:
    return {row.id: row.name for row in tx.all(select(_p.id, _name).where(_p.id.in_(peer_ids)))}


def peers_of(tx: Tx, persons: Sequence[int]) -> dict[int, int]:
    rows = tx.all(select(_p.person_id, _p.id).where(_p.person_id.in_(persons)))
    return {row.person_id: row.id for row in rows}


def peers_by_role(tx: Tx) -> dict[str, int]:
    counted = select(_p.role, func.count()).where(_p.role.is_not(None)).group_by(_p.role)
    return {row[0]: row[1] for row in tx.all(counted)}


def admissions_page(tx: Tx, states: Sequence[str], after: tuple[str, str], most: int) -> Rows:
    later = tuple_(_a.channel, _a.address) > after
    rows = select(admissions).where(_a.state.in_(states), later)
    return tx.all(rows.order_by(_a.channel, _a.address).limit(most))


def links_page(tx: Tx, after: tuple[str, str], most: int) -> Rows:
    key = links.c["channel", "account"]
    rows = select(*key, links.c.host_channel, links.c.host_account).where(tuple_(*key) > after)
    return tx.all(rows.order_by(*key).limit(most))


def conversations_page(tx: Tx, before: int, most: int, peer: int | None = None) -> Rows:
    rows = _CONVERSATIONS.where(_c.peer_id == peer) if peer else _CONVERSATIONS
    return newest(tx, rows, _c.id, before, most)


def title(tx: Tx, root: int) -> str:
    row = tx.first(select(_c.title).where(_c.id == root))
    return (row and row.title) or ""


def cards_page(tx: Tx, before: tuple[float, str], most: int, kind: str | None) -> Rows:
    rows = _CARDS.where(tuple_(cards.c.created_at, cards.c.id) < before)
    if kind:  # nobody's text can match, since its quotes are escaped
        rows = rows.where(cards.c.body.contains(f'"body":{{"type":"{kind}"'))
    return tx.all(rows.order_by(cards.c.created_at.desc(), cards.c.id.desc()).limit(most))


def dead_page(tx: Tx, before: int, most: int) -> Rows:
    ids = newest(tx, select(_o.id).where(_o.state == "dead"), _o.id, before, most)
    return tx.all(_DEAD.where(_o.id.in_([row.id for row in ids])).order_by(_o.id.desc()))


def dead_body(tx: Tx, mail_id: int) -> str | None:
    row = tx.first(select(_o.body).where(_o.id == mail_id, _o.state == "dead"))
    return row.body if row else None


def runs_page(tx: Tx, name: str, states: Sequence[str], before: int, most: int) -> Rows:
    wanted = select(_r.id).where(_r.state.in_(states), _r.workflow == name)
    ids = [row.id for row in newest(tx, wanted, _r.id, before, most)]
    return tx.all(_RUNS.where(_r.id.in_(ids)).order_by(_r.id.desc()))


def payers(tx: Tx, groups: bool, after: int, most: int) -> list[int]:
    """The ids of groups' peers, or of people."""
    ids = select(_p.id).where(_p.person_id.is_(None)) if groups else select(people.c.id)
    key = ids.selected_columns[0]
    return [row.id for row in tx.all(ids.where(key > after).order_by(key).limit(most))]


def costliest(tx: Tx, today: date, groups: bool, ids: Sequence[int], most: int) -> Rows:
    """Dollars, tokens and id of those among some `payers` who have used most this month."""
    s, month = spending.spending.c, spending.number(today) - today.day
    who, other = (s.peer_id, s.person_id) if groups else (s.person_id, s.peer_id)
    among = who.in_(ids) if groups else who.between(ids[0], ids[-1])
    sums = func.sum(s.dollars), func.sum(s.input_tokens + s.output_tokens)
    rows = select(*sums, who).where(
        s.day.in_(range(month + 1, month + 32)), among, other == spending.ALL, s.carried_from == 0
    )
    return tx.all(rows.group_by(who).order_by(*(each.desc() for each in sums), who).limit(most))
