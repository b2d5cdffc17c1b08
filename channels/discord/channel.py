"""One Discord bot."""

import contextlib
import hashlib
import re
import time
from collections.abc import AsyncIterator, Sequence

import msgspec

from channels import errors
from channels.discord import DiscordSettings, components, wire
from channels.discord.api import MAX_UPLOAD, Api, CannotReply, Forbidden, Json
from channels.discord.cursors import Cursors, id_at
from channels.discord.interactions import QUIET
from channels.discord.messages import FileRef, attachments_of, person, quote_of
from channels.discord.places import Places
from channels.discord.receiver import Receiver
from channels.discord.render import Markdown, content
from channels.discord.socket import Socket
from channels.events import Attachment, Chat, Quote
from channels.http import MAX_DOWNLOAD, Http
from channels.outgoing import Attempt, Outgoing, Upload
from channels.protocol import Capabilities, Command, Inbox, Notes
from channels.recent import Recent

_NONCE_LASTS = 60  # seconds; Discord promises "a few minutes"
_CAPABILITIES = Capabilities(
    dialects=[Markdown()],
    buttons=components.BUTTONS,
    sheets=components.Modals(),
    edits=True,
    previews="edits",
    preview_every=1.5,  # a channel takes five edits in five seconds, and the answer needs one
    typing_every=8,
    max_upload=MAX_UPLOAD,
)


class Discord:
    def __init__(self, settings: DiscordSettings, notes: Notes) -> None:
        # A token starts with its bot's id. Another bot has other private chats and limits.
        prefix = hashlib.sha256(settings.token.partition(".")[0].encode()).hexdigest()[:12] + ":"
        self._http = Http(settings.proxy)
        self._api = Api(settings, self._http)
        self._places = Places(self._api, notes, prefix)
        socket, cursors = Socket(settings, self._http, notes, prefix), Cursors(notes, prefix)
        self._receiver = Receiver(settings, self._api, socket, self._places, cursors)
        self._last_sent = Recent[str, int]()  # by channel

    def capabilities(self, chat: Chat) -> Capabilities:
        return _CAPABILITIES

    async def run(self, inbox: Inbox, menu: Sequence[Command]) -> None:
        await self._receiver.run(inbox, menu)

    def stand_by(self) -> None:
        self._receiver.forget()

    async def send(self, chat: Chat, message: Outgoing) -> str:
        body = _body(message)
        async with self._sending(chat):
            if message.reply_to:
                quoted = {"message_id": message.reply_to, "fail_if_not_exists": False}
                with contextlib.suppress(CannotReply):
                    quoting = body | {"message_reference": quoted}
                    return await self._create(chat, quoting, message.attempt)
            return await self._create(chat, body, message.attempt)

    async def send_file(self, chat: Chat, file: Upload) -> None:
        """The app shows pictures, audio and video by their names."""
        try:
            async with self._sending(chat):
                await self._create(chat, QUIET, file.attempt, file)
        except Forbidden as error:  # the chat may still be told in words
            raise errors.Rejected(f"the bot may not attach files here: {error}") from None

    async def edit(self, chat: Chat, message_id: str, message: Outgoing) -> None:
        path = f"/channels/{await self._places.address(chat)}/messages/{message_id}"
        try:
            await self._api.call("PATCH", path, _body(message))
        except errors.ThreadGone as error:  # a new message reopens an archived thread
            raise errors.MessageGone(str(error)) from None

    async def typing(self, chat: Chat, about: str | None) -> None:
        await self._api.call("POST", f"/channels/{await self._places.address(chat)}/typing")

    async def download(self, attachment: Attachment) -> bytes:
        if attachment.size > MAX_DOWNLOAD:
            raise errors.TooLarge(MAX_DOWNLOAD)
        ref = FileRef(*attachment.ref.split(" ", 3))
        try:
            return await self._http.download(ref.url)
        except errors.TooLarge:
            raise
        except errors.Rejected:
            for file in attachments_of(await self._message(ref.channel, ref.message)):
                if (fresh := FileRef(*file.ref.split(" ", 3))).id == ref.id:
                    return await self._http.download(fresh.url)
            raise

    async def name_of(self, account_or_group: str) -> str:
        if account_or_group not in self._places:
            try:
                user = await self._api.call("GET", f"/users/{account_or_group}")
                return person(msgspec.convert(user, wire.User)).name
            except errors.Unreachable:  # only the node that receives is told of channels
                await self._places.look_up(account_or_group)
        known = account_or_group in self._places
        return self._places.group(account_or_group).title if known else ""

    async def quote(self, chat: Chat, message_id: str) -> Quote | None:
        # A thread's opener stands in the channel above it, except in a forum.
        above = message_id == chat.thread and not await self._places.is_forum(chat.id)
        channel = chat.id if above else await self._places.address(chat)
        try:
            message = await self._message(channel, message_id)
        except errors.MessageGone:
            return None
        if message.type not in wire.SPOKEN and not message.author.bot:
            return None
        return quote_of(message, await self._receiver.me())

    async def close(self) -> None:
        await self._http.close()

    async def _message(self, channel: str, message_id: str) -> wire.Message:
        raw = await self._api.call("GET", f"/channels/{channel}/messages/{message_id}")
        try:
            return msgspec.convert(raw, wire.Message)
        except msgspec.ValidationError as error:
            raise errors.Rejected(f"the message could not be read: {error}") from None

    @contextlib.asynccontextmanager
    async def _sending(self, chat: Chat) -> AsyncIterator[None]:
        try:
            yield
        except errors.ThreadGone as error:
            if await self._places.was_public_thread(chat.thread):
                raise
            # What was meant for a private thread must not fall into the channel above it.
            raise errors.Unreachable(str(error)) from None

    async def _create(
        self, chat: Chat, body: Json, attempt: Attempt, file: Upload | None = None
    ) -> str:
        channel = await self._places.address(chat)
        path, since = f"/channels/{channel}/messages", attempt.in_doubt_since
        body = body | {"nonce": attempt.key, "enforce_nonce": True}
        sent = None
        if since is not None and time.time() - since > _NONCE_LASTS:
            sent = await self._landed(channel, since, _likeness(body, file))
        if sent is None:
            sent = await (
                self._api.upload(path, body, file) if file else self._api.call("POST", path, body)
            )
        self._last_sent[channel] = int(sent["id"])
        return str(sent["id"])

    async def _landed(self, channel: str, since: float, likeness: object) -> Json | None:
        """History has no nonces. A chat is sent to in order, so it can only be the bot's last."""
        after = max(id_at(since), self._last_sent.get(channel, 0))
        me = await self._receiver.me()
        try:
            path = f"/channels/{channel}/messages"
            page = await self._api.call("GET", path, after=after, limit=100)
        except (errors.Unreachable, errors.Rejected):  # it may still be allowed to send
            return None
        own = (raw for raw in page if raw["author"]["id"] == me.id)
        last: Json | None = max(own, key=lambda raw: int(raw["id"]), default=None)
        return last if last and _likeness(last) == likeness else None


def _body(message: Outgoing) -> Json:
    return QUIET | {
        "content": content(message.blocks),
        "components": components.rows(message.buttons),
    }


def _likeness(message: Json, file: Upload | None = None) -> object:
    """What a message that is sent has in common with its copy in history."""
    rows = message.get("components", ())
    stored = ((each["filename"], each["size"]) for each in message.get("attachments", ()))
    files = [(file.name, len(file.data))] if file else stored
    return (
        message.get("content", "").strip(),
        [button.get("custom_id") for row in rows for button in row.get("components", ())],
        # Discord changes the other characters of a name.
        [(re.sub("[^A-Za-z0-9]", "", name), size) for name, size in files],
    )
