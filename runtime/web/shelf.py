"""Long documents that are being read, so that their later pages fit the first."""

import time
from collections.abc import Hashable

from runtime.web.reading import Document

_SECONDS = 900
_MAX_CHARACTERS = 12 << 20


class Shelf:
    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[float, int, Document]] = {}  # oldest first
        self._size = 0

    def get(self, key: Hashable) -> Document | None:
        self._prune()
        return self._kept[key][2] if key in self._kept else None

    def put(self, key: Hashable, document: Document) -> None:
        self._drop(key)
        if len(document.pages) > 1:
            size = sum(map(len, document.pages))
            self._kept[key] = (time.monotonic(), size, Document(document.url, document.pages))
            self._size += size
        self._prune()

    def _prune(self) -> None:
        for key, (since, _, _) in list(self._kept.items()):
            if self._size <= _MAX_CHARACTERS and time.monotonic() - since < _SECONDS:
                break
            self._drop(key)

    def _drop(self, key: Hashable) -> None:
        if key in self._kept:
            self._size -= self._kept.pop(key)[1]
