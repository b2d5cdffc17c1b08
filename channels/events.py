"""What happens on a platform, in terms that every platform shares.

Ids are opaque outside their channel, with one rule: a private chat has the id of its person.
"""

from msgspec import Struct


class Chat(Struct, frozen=True):
    id: str
    is_group: bool = False
    thread: str = ""
    title: str = ""


class Sender(Struct, frozen=True):
    id: str
    name: str
    language: str = ""  # an IETF tag, if the platform gives one
    anonymous: bool = False  # speaks as a group or channel, so it could be anyone


class Attachment(Struct, frozen=True):
    ref: str  # what `Channel.download` needs
    name: str
    size: int = 0


class Quote(Struct, frozen=True):
    message_id: str
    author: str
    text: str
    from_bot: bool = False


class Event(Struct, frozen=True, kw_only=True):
    key: str  # the same each time the platform repeats this event
    chat: Chat


class Act(Event, frozen=True, kw_only=True):
    """An event with a person behind it."""

    sender: Sender


class Message(Act, frozen=True, kw_only=True):
    """Something said to the bot. What a group says among itself never becomes an event."""

    id: str
    text: str
    quote: Quote | None = None
    attachments: tuple[Attachment, ...] = ()
    overheard: bool = False  # a command in a group that names no bot, so it may be another's


class Press(Act, frozen=True, kw_only=True):
    message_id: str
    data: str


class StopPressed(Act, frozen=True, kw_only=True):
    """The platform's own stop button on a streaming reply."""


class Joined(Act, frozen=True, kw_only=True):
    """The bot was added to a group."""


class Unreadable(Act, frozen=True, kw_only=True):
    """A message of a kind or shape that the adapter does not know."""


class Moved(Event, frozen=True, kw_only=True):
    """The platform gave this chat another id."""

    new_id: str
