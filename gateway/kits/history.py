"""Earlier conversations: searching, naming, exporting and erasing them."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from channels.catalogue import Problem, shorten
from channels.markdown.blocks import Block
from gateway import resuming
from gateway.access import Seat
from gateway.cards import menus
from gateway.home import Home
from gateway.kits.history_asides import give_title, suggest
from gateway.kits.history_export import export
from gateway.kits.history_forget import Eraser
from gateway.kits.history_search import catch_up, conversations_with, history_search
from gateway.kits.kit import ChatContext, Kit, Lull, Offer, Order, Shop, Told
from gateway.store import conversations, erasures, listing
from gateway.store.database import Signal, Tx
from gateway.store.turns import Turn
from runtime.compaction import clipped, transcript
from runtime.history import History
from runtime.roles import Role
from runtime.workspace import Workspace

_FOUND = 24  # conversations
_NUMBERED = re.compile(r"^\W{0,4}2[.)、]", re.MULTILINE)


def results_of(home: Home, seat: Seat) -> Path:
    """The folder of the results that were too long to show."""
    return home.peer(seat.peer.id) / "results"


class Past(Kit):
    names = (history_search.name,)

    def __init__(self, shop: Shop) -> None:
        super().__init__(shop)
        self._eraser = Eraser(shop)
        self._suggesting: set[asyncio.Task[None]] = set()

    @property
    def orders(self) -> Mapping[str, Order]:
        return {"history": _find, "export": export}

    def start(self) -> None:
        self._eraser.workers.wake(0)

    def signalled(self, signal: Signal) -> None:
        if signal.kind == erasures.BEGUN:
            self._eraser.workers.wake(0)

    def offer(self, seat: Seat, role: Role | None, workspace: Workspace) -> Offer:
        return Offer((history_search,), folders=(results_of(self.home, seat),))

    async def digest(self, lull: Lull) -> None:
        if self.config.conversations.titles:
            await give_title(self.shop, lull)
        await catch_up(self.shop, lull.seat.peer.id)

    def answered(self, seat: Seat, turn: Turn, history: History) -> None:
        if not self.config.conversations.suggestions:
            return
        if _NUMBERED.search(transcript(history.messages[-1:]).removeprefix("Assistant: ")):
            return  # a typed "2" must mean the answer's second item, and not a button
        exchange = "\n".join(clipped(transcript([each]), 2000) for each in history.messages[-3:])
        task = asyncio.create_task(suggest(self.shop, seat, turn, history.head, exchange))
        self._suggesting.add(task)
        task.add_done_callback(self._suggesting.discard)

    def status(self, tx: Tx, seat: Seat) -> Sequence[Block]:
        current = seat.chat.conversation_id
        return resuming.own_scope(seat, conversations.get(tx, current)) if current else ()

    async def close(self) -> None:
        for task in self._suggesting:
            task.cancel()
        await asyncio.gather(
            self._eraser.workers.close(0), *self._suggesting, return_exceptions=True
        )


async def _find(context: ChatContext, words: str) -> Told:
    seat, shop = context.seat, context.shop
    if seat.trust == "guest":
        raise Problem("access.guest")
    ids, asked = await conversations_with(shop, seat.peer.id, words), shorten(words, 60)
    if not (found := await shop.database.read(listing.among, seat.peer.id, ids, _FOUND + 1)):
        raise Problem("history.no_match", words=asked)
    key = "history.many_matches" if len(found) > _FOUND else "history.matches"
    title = seat.voice.text(key, words=asked, count=_FOUND)
    body = menus.menu("history", title, resuming.choices(seat, found[:_FOUND]))
    context.on_commit(lambda tx: menus.offer(tx, seat, body, context.turn.reply_to))
    return Told()
