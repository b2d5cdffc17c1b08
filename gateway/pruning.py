"""A pass of pruning reads all that is kept, so a restart must not bring the next one forward."""

import time
from collections.abc import Awaitable, Callable

from channels.protocol import Note
from gateway.store.database import Database
from gateway.store.notes import ChannelNotes


async def prune_once(
    database: Database, what: str, period: float, work: Callable[[], Awaitable[None]]
) -> float:
    """Unless any process has done so within `period`. Return how long ago that was, or 0."""
    notes, key, began = ChannelNotes(database, ""), f"pruned {what}", time.time()
    if 0 <= (age := began - float(await notes.get(key) or 0)) < period:
        return age
    await work()
    await notes.put(Note(key, str(began), seconds=period))
    return 0
