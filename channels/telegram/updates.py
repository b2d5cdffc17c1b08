"""Telegram updates to events."""

import json
import logging
import re
from typing import Any

import msgspec

from channels import events
from channels.events import clean
from channels.telegram import wire

log = logging.getLogger(__name__)

KINDS = ["message", "callback_query", "stopped_message_generation"]

_CUT_NEAR = 3500  # the apps cut a longer paste into several messages
_COMMAND = re.compile(r"(/\w+)(?:@(\w+))?(?!\S)", re.ASCII)
# Fields of messages that nobody typed, and that need no answer.
_SERVICE = re.compile(
    r"(general_)?forum_topic_|(left|delete|video|community)_chat_|new_chat_(title|photo)"
    r"|chat_(background|owner)_|pinned_message|boost_added|write_access|message_auto_delete"
)


def read_update(raw: dict[str, Any], me: wire.User) -> events.Event | None:
    """None for what is not meant for the bot. Never raises: one update must not stop the rest."""
    key = f"{me.id}:{raw['update_id']}"
    try:
        return _event(key, raw, me)
    except (ValueError, TypeError, RecursionError) as error:
        log.warning("Telegram update %s could not be read: %s", raw["update_id"], error)
    try:
        envelope = msgspec.convert(raw.get("message"), wire.Envelope)
    except ValueError:  # for half a character, it is no `ValidationError`
        return None
    if envelope.sender and envelope.chat.type == "private":
        chat = events.Chat(str(envelope.chat.id))
        return events.Unreadable(key=key, chat=chat, sender=_person(envelope.sender))
    return None


def _event(key: str, raw: dict[str, Any], me: wire.User) -> events.Event | None:
    update = msgspec.convert(raw, wire.Update)
    if update.message and not any(map(_SERVICE.match, raw["message"])):
        return _message_event(key, update.message, me)
    if (query := update.callback_query) and query.message:
        return events.Press(
            key=key,
            chat=_chat(query.message),
            sender=_person(query.sender),
            message_id=str(query.message.message_id),
            data=query.data,
        )
    if stop := update.stopped_message_generation:
        chat = events.Chat(str(stop.chat.id), thread=str(stop.message_thread_id or ""))
        return events.StopPressed(key=key, chat=chat, sender=events.Sender(chat.id, ""))
    return None


def _message_event(key: str, message: wire.Message, me: wire.User) -> events.Event | None:
    chat, sender = _chat(message), _sender(message)
    if message.migrate_to_chat_id:
        return events.Moved(key=key, chat=chat, new_id=str(message.migrate_to_chat_id))
    if message.migrate_from_chat_id:
        old = events.Chat(str(message.migrate_from_chat_id), is_group=True)
        return events.Moved(key=key, chat=old, new_id=chat.id)
    if sender is None or message.is_automatic_forward:
        return None
    if message.group_chat_created or message.new_chat_members:
        added = message.group_chat_created or any(u.id == me.id for u in message.new_chat_members)
        return events.Joined(key=key, chat=chat, sender=sender) if added else None
    quote = _quote(message, me)
    text = _addressed(message, me, anyway=not chat.is_group or bool(quote and quote.from_bot))
    if text is None:
        return None
    attachments = _attachments(message)
    if not (text or attachments or quote):
        return events.Unreadable(key=key, chat=chat, sender=sender)
    return events.Message(
        key=key,
        chat=chat,
        sender=sender,
        id=str(message.message_id),
        text=text,
        quote=quote,
        attachments=attachments,
        album=bool(message.media_group_id) or len(text) > _CUT_NEAR,
        overheard=chat.is_group
        and text.startswith("/")
        and text == _text(message)
        and not (quote and quote.from_bot),
    )


def _addressed(message: wire.Message, me: wire.User, anyway: bool) -> str | None:
    """The text without the bot's name in front, or None if it is for somebody else."""
    text = _text(message)
    if message.forward_origin:  # somebody else's words: never a command, never a mention
        return f"[forwarded] {text}" if anyway else None
    if command := _COMMAND.match(text):
        ours = command[2] is None or command[2].lower() == me.username.lower()
        return command[1] + text[command.end() :] if ours else None
    name = re.compile(rf"(?<![\w@/])@{re.escape(me.username)}(?!\w)[,:，：]? *", re.A | re.I)
    entities = message.entities or message.caption_entities
    mention = name.search(text)
    if mention and mention.start() == 0 and text[mention.end() :].strip():
        return text[mention.end() :].strip()
    tagged = any(entity.user and entity.user.id == me.id for entity in entities)
    return text if anyway or mention or tagged else None


def _text(message: wire.Message) -> str:
    text = message.text or message.caption
    links = [entity for entity in message.entities or message.caption_entities if entity.url]
    if links:  # spell out the addresses behind words; offsets count UTF-16 units
        units = text.encode("utf-16-le", "surrogatepass")
        for link in sorted(links, key=lambda entity: -entity.offset):
            end = 2 * (link.offset + link.length)
            units = units[:end] + f" ({link.url})".encode("utf-16-le") + units[end:]
        text = units.decode("utf-16-le", "replace")
    if message.rich_message:
        text = _rich_text(message.rich_message)
    for kind, facts in (("location", message.location), ("contact", message.contact)):
        if facts:
            text = f"[{kind}] {json.dumps(facts, ensure_ascii=False)}"
    if message.sticker:
        text = f"[sticker] {message.sticker.get('emoji', '')}"
    return clean(text).strip()


def _rich_text(node: object, joiner: str = "") -> str:
    """The words in rich blocks of any kind, also of kinds that do not exist yet."""
    if isinstance(node, list):
        inner = " | " if joiner == "\n" else ""  # a list within a list of lines is a table row
        return joiner.join(_rich_text(child, inner) for child in node)
    if not isinstance(node, dict):
        return node if isinstance(node, str) else ""
    words = [_rich_text(node.get(key)) for key in ("summary", "label", "text", "expression")]
    lines = [_rich_text(node.get(key), "\n") for key in ("blocks", "items", "cells", "caption")]
    link = f"({node['url']})" if "url" in node else ""
    return " ".join(filter(None, [*words, link, *lines]))


def _quote(message: wire.Message, me: wire.User) -> events.Quote | None:
    quoted = message.reply_to_message
    # Every message in a topic "replies" to the one that opened it.
    if quoted is None or quoted.forum_topic_created is not None:
        return events.Quote("", "", clean(message.quote.text)) if message.quote else None
    author = _sender(quoted)
    return events.Quote(
        message_id=str(quoted.message_id),
        author=author.name if author else "",
        text=clean(message.quote.text) if message.quote else _text(quoted),
        from_bot=quoted.sender is not None and quoted.sender.id == me.id,
        attachments=_attachments(quoted),
    )


def _attachments(message: wire.Message) -> tuple[events.Attachment, ...]:
    files = {
        "document": message.document,
        "photo.jpg": message.photo[-1] if message.photo else None,  # the largest size
        "audio": message.audio,
        "voice.ogg": message.voice,
        "video.mp4": message.video or message.video_note,
    }
    return tuple(
        events.Attachment(
            file.file_id, clean(file.file_name) or name, file.file_size, file is message.voice
        )
        for name, file in files.items()
        if file
    )


def _chat(message: wire.Message) -> events.Chat:
    # Reply chains have thread ids too, but only a topic is a conversation of its own.
    thread = str(message.message_thread_id) if message.is_topic_message else ""
    chat = message.chat
    return events.Chat(str(chat.id), chat.type != "private", thread, clean(chat.title))


def _sender(message: wire.Message) -> events.Sender | None:
    if front := message.sender_chat:  # `from` is then a placeholder that all such messages share
        return events.Sender(f"anonymous{front.id}", clean(front.title), anonymous=True)
    return _person(message.sender) if message.sender and not message.sender.is_bot else None


def _person(user: wire.User) -> events.Sender:
    name = clean(f"{user.first_name} {user.last_name}").strip()
    return events.Sender(str(user.id), name or str(user.id), user.language_code)
