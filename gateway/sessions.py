"""Schedules turns: one at a time in a conversation, and conversations side by side."""

import asyncio
import contextlib
import logging
from collections import OrderedDict
from collections.abc import Callable

from gateway import journal
from gateway.journal import Progress
from gateway.store import turns
from gateway.store.database import StoreError
from gateway.turn import Services, TurnRun
from gateway.workers import Workers
from runtime.history import History

log = logging.getLogger(__name__)

_CACHE_BYTES = 32 << 20


class Histories:
    """The conversations that spoke most recently, up to a total size."""

    def __init__(self) -> None:
        self._kept: OrderedDict[int, tuple[History, int]] = OrderedDict()
        self._size = 0

    def take(self, conversation_id: int) -> History:
        history, size = self._kept.pop(conversation_id, (History(), 0))
        self._size -= size
        return history

    def keep(self, conversation_id: int, history: History) -> None:
        self._kept[conversation_id] = history, (size := history.size)
        self._size += size
        while self._size > _CACHE_BYTES and len(self._kept) > 1:
            self.take(next(iter(self._kept)))


class Sessions:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._histories = Histories()
        self._runs: dict[int, TurnRun] = {}
        self._suspects = asyncio.Lock()
        self.workers = Workers(self._next_turn)

    async def close(self, grace: float) -> None:
        """Drop all that the next start can redo, and give the rest time to finish."""
        self.workers.closing = True
        for conversation_id, run in self._runs.items():
            run.pausing = True
            if not run.in_unsafe_call:
                self.workers.cancel(conversation_id)
        await self.workers.close(grace)

    def forget(self, conversation_id: int) -> None:
        self.workers.cancel(conversation_id)
        self._histories.take(conversation_id)

    async def _next_turn(
        self, conversation_id: int, alone: contextlib.ExitStack | None = None
    ) -> None:
        database, config = self._services.shop.database, self._services.shop.config
        history = self._histories.take(conversation_id)
        claimed = await database.run(
            journal.claim, config, conversation_id, history.head, bool(alone)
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
        run = self._runs[claimed.conversation.id] = TurnRun(self._services, history, claimed)
        run.pausing = self.workers.closing
        try:
            await run.until_idle(on_progress)
        except StoreError:
            raise
        except Exception:
            log.exception("Turn %s failed", claimed.turn.id)
            await run.fail()
            return False
        finally:
            del self._runs[claimed.conversation.id]
            if run.pausing:
                await self._services.shop.database.run(turns.pause, claimed.turn.id)
        return True
