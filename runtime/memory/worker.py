"""The child process that holds the embedding model, and the vectors that are being searched.

A message is its length in four bytes, and then MessagePack. The first that it sends is its state.
"""

import fcntl
import os
import queue
import sys
import threading
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

# How alike a model finds these is what it means by "unrelated". For some, that is 0.7.
_UNRELATED = (
    "The train to the coast leaves at noon.",
    "She is allergic to penicillin.",
    "Invoices are kept for seven years.",
    "His favourite band plays jazz.",
    "What colour is the kitchen?",
)


class Searcher:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._shelves: dict[int, tuple[NDArray[np.int64], Vectors]] = {}
        probes = _unit(model.passage_embed(_UNRELATED))
        self._floor = float((probes @ probes.T)[np.triu_indices(len(probes), 1)].mean())

    def embed(self, texts: list[str]) -> list[bytes]:
        return [row.astype("<f2").tobytes() for row in _unit(self._model.passage_embed(texts))]

    def load(self, shelf: int, keys: list[int], vectors: list[bytes]) -> None:
        ids = np.array(keys, np.int64)
        rows = np.frombuffer(b"".join(vectors), "<f2").reshape(len(keys), -1).astype(np.float32)
        if held := self._shelves.get(shelf):
            ids, rows = np.concatenate([held[0], ids]), np.concatenate([held[1], rows])
        self._shelves[shelf] = ids, rows

    def drop(self, keys: list[int]) -> None:
        for shelf, (ids, rows) in self._shelves.items():
            if (gone := np.isin(ids, keys)).any():
                self._shelves[shelf] = ids[~gone], rows[~gone]

    def clear(self) -> None:
        self._shelves.clear()

    def nearest(
        self, shelves: list[int], query: str, most: int, also: list[int]
    ) -> dict[int, float]:
        """How alike the query and the nearest texts are, and those in `also`: 0 if unrelated."""
        [asked], found = _unit(self._model.query_embed(query)), dict[int, float]()
        for ids, rows in (self._shelves[shelf] for shelf in shelves if shelf in self._shelves):
            alike = (rows @ asked - self._floor) / (1 - self._floor)
            chosen = np.union1d(np.argsort(-alike)[:most], np.flatnonzero(np.isin(ids, also)))
            found |= dict(zip(ids[chosen].tolist(), alike[chosen].tolist(), strict=True))
        return found


def _unit(vectors: Any) -> Vectors:
    rows = np.array(list(vectors), np.float32)
    unit: Vectors = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)
    return unit


def _open(name: str, cache: str, download: bool) -> Any:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if name.lower() not in {m["model"].lower() for m in TextEmbedding.list_supported_models()}:
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), dim=0)
    folder = name if Path(name).is_absolute() else None
    return TextEmbedding(
        name, cache, threads=1, local_files_only=not download, specific_model_path=folder
    )


def _send(pipe: BinaryIO, value: object) -> None:
    data = msgspec.msgpack.encode(value)
    pipe.write(len(data).to_bytes(4) + data)
    pipe.flush()


def _listen(requests: queue.SimpleQueue[bytes]) -> None:
    """The process ends with its parent, even in the middle of a download."""
    while size := sys.stdin.buffer.read(4):
        requests.put(sys.stdin.buffer.read(int.from_bytes(size)))
    os._exit(0)


def _serve(pipe: BinaryIO, name: str, cache: str) -> None:
    requests = queue.SimpleQueue[bytes]()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    with Path(f"{cache}.lock").open("a+") as lock:  # another process may be downloading it
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            model = _open(name, cache, download=False)
        except (BlockingIOError, ValueError):
            _send(pipe, ("", "downloading"))
            fcntl.flock(lock, fcntl.LOCK_EX)
            model = _open(name, cache, download=True)
    searcher = Searcher(model)
    _send(pipe, ("", "ready"))
    while True:
        method, *arguments = msgspec.msgpack.decode(requests.get())
        _send(pipe, ("", getattr(searcher, method)(*arguments)))


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints is no part of an answer
    try:
        _serve(answers, *sys.argv[1:])
    except Exception as error:  # noqa: BLE001 - a download can fail in a dozen libraries
        _send(answers, (f"{type(error).__name__}: {error}"[:300], None))
    finally:
        os._exit(1)
