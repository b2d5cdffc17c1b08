"""Replies that grow in place, as CardKit cards."""

import time
from typing import NamedTuple

from channels.errors import MessageGone, Rejected, ThreadGone, Unavailable, Unreachable
from channels.events import Chat
from channels.feishu import cards, sdk
from channels.feishu.api import Api, StreamClosed
from channels.feishu.posting import post
from channels.feishu.render import Markdown
from channels.feishu.wire import Json, dumps
from channels.outgoing import Outgoing

_LIFE = 14 * 86400_000  # milliseconds for which a card can be changed


class Handle(NamedTuple):
    card_id: str
    born: int  # milliseconds
    posted: bool  # the card is known to be in the chat

    @classmethod
    def read(cls, text: str) -> "Handle":
        card_id, born, posted = text.split()
        return cls(card_id, int(born), posted == "1")

    def __str__(self) -> str:
        return f"{self.card_id} {self.born} {self.posted:d}"


class Streams:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._clock = 0

    async def start(self, chat: Chat, message: Outgoing) -> Handle:
        made = await self._api.call(sdk.create_card().request_body(_entity(chat, message, True)))
        handle = Handle(made["card_id"], self._now(), posted=False)
        try:
            return await self._posted(chat, handle, message)
        except Unavailable:  # it may have landed, and must not be left there half written
            return handle

    async def extend(self, chat: Chat, handle: Handle, message: Outgoing) -> Handle:
        assert isinstance(message.dialect, Markdown)
        handle = await self._posted(chat, handle, message)
        request = sdk.content_card_element().card_id(handle.card_id).element_id(cards.STREAMED)
        content = {"content": message.dialect.text(message.blocks)}
        try:
            await self._api.call(request.request_body(content | self._sequence(handle)))
        except StreamClosed:
            await self._switch(handle, on=True)  # the next preview brings the text
        return handle

    async def finish(self, chat: Chat, handle: Handle, message: Outgoing) -> None:
        """By replacing the whole card, which works whether or not streaming has timed out."""
        await self._switch(await self._posted(chat, handle, message), on=False)
        body = {"card": _entity(chat, message, False)} | self._sequence(handle)
        await self._api.call(sdk.update_card().card_id(handle.card_id).request_body(body))

    async def _posted(self, chat: Chat, handle: Handle, message: Outgoing) -> Handle:
        if not handle.posted:
            content = dumps({"type": "card", "data": {"card_id": handle.card_id}})
            try:
                await post(
                    self._api, chat, "interactive", content, handle.card_id, message.reply_to
                )
            except (Rejected, ThreadGone, Unreachable) as error:
                raise MessageGone(str(error)) from None
        return handle._replace(posted=True)

    async def _switch(self, handle: Handle, on: bool) -> None:
        body = {"settings": dumps({"config": {"streaming_mode": on}})} | self._sequence(handle)
        await self._api.call(sdk.settings_card().card_id(handle.card_id).request_body(body))

    def _sequence(self, handle: Handle) -> Json:
        """The card's age, which rises across a restart with nothing stored, and fits 32 bits."""
        if (age := self._now() - handle.born) > _LIFE:
            raise MessageGone("the card has expired")
        return {"sequence": max(1, age)}

    def _now(self) -> int:
        self._clock = max(self._clock + 1, int(time.time() * 1000))
        return self._clock


def _entity(chat: Chat, message: Outgoing, streaming: bool) -> Json:
    return {"type": "card_json", "data": cards.card(chat, message, streaming)}
