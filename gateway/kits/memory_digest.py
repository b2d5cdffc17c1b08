"""Draws lasting facts from a conversation that has gone quiet."""

import asyncio
from collections.abc import Sequence
from datetime import datetime

from gateway.kits.kit import Lull, Shop
from gateway.kits.memory_finder import Finder
from gateway.store import fulltext, memories
from gateway.store.database import Scope, Tx
from gateway.store.memories import Note, Trace
from runtime.entries import Input
from runtime.memory import ranking
from runtime.memory.extraction import MAX_TEXT, Fact, Known, extract, one_line

_SEARCHES, _NEWEST = 30, 30
_MAX_KNOWN = 10_000  # characters

Said = list[tuple[int, Input]]  # each with its turn


async def digest(shop: Shop, finder: Finder, lull: Lull) -> None:
    peer_id, name, database = lull.seat.peer.id, memories.own(lull.seat.peer.id), shop.database
    spoken = [
        (turn, said)
        for _, turn, said in lull.news
        if isinstance(said, Input) and not (said.guest or said.composed) and said.text.strip()
    ]
    if not spoken:
        return
    since = peer_id, lull.conversation.id, min(turn for turn, _ in spoken)

    def store(tx: Tx, traces: list[Trace], facts: list[Fact], known: dict[int, Note]) -> bool:
        memories.hold(tx, name)
        if memories.traces(tx, *since) != traces:
            return False
        last = max(turn for turn, _ in spoken)
        for fact in facts:
            old = [known[number] for number in fact.replaced if number in known]
            text = one_line(shop.config.redact(fact.text))
            memories.replace(tx, old, name, peer_id, last, text, fact.core)
        return True

    # It is asked again only if something was forgotten while the model was at work.
    while (traces := await database.read(memories.traces, *since)) is not None:
        said = await asyncio.to_thread(_unforgotten, spoken, traces) if traces else spoken
        if not said:
            return
        known = await _bearing_on(shop, finder, name, said)
        shown = [
            Known(n, note.text, f"{datetime.fromtimestamp(note.at, lull.seat.zone):%F}", note.core)
            for n, note in known.items()
        ]
        facts = await extract(lull.flash, shown, [each for _, each in said])
        if not facts or await database.within(Scope(), store, traces, facts, known):
            return


def _unforgotten(spoken: Said, traces: Sequence[Trace]) -> Said:
    """Without what a forgotten memory may have come from, or be drawn from again."""
    closed = {turn for trace in traces for turn in (trace.turn_id, trace.written_in)}
    # By word: the last turn that forgot something with it.
    until = {word: t.turn_id for t in sorted(traces) for word in t.words.split()}
    return [
        (turn, said)
        for turn, said in spoken
        if turn not in closed
        and all(until.get(word, 0) < turn for word in fulltext.keywords(said.text))
    ]


async def _bearing_on(shop: Shop, finder: Finder, name: str, said: Said) -> dict[int, Note]:
    """By number, the memories that these messages could repeat or contradict, likeliest first."""

    def nearby(tx: Tx) -> tuple[list[Note], bool]:
        if (shelf := memories.shelf(tx, name)) is None:
            return [], False
        newest = memories.newest(tx, shelf.id, _NEWEST)
        return memories.summary(tx, name) + newest, shelf.size > _NEWEST

    notes, has_more = await shop.database.read(nearby)
    if has_more:
        texts = [each.text[:MAX_TEXT] for _, each in said]
        step = -(-len(texts) // _SEARCHES)
        queries = ("\n".join(texts[at : at + step]) for at in range(0, len(texts), step))
        results = [await finder.search([name], query, 5, ranking.SEARCHED) for query in queries]
        ranked = [(rank, found.note) for each in results for rank, found in enumerate(each)]
        notes = [note for _, note in sorted(ranked)][:60] + notes
    known, room = {}, _MAX_KNOWN
    for note in notes:
        if note.number not in known and len(note.text) <= room:
            known[note.number], room = note, room - len(note.text)
    return known
