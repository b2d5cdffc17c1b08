"""Searches shelves by keyword and by meaning, and keeps their vectors filled in."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gateway.cluster.node import Node
from gateway.config.memory import MemorySettings
from gateway.store import memories
from gateway.store.database import Database, Scope, StoreError, Tx
from gateway.store.memories import Note, Shelf
from gateway.waiting import nap
from runtime.memory import ranking
from runtime.memory.embedder import Child, Embedder, Unavailable
from runtime.memory.extraction import MAX_TEXT, one_line

log = logging.getLogger(__name__)

_CANDIDATES = 40  # from each shelf, by each method
_BATCH = 8  # texts to embed at once, which a search may have to wait for
_PAGE = 1000  # vectors in one transaction
_MAX_HELD = 100_000  # vectors in the child


class Found(NamedTuple):
    note: Note
    keywords: float
    meaning: float | None
    score: float


class Finder:
    def __init__(self, database: Database, settings: MemorySettings, home: Path) -> None:
        self._database, self._half_life = database, settings.half_life_days * 86400
        self.model = settings.embedding_model
        self.embedder = Embedder(settings.model_under(home), home / "models", settings.unload_after)
        self.written = asyncio.Event()  # there may be a memory with no vector
        self._filling: asyncio.Task[None] | None = None

    def start_filling(self, node: Node) -> None:
        """On one node, so that each memory is embedded once."""
        if self.model:
            work = node.alone("embedding", lambda: self._keep_filled(node.look_every))
            self._filling = asyncio.create_task(work)

    def stop_filling(self) -> None:
        if self._filling and not self._filling.cancelling():
            self._filling.cancel()

    async def search(
        self, names: Sequence[str], query: str, most: int, least: float, seconds: float = 15
    ) -> list[Found]:
        """The best first. After `seconds` without the model, keywords alone decide."""
        query = one_line(query[: 2 * MAX_TEXT])
        shelves, keywords = await self._database.read(self._match, names, query)
        meanings: dict[int, float] = {}
        notes = None
        with contextlib.suppress(Unavailable, TimeoutError):
            if shelves and query:
                async with asyncio.timeout(seconds), self.embedder.using() as child:
                    meanings, notes = await self._compare(child, shelves, query, list(keywords))
        if notes is None:
            notes = await self._database.read(memories.get, keywords) if keywords else []
        now, found = time.time(), []
        for note in notes:
            signs = keywords.get(note.id, 0), meanings.get(note.id)
            score = ranking.blend(*signs, (now - note.at) / self._half_life)
            if ranking.bears(score, signs[0], least):
                found.append(Found(note, *signs, score))
        return sorted(found, key=lambda each: (-each.score, -each.note.id))[:most]

    async def unload(self) -> None:
        """Have the child drop every vector, if it is running."""
        if self.embedder.state == "ready":
            with contextlib.suppress(Unavailable):
                async with self.embedder.using() as child, child.loading:
                    await child.clear()

    async def close(self) -> None:
        self.stop_filling()
        if self._filling:
            await asyncio.wait([self._filling])
        await self.embedder.close()

    def _match(
        self, tx: Tx, names: Sequence[str], query: str
    ) -> tuple[list[Shelf], dict[int, float]]:
        """The shelves that have vectors from this model, and the keywords' scores on all."""
        embedded, keywords = [], dict[int, float]()
        for shelf in filter(None, (memories.shelf(tx, name) for name in names)):
            keywords.update(memories.INDEX.match(tx, shelf.id, query, _CANDIDATES))
            if self.model and memories.vectors(tx, self.model, shelf.id, 0, 1):
                embedded.append(shelf)
        return embedded, keywords

    async def _compare(
        self, child: Child, shelves: Sequence[Shelf], query: str, matched: list[int]
    ) -> tuple[dict[int, float], list[Note]]:
        ids = [shelf.id for shelf in shelves]
        while True:
            async with child.loading:
                await self._load(child, shelves)
                meanings = await child.ask("nearest", ids, query, _CANDIDATES, matched)
            notes = await self._database.read(memories.get, {*meanings, *matched})
            # The child hears of a deletion, which any process may make, only when it matters.
            if not (gone := meanings.keys() - {note.id for note in notes}):
                return meanings, notes
            await child.ask("drop", list(gone))

    async def _load(self, child: Child, shelves: Sequence[Shelf]) -> None:
        """Give the child the vectors that it lacks."""
        if child.size > _MAX_HELD and any(shelf.id not in child.loaded for shelf in shelves):
            await child.clear()
        for shelf in shelves:
            while (after := child.loaded.get(shelf.id, 0)) < shelf.embedded:
                rows = await self._database.read(
                    memories.vectors, self.model, shelf.id, after, _PAGE
                )
                child.loaded[shelf.id] = rows[-1][2] if rows else shelf.embedded
                child.size += len(rows)
                if rows:
                    await child.ask("load", shelf.id, [r[0] for r in rows], [r[1] for r in rows])

    async def _keep_filled(self, look_every: float) -> None:
        while True:
            try:
                await self.fill()
            except StoreError as error:
                log.debug("Memories wait for their vectors: %s", error)
            except Exception:
                log.exception("Memories could not be embedded")
            await nap(self.written, look_every)

    async def fill(self) -> None:
        """Until every memory has its vector."""
        while notes := await self._database.read(memories.unembedded, self.model, _BATCH):
            try:
                async with self.embedder.using(patient=True) as child:
                    vectors = await child.ask("embed", [note.text for note in notes])
            except Unavailable:
                await asyncio.sleep(max(self.embedder.retry_in, 1))
            else:
                await self._database.within(
                    Scope(), memories.set_vectors, self.model, notes, vectors
                )
