"""Open cards."""

import math
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, json, structs

from channels.catalogue import voice
from gateway import admission
from gateway.admin.calls import (
    Asked,
    Call,
    Changed,
    Content,
    Page,
    Paged,
    Part,
    Refused,
    Time,
    Word,
    bad_key,
    found,
)
from gateway.cards import lifecycle, view
from gateway.cards.kinds import Approval, Asking, Face, Knock, Outcome
from gateway.store import cards, chats, conversations, survey, traces, turns
from gateway.store.database import Tx
from runtime.entries import Decision, Order, Reply

Kind = Literal["approval", "question", "knock", "merge", "picker", "menu"]


class Card(Struct):
    id: str
    kind: Kind
    chat: Annotated[str, Meta(description="Where it is shown")]
    peer: int | None
    name: Annotated[str, Meta(description="The peer's")]
    turn: int | None
    tool: Annotated[str, Meta(description="Of an approval")]
    asker: Annotated[str, Meta(description="Who it is about, if not the peer")]
    created_at: Time


class OfKind(Paged):
    kind: Kind | None = None


class OneCard(Asked):
    id: Word


class Verdict(OneCard):
    approved: bool
    reason: Annotated[str, Meta(max_length=2000, description="For the model, on a denial")] = ""


async def list_cards(call: Call, asked: OfKind) -> Page[Card]:
    """Cards that wait for an answer, newest first and without their content."""
    moment, _, card_id = asked.after.partition(":")
    try:
        before = float(moment or math.inf), card_id
    except ValueError:
        raise bad_key() from None

    def read(tx: Tx) -> Page[Card]:
        rows = survey.cards_page(tx, before, asked.limit + 1, asked.kind)
        names = survey.names(tx, [row.peer_id for row in rows])
        return asked.page(rows, lambda row: _card(row, names), lambda r: f"{r.created_at}:{r.id}")

    return await call.database.read(read)


async def open_card(call: Call, asked: OneCard) -> Content:
    """Read what a card asks, with all of an approval's arguments. This is logged."""

    def read(tx: Tx) -> Face:
        card = found(cards.get(tx, asked.id), "such card: it may have been answered")
        if isinstance(body := card.face.body, Approval) and card.turn_id:
            whole = body.arguments or _arguments(tx, card.turn_id, body.call)
            body = structs.replace(body, arguments=whole and call.config.redact(whole))
        return structs.replace(card.face, body=body)

    return content_of(await call.act(asked.id, read))


async def decide_card(call: Call, asked: Verdict) -> Changed:
    """Approve or deny one call, or a stranger's request. Approving widens nobody's rights."""

    def work(tx: Tx) -> None:
        card = found(cards.get(tx, asked.id), "such card: it may have been answered")
        body = card.face.body
        if isinstance(body, Knock) and body.channel in call.config.channels:
            address = chats.current_address(tx, body.channel, body.address)
            admitted: Literal["member"] | None = "member" if asked.approved else None
            admission.decide(tx, call.config, body.channel, address, admitted, _operator(card.face))
            return
        if not (isinstance(body, Approval) and card.turn_id):
            raise Refused(409, "Only the person who is asked can answer this card.")
        for copy in cards.about(tx, card.subject) if card.subject else [card]:
            outcome = Outcome("approved" if asked.approved else "denied", _operator(copy.face))
            lifecycle.close(tx, copy, outcome)
        turn, reason = turns.get(tx, card.turn_id), "" if asked.approved else asked.reason
        turns.hand_in(tx, turn, Decision(body.call, asked.approved, turn.person_id, reason=reason))

    await call.act(f"{asked.id} {'approved' if asked.approved else 'denied'}", work)
    return Changed()


def _operator(face: Face) -> str:
    return voice(face.language).text("admin.operator")


def _card(row: Any, names: dict[int | None, str]) -> Card:
    body, tool, asker = json.decode(row.body, type=Face).body, "", ""
    if isinstance(body, Approval):
        tool, asker = body.tool, body.asker
    elif isinstance(body, Knock):
        asker = f"{body.name} ({body.channel}:{body.address})"
    kind: Any = body.__struct_config__.tag
    name = names.get(row.peer_id, "")
    return Card(row.id, kind, row.chat, row.peer_id, name, row.turn_id, tool, asker, row.created_at)


def _arguments(tx: Tx, turn_id: int, call_id: str) -> str | None:
    """Those that were too long for the card."""
    for row in traces.newest_entries(tx, turn_id):
        match conversations.decode_entry(row.body):
            case Reply(calls=calls):
                return next((call.arguments for call in calls if call.id == call_id), None)
            case Order(call=call):
                return call.arguments
    return None


def content_of(face: Face) -> Content:
    body, parts = face.body, []
    if isinstance(body, Approval):
        named = json.decode(body.arguments or "{}")
        parts = [
            Part(view.visible(name), view.visible(_as_text(value))) for name, value in named.items()
        ]
    elif isinstance(body, Asking):
        answers = body.form.answers
        parts = [
            Part(f.label, _as_text(answers[f.name]) if f.name in answers else " | ".join(f.options))
            for f in body.form.fields
        ]
    return Content(view.title(face), parts)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) and value.strip() else json.encode(value).decode()
