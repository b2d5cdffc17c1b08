"""Conversations and their entries."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import Struct, json
from sqlalchemy import bindparam, func, insert, select, update

from gateway.store.database import Tx
from gateway.store.people import Peer
from gateway.store.schema import conversations, entries
from runtime.entries import Entry, Recorded, Reply, Summary, Usage

decode_entry = json.Decoder[Entry](Entry).decode


class Brief(Struct, frozen=True, omit_defaults=True):
    """What sets an errand apart from a chat's own conversation. This is a storage format."""

    source: str  # who is told when it ends: parent, command, schedule or workflow
    label: str = ""  # names it on its cards
    instructions: str = ""  # for its system prompt
    model: str = ""
    # Each of these only takes away.
    roles: tuple[str, ...] = ()  # those of its ancestors
    tools: tuple[str, ...] | None = None  # the names of tools, skills and MCP servers
    withheld: tuple[str, ...] = ()
    depth: int = 0  # how many models stand between it and a person
    background: bool = True  # the chat goes on meanwhile
    origin: int = 0  # the turn that the work began with, under which checkpoints are kept
    doubted: tuple[str, ...] = ()  # tools whose outcome an ancestor lost


class Conversation(NamedTuple):
    id: int
    peer_id: int
    chat_id: int
    role: str | None
    workspace: str | None
    head: int
    epoch: int
    floor: int
    digested: int
    active_at: float | None
    root: int  # itself, unless it is a branch or a child
    brief: Brief | None


_c, _e = conversations.c, entries.c
_decode_brief = json.Decoder(Brief).decode
_columns = (*_c[Conversation._fields[:-2]], func.coalesce(_c.root_id, _c.id), _c.brief)
_this = _c.id == bindparam("conversation")
_ADD = insert(conversations)
_GET = select(*_columns).where(_this)
_CHANGE = update(conversations).where(_this)
_CLAIM = _CHANGE.values(epoch=_c.epoch + 1).returning(*_columns)
_EXTEND = _CHANGE.where(_c.epoch == bindparam("claimed")).values(
    input_tokens=_c.input_tokens + bindparam("read"),
    output_tokens=_c.output_tokens + bindparam("written"),
    cached_tokens=_c.cached_tokens + bindparam("reused"),
)
_EPOCHS = select(_c.id, _c.epoch).where(_c.id.in_(bindparam("ids", expanding=True)))
_USAGE = select(_c.input_tokens, _c.output_tokens, _c.cached_tokens).where(_this)
_PARENT = select(_c.parent_id, _c.forked_at).where(_this)
_ADD_ENTRY = insert(entries)
_within = (
    _e.conversation_id == bindparam("conversation"),
    _e.number > bindparam("after"),
    _e.number <= bindparam("until"),
)
_READ = select(_e.number, _e.turn_id, _e.body).where(*_within).order_by(_e.number)
_READ_TURNS = _READ.where(_e.turn_id.in_(bindparam("turns", expanding=True)))
_newest_first = _READ.order_by(None).order_by(_e.number.desc())
_LAST_SUMMARY = _newest_first.where(_e.body.startswith('{"type":"summary"')).limit(1)
_INPUTS = _newest_first.where(_e.body.startswith('{"type":"input"')).limit(bindparam("most"))


def start(tx: Tx, chat_id: int, peer: Peer) -> int:
    scope = {"role": peer.role, "workspace": peer.workspace}
    return tx.insert(_ADD, peer_id=peer.id, chat_id=chat_id, created_at=tx.now, **scope)


def start_errand(tx: Tx, chat_id: int, peer: Peer, brief: Brief, root: int | None) -> int:
    conversation_id = start(tx, chat_id, peer)
    tx.run(_CHANGE, conversation=conversation_id, brief=json.encode(brief).decode(), root_id=root)
    return conversation_id


def branch(tx: Tx, parent: Conversation, until: int) -> int:
    """A new conversation with the parent's entries up to a number. The parent stays whole."""
    spans = _spans(tx, parent.id, 0, until)
    floor = next((row[0] for span in spans if (row := tx.first(_LAST_SUMMARY, **span))), 0)
    child = start(tx, parent.chat_id, Peer(parent.peer_id, None, parent.role, parent.workspace))
    numbers = {"head": until, "forked_at": until, "digested": until, "floor": floor}
    tx.run(_CHANGE, conversation=child, parent_id=parent.id, root_id=parent.root, **numbers)
    return child


def get(tx: Tx, conversation_id: int) -> Conversation:
    return _conversation(tx.first(_GET, conversation=conversation_id))


def claim(tx: Tx, conversation_id: int) -> Conversation:
    """Become the only one who can append. Whoever could before is fenced off."""
    return _conversation(tx.all(_CLAIM, conversation=conversation_id)[0])


def epochs(tx: Tx, ids: Sequence[int]) -> dict[int, int]:
    return {row.id: row.epoch for row in tx.all(_EPOCHS, ids=ids)}


def append(tx: Tx, held: Conversation, turn_id: int, added: Sequence[Entry]) -> Conversation | None:
    """None, with nothing written, if the claim has been lost."""
    usage, floor = Usage(), held.floor
    for number, entry in enumerate(added, held.head + 1):
        usage = entry.usage if isinstance(entry, Reply) else usage
        floor = number if isinstance(entry, Summary) else floor
    after = held._replace(head=held.head + len(added), floor=floor)
    tokens = {"read": usage.input, "written": usage.output, "reused": usage.cached}
    times = {"active_at": tx.now, "stirred_at": None if held.brief else tx.now}
    ours = {"conversation": held.id, "claimed": held.epoch}
    if not tx.run(_EXTEND, head=after.head, floor=floor, **ours, **tokens, **times):
        return None
    for number, entry in enumerate(added, held.head + 1):
        values = {"turn_id": turn_id, "body": json.encode(entry).decode(), "at": tx.now}
        tx.run(_ADD_ENTRY, conversation_id=held.id, number=number, **values)
    return after


def read(
    tx: Tx, conversation_id: int, after: int, until: int, turns: Sequence[int] | None = None
) -> list[Recorded]:
    """The entries between two numbers, inherited ones included."""
    statement = _READ if turns is None else _READ_TURNS
    spans = reversed(list(_spans(tx, conversation_id, after, until)))
    rows = itertools.chain(*(tx.all(statement, turns=turns, **span) for span in spans))
    return [Recorded(number, turn, decode_entry(body)) for number, turn, body in rows]


def requests(tx: Tx, conversation: Conversation, most: int) -> dict[int, list[Recorded]]:
    """What people said in its last turns, by turn and oldest first: `most` messages at most."""
    rows: list[Any] = []
    for span in _spans(tx, conversation.id, 0, conversation.head):
        rows += tx.all(_INPUTS, most=most + 1 - len(rows), **span)
    cut = rows.pop().turn_id if len(rows) > most else None
    by_turn: dict[int, list[Recorded]] = {}
    for number, turn, body in reversed(rows):
        if turn != cut:
            by_turn.setdefault(turn, []).append(Recorded(number, turn, decode_entry(body)))
    return by_turn


def load(tx: Tx, conversation: Conversation, known: int = 0) -> list[Recorded]:
    """What a history needs that has the first `known` entries: no more than a window's worth."""
    if known >= conversation.head:
        return []
    if known or not conversation.floor:
        if conversation.root != conversation.id:  # it may have inherited some
            return read(tx, conversation.id, known, conversation.head)
        own = tx.all(_READ, conversation=conversation.id, after=known, until=conversation.head)
        return [Recorded(number, turn, decode_entry(body)) for number, turn, body in own]
    newest = read(tx, conversation.id, conversation.floor - 1, conversation.head)
    summary = newest[0].entry
    assert isinstance(summary, Summary)
    if not summary.unfinished:
        return newest
    span = summary.since - 1, conversation.floor - 1
    return read(tx, conversation.id, *span, summary.unfinished) + newest


def usage(tx: Tx, conversation_id: int) -> Usage:
    return Usage(*tx.first(_USAGE, conversation=conversation_id))


def _spans(tx: Tx, conversation_id: int, after: int, until: int) -> Iterator[dict[str, int]]:
    """Where the entries are stored, newest first."""
    while conversation_id and after < until:
        yield {"conversation": conversation_id, "after": after, "until": until}
        conversation_id, forked_at = tx.first(_PARENT, conversation=conversation_id)
        until = min(until, forked_at)


def _conversation(row: Any) -> Conversation:
    return Conversation._make([*row[:-1], _decode_brief(row[-1]) if row[-1] else None])
