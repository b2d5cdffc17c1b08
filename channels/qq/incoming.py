"""QQ's frames to events."""

import base64
import json
import logging
import mimetypes
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from channels import events
from channels.events import clean
from channels.qq import wire
from channels.qq.scenes import Scene

log = logging.getLogger(__name__)

T = TypeVar("T")

_OVERHEARD = "GROUP_MESSAGE_CREATE"  # every message, where the group's owner has allowed that
_MESSAGES = {
    "C2C_MESSAGE_CREATE": Scene.USER,
    "GROUP_AT_MESSAGE_CREATE": Scene.GROUP,
    _OVERHEARD: Scene.GROUP,
    "AT_MESSAGE_CREATE": Scene.CHANNEL,
    "DIRECT_MESSAGE_CREATE": Scene.GUILD_USER,
}
# Each brings a ticket. After the last two, that alone is the point: it releases what is held.
_CHANGES = {
    "GROUP_ADD_ROBOT": events.Joined,
    "GROUP_MSG_RECEIVE": events.Act,
    "C2C_MSG_RECEIVE": events.Act,
}
_ENVELOPE = ("id", "author", "guild_id")
_MENTION = re.compile(r"<@!?([\w-]+)>")
_FACE = re.compile(r'<faceType=\d+,faceId="[^"]*",ext="([^"]*)">')


@dataclass(frozen=True)
class Reader:
    me: wire.User
    is_ours: Callable[[str], Awaitable[bool]]  # a quote often does not say whose words it holds

    async def read(self, frame: wire.Frame) -> events.Act | None:
        """None for what is not meant for the bot. One bad frame must not stop the rest."""
        try:
            if frame.t in _MESSAGES:
                return await self._message(frame.t, _as(frame.d, wire.Message))
            if frame.t == "INTERACTION_CREATE":
                return _press(frame.id, _as(frame.d, wire.Interaction))
            return _change(frame) if frame.t in _CHANGES else None
        except (ValueError, RecursionError) as error:
            log.warning("QQ's event %s could not be read: %s", frame.s, error)
        if _MESSAGES.get(frame.t) not in (Scene.USER, Scene.GUILD_USER):
            return None
        try:
            envelope = {name: frame.d[name] for name in _ENVELOPE if name in frame.d}
            return await self._message(frame.t, _as(envelope, wire.Message))
        except (ValueError, TypeError):
            return None

    async def quote(self, scene: Scene, quoted: wire.Element, message_id: str) -> events.Quote:
        return events.Quote(
            message_id=message_id,
            author=clean(quoted.author.username),
            text=self._text(scene, quoted),
            from_bot=await self.is_ours(message_id),
            attachments=_attachments(quoted),
        )

    async def _message(self, kind: str, message: wire.Message) -> events.Act | None:
        scene, author = _MESSAGES[kind], message.author
        if author.bot:
            return None
        account = author.id if scene.in_guild else author.user_openid or author.member_openid
        sender = _sender(Scene.GUILD_USER if scene.in_guild else Scene.USER, account, author)
        places = {Scene.GROUP: message.group_openid, Scene.CHANNEL: message.channel_id}
        chat, ticket = scene.chat(places.get(scene, account)), scene.ticket("msg_id", message.id)
        quote = None
        if message.message_type == wire.QUOTING and message.msg_elements:
            quoted, *message.msg_elements = message.msg_elements
            quote = await self.quote(scene, quoted, quoted.msg_idx)
        text, attachments = self._text(scene, message), _attachments(message)
        unasked = kind == _OVERHEARD or (chat.is_group and message.mention_everyone)
        overheard = unasked and not (
            any(map(self._is_me, message.mentions)) or (quote is not None and quote.from_bot)
        )
        if overheard and not text.startswith("/"):
            return None
        quoted_id = "" if quote else message.message_reference.message_id
        if not (text or attachments or quote or quoted_id):
            if not chat.is_group:
                return events.Unreadable(key=message.id, chat=chat, sender=sender, ticket=ticket)
            text = f"@{clean(self.me.username)}"
        photos = [item for item in message.attachments if item.content_type.startswith("image")]
        return events.Message(
            key=message.id,
            chat=chat,
            sender=sender,
            ticket=ticket,
            id=message.id,
            text=text,
            quote=quote,
            quoted_id=quoted_id,
            attachments=attachments,
            album=bool(photos) and not text,  # photos picked together come one by one
            overheard=overheard,
        )

    def _is_me(self, user: wire.User) -> bool:
        return user.scope != "all" and (user.is_you or user.id == self.me.id)

    def _text(self, scene: Scene, element: wire.Element) -> str:
        names = {self.me.id: ""}
        for user in element.mentions:
            name = "" if self._is_me(user) else f"@{user.username or user.id}"
            names |= dict.fromkeys([user.id, user.member_openid], name)
        text = _MENTION.sub(lambda found: names.get(found[1], found[0]), element.content)
        text = _FACE.sub(_face, text)
        if scene.in_guild:
            text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
        link = str(element.ark_data.fields.get("jump_url", "")) if element.ark_data else ""
        lines = [text.strip(), "" if link in text else link]
        lines += [attachment.asr_refer_text.strip() for attachment in element.attachments]
        if not text.strip():  # several messages that were sent as one
            lines += [self._text(scene, inner) for inner in element.msg_elements]
        return clean("\n".join(filter(None, lines)))


def _as(data: object, kind: type[T]) -> T:
    return msgspec.convert(data, kind, strict=False)


def _sender(scene: Scene, account: str, user: wire.User | None = None) -> events.Sender:
    return events.Sender(scene.address(account), clean(user.username) if user else "", "zh")


def _press(event_id: str, press: wire.Interaction) -> events.Press | None:
    if press.type != wire.BUTTON:
        return None
    scene = Scene.GROUP if press.group_openid else Scene.USER
    return events.Press(
        key=press.id,
        chat=scene.chat(press.group_openid or press.user_openid),
        sender=_sender(Scene.USER, press.group_member_openid or press.user_openid),
        ticket=scene.ticket("event_id", event_id or press.id),
        message_id="",
        data=clean(press.data.resolved.button_data),
    )


def _change(frame: wire.Frame) -> events.Act:
    change = _as(frame.d, wire.Change)
    scene = Scene.GROUP if change.group_openid else Scene.USER
    return _CHANGES[frame.t](
        key=frame.id,
        chat=scene.chat(change.group_openid or change.openid),
        sender=_sender(Scene.USER, change.op_member_openid or change.openid),
        ticket=scene.ticket("event_id", frame.id),
    )


def _face(found: re.Match[str]) -> str:
    """An emoji of QQ's own, by its name. A sticker has none, and comes as a picture too."""
    try:
        name = json.loads(base64.b64decode(found[1]))["text"]
    except (ValueError, LookupError, TypeError):
        return ""
    return f"[{name}]" if name else ""


def _attachments(element: wire.Element) -> tuple[events.Attachment, ...]:
    found = []
    for item in element.attachments:
        voice, url, size = item.content_type == "voice", item.url, item.size
        name = item.filename or f"file{mimetypes.guess_extension(item.content_type) or ''}"
        if voice and item.voice_wav_url:  # little else can play QQ's own format
            url, name, size = item.voice_wav_url, "voice.wav", 0
        if url and not item.asr_refer_text.strip():
            url = url if re.match("https?://", url) else f"https://{url.removeprefix('//')}"
            found.append(events.Attachment(clean(url), clean(name), size, voice))
    return tuple(found)
