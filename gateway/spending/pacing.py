"""Keeps a guest from starting any number of calls before the first one has been paid for."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator
from weakref import WeakValueDictionary

from gateway.access import Seat
from gateway.cluster.node import Node
from gateway.spending import budgets
from gateway.waiting import backoff

_AT_ONCE = 2  # model calls, over all of a person's chats, threads, children and jobs


class Pacer:
    def __init__(self) -> None:
        self._places = WeakValueDictionary[int, asyncio.Semaphore]()

    @contextlib.asynccontextmanager
    async def place(self, node: Node, seat: Seat) -> AsyncIterator[bool]:
        """To hold until the call is charged. True if others may have spent meanwhile."""
        if not (seat.unvetted and budgets.of_person(seat.config, seat.person.id, seat.who, True)):
            yield False
            return
        places = self._places.setdefault(seat.person.id, asyncio.Semaphore(_AT_ONCE))
        waits = places.locked()
        async with places:
            for tries in itertools.count():
                async with node.place(f"calls {seat.person.id}", _AT_ONCE) as entered:
                    if entered:
                        yield waits or tries > 0 or node.shares_places
                        return
                await asyncio.sleep(backoff(tries, 0.05, 1))
