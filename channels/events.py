"""What happens on a platform, in terms that every platform shares.

Ids are opaque outside their channel, with one rule: a private chat has the id of its person.
"""

import contextlib
import re
from typing import Any, TypeVar

from msgspec import Struct, json, structs

from channels.forms.widgets import Values

T = TypeVar("T")

_SURROGATE = re.compile("[\ud800-\udfff]")


class Chat(Struct, frozen=True):
    id: str
    is_group: bool = False
    thread: str = ""
    title: str = ""


class Sender(Struct, frozen=True):
    id: str
    name: str  # empty if the event has none; the channel's `Directory` is then asked
    language: str = ""  # an IETF tag, if the platform gives one
    anonymous: bool = False  # speaks as a group or channel, so it could be anyone


class Attachment(Struct, frozen=True):
    ref: str  # what `Channel.download` needs, also after a restart
    name: str
    size: int = 0
    voice: bool = False  # to be transcribed; a platform's own transcript is the message's text


class Quote(Struct, frozen=True):
    message_id: str
    author: str
    text: str
    from_bot: bool = False
    attachments: tuple[Attachment, ...] = ()


class Ticket(Struct, frozen=True):
    """Leave to answer an event. A chat's newest ticket replaces the one before."""

    token: str
    sends: int
    until: float  # Unix time


class Event(Struct, frozen=True, kw_only=True):
    key: str  # the same each time the platform repeats this event
    chat: Chat


class Act(Event, frozen=True, kw_only=True):
    """An event with a person behind it."""

    sender: Sender
    ticket: Ticket | None = None


class Message(Act, frozen=True, kw_only=True):
    """Something said to the bot. What a group says among itself never becomes an event."""

    id: str
    text: str  # a command starts with "/", whatever the platform's prefix
    quote: Quote | None = None
    quoted_id: str = ""  # in place of `quote`, for the channel's `Directory` to fetch
    opener_id: str = ""  # what its thread hangs from; fetched if the conversation is new
    attachments: tuple[Attachment, ...] = ()
    album: bool = False  # more may follow at once, and belong to the same turn
    overheard: bool = False  # a command in a group that names no bot, so it may be another's


class Press(Act, frozen=True, kw_only=True):
    message_id: str  # empty if the platform does not say
    data: str
    values: Values | None = None  # of a sheet


class StopPressed(Act, frozen=True, kw_only=True):
    """The platform's own stop button on a streaming reply."""


class Joined(Act, frozen=True, kw_only=True):
    """The bot was added to a group."""


class Unreadable(Act, frozen=True, kw_only=True):
    """A message of a kind or shape that the adapter does not know."""


class Moved(Event, frozen=True, kw_only=True):
    """The platform gave this chat another id."""

    new_id: str


def clean(text: str) -> str:
    """Without what a database cannot store. Every text in an event passes through here."""
    return _SURROGATE.sub("\ufffd", text).replace("\0", "")


def storable(value: T) -> T:
    """An event or a note, with ids that a database takes. No id becomes another's."""
    with contextlib.suppress(UnicodeError):
        if b"\\u0000" not in json.encode(value):
            return value
    mended: T = _mended(value)
    return mended


def _mended(value: Any) -> Any:
    match value:
        case str():
            return clean(value.replace("\0", "\ufffd"))
        case Struct():
            return type(value)(**_mended(structs.asdict(value)))
        case dict():
            return {_mended(key): _mended(each) for key, each in value.items()}
        case list() | tuple():
            return getattr(value, "_make", type(value))(map(_mended, value))
    return value
