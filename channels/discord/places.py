"""Which chat each of Discord's channels is, and the other way round."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
from discord import ChannelType

from channels import recent
from channels.discord import wire
from channels.discord.api import Api, Json
from channels.events import Chat, clean
from channels.protocol import Note, Notes

log = logging.getLogger(__name__)

_PUBLIC_THREADS = (ChannelType.public_thread.value, ChannelType.news_thread.value)
_THREADS = (*_PUBLIC_THREADS, ChannelType.private_thread.value)
_FORUMS = (ChannelType.forum.value, ChannelType.media.value)
_SILENT = (*_FORUMS, ChannelType.category.value)  # no message stands in these themselves
_DAY = 86400


class Server(NamedTuple):
    name: str = ""
    role: str = ""  # the bot's own, which has its name and is often mentioned in its place


class Places:
    def __init__(self, api: Api, notes: Notes, prefix: str) -> None:
        self._api = api
        self._notes = notes
        self._prefix, self._public = f"{prefix}dm:", f"{prefix}public:"
        self._noted_at = recent.Recent[str, float]()  # by public thread
        self._servers: dict[str, Server] = {}
        self._channels: dict[str, wire.Channel] = {}  # of servers
        self._threads = deque[str]()  # of those, the oldest first
        self._private = recent.Recent[str, str]()  # by person; Discord does not list these

    def __contains__(self, channel_id: str) -> bool:
        return channel_id in self._channels

    def add_server(self, raw: Json, bot_id: str) -> list[wire.Channel]:
        """Return the channels and threads that can hold messages."""
        roles = raw.get("roles", ())
        own = (role["id"] for role in roles if (role.get("tags") or {}).get("bot_id") == bot_id)
        self._servers[raw["id"]] = Server(raw.get("name", ""), next(own, ""))
        return self.add_listed(raw, raw["id"])

    def add_listed(self, raw: Json, server_id: str) -> list[wire.Channel]:
        listed = []
        for each in (*raw.get("channels", ()), *raw.get("threads", ())):
            try:
                listed.append(self.add(each | {"guild_id": server_id}))
            except msgspec.ValidationError as error:
                log.warning("A Discord channel could not be read: %s", error)
        return [channel for channel in listed if channel.type not in _SILENT]

    def add(self, raw: Json) -> wire.Channel:
        channel = msgspec.convert(raw, wire.Channel)
        if channel.guild_id:
            if channel.type in _THREADS and channel.id not in self:
                self._threads.append(channel.id)
            self._channels[channel.id] = channel
        return channel

    def trim(self) -> None:
        """Only while no history is due: a message there does not say that it is a server's."""
        while len(self._threads) > recent.KEPT:
            del self._channels[self._threads.popleft()]

    async def look_up(self, channel_id: str) -> None:
        self.add(await self._api.call("GET", f"/channels/{channel_id}"))

    def group(self, channel_id: str) -> Chat:
        channel = self._channels[channel_id]
        parent_id = channel.parent_id if channel.type in _THREADS else None
        named = self._channels.get(parent_id or "", channel)
        server = self.server(channel_id).name
        title = clean(f"#{named.name or named.id}" + (f" ({server})" if server else ""))
        return Chat(parent_id or channel.id, True, channel.id if parent_id else "", title)

    def server(self, channel_id: str) -> Server:
        channel = self._channels.get(channel_id)
        return self._servers.get(channel.guild_id or "", Server()) if channel else Server()

    def is_public_thread(self, channel_id: str) -> bool:
        return channel_id in self and self._channels[channel_id].type in _PUBLIC_THREADS

    def addressed_in(self, channel_id: str) -> list[Note]:
        """That a thread is public, which a node that only sends cannot ask once it is deleted."""
        now = time.time()
        if not self.is_public_thread(channel_id) or now < self._noted_at.get(channel_id, 0) + _DAY:
            return []
        self._noted_at[channel_id] = now
        return [Note(self._public + channel_id, "1", seconds=30 * _DAY)]

    async def was_public_thread(self, channel_id: str) -> bool:
        if channel_id in self:
            return self.is_public_thread(channel_id)
        return await self._notes.get(self._public + channel_id) is not None

    async def is_forum(self, channel_id: str) -> bool:
        if channel_id not in self:
            await self.look_up(channel_id)
        return channel_id in self and self._channels[channel_id].type in _FORUMS

    def met(self, person: str, channel_id: str) -> list[Note]:
        """What to store about a private chat, if it is new."""
        known, self._private[person] = self._private.get(person, ""), channel_id
        return [] if known == channel_id else [Note(self._prefix + person, channel_id)]

    def meetings(self, unstored: Iterable[Note]) -> list[Note]:
        """Those that `met` gave. It will not give them again, and history is found by them."""
        return [note for note in unstored if note.key.startswith(self._prefix)]

    async def begin_session(self, unstored: Iterable[Note]) -> None:
        if meetings := self.meetings(unstored):
            await self._notes.put(*meetings)
        self._noted_at.clear()

    async def has_met(self, person: str) -> bool:
        return await self._notes.get(self._prefix + person) is not None

    async def private_among(self, channels: Sequence[str]) -> list[str]:
        wanted, chats = set(channels), recent.each_note(self._notes, self._prefix)
        found = {channel async for _, channel in chats if channel in wanted}
        return [channel for channel in channels if channel in found]

    async def private_after(self, person: str) -> dict[str, str]:
        """The next few private chats on record, by person."""
        return await recent.page_of(self._notes, self._prefix, person)

    async def address(self, chat: Chat) -> str:
        """The channel that a chat's messages stand in."""
        if chat.is_group:
            return chat.thread or chat.id
        channel = self._private.get(chat.id, "") or await self._notes.get(self._prefix + chat.id)
        if not channel:
            opened = await self._api.call("POST", "/users/@me/channels", {"recipient_id": chat.id})
            await self._notes.put(Note(self._prefix + chat.id, channel := str(opened["id"])))
        self._private[chat.id] = channel
        return channel
