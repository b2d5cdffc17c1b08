"""The parts of Discord's payloads that are read. Any other field is ignored."""

from typing import Annotated, Any

from msgspec import Meta, Struct

Id = Annotated[str, Meta(pattern=r"^[0-9]{1,20}\Z")]

SPOKEN = (0, 19)  # the types of message that somebody typed: plain, and a reply


class User(Struct):
    id: Id
    username: str = ""
    global_name: str | None = None
    bot: bool = False


class Application(Struct):
    id: Id
    flags: int = 0
    interactions_endpoint_url: str | None = None


class Channel(Struct):
    id: Id
    type: int = 0
    name: str | None = None
    guild_id: Id | None = None
    parent_id: Id | None = None
    last_message_id: Id | None = None


class Attachment(Struct):
    id: Id
    filename: str
    url: str
    size: int = 0
    title: str | None = None


class Embed(Struct):
    type: str = "rich"
    title: str = ""
    description: str = ""


class Sticker(Struct):
    name: str = ""


class Content(Struct, kw_only=True):
    content: str = ""
    mentions: list[User] = []
    attachments: list[Attachment] = []
    embeds: list[Embed] = []
    sticker_items: list[Sticker] = []
    flags: int = 0


class Snapshot(Struct):
    message: Content


class Reference(Struct):
    type: int = 0  # 1 for a forward
    message_id: Id | None = None


class Envelope(Struct):
    """What is still known of a message whose content cannot be read."""

    id: Id
    channel_id: Id
    author: User
    guild_id: Id | None = None  # left out in history


class Message(Content, kw_only=True):
    id: Id
    channel_id: Id
    author: User
    type: int = 0
    webhook_id: str | None = None
    mention_roles: list[str] = []
    message_reference: Reference | None = None
    referenced_message: "Message | None" = None
    message_snapshots: list[Snapshot] = []


class Member(Struct):
    user: User


class Option(Struct):
    value: str | int | float | bool = ""


class InteractionData(Struct):
    name: str = ""
    options: list[Option] = []
    custom_id: str = ""
    components: list[dict[str, Any]] = []


class Card(Struct):
    id: Id


class Interaction(Struct):
    id: Id
    type: int
    token: Annotated[str, Meta(pattern=r"^[\w.=-]+\Z")]
    data: InteractionData
    channel: Channel
    guild_id: Id | None = None
    user: User | None = None
    member: Member | None = None
    message: Card | None = None
    locale: str = ""
    context: int | None = None
