"""Discord messages to events."""

import logging
import re
from collections.abc import Collection
from pathlib import PurePosixPath
from typing import NamedTuple

import msgspec
from discord import MessageFlags

from channels import events
from channels.discord import wire
from channels.discord.api import Json
from channels.discord.places import Places
from channels.events import clean

log = logging.getLogger(__name__)

_COMMAND = re.compile(r"/(\w+)(?!\S)")
_TAG = re.compile(r"<@[!&]?(\d+)>|<a?(:\w+:)\d+>|<(/[\w -]+):\d+>")


class FileRef(NamedTuple):
    """The address expires; the message then gives a new one."""

    channel: str
    message: str
    id: str
    url: str


class Reader(NamedTuple):
    me: wire.User
    places: Places
    commands: Collection[str]

    def event(self, envelope: wire.Envelope, raw: Json) -> events.Act | None:
        """None for what is not meant for the bot. A server's channel must be known by now."""
        if envelope.author.bot:
            return None
        sender, channel = person(envelope.author), envelope.channel_id
        chat = self.places.group(channel) if channel in self.places else events.Chat(sender.id)
        unreadable = events.Unreadable(key=envelope.id, chat=chat, sender=sender)
        try:
            message = msgspec.convert(raw, wire.Message)
        except (ValueError, RecursionError) as error:
            log.warning("Discord message %s could not be read: %s", envelope.id, error)
            return None if chat.is_group else unreadable
        if message.type not in wire.SPOKEN or message.webhook_id:
            return None
        quoted, reference = message.referenced_message, message.message_reference
        role = self.places.server(channel).role
        addressed = (
            not chat.is_group
            or any(user.id == self.me.id for user in message.mentions)
            or role in message.mention_roles
            or bool(quoted and quoted.author.id == self.me.id)
        )
        command = _COMMAND.match(message.content)
        if not (addressed or (command and command[1].lower() in self.commands)):
            return None
        text, attachments = _text(message, self.me, role), attachments_of(message)
        if not (text or attachments):
            return None if chat.is_group else unreadable
        unresolved = reference and not reference.type and "referenced_message" not in raw
        has_opener = self.places.is_public_thread(channel) and message.id != channel
        return events.Message(
            key=message.id,
            chat=chat,
            sender=sender,
            id=message.id,
            text=text,
            quote=quote_of(quoted, self.me) if quoted else None,
            quoted_id=(reference.message_id or "") if reference and unresolved else "",
            opener_id=channel if has_opener else "",  # a thread has the id of its opener
            attachments=attachments,
            overheard=not addressed,
        )


def person(user: wire.User, language: str = "") -> events.Sender:
    return events.Sender(user.id, clean(user.global_name or user.username or user.id), language)


def quote_of(message: wire.Message, me: wire.User) -> events.Quote:
    return events.Quote(
        message_id=message.id,
        author=person(message.author).name,
        text=_text(message, me),
        from_bot=message.author.id == me.id,
        attachments=attachments_of(message),
    )


def attachments_of(message: wire.Message) -> tuple[events.Attachment, ...]:
    return tuple(
        events.Attachment(
            " ".join(FileRef(message.channel_id, message.id, file.id, clean(file.url))),
            _file_name(file),
            file.size,
            voice=bool(part.flags & MessageFlags.voice.flag),
        )
        for part in (message, *(snapshot.message for snapshot in message.message_snapshots))
        for file in part.attachments
    )


def _file_name(file: wire.Attachment) -> str:
    """Discord reduces a name to ASCII, and keeps what it was in the title."""
    suffix = PurePosixPath(file.filename).suffix
    return clean(file.title.removesuffix(suffix) + suffix if file.title else file.filename)


def _text(message: wire.Message, me: wire.User, role: str = "") -> str:
    """Without the bot's name in front, unless that is all there is."""
    own = dict.fromkeys([me.id, role], person(me).name)
    text = message.content.strip()
    if (first := _TAG.match(text)) and first[1] in own:
        text = text[first.end() :].lstrip(",:，： \n") or text
    # Bots write in embeds. A person's are previews of links, even those of the type "rich".
    lines = [_words(message, text, own, message.embeds if message.author.bot else [])]
    for snapshot in message.message_snapshots:  # somebody else's words: never a command
        part = snapshot.message
        lines.append(f"[forwarded] {_words(part, part.content, own, part.embeds)}")
    return clean("\n".join(lines)).strip()


def _words(part: wire.Content, text: str, own: dict[str, str], embeds: list[wire.Embed]) -> str:
    names = {user.id: person(user).name for user in part.mentions} | own

    def spelt(tag: re.Match[str]) -> str:
        return f"@{names[tag[1]]}" if tag[1] in names else tag[2] or tag[3] or tag[0]

    written = [f"{e.title}\n{e.description}".strip() for e in embeds if e.type == "rich"]
    stickers = [f"[sticker] {sticker.name}" for sticker in part.sticker_items]
    return "\n".join(filter(None, [_TAG.sub(spelt, text), *written, *stickers]))
