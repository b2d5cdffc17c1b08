"""Fetches what was said while the link was down.

Feishu repeats an unacknowledged event too, but up to hours later and out of order.
"""

import asyncio
import logging
import time
from typing import NamedTuple

import msgspec

from channels.errors import BadCredentials, ChannelError, RateLimited, Unavailable
from channels.feishu import sdk, wire
from channels.feishu.api import Api
from channels.feishu.reading import Heard, Reader
from channels.patience import patiently
from channels.protocol import Inbox, Note, Notes

log = logging.getLogger(__name__)

_PREFIX = "cursor "
_REACH = 2 * 86400  # seconds; the inbox must still know the messages that it has had
_KEPT = 14 * 86400  # each chat costs a call at each connection, so quiet ones are let go
_PACE = 0.1  # seconds between chats; Feishu allows 1,000 of these calls a minute


class Cursor(NamedTuple):
    sent_at: int  # milliseconds
    address: str
    is_group: bool


class History:
    """For one connection. A chat that speaks before its turn is caught up first."""

    def __init__(self, api: Api, reader: Reader, inbox: Inbox) -> None:
        self._api = api
        self._reader = reader
        self._inbox = inbox
        self._behind: dict[str, Cursor] = {}
        self._gates: dict[str, asyncio.Lock] = {}  # fair, so they keep a chat's order
        self._gaps: dict[str, Cursor] = {}  # their cursors stay put until they have been read

    async def load(self, notes: Notes) -> None:
        for chat_id, value in (await notes.under(_PREFIX)).items():
            self._behind[chat_id] = msgspec.json.decode(value, type=Cursor)
            self._gates[chat_id] = asyncio.Lock()

    async def catch_up(self) -> None:
        for chat_id in sorted(self._behind, key=self._behind.__getitem__, reverse=True):
            await self._close_gap(chat_id)
            await asyncio.sleep(_PACE)
        while self._gaps:  # outside the gates, so that an outage holds up no new message
            await patiently(self._read_next)
            await asyncio.sleep(_PACE)

    async def advance_to(self, heard: Heard) -> list[Note]:
        """Accept what came before this in its chat. Return the notes to store with it."""
        await self._close_gap(heard.chat_id)
        if not heard.chat_id or heard.chat_id in self._gaps:
            return []
        chat = heard.event.chat
        return [_note(heard.chat_id, Cursor(heard.sent_at, chat.id, chat.is_group))]

    async def _close_gap(self, chat_id: str) -> None:
        if not (gate := self._gates.get(chat_id)):
            return
        async with gate:
            if not (cursor := self._behind.pop(chat_id, None)):
                return
            self._gaps[chat_id] = cursor
            try:
                await self._read(chat_id)
            except (Unavailable, RateLimited) as error:
                log.warning("Could not catch up with Feishu chat %s: %s", cursor.address, error)

    async def _read_next(self) -> None:
        chat_id = next(iter(self._gaps))
        self._gaps[chat_id] = self._gaps.pop(chat_id)  # if it fails, the others come first
        await self._read(chat_id)

    async def _read(self, chat_id: str) -> None:
        cursor = self._gaps[chat_id]
        try:
            await self._fetch(chat_id, cursor)
        except (Unavailable, RateLimited, BadCredentials):
            raise
        except ChannelError as error:  # as for a group, without leave to read all of it
            log.debug("Feishu keeps the history of %s from us: %s", cursor.address, error)
        del self._gaps[chat_id]

    async def _fetch(self, chat_id: str, cursor: Cursor) -> None:
        since, token = int(max(cursor.sent_at / 1000, time.time() - _REACH)), ""
        while True:
            request = sdk.list_message().container_id_type("chat").container_id(chat_id)
            request.start_time(since).sort_type("ByCreateTimeAsc").page_size(50)
            request.only_thread_root_messages("false")
            page = await self._api.call(request.page_token(token) if token else request)
            if items := page.get("items"):
                missed = [self._reader.missed(item, cursor.is_group) for item in items]
                reached = cursor._replace(sent_at=int(items[-1].get("create_time", 0)))
                notes = [_note(chat_id, reached)] if reached > cursor else []
                await self._inbox.accept([event for event in missed if event], notes)
            if not (page.get("has_more") and (token := page.get("page_token", ""))):
                return


def _note(chat_id: str, cursor: Cursor) -> Note:
    return Note(_PREFIX + chat_id, wire.dumps(cursor), cursor.address, _KEPT)
