"""Open cards, and dead letters."""

import asyncio
import math
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, json, structs

from channels.catalogue import voice
from channels.markdown.blocks import Block, Code, Paragraph, Table, plain
from gateway import admission
from gateway.admin.calls import (
    Asked,
    Call,
    Changed,
    Id,
    One,
    Page,
    Paged,
    Refused,
    Time,
    Word,
    bad_key,
    found,
)
from gateway.cards import lifecycle, view
from gateway.cards.kinds import Approval, Asking, Face, Knock, Outcome
from gateway.store import cards, chats, conversations, outbox, survey, traces, turns
from gateway.store.database import Tx
from gateway.store.outbox import Post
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


class Part(Struct):
    label: str
    text: str


class Content(Struct):
    title: str
    parts: list[Part]


class DeadLetter(Struct):
    id: int
    chat: str
    peer: int | None
    name: Annotated[str, Meta(description="The peer's")]
    error: str
    created_at: Time


class Replay(Asked):
    ids: Annotated[list[Id] | None, Meta(description="None is all of them")] = None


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

    return _content(await call.act(asked.id, read))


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


async def list_dead_letters(call: Call, asked: Paged) -> Page[DeadLetter]:
    """Messages that could not be delivered, newest first and without their content."""

    def read(tx: Tx) -> list[DeadLetter]:
        rows = survey.dead_page(tx, asked.number(), asked.limit + 1)
        names = survey.names(tx, [row.peer_id for row in rows])
        return [
            DeadLetter(r.id, r.chat, r.peer_id, names.get(r.peer_id, ""), r.error, r.created_at)
            for r in rows
        ]

    return asked.page(await call.database.read(read), lambda each: each, lambda each: each.id)


async def open_dead_letter(call: Call, asked: One) -> Content:
    """Read a message that could not be delivered. This is logged."""
    body = await call.act(asked.id, lambda tx: _dead_body(tx, asked.id))
    post = json.decode(call.config.redact(body), type=Post)
    if post.card:
        return _content(post.card)
    if post.file:
        return Content(post.file.name, [Part("", post.file.text)])
    return Content("", [Part("", post.markdown or "\n\n".join(map(_plain, post.blocks)))])


async def replay_dead_letters(call: Call, asked: Replay) -> Changed:
    """Send them again. If an id is not a dead letter's, none is sent."""

    def work(tx: Tx) -> int:
        if asked.ids is None:
            return outbox.revive(tx)
        for mail_id in (ids := sorted(set(asked.ids))):
            if not outbox.revive(tx, [mail_id]):
                raise _not_dead(mail_id)
        return len(ids)

    if len(asked.ids or ()) > 200:
        raise Refused(400, "Name 200 ids at most, or leave `ids` out for all.")
    target = "all" if asked.ids is None else " ".join(map(str, asked.ids))
    return Changed(await call.act(target, work))


async def drop_dead_letter(call: Call, asked: One) -> Changed:
    """Give a message up for good."""

    def work(tx: Tx) -> Post:
        post = json.decode(_dead_body(tx, asked.id), type=Post)
        if post.card and cards.get(tx, post.card.id):  # a typed yes could approve it unseen
            raise Refused(409, "It is a card that is still open. Replay it, or decide the card.")
        outbox.remove(tx, asked.id)
        return post

    if (file := (await call.act(asked.id, work)).file) and file.ref:
        await asyncio.to_thread((call.home.path / file.ref).unlink, missing_ok=True)
    return Changed()


def _not_dead(mail_id: int) -> Refused:
    return Refused(404, f"No undeliverable message has the id {mail_id}.")


def _dead_body(tx: Tx, mail_id: int) -> str:
    if (body := survey.dead_body(tx, mail_id)) is None:
        raise _not_dead(mail_id)
    return body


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


def _content(face: Face) -> Content:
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


def _plain(block: Block) -> str:
    if isinstance(block, Table):
        return "\n".join(" | ".join(map(plain, row)) for row in [block.header, *block.rows])
    if isinstance(block, Paragraph):
        return plain(block.spans)
    return block.text if isinstance(block, Code) else "---"
