"""The parts of Telegram's updates that we read. Any other field is ignored."""

from typing import Any

from msgspec import Struct, field


class User(Struct):
    id: int
    is_bot: bool = False
    first_name: str = ""
    last_name: str = ""
    username: str = ""
    language_code: str = ""
    can_read_all_group_messages: bool = False


class Chat(Struct):
    id: int
    type: str
    title: str = ""
    first_name: str = ""


class Entity(Struct):
    type: str
    offset: int
    length: int
    url: str = ""
    user: User | None = None


class File(Struct):
    file_id: str
    file_name: str = ""
    file_size: int = 0


class Quote(Struct):
    text: str = ""


class Envelope(Struct, kw_only=True):
    """Enough of a message to answer it, even if the rest makes no sense."""

    chat: Chat
    sender: User | None = field(name="from", default=None)


class Message(Envelope, kw_only=True):
    message_id: int
    sender_chat: Chat | None = None
    message_thread_id: int = 0
    is_topic_message: bool = False
    is_automatic_forward: bool = False
    forward_origin: dict[str, Any] | None = None
    reply_to_message: "Message | None" = None
    quote: Quote | None = None

    text: str = ""
    entities: list[Entity] = []
    caption: str = ""
    caption_entities: list[Entity] = []
    rich_message: dict[str, Any] | None = None

    media_group_id: str = ""
    document: File | None = None
    photo: list[File] = []
    audio: File | None = None
    voice: File | None = None
    video: File | None = None
    video_note: File | None = None
    sticker: dict[str, Any] | None = None
    location: dict[str, Any] | None = None
    contact: dict[str, Any] | None = None

    new_chat_members: list[User] = []
    group_chat_created: bool = False
    migrate_to_chat_id: int = 0
    migrate_from_chat_id: int = 0
    forum_topic_created: dict[str, Any] | None = None


class CallbackQuery(Struct):
    id: str
    sender: User = field(name="from")
    message: Message | None = None
    data: str = ""


class GenerationStopped(Struct):
    chat: Chat
    message_thread_id: int = 0


class Update(Struct):
    message: Message | None = None
    callback_query: CallbackQuery | None = None
    stopped_message_generation: GenerationStopped | None = None
