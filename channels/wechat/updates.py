"""Turns iLink's messages into events."""

import base64
import hashlib
import logging
import re
import time

from msgspec import ValidationError, convert, json

from channels.events import Attachment, Chat, Message, Quote, Sender, Ticket, Unreadable, clean
from channels.wechat import wire

log = logging.getLogger(__name__)

_WINDOW = 24 * 3600 - 60  # seconds
_SENDS = 9  # of WeChat's ten: a send whose answer was lost counts twice there
_AUDIO = {5: "amr", 7: "mp3", 8: "ogg"}  # by `encode_type`; phones record SILK


def read_message(raw: object, bot_id: str) -> Message | Unreadable | None:
    try:
        envelope = convert(raw, wire.Envelope, strict=False)
    except (ValidationError, UnicodeError) as error:
        log.warning("A WeChat message was skipped: %s", error)
        return None
    person = clean(envelope.from_user_id)
    # An answer could only go to the sender in private, so a group's words are left alone.
    if not person or envelope.message_type == wire.FROM_BOT or envelope.group_id:
        return None
    message_id = _id(envelope.message_id) or _fingerprint(envelope)
    key, chat, sender = f"{bot_id} {message_id}", Chat(person), Sender(person, "", "zh")
    ticket = _ticket(envelope)
    try:
        items = convert(envelope.item_list, list[wire.Item], strict=False)
    except (ValidationError, UnicodeError):
        items = []
    text, attachments = _contents(items)
    if not (text.strip() or attachments):
        return Unreadable(key=key, chat=chat, sender=sender, ticket=ticket)
    quoted_id, quote = _quoted(items)
    return Message(
        key=key,
        chat=chat,
        sender=sender,
        ticket=ticket,
        id=message_id,
        text=text,
        attachments=attachments,
        quote=quote,
        quoted_id=quoted_id,
        # Photos that were picked together come one by one, with nothing that ties them.
        album=all(item.type == wire.IMAGE for item in items),
    )


def _id(given: wire.Id | None) -> str:
    return clean(str(given or ""))


def _fingerprint(envelope: wire.Envelope) -> str:
    said = (envelope.from_user_id, envelope.create_time_ms, envelope.item_list)
    return hashlib.sha256(ascii(said).encode()).hexdigest()[:32]


def _ticket(envelope: wire.Envelope) -> Ticket | None:
    """The window opens when the person writes, however much later we hear of it."""
    if not envelope.context_token:
        return None
    stamp = envelope.create_time_ms or 0
    written_at = stamp / 1000 if 0 < stamp < 1 << 63 else time.time()
    return Ticket(clean(envelope.context_token), _SENDS, written_at + _WINDOW)


def _contents(items: list[wire.Item]) -> tuple[str, tuple[Attachment, ...]]:
    texts, attachments = [], []
    for item in items:
        match item:
            case wire.Item(type=wire.TEXT, text_item=wire.Content(text=text)):
                texts.append(text)
            case wire.Item(type=wire.VOICE, voice_item=wire.Content(text=text)) if text.strip():
                texts.append(text)
            case wire.Item(type=wire.VOICE, voice_item=wire.Content() as voice):
                name = f"voice.{_AUDIO.get(voice.encode_type, 'silk')}"
                attachments.append(Attachment(_ref(voice), name, voice=True))
            case wire.Item(type=wire.IMAGE, image_item=wire.Content() as image):
                attachments.append(Attachment(_ref(image), "photo.jpg"))
            case wire.Item(type=wire.VIDEO, video_item=wire.Content() as video):
                attachments.append(Attachment(_ref(video), "video.mp4", video.video_size))
            case wire.Item(type=wire.FILE, file_item=wire.Content() as file):
                size = int(file.len) if re.fullmatch("[0-9]{1,18}", str(file.len)) else 0
                attachments.append(Attachment(_ref(file), clean(file.file_name), size))
    return clean("\n".join(texts)), tuple(attachments)


def _ref(content: wire.Content) -> str:
    media = content.media
    key = base64.b64encode(clean(content.aeskey).encode()).decode() or media.aes_key
    fields = map(clean, (media.encrypt_query_param, media.full_url, key))
    return json.encode(wire.Media(*fields)).decode()


def _quoted(items: list[wire.Item]) -> tuple[str, Quote | None]:
    """Newer phones send only an id. Older ones send the content, but not who said it."""
    reference = next((item.ref_msg for item in items if item.ref_msg), None)
    if reference is None:
        return "", None
    inner = reference.message_item or wire.Item()
    quoted_id = _id(reference.svr_id or inner.msg_id)
    text, attachments = _contents([inner])
    text = text or clean(reference.title)
    quote = Quote(quoted_id, "", text, attachments=attachments)
    return quoted_id, quote if text or attachments else None
