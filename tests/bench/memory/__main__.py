"""Measures the real store and search: `python3 tasks.py bench memory [recall|tune|speed]`."""

import argparse
import asyncio
import contextlib
import random
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from gateway.config.memory import MemorySettings
from gateway.kits.memory_finder import Finder
from gateway.store import memories
from gateway.store.sqlite import Sqlite
from runtime.memory import ranking

from .corpus import fillers, questions, write

PEER = memories.own(1)


async def fill(database, finder, size):
    answers = [question.answer for question in questions()]
    texts = answers + fillers(size - len(answers))
    random.Random(1).shuffle(texts)
    await database.run(write, 1, texts)
    async with finder.embedder.using(patient=True):
        await finder.fill()


def is_among(question, found, score):
    best = sorted(filter(score, found), key=lambda each: (-score(each), -each.note.id))[:5]
    return question.answer in [each.note.text for each in best]


async def recall(database, finder):
    """Hybrid is the search as it ships. The two others are spared time decay and a least score."""
    await fill(database, finder, 2000)
    rows = {}
    for question in (each for each in questions() if not each.tuning):
        everything = await finder.search([PEER], question.text, 1000, -1)
        shipped = await finder.search([PEER], question.text, 5, ranking.SEARCHED)
        hits = (
            is_among(question, everything, lambda each: each.keywords),
            is_among(question, everything, lambda each: each.meaning),
            is_among(question, shipped, lambda each: each.score),
        )
        for kind in (question.kind, "total"):
            rows.setdefault(kind, []).append(hits)
    rows["total"] = rows.pop("total")
    print("| Questions | Count | Keyword | Vector | Hybrid |\n|---|---|---|---|---|")
    for kind, hits in rows.items():
        shares = [f"{statistics.mean(column):.1%}" for column in zip(*hits, strict=True)]
        print("|", " | ".join([kind, str(len(hits)), *shares]), "|")
    for column, name in enumerate(("keyword", "vector")):
        won, lost = (sum(hit[2] - hit[column] == sign for hit in rows["total"]) for sign in (1, -1))
        print(f"Against {name} alone, hybrid wins {won} questions and loses {lost}.")


async def tune(database, finder):
    await fill(database, finder, 2000)
    asked = [each for each in questions() if each.tuning]
    for tenths in range(1, 9):
        ranking.KEYWORDS, scores = tenths / 10, []
        for question in asked:
            found = await finder.search([PEER], question.text, 5, 0)
            scores += [each.score for each in found if each.note.text == question.answer]
        lowest = " ".join(f"{score:.2f}" for score in sorted(scores)[:8])
        print(f"keywords {tenths / 10}: {len(scores)} of {len(asked)}; lowest scores {lowest}")


async def speed(database, finder):
    await fill(database, finder, 10_000)
    [(_, vector, _)] = await database.run(memories.vectors, finder.model, 1, 0, 1)
    texts = fillers(5000, seed=2)

    def other(tx, peer):
        write(tx, peer, random.Random(peer).sample(texts, 100))
        notes = memories.unembedded(tx, finder.model, 100)
        memories.set_vectors(tx, finder.model, notes, [vector] * len(notes))  # only bulk

    for peer in range(2, 1002):
        await database.run(other, peer)
    await finder.embedder.close()
    finder.embedder.state = "idle"
    began = time.perf_counter()
    await finder.search([PEER], "warm up", 5, 0, seconds=600)
    print(f"The first search, which loads the model: {time.perf_counter() - began:.1f} s")
    [child] = psutil.Process().children()
    spent, walls, cpus = Path(f"/proc/{child.pid}/schedstat"), [], []

    def cpu():
        return time.process_time() + int(spent.read_text().split()[0]) / 1e9

    for query in [question.text for question in questions()] + texts[:100]:
        wall, used = time.perf_counter(), cpu()
        found = await finder.search([PEER], query, 8, ranking.SEARCHED)
        walls.append(time.perf_counter() - wall)
        cpus.append(cpu() - used)
        assert all(each.meaning is not None for each in found)
    for name, times in (("wall", walls), ("CPU, both processes", cpus)):
        p50, p95 = (statistics.quantiles(times, n=20)[n] * 1000 for n in (9, 18))
        print(f"{len(times)} searches, {name}: median {p50:.1f} ms, p95 {p95:.1f} ms")
    print(f"The model's process: {child.memory_info().rss >> 20} MB")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="?", default="recall", choices=["recall", "tune", "speed"])
    parser.add_argument("--model", default=MemorySettings().embedding_model)
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as home,
        contextlib.closing(Sqlite(Path(home, "bench.db"))) as database,
    ):
        finder = Finder(database, MemorySettings(embedding_model=given.model), Path(home))
        try:
            await globals()[given.what](database, finder)
        finally:
            await finder.close()


asyncio.run(main())
