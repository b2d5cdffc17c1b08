"""Keeps a guest from starting any number of calls before the first one has been paid for."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from weakref import WeakValueDictionary

from gateway.access import Seat
from gateway.spending import budgets

_AT_ONCE = 2  # model calls, over all of a person's chats, threads, children and jobs


class Pacer:
    def __init__(self) -> None:
        self._places = WeakValueDictionary[int, asyncio.Semaphore]()

    @contextlib.asynccontextmanager
    async def place(self, seat: Seat) -> AsyncIterator[bool]:
        """To hold until the call is charged. True after a wait, in which others have spent."""
        if not (seat.unvetted and budgets.of_person(seat.config, seat.person.id, seat.who, True)):
            yield False
            return
        places = self._places.setdefault(seat.person.id, asyncio.Semaphore(_AT_ONCE))
        waits = places.locked()
        async with places:
            yield waits
