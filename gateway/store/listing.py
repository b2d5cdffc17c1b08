"""A peer's conversations as a person is shown them. A branch goes by its root's title."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json
from sqlalchemy import bindparam, exists, func, select, text, update

from gateway.store.database import Tx
from gateway.store.schema import conversations, entries


class Listed(NamedTuple):
    id: int
    title: str  # a model's, or else the first words
    is_branch: bool
    at: float


_c, _e = conversations.c, entries.c
_root = conversations.alias("root")
_is_input = _e.body.startswith('{"type":"input"')
_when = func.coalesce(_c.active_at, _c.created_at)
_shown = (
    select(_c.id, _root.c.id, _root.c.title, _when)
    .join(_root, _root.c.id == func.coalesce(_c.root_id, _c.id))
    .where(_c.peer_id == bindparam("peer"), _c.brief.is_(None))
    .where(exists().where(_e.conversation_id == _root.c.id, _is_input))  # not commands alone
    .order_by(_when.desc(), _c.id.desc())
)
_PAGE = _shown.limit(bindparam("most")).offset(bindparam("skipped"))
_AMONG = _shown.where(_c.id.in_(bindparam("ids", expanding=True))).limit(bindparam("most"))
_TITLES = select(_c.id, _c.title).where(_c.peer_id == bindparam("peer"), _c.title != "")
_OPENING = (
    select(func.substr(_e.body, text("1"), text("2000")))  # it may go on for megabytes
    .where(_e.conversation_id == bindparam("conversation"), _is_input)
    .order_by(_e.number)
    .limit(1)
)
_NAME = update(conversations).where(_c.id == bindparam("conversation"))
_CLAIM = _NAME.where(_c.title.is_(None)).values(title="")


def page(tx: Tx, peer_id: int, skipped: int, most: int) -> list[Listed]:
    """The last used first. No errand is among them."""
    return [_listed(tx, row) for row in tx.all(_PAGE, peer=peer_id, skipped=skipped, most=most)]


def among(tx: Tx, peer_id: int, ids: Sequence[int], most: int) -> list[Listed]:
    return [_listed(tx, row) for row in tx.all(_AMONG, peer=peer_id, ids=ids, most=most)]


def get(tx: Tx, peer_id: int, conversation_id: int) -> Listed | None:
    return next(iter(among(tx, peer_id, [conversation_id], 1)), None)


def titles(tx: Tx, peer_id: int) -> dict[int, str]:
    return {row.id: row.title for row in sorted(tx.all(_TITLES, peer=peer_id))}


def claim_title(tx: Tx, root: int) -> bool:
    """True once, whatever then comes of the call."""
    return bool(tx.run(_CLAIM, conversation=root))


def set_title(tx: Tx, root: int, title: str) -> None:
    tx.run(_NAME, conversation=root, title=title)


def _listed(tx: Tx, row: Any) -> Listed:
    own, root, title, at = row
    if not title:
        start = tx.first(_OPENING, conversation=root)[0]
        title = from_json(start, allow_partial="trailing-strings").get("text", "")
    return Listed(own, title.strip() or "📎", own != root, at)
