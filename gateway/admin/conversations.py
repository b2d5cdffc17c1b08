"""Conversations. Only `open_conversation` gives any of their words."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, json

from gateway.admin.calls import Call, Id, One, Page, Paged, Time, found
from gateway.store import conversations, survey
from gateway.store.conversations import Brief
from gateway.store.database import Tx
from runtime import entries
from runtime.redact import Redactor

_AT_ONCE = 10  # entries, which can hold pictures
_PAGE_SIZE = 1 << 20  # characters, after which a page ends early

Source = Annotated[str, Meta(description="chat, parent, command, schedule or workflow")]


class Conversation(Struct):
    id: int
    peer: int
    name: Annotated[str, Meta(description="The peer's")]
    chat: str | None
    is_group: bool
    source: Source
    current: bool
    branch_of: int | None
    role: str | None
    workspace: str | None
    entries: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    created_at: Time
    active_at: Time | None


class OfPeer(Paged):
    peer: Id | None = None


class Opening(Paged):
    id: Id


class Line(Struct):
    number: int
    turn: int
    kind: Literal["input", "note", "reply", "call", "result", "summary", "ended"]
    name: Annotated[str, Meta(description="The speaker, model, tool, file or reason")]
    text: str


class Transcript(Struct):
    title: str
    items: Annotated[list[Line], Meta(description="Oldest first")]
    next: str | None


async def list_conversations(call: Call, asked: OfPeer) -> Page[Conversation]:
    """Newest first, with neither titles nor text."""
    listed = await call.database.read(_read, asked.number(), asked.limit + 1, asked.peer)
    return asked.page(listed, lambda each: each, lambda each: each.id)


async def get_conversation(call: Call, asked: One) -> Conversation:
    """One conversation, with neither title nor text."""
    return await call.database.read(_one, asked.id)


async def open_conversation(call: Call, asked: Opening) -> Transcript:
    """Read a page of a conversation's text. Each call is written to the audit log first."""

    def begin(tx: Tx) -> tuple[int, str]:
        _one(tx, asked.id)
        conversation = conversations.get(tx, asked.id)
        return conversation.head, survey.title(tx, conversation.root)

    def read(tx: Tx, after: int, until: int) -> list[entries.Recorded]:
        _one(tx, asked.id)  # it may have been erased since
        return conversations.read(tx, asked.id, after, until)

    done, lines, tools = asked.number(0), list[Line](), dict[str, str]()
    head, title = await call.act(asked.id, begin)
    last = min(head, done + asked.limit)
    while done < last and sum(len(line.text) for line in lines) < _PAGE_SIZE:
        after, done = done, min(done + _AT_ONCE, last)
        for number, turn, entry in await call.database.read(read, after, done):
            lines += [Line(number, turn, *said) for said in _said(entry, tools, call.config.redact)]
    return Transcript(title, lines, str(done) if done < head else None)


def source_of(brief: str | None) -> str:
    return json.decode(brief, type=Brief).source if brief else "chat"


def _one(tx: Tx, wanted: int) -> Conversation:
    nearest = _read(tx, wanted + 1, 1, None)
    return found(next((c for c in nearest if c.id == wanted), None), f"conversation {wanted}")


def _read(tx: Tx, before: int, most: int, peer: int | None) -> list[Conversation]:
    rows = survey.conversations_page(tx, before, most, peer)
    names = survey.names(tx, [row.peer_id for row in rows])
    return [
        Conversation(
            row.id,
            row.peer_id,
            names.get(row.peer_id, ""),
            row.chat,
            bool(row.is_group),
            source_of(row.brief),
            row.current == row.id,
            row.parent_id,
            row.role,
            row.workspace,
            row.head,
            row.input_tokens,
            row.output_tokens,
            row.cached_tokens,
            row.created_at,
            row.active_at,
        )
        for row in rows
    ]


def _said(
    entry: entries.Entry, tools: dict[str, str], redact: Redactor
) -> Iterator[tuple[Any, str, str]]:
    match entry:
        case entries.Input():
            yield "input", entry.speaker, entry.text
            if entry.quote:
                yield "note", entry.quote_author, entry.quote
            yield from (("note", "", note) for note in entry.notes)
            yield from (("note", file.name, file.text) for file in entry.enclosures)
        case entries.Recalled():
            yield "note", "", entry.text
        case entries.Reply() | entries.Order():
            if isinstance(entry, entries.Reply) and entry.text:
                yield "reply", entry.model, entry.text
            for call in entry.calls if isinstance(entry, entries.Reply) else [entry.call]:
                tools[call.id] = call.name
                yield "call", call.name, redact(call.arguments)  # before it is escaped again
        case entries.Result():
            yield "result", tools.get(entry.call, ""), entry.text
        case entries.Summary():
            yield "summary", "", entry.text
        case entries.Ended():
            yield "ended", entry.reason, entry.detail
