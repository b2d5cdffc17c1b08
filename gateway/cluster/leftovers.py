"""Keeps the database told of the programs that run here, so that any node can stop them.

A `halt` from another node may be lost or late. What counts is that their row has gone.
"""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from gateway.store import conversations, leftovers
from gateway.store.database import Scope, Tx
from gateway.store.leftovers import Origin

if TYPE_CHECKING:
    from gateway.app import Gateway
    from gateway.kits.kit import ChatContext


class Leftovers:
    def __init__(self, gateway: "Gateway") -> None:
        self._shop, self._halt = gateway.shop, gateway.toolbox.halt
        self._stored: set[Origin] = set()
        self._calls = Counter[Origin]()  # that may yet start something
        self._changing = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def running(self, context: "ChatContext", lasting: bool) -> AsyncIterator[None]:
        seat, conversation, workspace = context.seat, context.conversation, context.workspace
        origin = Origin(seat.chat.id, seat.person.id)
        folders = [str(mount.path) for mount in workspace.mounts if mount.writable]
        folders += [str(workspace.shared)] if workspace.shared and workspace.writable else []

        def store(tx: Tx) -> bool:
            was_stored = leftovers.is_here(tx, origin)
            # A call whose turn is stopped already gets no row, so it ends at the next look.
            if conversations.epochs(tx, [conversation.id]) == {conversation.id: conversation.epoch}:
                leftovers.add(tx, origin, seat.peer.id, folders if lasting else ())
            return was_stored

        async def begin() -> None:
            async with self._changing:
                was_stored = await self._shop.database.within(Scope(origin.chat), store)
                if origin in self._stored and not was_stored:  # the new row is not for those
                    self._halt(*origin)
                self._stored.add(origin)

        self._calls[origin] += 1
        try:
            await asyncio.shield(begin())
            yield
        finally:
            self._calls -= Counter([origin])

    async def tend(self) -> None:
        if not self._stored:
            return
        async with self._changing:
            idle = {o for o in self._stored if not (self._calls[o] or self._shop.is_busy(*o))}

            def look(tx: Tx) -> set[Origin]:
                for origin in idle:
                    leftovers.remove(tx, origin)
                return leftovers.here(tx)

            standing = await self._shop.database.within(Scope(), look)
            self._stored -= idle
            for origin in self._stored - standing:
                self._halt(*origin)
