"""Slack's payloads to events."""

import logging
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec import convert

from channels import events
from channels.events import Chat, Sender, clean
from channels.protocol import Note
from channels.slack import wire
from channels.slack.controls import values_of
from channels.slack.wire import Json

log = logging.getLogger(__name__)

PREFIX = "!"  # Slack keeps "/" for itself, and takes no slash command in a thread
THREADS = "thread:"  # notes of the threads that the bot has lately been addressed in

_THREAD_DAYS = 7
_SPOKEN = (None, "file_share", "thread_broadcast", "me_message")
_COMMAND = re.compile(r"[!！]([A-Za-z]+)(?!\S)")
_TOKEN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


class Heard(NamedTuple):
    event: events.Event
    channel: str  # Slack's own id, which a private chat's is not

    @property
    def notes(self) -> list[Note]:
        chat = self.event.chat
        key = f"{THREADS}{self.channel}:{chat.thread}"
        return [Note(key, "", chat.id, _THREAD_DAYS * 86400)] if chat.thread else []


class Said(NamedTuple):
    """The id of a person's message. A stream in a channel has to name whom it answers."""

    ts: str = ""
    user: str = ""
    team: str = ""

    @classmethod
    def parse(cls, message_id: str | None) -> "Said":
        return cls(*(message_id or "").split(":")[:3])


@dataclass(frozen=True)
class Reader:
    """Gives None for what is not meant for the bot."""

    me: wire.Me
    commands: Collection[str]

    def message(self, channel: str, raw: Json) -> Heard | None:
        """From an event or from history. Its key is the same in both."""
        user, key = raw.get("user"), f"{channel}:{raw.get('ts')}"
        if raw.get("bot_id") or raw.get("subtype") not in _SPOKEN:
            return None
        if not isinstance(user, str) or user in (self.me.user_id, "USLACKBOT"):
            return None
        event: events.Event | None
        try:
            event = self._message(key, channel, convert(raw, wire.Message))
        except (ValueError, TypeError, RecursionError) as error:
            log.warning("The Slack message %s could not be read: %s", key, error)
            unreadable = events.Unreadable(key=key, chat=Chat(user), sender=Sender(user, ""))
            event = unreadable if _is_private(channel) else None
        return Heard(event, channel) if event else None

    def event(self, body: Json) -> Heard | None:
        key, raw = str(body["event_id"]), body["event"]
        match body["event"]:
            case {"type": "message" | "app_mention", "channel": str(channel)}:
                return self.message(channel, raw)
            case {"type": "member_joined_channel", "user": self.me.user_id, "channel": str(place)}:
                inviter = Sender(str(raw.get("inviter") or ""), "")
                joined = events.Joined(key=key, chat=Chat(place, True), sender=inviter)
                return Heard(joined, place) if inviter.id else None
            case {"old_channel_id": str(old), "new_channel_id": str(new)}:
                return Heard(events.Moved(key=key, chat=Chat(old, True), new_id=new), new)
        return None

    def _message(self, key: str, channel: str, message: wire.Message) -> events.Event | None:
        private, sender = _is_private(channel), Sender(message.user, "")
        # In a channel, the answer opens a thread under the question.
        chat = _chat(channel, message.user, message.thread or ("" if private else message.ts))
        mention = re.search(rf"<@{self.me.user_id}(\|[^>]*)?>[,:，：]?\s*", message.text)
        leading = mention and not message.text[: mention.start()].strip()
        rest = message.text[mention.end() :] if mention and leading else ""
        text = _unescaped(rest or message.text, self.me).strip()
        # Any other "!word" is somebody's exclamation, or another bot's command.
        command = (found := _COMMAND.match(text)) and found[1].lower() in self.commands
        quote = self._forwarded(message)
        opened_by = message.root.user if message.root else message.parent_user_id
        replies = opened_by == self.me.user_id or (quote and quote.from_bot)
        addressed = private or mention or (message.thread and replies)
        if not (addressed or command):
            return None
        text = "\n".join(filter(None, ["/" + text[1:] if command else text, *_extras(message)]))
        attachments = _attachments(message.files)
        if not (text or attachments or quote):
            return events.Unreadable(key=key, chat=chat, sender=sender)
        team = message.user_team or message.team or self.me.team_id
        return events.Message(
            key=key,
            chat=chat,
            sender=sender,
            id=":".join(Said(message.ts, message.user, team)),
            text=clean(text),
            quote=quote,
            opener_id=message.thread,
            attachments=attachments,
            overheard=not addressed,
        )

    def _forwarded(self, message: wire.Message) -> events.Quote | None:
        shared = next((each for each in message.attachments if each.is_msg_unfurl), None)
        if shared is None:
            return None
        ours = shared.author_id == self.me.user_id
        # The text of our own messages is only their notification.
        text = (_words(shared.message_blocks) if ours else "") or _unescaped(shared.text, self.me)
        author, files = clean(shared.author_name), _attachments(shared.files)
        return events.Quote(str(shared.ts), author, clean(text).strip(), ours, files)

    def command(self, body: Json) -> Heard:
        """`/peergate model x` is `/model x`. From any private chat, it is answered in ours."""
        command = convert(body, wire.SlashCommand)
        words = _unescaped(command.text, self.me).strip().lstrip("/!") or "help"
        event = events.Message(
            key=command.trigger_id,
            chat=_chat(command.channel_id, command.user_id, ""),
            sender=Sender(command.user_id, ""),
            id="",
            text=clean(f"/{words}"),
        )
        # Its private chat may be one between two people, so that id is not passed on.
        return Heard(event, command.channel_id if event.chat.is_group else "")


def quote_of(message: wire.Message, author: str, me: wire.Me) -> events.Quote:
    typed = _unescaped(message.text, me)
    lines = [_words(message.blocks).strip() or typed if message.bot_id else typed]
    lines += [_unescaped(each.text or each.fallback, me) for each in message.attachments]
    text = clean("\n".join(filter(None, [*lines, *_extras(message)])))
    ours = message.user == me.user_id
    return events.Quote(message.ts, author, text, ours, _attachments(message.files))


def read_press(body: Json) -> Heard:
    pressed = convert(body, wire.Pressed)
    ts, channel = pressed.container.message_ts, pressed.channel.id
    thread = pressed.container.thread_ts or (pressed.message.thread if pressed.message else "")
    values = values_of(pressed.state) if pressed.state else {}
    event = events.Press(
        key=pressed.trigger_id,
        chat=_chat(channel, pressed.user.id, "" if thread == ts else thread),
        sender=Sender(pressed.user.id, ""),
        message_id=ts,
        data=pressed.actions[0].value,
        values={key: clean(v) if isinstance(v, str) else v for key, v in values.items()},
    )
    return Heard(event, channel)


def _is_private(channel: str) -> bool:
    return channel.startswith("D")  # history and presses give no other sign


def _chat(channel: str, user: str, thread: str) -> Chat:
    return Chat(user, False, thread) if _is_private(channel) else Chat(channel, True, thread)


def _unescaped(text: str, me: wire.Me) -> str:
    """As its writer saw it, with the addresses behind words spelt out."""

    def spelt(token: re.Match[str]) -> str:
        target, shown = token[1], token[2]
        if target[0] in "@#":
            return target[0] + (shown or (me.user if target[1:] == me.user_id else target[1:]))
        if target[0] == "!":
            return shown or f"@{target[1:]}"
        # Slack makes a link of anything like a domain or a mail address.
        typed = shown and target in (shown, f"http://{shown}", f"mailto:{shown}", f"tel:{shown}")
        return shown if typed else f"{shown} ({target})" if shown else target

    return _TOKEN.sub(spelt, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _words(node: object) -> str:
    """The words in blocks of any kind, also of kinds that do not exist yet."""
    match node:
        case str():
            return node
        case list():
            return "".join(map(_words, node))
        case {"type": "table", "rows": list(rows)}:
            return "".join(" | ".join(_words(cell).strip() for cell in row) + "\n" for row in rows)
        case {"type": "link", "url": url, **link}:
            return f"{link['text']} ({url})" if link.get("text") else str(url)
        case {"type": "actions" | "input"}:
            return ""
        case dict():
            inner = _words([node.get(key) for key in ("text", "elements", "fields", "message")])
            inner += _words(node.get("blocks"))
            ends_line = node.get("type") != "text" and inner[-1:] not in ("", "\n")
            return inner + "\n" * ends_line
    return ""


def _extras(message: wire.Message) -> list[str]:
    """What it says outside its text: pasted tables, transcripts, and files kept elsewhere."""
    blocks = [block for each in message.attachments for block in each.blocks]
    lines = [_words(block).strip() for block in blocks if block.get("type") == "table"]
    for file in message.files:
        lines.append(f"{file.name} ({file.url_private})" if file.is_external else _transcript(file))
    return lines


def _transcript(file: wire.File) -> str:
    """Slack's own, if the event has all of it."""
    excerpt = file.transcription.preview if file.transcription else None
    return excerpt.content if excerpt and not excerpt.has_more else ""


def _attachments(files: list[wire.File]) -> tuple[events.Attachment, ...]:
    return tuple(_attachment(file) for file in files if not file.is_external)


def _attachment(file: wire.File) -> events.Attachment:
    name, spoken = clean(file.name or file.id), file.subtype == "slack_audio"
    return events.Attachment(
        ref=file.url_private_download or file.url_private or file.id,
        name=f"voice{PurePosixPath(name).suffix}" if spoken else name,
        size=file.size,
        voice=spoken and not _transcript(file),
    )
