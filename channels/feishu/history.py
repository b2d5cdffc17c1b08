"""Fetches what was said while the link was down.

Feishu repeats an unacknowledged event too, but up to hours later and out of order.
"""

import asyncio
import logging
import time
from typing import NamedTuple
from weakref import WeakValueDictionary

import msgspec

from channels.errors import BadCredentials, ChannelError, RateLimited, Unavailable
from channels.feishu import sdk, wire
from channels.feishu.api import Api
from channels.feishu.reading import Heard, Reader
from channels.patience import patiently
from channels.protocol import Inbox, Note, Notes
from channels.recent import Recent, each_note, newest

log = logging.getLogger(__name__)

_PREFIX = "cursor "
_REACH = 2 * 86400  # seconds; the inbox must still know the messages that it has had
_KEPT = 14 * 86400  # each chat costs a call at each connection, so quiet ones are let go
_PACE = 0.1  # seconds between chats; Feishu allows 1,000 of these calls a minute
_MOST_GAPS = 500  # that could not be read; further chats wait until some have been


class Cursor(NamedTuple):
    sent_at: int  # milliseconds
    address: str
    is_group: bool


class History:
    """For one connection. A chat that speaks before its turn is caught up first."""

    def __init__(self, api: Api, reader: Reader, inbox: Inbox, notes: Notes) -> None:
        self._api = api
        self._reader = reader
        self._inbox = inbox
        self._notes = notes
        self._all_tried = False
        self._tried = Recent[str, bool]()  # one that is dropped is read again, from its cursor
        self._gates = WeakValueDictionary[str, asyncio.Lock]()  # fair, so they keep a chat's order
        self._gaps: dict[str, Cursor] = {}  # their cursors stay put until they have been read

    async def catch_up(self) -> None:
        for chat_id in await newest(self._notes, _PREFIX, lambda value: _cursor(value).sent_at):
            await self._visit(chat_id)
        async for chat_id, _ in each_note(self._notes, _PREFIX):
            await self._visit(chat_id)
        self._all_tried = True
        self._tried.clear()
        await self._retry(leaving=0)

    async def _visit(self, chat_id: str) -> None:
        is_new = chat_id not in self._tried
        await self._close_gap(chat_id)  # or wait for whoever is at it
        if is_new:
            await asyncio.sleep(_PACE)
            await self._retry(leaving=_MOST_GAPS)

    async def _retry(self, leaving: int) -> None:
        while len(self._gaps) > leaving:  # outside the gates, so an outage holds up no new message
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
        if not chat_id or (self._all_tried and chat_id not in self._gates):
            return
        async with self._gates.setdefault(chat_id, asyncio.Lock()):
            if self._tried.get(chat_id, False) or chat_id in self._gaps:
                return
            stored = await self._notes.get(_PREFIX + chat_id)
            if self._all_tried:
                return
            self._tried[chat_id] = True
            if not stored:
                return
            self._gaps[chat_id] = cursor = _cursor(stored)
            try:
                await self._read(chat_id)
            except (Unavailable, RateLimited) as error:
                log.warning("Could not catch up with Feishu chat %s: %s", cursor.address, error)

    async def _read_next(self) -> None:
        if not (chat_id := next(iter(self._gaps), "")):
            return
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
        self._gaps.pop(chat_id, None)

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


def _cursor(value: str) -> Cursor:
    return msgspec.json.decode(value, type=Cursor)


def _note(chat_id: str, cursor: Cursor) -> Note:
    return Note(_PREFIX + chat_id, wire.dumps(cursor), cursor.address, _KEPT)
