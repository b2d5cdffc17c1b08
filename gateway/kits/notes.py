"""Orders that change only what the model sees: `/compact`, and notes of what happened meanwhile."""

from collections.abc import Mapping

from channels.catalogue import Problem
from gateway import spending
from gateway.kits.kit import ChatContext, Kit, Order, Told
from gateway.store.database import Scope
from gateway.store.outbox import Post
from runtime.compaction import summarisable, summarise
from runtime.providers.errors import ModelError


class Notes(Kit):
    @property
    def orders(self) -> Mapping[str, Order]:
        return {"compact": _compact, "note": _note}


async def _compact(context: ChatContext, words: str) -> Told:
    history, turn = context.history, context.turn.id
    if not summarisable(history, turn):
        raise Problem("compact.nothing")
    try:
        context.on_commit(await summarise(context.flash, history, turn, context.room, words))
    except ModelError as error:
        if error.reason == "budget":
            scope = Scope(context.seat.chat.id)
            raise await context.shop.database.within(scope, spending.refuse, context.seat) from None
        raise Problem("compact.failed") from None
    return Told([Post(blocks=[context.seat.voice.line("compact.done")])])


async def _note(context: ChatContext, words: str) -> Told:
    return Told(note=words)
