"""Takes in messages, live and from history, and keeps each channel's in order."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from typing import Any

import msgspec

from channels.discord import wire
from channels.discord.api import Api, Json
from channels.discord.cursors import Cursors
from channels.discord.messages import Reader
from channels.discord.places import Places
from channels.discord.writer import Writer
from channels.events import Chat
from channels.patience import patiently
from channels.recent import Recent

log = logging.getLogger(__name__)


_PAGE = 100
_PACE = 1 / 20  # seconds between channels, which leaves most of the rate limit for answers
_MOST_OPENED = 20  # Discord blocks a bot that opens many private chats at once


class Intake:
    """One session's. It lasts through a resume, which replays nothing that it has been given."""

    def __init__(
        self, api: Api, places: Places, cursors: Cursors, writer: Writer, reader: Reader
    ) -> None:
        self._api = api
        self._places = places
        self._cursors = cursors
        self._writer = writer
        self._reader = reader
        self._gap = False
        self._awaited: set[str] = set()  # servers that have not listed their channels yet
        self._unread: dict[str, None] = {}  # channels with history to fetch
        self._read = Recent[str, bool]()  # one that is dropped is read again, from its cursor
        self._listed_to: str | None = None  # a person; the private chats after theirs are yet due
        self._unmet: list[str] = []  # admitted ids that have no private chat on record
        # Live messages that wait for their channel to be looked up, or for its history.
        self._held: dict[str, list[tuple[wire.Envelope, Json]]] = {}
        self._stirred = asyncio.Event()
        self._spawn: Callable[[Coroutine[Any, Any, None]], object]

    async def open_gap(self, admitted: Sequence[str]) -> None:
        """Before a new session, which is told nothing of what came before it."""
        self._gap = await self._cursors.load()
        await self._places.begin_session(self._writer.unstored)
        if self._gap:
            first = await self._places.private_among(await self._cursors.liveliest())
            self._unread, self._listed_to = dict.fromkeys(first), ""
            self._unmet = [each for each in admitted if not await self._places.has_met(each)]

    def attach(self, tasks: asyncio.TaskGroup) -> None:
        """For each run. It takes up what the last one left."""
        self._spawn = tasks.create_task
        for channel in self._held:
            self._spawn(self._release(channel))

    def start(self, servers: Sequence[str] = ()) -> None:
        """Once events flow: history that is read sooner would leave a hole after it."""
        self._awaited.update(servers)
        self._spawn(self._catch_up())

    def server_came(self, raw: Json) -> None:
        listed = self._places.add_server(raw, self._reader.me.id)
        if raw.get("unavailable") or raw["id"] not in self._awaited:
            return
        self._awaited.remove(raw["id"])
        for channel in listed if self._gap else ():
            if int(channel.last_message_id or 0) > self._cursors.after(channel.id, True):
                self._unread[channel.id] = None
        self._stirred.set()

    def server_left(self, raw: Json) -> None:
        if raw.get("unavailable"):  # an outage, whose messages are not sent afterwards
            self._awaited.add(raw["id"])
            self._gap = True
        else:
            self._awaited.discard(raw["id"])
        self._stirred.set()

    def message(self, raw: Json) -> None:
        envelope = msgspec.convert(raw, wire.Envelope)
        channel = envelope.channel_id
        self._cursors.saw(envelope.id)
        if not (self._unread or self._unmet or self._held):
            self._places.trim()
        if envelope.author.bot:
            return
        if not envelope.guild_id:  # on record at once, so that history can be found after a crash
            self._writer.add(None, self._places.met(envelope.author.id, channel))
        if channel in self._held:
            self._held[channel].append((envelope, raw))
        elif self._is_unknown(envelope) or self._is_behind(channel, bool(envelope.guild_id)):
            self._hold(channel).append((envelope, raw))
        else:
            self._take(envelope, raw)

    def _is_unknown(self, envelope: wire.Envelope) -> bool:
        return bool(envelope.guild_id) and envelope.channel_id not in self._places

    def _is_behind(self, channel: str, in_server: bool) -> bool:
        # A private chat that is not on record may have begun while the bot was down.
        unlisted = self._gap and not in_server and not self._read.get(channel, False)
        return unlisted or channel in self._unread

    def _take(self, envelope: wire.Envelope, raw: Json) -> None:
        notes = [] if self._gap or self._held else self._cursors.advance()
        if event := self._reader.event(envelope, raw):
            notes += self._cursors.took(envelope.channel_id, envelope.id, event.chat.is_group)
            notes += self._places.addressed_in(envelope.channel_id)
        self._writer.add(event, notes)

    def _hold(self, channel: str) -> list[tuple[wire.Envelope, Json]]:
        self._spawn(self._release(channel))
        return self._held.setdefault(channel, [])

    async def _release(self, channel: str) -> None:
        held = self._held[channel]
        if held and self._is_unknown(held[0][0]):
            await patiently(lambda: self._places.look_up(channel))
        in_server = channel in self._places or any(envelope.guild_id for envelope, _ in held)
        if self._is_behind(channel, in_server):
            await self._read_history(channel)
        self._read[channel] = True
        self._unread.pop(channel, None)
        for envelope, raw in held:
            if not self._is_unknown(envelope):
                self._take(envelope, raw)
        del self._held[channel]
        self._stirred.set()

    async def _read_history(self, channel: str) -> None:
        path = f"/channels/{channel}/messages"
        await self._cursors.recall(channel)
        query = {"after": self._cursors.after(channel, channel in self._places), "limit": _PAGE}
        while page := await patiently(lambda: self._api.call("GET", path, None, **query)):
            for raw in sorted(page, key=lambda raw: int(raw["id"])):
                query["after"] = int(raw["id"])
                try:
                    self._take(msgspec.convert(raw, wire.Envelope), raw)
                except msgspec.ValidationError as error:
                    log.warning("Discord message %s could not be read: %s", raw["id"], error)
            if len(page) < _PAGE:
                return

    async def _catch_up(self) -> None:
        while True:
            self._stirred.clear()
            if channel := next((each for each in self._unread if each not in self._held), None):
                self._hold(channel)
                await asyncio.sleep(_PACE)
            elif self._listed_to is not None:
                page = await self._places.private_after(self._listed_to)
                self._unread |= {each: None for each in page.values() if each not in self._read}
                self._listed_to = next(reversed(page), None)
            elif self._unmet and not self._awaited:
                await self._meet()
            else:
                if not (self._unread or self._awaited or self._held):
                    self._gap = False
                    self._read.clear()
                    self._writer.add(None, self._cursors.advance())
                await self._stirred.wait()

    async def _meet(self) -> None:
        """Someone admitted may have written for the first time while the bot was down."""
        for person in [each for each in self._unmet if each not in self._places][:_MOST_OPENED]:
            channel = await patiently(partial(self._places.address, Chat(person)))
            if channel and channel not in self._read:
                self._unread[channel] = None
        self._unmet = []
