"""Lets the kits digest a conversation once it has gone quiet, at nobody's wait."""

import asyncio
import logging

from gateway.access import Seat, resume_seat
from gateway.kits.kit import Lull, Shop
from gateway.store import chats, conversations, lulls, turns
from gateway.store.conversations import Conversation
from gateway.store.database import Scope, Tx
from gateway.workers import Workers
from runtime.entries import Input, Recorded
from runtime.providers.errors import ModelError

log = logging.getLogger(__name__)

AT_ONCE = 8
_NEWEST = 600  # entries


class Lulls:
    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self.workers = Workers(self._digest)

    async def _digest(self, conversation_id: int) -> None:
        database, scope = self._shop.database, Scope(conversation=conversation_id)
        try:
            if taken := await database.within(scope, self._take, conversation_id):
                await self._hand_round(*taken)
        except asyncio.CancelledError:  # the process is stopping
            await database.within(scope, lulls.put_back, conversation_id)
            raise

    async def _hand_round(
        self, seat: Seat, conversation: Conversation, news: list[Recorded]
    ) -> None:
        whole = True
        async with self._shop.flash(seat) as flash:
            for kit in self._shop.kits:
                try:
                    await kit.digest(Lull(seat, conversation, news, flash))
                except ModelError as error:
                    log.warning("A quiet conversation could not be digested: %r", error)
                    whole = False
        if whole:
            await self._shop.database.within(
                Scope(conversation=conversation.id),
                lulls.set_digested,
                conversation.id,
                conversation.head,
            )

    def _take(
        self, tx: Tx, conversation_id: int
    ) -> tuple[Seat, Conversation, list[Recorded]] | None:
        config = self._shop.config
        if not lulls.take(tx, conversation_id, config.conversations.quiet_after):
            return None
        conversation = conversations.get(tx, conversation_id)
        after = max(conversation.digested, conversation.head - _NEWEST)
        news = conversations.read(tx, conversation_id, after, conversation.head)
        spoken = [(not said.guest, turn) for _, turn, said in news if isinstance(said, Input)]
        if not spoken:
            return None
        turn = turns.get(tx, max(spoken)[1])
        seat = resume_seat(tx, config, chats.get(tx, turn.chat_id), turn.account)
        return (seat, conversation, news) if seat else None
