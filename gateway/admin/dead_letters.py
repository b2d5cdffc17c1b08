"""Messages that could not be delivered."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct, json

from channels.markdown.blocks import Block, Code, Paragraph, Table, plain
from gateway.admin.calls import (
    Asked,
    Call,
    Changed,
    Content,
    Id,
    One,
    Page,
    Paged,
    Part,
    Refused,
    Time,
)
from gateway.admin.cards import content_of
from gateway.store import cards, outbox, survey
from gateway.store.database import Tx
from gateway.store.outbox import Post


class DeadLetter(Struct):
    id: int
    chat: str
    peer: int | None
    name: Annotated[str, Meta(description="The peer's")]
    error: str
    created_at: Time


class Replay(Asked):
    ids: Annotated[list[Id] | None, Meta(description="None is all of them")] = None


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
        return content_of(post.card)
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


def _plain(block: Block) -> str:
    if isinstance(block, Table):
        return "\n".join(" | ".join(map(plain, row)) for row in [block.header, *block.rows])
    if isinstance(block, Paragraph):
        return plain(block.spans)
    return block.text if isinstance(block, Code) else "---"
