"""Feishu's events and history to our events."""

import logging
import re
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import convert

from channels import events
from channels.errors import MISSHAPEN
from channels.events import Chat, clean
from channels.feishu import cards, wire
from channels.feishu.content import Content, read_content

log = logging.getLogger(__name__)

_PLACEHOLDER = re.compile(r"@_(?:user_\d+|all)")
_FORWARDED = ("merge_forward", "interactive")  # their content has to be fetched, as a quote's is


class Heard(NamedTuple):
    event: events.Event
    chat_id: str = ""  # Feishu's own, which a private chat has too; only for a message
    sent_at: int = 0  # milliseconds


@dataclass(frozen=True)
class Reader:
    """Gives None for what is not meant for the bot, and for what makes no sense."""

    own_ids: tuple[str, ...]  # history names the bot by its app id, and events by its open id
    language: str

    def event(self, payload: bytes) -> Heard | None:
        try:
            envelope = wire.loads(payload)
            key, body = str(envelope["header"]["event_id"]), envelope["event"]
            match envelope["header"]["event_type"]:
                case "im.message.receive_v1":
                    return self._received(convert(body, wire.Received))
                case "card.action.trigger":
                    return self._pressed(key, convert(body, wire.Pressed))
                case "im.chat.member.bot.added_v1":
                    added = convert(body, wire.Added)
                    chat = Chat(added.chat_id, is_group=True, title=clean(added.name))
                    sender = self._person(added.operator_id.open_id or "")
                    return Heard(events.Joined(key=key, chat=chat, sender=sender))
        except MISSHAPEN as error:
            log.warning("A Feishu event could not be read: %r", error)
        return None

    def missed(self, raw: object, is_group: bool) -> events.Event | None:
        try:
            item = convert(raw, wire.Item)
        except MISSHAPEN as error:
            log.warning("A message in Feishu's history could not be read: %r", error)
            return None
        if item.deleted or item.sender.sender_type != "user" or item.msg_type == "system":
            return None
        sender = self._person(item.sender.id)
        return self._message(item, sender, is_group, item.msg_type, item.body.content)

    def quote(self, raw: object) -> events.Quote | None:
        """A forwarded conversation comes as one message followed by those in it."""
        try:
            first, *inner = convert(raw, list[wire.Item])
        except MISSHAPEN:
            return None
        if first.deleted:
            return None

        def read(item: wire.Item) -> Content:
            text, attachments = _content(item, item.msg_type, item.body.content)
            return Content(_named(text, item), attachments)

        text, attachments = read(first)
        if inner:
            text = "\n".join(
                f"{clean(item.sender.sender_name) or item.sender.id}: "
                f"{read(item).text or f'[{item.msg_type}]'}"
                for item in inner
            )
        author, from_bot = clean(first.sender.sender_name), first.sender.id in self.own_ids
        return events.Quote(first.message_id, author, text, from_bot, attachments)

    def _received(self, received: wire.Received) -> Heard | None:
        message, account = received.message, received.sender.sender_id.open_id
        if received.sender.sender_type != "user" or not account:
            return None
        sender, is_group = self._person(account), message.chat_type != "p2p"
        event = self._message(message, sender, is_group, message.message_type, message.content)
        return Heard(event, message.chat_id, int(message.create_time)) if event else None

    def _message(
        self, message: wire.Placed, sender: events.Sender, is_group: bool, kind: str, encoded: str
    ) -> events.Event | None:
        text, attachments = _content(message, kind, encoded)
        ours = [m.key for m in message.mentions or () if _account(m) in self.own_ids]
        overheard = is_group and not ours
        if overheard and (kind != "text" or message.mentions or not text.startswith("/")):
            return None
        # A topic is written to by replying to its first message, so that message names it.
        key = message.message_id
        thread = (message.root_id or key) if message.thread_id else ""
        chat = Chat(message.chat_id if is_group else sender.id, is_group, thread)
        quoted = message.parent_id if message.parent_id != thread else ""
        if kind in _FORWARDED:
            text, quoted = "[forwarded]", key
        if not (text or attachments):
            return events.Unreadable(key=key, chat=chat, sender=sender)
        return events.Message(
            key=key,  # an event's own id can differ between two deliveries of one message
            chat=chat,
            sender=sender,
            id=key,
            text=_named(_without_address(text, ours), message),
            quoted_id=quoted or "",
            opener_id=thread if thread != key else "",
            attachments=attachments,
            album=kind == "image",
            overheard=overheard,
        )

    def _pressed(self, key: str, pressed: wire.Pressed) -> Heard | None:
        account, action = pressed.operator.open_id, pressed.action
        if action.tag != "button" or not account:
            return None
        data, is_group, thread = cards.read_button(action)
        press = events.Press(
            key=key,
            chat=Chat(pressed.context.open_chat_id if is_group else account, is_group, thread),
            sender=self._person(account),
            message_id=pressed.context.open_message_id,
            data=data,
            values=cards.read_values(action.form_value or {}),
        )
        return Heard(press)

    def _person(self, account: str) -> events.Sender:
        return events.Sender(account, "", self.language)


def _content(message: wire.Placed, kind: str, encoded: str) -> Content:
    try:
        text, attachments = read_content(message.message_id, kind, encoded)
        return Content(clean(text).strip(), attachments)
    except MISSHAPEN as error:
        log.warning("Feishu message %s could not be read: %r", message.message_id, error)
        return Content()


def _account(mention: wire.Mention) -> str | None:
    return mention.id.open_id if isinstance(mention.id, wire.UserId) else mention.id


def _without_address(text: str, ours: list[str]) -> str:
    """Without the bot's name in front or behind, unless that is all there is."""
    for key in map(re.escape, ours):
        text = re.sub(rf"\A{key}(?!\d)[,:，：]?|{key}\Z", "", text).strip() or text
    return text


def _named(text: str, message: wire.Placed) -> str:
    names = {mention.key: f"@{clean(mention.name)}" for mention in message.mentions or ()}
    names["@_all"] = "@all"
    return _PLACEHOLDER.sub(lambda found: names.get(found[0], found[0]), text)
