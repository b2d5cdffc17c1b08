"""One Slack app in one workspace."""

import asyncio
import contextlib
import logging
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from msgspec import ValidationError, convert

from channels.errors import ChannelError, MessageGone, RateLimited, Rejected
from channels.events import Attachment, Chat, Quote, clean
from channels.outgoing import Outgoing, Upload
from channels.protocol import Capabilities, Command, Inbox, Notes
from channels.slack import SlackSettings, controls, wire
from channels.slack.api import Api
from channels.slack.posting import Poster
from channels.slack.reading import PREFIX, Reader, Said, quote_of
from channels.slack.receiving import Receiver
from channels.slack.render import Layout, Plain, RichText
from channels.slack.streams import Streams

log = logging.getLogger(__name__)

_AT_WORK = "eyes"  # a reaction: bots have no typing sign outside threads
_CLEARED_A_MINUTE = 20  # Slack removes no more reactions than this, though it adds 50

# The workspace has 50 edits a minute, and answers need their share.
_UNTHREADED = Capabilities(
    dialects=[Layout(), RichText(), Plain()],
    prefix=PREFIX,
    buttons=controls.BUTTONS,
    sheets=controls.InMessage(),
    edits=True,
    previews="edits",
    preview_every=1.5,
    previews_per_second=0.55,
    typing_every=30,
    max_upload=100 << 20,
)
# It has 100 additions to streams a minute.
_THREADED = replace(_UNTHREADED, previews="streams", preview_every=0.7, previews_per_second=1.5)


class Slack:
    def __init__(self, settings: SlackSettings, notes: Notes) -> None:
        self._notes = notes
        self._api = Api(settings)
        self._poster = Poster(self._api, notes)
        self._streams = Streams(self._api, self._poster)
        self._me: wire.Me | None = None
        self._marked: set[tuple[str, str]] = set()  # chats and messages that have the reaction
        self._cleared: deque[float] = deque(maxlen=_CLEARED_A_MINUTE)  # monotonic times

    def capabilities(self, chat: Chat) -> Capabilities:
        return _THREADED if chat.thread else _UNTHREADED

    async def run(self, inbox: Inbox, menu: Sequence[Command]) -> None:
        known, me = self._me, await self._api.whoami()
        self._me = me
        if known is None:
            log.info("Slack bot: @%s in %s", me.user, me.team)
        reader = Reader(me, {command.name for command in menu})
        await Receiver(self._api, self._poster, self._notes, reader, inbox).run()

    async def send(self, chat: Chat, message: Outgoing) -> str:
        return await self._poster.send(chat, message)

    async def edit(self, chat: Chat, message_id: str, message: Outgoing) -> None:
        await self._streams.finish(chat, message_id, message)

    async def stream(self, chat: Chat, handle: str | None, message: Outgoing) -> str:
        return await self._streams.show(chat, handle, message)

    async def finish(self, chat: Chat, handle: str, message: Outgoing) -> None:
        await self._streams.finish(chat, handle, message)

    async def typing(self, chat: Chat, about: str | None) -> None:
        """Only while the sign is sure to be cleared again: one that stays would mislead."""
        ts, a_minute_ago = Said.parse(about).ts, time.monotonic() - 60
        owed = len(self._marked) + sum(at > a_minute_ago for at in self._cleared)
        if ts and (chat.id, ts) not in self._marked and owed < _CLEARED_A_MINUTE:
            self._marked.add((chat.id, ts))
            await self._react("reactions.add", chat, ts)

    async def done_typing(self, chat: Chat, about: str | None) -> None:
        """Other nodes share Slack's limit. While this one waits it out, it adds fewer signs."""
        if (chat.id, ts := Said.parse(about).ts) not in self._marked:
            return None
        try:
            while True:
                try:
                    return await self._react("reactions.remove", chat, ts)
                except RateLimited as error:
                    await asyncio.sleep(error.seconds)
        finally:
            self._marked.discard((chat.id, ts))
            self._cleared.append(time.monotonic())

    async def _react(self, method: str, chat: Chat, ts: str) -> None:
        channel = await self._poster.address(chat)
        with contextlib.suppress(Rejected, MessageGone):  # it is so already, as after a restart
            await self._api.call(method, channel=channel, timestamp=ts, name=_AT_WORK)

    async def send_file(self, chat: Chat, file: Upload) -> None:
        await self._poster.send_file(chat, file)

    async def download(self, attachment: Attachment) -> bytes:
        return await self._api.download(attachment)

    async def name_of(self, account_or_group: str) -> str:
        if account_or_group.startswith(("U", "W")):
            user = (await self._api.call("users.info", user=account_or_group))["user"]
            names = user.get("profile", {}).get("display_name"), user.get("real_name")
            return clean(next(filter(None, names), user.get("name", "")))
        group = (await self._api.call("conversations.info", channel=account_or_group))["channel"]
        return clean(f"#{group.get('name', account_or_group)}")

    async def quote(self, chat: Chat, message_id: str) -> Quote | None:
        me, channel = self._me or await self._api.whoami(), await self._poster.address(chat)
        page = await self._api.call(
            "conversations.replies", channel=channel, ts=message_id, limit=1
        )
        try:
            message = convert(page["messages"][0], wire.Message)
        except (LookupError, ValidationError):
            return None
        author = ""
        if message.user not in ("", me.user_id):
            with contextlib.suppress(ChannelError):
                author = await self.name_of(message.user)
        return quote_of(message, author, me)

    async def close(self) -> None:
        await self._api.close()
