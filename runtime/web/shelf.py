"""Long documents that are being read, so that their later pages fit the first."""

import time
from collections.abc import Hashable

from runtime.web.reading import Document

Key = tuple[Hashable, ...]  # its owner comes first

_SECONDS = 900
_MAX_CHARACTERS = 12 << 20


class Shelf:
    def __init__(self) -> None:
        self._kept: dict[Key, tuple[float, int, Document]] = {}  # oldest first
        self._size = 0

    def get(self, key: Key) -> Document | None:
        self._prune()
        return self._kept[key][2] if key in self._kept else None

    def put(self, key: Key, document: Document) -> None:
        self._drop(key)
        if len(document.pages) > 1:
            size = sum(map(len, document.pages))
            self._kept[key] = (time.monotonic(), size, Document(document.url, document.pages))
            self._size += size
        self._prune()

    def clear(self, owner: Hashable) -> None:
        for key in [key for key in self._kept if key[0] == owner]:
            self._drop(key)

    def _prune(self) -> None:
        for key, (since, _, _) in list(self._kept.items()):
            if self._size <= _MAX_CHARACTERS and time.monotonic() - since < _SECONDS:
                break
            self._drop(key)

    def _drop(self, key: Key) -> None:
        if key in self._kept:
            self._size -= self._kept.pop(key)[1]
