"""A record of recent messages: a quote names one by its id, and iLink cannot fetch it."""

import logging

from msgspec import json, structs

from channels.aside import Aside
from channels.events import Chat, Message, Quote
from channels.protocol import Note, Notes

_KEPT = 7 * 24 * 3600  # seconds
_LONGEST = 4000  # characters


class Quotes:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._writing = Aside("Recording a WeChat message for quoting", logging.WARNING)

    def heard(self, message: Message) -> Note:
        quote = Quote(message.id, "", message.text[:_LONGEST], attachments=message.attachments)
        return _note(message.chat, quote)

    def said(self, chat: Chat, message_id: str, text: str) -> None:
        """In the background: a send that has landed must not fail, or wait, for this."""
        note = _note(chat, Quote(message_id, "", text, from_bot=True))
        self._writing.start(self._notes.put(note))

    async def find(self, chat: Chat, message_id: str) -> Quote | None:
        stored = await self._notes.get(_key(chat, message_id))
        return json.decode(stored, type=Quote) if stored else None

    async def settled(self, message: Message) -> Message:
        """Of a quote that came with both id and content, the record knows more: who said it."""
        if not (message.quote and message.quoted_id):
            return message
        quote = await self.find(message.chat, message.quoted_id) or message.quote
        return structs.replace(message, quote=quote, quoted_id="")

    async def close(self) -> None:
        await self._writing.finish()


def _key(chat: Chat, message_id: str) -> str:
    """With the chat, so that an id from someone else's finds nothing."""
    return f"message {chat.id} {message_id}"


def _note(chat: Chat, quote: Quote) -> Note:
    return Note(_key(chat, quote.message_id), json.encode(quote).decode(), chat.id, _KEPT)
