"""The parts of Feishu's payloads that we read. Any other field is ignored."""

import json
from typing import Any

import msgspec
from msgspec import Struct, field

Json = dict[str, Any]


def dumps(value: object) -> str:
    return msgspec.json.encode(value).decode()


def loads(data: str | bytes) -> Any:
    """With the standard parser, because msgspec refuses half of an emoji."""
    return json.loads(data)


class ClientConfig(Struct, frozen=True):
    ping_interval: float = field(name="PingInterval", default=120)


class Endpoint(Struct):
    url: str = field(name="URL")
    config: ClientConfig | None = field(name="ClientConfig", default=None)


class UserId(Struct):
    open_id: str | None = None


class Mention(Struct):
    key: str  # stands for it in the text
    id: UserId | str | None = None  # bare in history
    name: str = ""


class Placed(Struct, kw_only=True):
    """What a message has both as an event and in history."""

    message_id: str
    chat_id: str = ""
    create_time: str = "0"  # milliseconds
    thread_id: str | None = None
    root_id: str | None = None
    parent_id: str | None = None
    mentions: list[Mention] | None = None


class Message(Placed, kw_only=True):
    chat_type: str
    message_type: str
    content: str = ""


class Sender(Struct):
    sender_type: str
    sender_id: UserId


class Received(Struct):
    sender: Sender
    message: Message


class Author(Struct, frozen=True):
    id: str = ""  # an app's is its app id
    sender_type: str = ""
    sender_name: str = ""


class Body(Struct, frozen=True):
    content: str = ""


class Item(Placed, kw_only=True):
    """A message in history."""

    msg_type: str
    sender: Author = Author()
    body: Body = Body()
    deleted: bool = False


class Action(Struct):
    tag: str
    name: str | None = None
    value: Json | None = None
    form_value: Json | None = None


class Context(Struct):
    open_message_id: str
    open_chat_id: str


class Pressed(Struct):
    operator: UserId
    action: Action
    context: Context


class Added(Struct):
    chat_id: str
    operator_id: UserId
    name: str = ""
