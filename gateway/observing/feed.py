"""Tells whoever listens what this process is doing. All of it runs on the event loop."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import NamedTuple

from gateway.observing.events import Event
from runtime.entries import Call, Entry

log = logging.getLogger(__name__)

current_turn: ContextVar[int | None] = ContextVar("turn", default=None)

Listener = Callable[[Event], None]


class Words(NamedTuple):
    """What went into a step and what came out. Only `recorders` are given it."""

    heard: Sequence[Entry | Call] = ()
    said: Sequence[Entry] = ()


_NO_WORDS = Words()


class Feed:
    """False while nobody listens, so that `if feed:` spares a turn the making of its events."""

    def __init__(self) -> None:
        self.recorders: list[Callable[[Event, Words], None]] = []
        self._listeners: list[Listener] = []
        self._eager = 0

    def __bool__(self) -> bool:
        return bool(self._eager or self.recorders)

    @contextlib.contextmanager
    def listening(self, listener: Listener, *, to_trouble: bool = False) -> Iterator[None]:
        """A listener must not wait. With `to_trouble`, it is sure only of `Dead` and channels."""
        self._listeners.append(listener)
        self._eager += not to_trouble
        try:
            yield
        finally:
            self._listeners.remove(listener)
            self._eager -= not to_trouble

    def publish(self, event: Event, words: Words = _NO_WORDS) -> None:
        for listener in tuple(self._listeners):
            with contained():
                listener(event)
        for recorder in self.recorders:
            with contained():
                recorder(event, words)


@contextlib.contextmanager
def contained() -> Iterator[None]:
    try:
        yield
    except Exception:  # watching a turn must not break it
        log.exception("An event of the feed was lost")
