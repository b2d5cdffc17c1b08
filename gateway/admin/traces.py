"""Each turn as a timeline, worked out from when its entries were stored. It holds no text."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, json

from gateway.admin.calls import Call, Id, One, Page, Paged, Time, found
from gateway.admin.conversations import Source, source_of
from gateway.store import deliveries, survey, traces
from gateway.store.database import Tx
from gateway.store.outbox import Post
from runtime.entries import Usage

_AT_ONCE = 20  # entries


class Turn(Struct):
    id: int
    conversation: int
    peer: int
    name: Annotated[str, Meta(description="The peer's")]
    chat: str | None
    source: Source
    is_command: bool
    parent: Annotated[int | None, Meta(description="The turn that started it")]
    state: Literal["running", "waiting", "parked", "ready", "done"]
    failure: str | None
    started_at: Time
    ended_at: Time | None


class Filter(Paged):
    peer: Id | None = None
    conversation: Id | None = None
    only: Literal["failed", "unfinished"] | None = None


class Span(Struct):
    kind: Literal["input", "recall", "model", "summary", "approval", "question", "tool", "delivery"]
    name: Annotated[str, Meta(description="The model, the tool, or what was delivered")]
    status: Annotated[
        str,
        Meta(
            description="ok, error, unknown, cut_off, approved, denied or open; for a delivery "
            "sent, waiting, held or dead; for a model, also why the turn failed"
        ),
    ]
    started_at: Time
    ended_at: Annotated[Time | None, Meta(description="None while it lasts")]
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0


class Trace(Struct):
    turn: Turn
    spans: list[Span]
    children: list[Turn]
    input_tokens: int
    output_tokens: int
    cached_tokens: int


class _Call(Struct):
    id: str
    name: str


class _Outline(Struct):
    """Of any entry. Text has no field here, so it cannot get into a trace."""

    type: str
    call: str | _Call = ""
    calls: tuple[_Call, ...] = ()
    model: str = ""
    usage: Usage = Usage()
    cut_off: bool = False
    status: str = "ok"
    approved: bool = False


_outline = json.Decoder(_Outline).decode


async def list_traces(call: Call, asked: Filter) -> Page[Turn]:
    """Turns, newest first."""

    def read(tx: Tx) -> Page[Turn]:
        wanted = asked.peer, asked.conversation, asked.only
        ids = asked.page(traces.page(tx, asked.number(), asked.limit + 1, *wanted), int, str)
        return Page(_turns(tx, traces.with_ids(tx, ids.items)), ids.next)

    return await call.database.read(read)


async def get_trace(call: Call, asked: One) -> Trace:
    """A turn's model calls, tools, waits and deliveries, and the turns of its children."""

    def read(tx: Tx) -> tuple[Turn, list[Turn], list[Span]]:
        row = found(next(iter(traces.with_ids(tx, [asked.id])), None), f"turn {asked.id}")
        children = traces.with_ids(tx, traces.children(tx, row.id))[::-1]
        turn, *others = _turns(tx, [row, *children])
        return turn, others, _deliveries(tx, row)

    turn, children, sends = await call.database.read(read)
    steps, after = list[tuple[float, _Outline]](), 0
    while rows := await call.database.read(traces.entries_of, turn.id, after, _AT_ONCE):
        steps += [(row.at, _outline(row.body)) for row in rows]
        after = rows[-1].number
    spans = sorted([*_timeline(turn, steps), *sends], key=lambda span: span.started_at)
    return Trace(
        turn,
        spans,
        children,
        sum(span.input_tokens for span in spans),
        sum(span.output_tokens for span in spans),
        sum(span.cached_tokens for span in spans),
    )


def _turns(tx: Tx, rows: Sequence[Any]) -> list[Turn]:
    names = survey.names(tx, [row.peer_id for row in rows])
    return [
        Turn(
            row.id,
            row.conversation_id,
            row.peer_id,
            names.get(row.peer_id, ""),
            row.chat,
            source_of(row.brief),
            row.ordered,
            row.parent_turn,
            row.state,
            row.failure,
            row.started_at,
            row.ended_at,
        )
        for row in rows
    ]


def _deliveries(tx: Tx, turn: Any) -> list[Span]:
    sent = deliveries.of_turn(tx, turn.id)
    return [Span("delivery", row.kind, "sent", row.created_at, row.sent_at) for row in sent] + [
        Span("delivery", json.decode(row.body, type=Post).kind, row.state, row.created_at, None)
        for row in traces.owed(tx, turn)
    ]


def _timeline(turn: Turn, steps: Sequence[tuple[float, _Outline]]) -> list[Span]:
    """A step begins when the one before it was stored. What is stored together ran together."""
    spans, unanswered = list[Span](), dict[str, str]()
    began = last = turn.started_at
    for at, entry in steps:
        if entry.type == "input":
            spans.append(Span("input", "", "ok", at, at))
            if unanswered:  # it does not interrupt them
                continue
        if at != last:
            began, last = min(last, at), at
        tool = unanswered.get(entry.call, "") if isinstance(entry.call, str) else ""
        match entry.type:
            case "reply":
                tokens = entry.usage.input, entry.usage.output, entry.usage.cached
                status = "cut_off" if entry.cut_off else "ok"
                spans.append(Span("model", entry.model, status, began, at, *tokens))
                unanswered = {call.id: call.name for call in entry.calls}
            case "order" if isinstance(entry.call, _Call):
                unanswered = {entry.call.id: entry.call.name}
            case "recalled":
                spans.append(Span("recall", "", "ok", began, at))
            case "summary":
                spans.append(Span("summary", "", "ok", began, at))
            case "decision":
                verdict = "approved" if entry.approved else "denied"
                spans.append(Span("approval", tool, verdict, began, at))
            case "answer":
                spans.append(Span("question", tool, "ok", began, at))
            case "result":
                spans.append(Span("tool", tool, entry.status, began, at))
                unanswered.pop(str(entry.call), None)
            case "ended":
                last = began
    status = turn.failure or "open"
    spans += [Span("tool", name, status, last, turn.ended_at) for name in unanswered.values()]
    if not unanswered and not turn.is_command and (turn.failure or turn.state == "running"):
        spans.append(Span("model", "", status, last, turn.ended_at))
    return spans
