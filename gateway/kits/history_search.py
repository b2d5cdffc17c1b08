"""Finds earlier messages, for the agent and for `/history`."""

import asyncio
import itertools
import re
from collections.abc import Sequence
from datetime import datetime

from gateway.kits.kit import ChatContext, Shop
from gateway.store import conversations, listing, passages
from gateway.store.database import Scope
from gateway.store.fulltext import fold
from gateway.store.passages import Passage, Stored
from runtime.compaction import clipped
from runtime.entries import Input, Reply
from runtime.redact import Redactor
from runtime.tools.tool import ToolError, tool

_PASSAGE = 4000  # characters; a transaction indexes about as many
_SPAN = _PASSAGE + 200  # so that no word is lost between two
_ENTRIES = 40  # read at once
_CONSIDERED, _SHOWN = 40, 8
_EXCERPT, _NEIGHBOUR = 400, 1500  # characters
_AROUND = 12  # entries on each side, among which are a message's neighbours
_NEWEST_MATCHES = 2000


@tool("read", repeatable=True)
async def history_search(context: ChatContext, query: str = "", read: int = 0) -> str:
    """Search this chat's earlier messages by keywords, or `read` a hit by its number."""
    if read:
        return await _read(context, read)
    if not query.strip():
        raise ToolError("Give a `query`, or the number of a hit to `read`.")
    shop, peer = context.shop, context.seat.peer.id
    await catch_up(shop, peer)
    hits: dict[str, str] = {}  # by text, since a retry says the same again
    for passage in await shop.database.read(passages.best, peer, query, _CONSIDERED):
        if not _may_see(context, passage):
            continue
        for stored in await _around(context, passage, 0):
            if stored.turn_id != context.turn.id:
                who, text = await asyncio.to_thread(_said, stored, shop.config.redact)
                excerpt = _excerpt(text, passage.start, query)
                hits.setdefault(excerpt, f"#{passage.id} {_when(context, stored)} {who}: {excerpt}")
        if len(hits) == _SHOWN:
            break
    return "\n".join(hits.values()) or "No earlier message has those words."


async def conversations_with(shop: Shop, peer_id: int, words: str) -> list[int]:
    """Those with all the words in one message, or in their title."""
    await catch_up(shop, peer_id)
    found = await shop.database.read(passages.with_all, peer_id, words, _NEWEST_MATCHES)
    titles, wanted = await shop.database.read(listing.titles, peer_id), fold(words[:200]).split()
    named = [key for key, title in titles.items() if all(word in fold(title) for word in wanted)]
    return list({*named[-_NEWEST_MATCHES:], *(passage.conversation_id for passage in found)})


async def catch_up(shop: Shop, peer_id: int) -> None:
    """Index what has been said since the last time, in transactions that hold nobody up."""
    read, within = shop.database.read, shop.database.within
    for conversation_id, done, head in await read(passages.behind, peer_id):
        scope = Scope(conversation=conversation_id)
        for after in range(done, head, _ENTRIES):
            until = min(after + _ENTRIES, head)
            stored = await read(passages.spoken, conversation_id, after, until)
            *batches, last = await asyncio.to_thread(_batches, stored, shop.config.redact)
            for batch in batches:
                await within(scope, passages.add, peer_id, conversation_id, batch, after)
            await within(scope, passages.add, peer_id, conversation_id, last, until)


async def _read(context: ChatContext, number: int) -> str:
    shop, wanted = context.shop, [number] if 0 < number < 1 << 62 else []
    found = await shop.database.read(passages.get, context.seat.peer.id, wanted)
    if not found or not _may_see(context, passage := found[0]):
        raise ToolError(f"There is no hit #{number}. Search first.")
    near, lines = await _around(context, passage, _AROUND), {}
    for stored in near:
        who, text = await asyncio.to_thread(_said, stored, shop.config.redact)
        if stored.number == passage.number:
            text = _part(text, passage.start, 3 * _PASSAGE)
        elif text:
            text = clipped(text, _NEIGHBOUR)
        else:
            continue
        lines[stored.number] = f"{_when(context, stored)} {who}: {text}"
    at = sum(each < passage.number for each in lines)
    return "\n\n".join(list(lines.values())[max(at - 2, 0) : at + 3])


def _may_see(context: ChatContext, passage: Passage) -> bool:
    """A guest reaches only the conversation that they are in."""
    return context.seat.trust != "guest" or passage.root == context.conversation.root


async def _around(context: ChatContext, passage: Passage, reach: int) -> list[Stored]:
    span = passage.number - reach - 1, passage.number + reach
    return await context.shop.database.read(passages.spoken, passage.conversation_id, *span)


def _said(stored: Stored, redact: Redactor) -> tuple[str, str]:
    """Who, and what. It is redacted whole, or a cut could leave half of a secret."""
    entry = conversations.decode_entry(stored.body)
    if isinstance(entry, Reply):
        return "You", redact(entry.text)
    assert isinstance(entry, Input)
    parts = [entry.text, *entry.notes, *(file.text for file in entry.enclosures)]
    return entry.speaker or "Person", redact("\n".join(parts))


def _batches(messages: Sequence[Stored], redact: Redactor) -> list[list[tuple[int, int, str]]]:
    batches: list[list[tuple[int, int, str]]] = [[]]
    size = 0
    for stored in messages:
        text = _said(stored, redact)[1]
        for start in range(0, len(text), _PASSAGE):
            if size >= _PASSAGE:
                batches.append([])
                size = 0
            batches[-1].append((stored.number, start, part := text[start : start + _SPAN]))
            size += len(part)
    return batches


def _excerpt(text: str, start: int, query: str) -> str:
    """Around the longest of the query's words that the passage spells much as the query does."""
    words = sorted(re.findall(r"\w+", query[:200].lower()), key=len, reverse=True)
    pairs = (a + b for word in words if not word.isascii() for a, b in itertools.pairwise(word))
    passage = text[start : start + _SPAN].lower()
    places = (passage.find(each) for each in (*words, *(word[:5] for word in words), *pairs))
    at = start + next((place for place in places if place >= 0), 0)
    start = max(min(at - _EXCERPT // 4, len(text) - _EXCERPT), 0)
    return " ".join(_part(text, start, _EXCERPT).split())


def _part(text: str, start: int, size: int) -> str:
    return "…" * (start > 0) + text[start : start + size] + "…" * (start + size < len(text))


def _when(context: ChatContext, stored: Stored) -> str:
    return f"[{datetime.fromtimestamp(stored.at, context.seat.zone):%Y-%m-%d %H:%M}]"
