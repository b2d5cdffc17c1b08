"""Schedules turns: one at a time in a conversation, and conversations side by side."""

import asyncio
import contextlib
import logging
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from gateway import journal
from gateway.journal import Progress
from gateway.store import conversations, turns
from gateway.store.database import Scope, StoreError
from gateway.turn import Services, TurnRun
from gateway.workers import Workers
from runtime.history import History

log = logging.getLogger(__name__)

_CACHE_BYTES = 32 << 20
_LOOK_EVERY = 0.1  # seconds; only a reload waits, so a turn need not announce anything


class Histories:
    """The conversations that spoke most recently, up to a total size."""

    def __init__(self) -> None:
        self._kept: OrderedDict[int, tuple[History, int]] = OrderedDict()
        self.size = 0

    def __iter__(self) -> Iterator[int]:
        return iter(self._kept)

    def take(self, conversation_id: int) -> History:
        history, size = self._kept.pop(conversation_id, (History(), 0))
        self.size -= size
        return history

    def keep(self, conversation_id: int, history: History) -> None:
        self._kept[conversation_id] = history, (size := history.size)
        self.size += size
        while self.size > _CACHE_BYTES and len(self._kept) > 1:
            self.take(next(iter(self._kept)))


@dataclass(slots=True, eq=False)
class _Running:
    run: TurnRun
    channel: str
    epoch: int
    steps: int = 0


class Sessions:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._histories = Histories()
        self._runs: dict[int, _Running] = {}
        self._suspects = asyncio.Lock()
        self.workers = Workers(self._next_turn)

    async def close(self, grace: float) -> None:
        """Drop all that the next start can redo, and give the rest time to finish."""
        self.workers.closing = True
        self.pause({running.channel for running in self._runs.values()})
        await self.workers.close(grace)

    def wind_down(self) -> None:
        """Let the steps that are under way end, and begin no other."""
        self.workers.closing = True
        for running in self._runs.values():
            running.run.pausing = True

    async def drop_overtaken(self) -> None:
        """Cancel the runs that another process has fenced off, as by `/stop`."""
        if runs := dict(self._runs):
            epochs = await self._services.shop.database.read(conversations.epochs, list(runs))
            for key, running in runs.items():
                if self._runs.get(key) is running and epochs.get(key) != running.epoch:
                    self.workers.cancel(key)
                    self.workers.wake(key)

    def pause(self, channels: Collection[str]) -> None:
        """Their turns wait to be served again. A call that cannot be repeated is finished first."""
        for conversation_id, running in self._runs.items():
            if running.channel in channels and not running.run.pausing:
                running.run.pausing = True
                if not running.run.in_unsafe_call:
                    self.workers.cancel(conversation_id)

    async def steps_ended(self) -> None:
        """Wait for those that are under way now."""
        for key, running, steps in [(key, each, each.steps) for key, each in self._runs.items()]:
            while self._runs.get(key) is running and running.steps == steps:  # noqa: ASYNC110
                await asyncio.sleep(_LOOK_EVERY)

    async def runs_ended(self, channel: str) -> None:
        """Wait until the turns that are running there now have ended, or wait themselves."""
        for key, running in list(self._runs.items()):
            while running.channel == channel and self._runs.get(key) is running:  # noqa: ASYNC110
                await asyncio.sleep(_LOOK_EVERY)

    @property
    def cached(self) -> list[int]:
        return list(self._histories)

    @property
    def cache_ratio(self) -> float:
        return self._histories.size / _CACHE_BYTES

    def forget(self, conversation_id: int) -> None:
        self.workers.cancel(conversation_id)
        self._histories.take(conversation_id)

    async def _next_turn(
        self, conversation_id: int, alone: contextlib.ExitStack | None = None
    ) -> None:
        database, config = self._services.shop.database, self._services.shop.config
        history = self._histories.take(conversation_id)
        served = tuple(self._services.channels)
        claimed = await database.within(
            Scope(conversation=conversation_id),
            journal.claim,
            config,
            served,
            conversation_id,
            history.head,
            bool(alone),
        )
        if isinstance(claimed, journal.Suspect):
            # One at a time, so that the next crash is counted against the right turn.
            await self._suspects.acquire()
            with contextlib.ExitStack() as until_cleared:
                until_cleared.callback(self._suspects.release)
                if not self.workers.closing:
                    await self._next_turn(conversation_id, until_cleared)
        elif claimed is None or await self._run(history, claimed, alone.close if alone else None):
            self._histories.keep(conversation_id, history)

    async def _run(
        self, history: History, claimed: Progress, on_progress: Callable[[], None] | None
    ) -> bool:
        """False if the turn broke, and may have left the history half changed."""
        channel = claimed.seat.chat.channel if claimed.seat else ""
        if channel and channel not in self._services.channels:  # removed while it was claimed
            await self._pause(claimed.turn)
            return False
        run = TurnRun(self._services, history, claimed)
        running = self._runs[claimed.conversation.id] = _Running(
            run, channel, claimed.conversation.epoch
        )
        run.pausing = self.workers.closing

        def stepped() -> None:
            running.steps += 1
            if on_progress:
                on_progress()

        try:
            await run.until_idle(stepped)
        except StoreError:
            raise
        except Exception:
            log.exception("Turn %s failed", claimed.turn.id)
            await run.fail()
            return False
        finally:
            del self._runs[claimed.conversation.id]
            if run.pausing:
                await self._pause(claimed.turn)
        return True

    async def _pause(self, turn: turns.Turn) -> None:
        await self._services.shop.database.within(Scope(turn.chat_id), turns.pause, turn.id)
