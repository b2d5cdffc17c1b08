"""The bot's inbox, with the offset and long-poll semantics of getUpdates."""

import asyncio
import itertools
from collections import deque

from .rules import ApiError


class Updates:
    def __init__(self):
        self.pending = deque()  # not yet confirmed by an offset
        self.long_polls = 0
        self._ids = itertools.count(1000)
        self._allowed = []
        self._repeats = []
        self._waiting = None

    def push(self, update):
        if "update_id" in update:
            self._repeats.append(update)
        elif not self._allowed or update.keys() & set(self._allowed):
            update = {"update_id": next(self._ids)} | update
            self.pending.append(update)
        self.wake()
        return update

    def wake(self, superseded=False):
        if self._waiting and not self._waiting.done():
            self._waiting.set_result(superseded)

    async def poll(self, params):
        self.wake(superseded=True)
        self._allowed = params.get("allowed_updates", self._allowed)
        offset, timeout = int(params.get("offset", 0)), min(int(params.get("timeout", 0)), 50)
        while self.pending and (
            self.pending[0]["update_id"] < offset or len(self.pending) > -offset > 0
        ):
            self.pending.popleft()
        self.long_polls += timeout > 0
        if timeout and not self.pending and not self._repeats:
            waiting = self._waiting = asyncio.get_running_loop().create_future()
            await asyncio.wait([waiting], timeout=timeout)
            if waiting.done() and waiting.result():
                raise ApiError("Conflict: terminated by other getUpdates request", 409)
        repeats, self._repeats = self._repeats, []
        limit = max(1, min(int(params.get("limit", 100)), 100))
        return repeats + list(itertools.islice(self.pending, limit))
