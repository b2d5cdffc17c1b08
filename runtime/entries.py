"""What a conversation is made of. These types are a storage format: add to them, never rename."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct

Reason = Literal[
    # The provider's doing.
    "auth",
    "quota",
    "rate_limit",
    "unavailable",
    "timeout",
    "network",
    "no_model",
    "too_long",
    "refused",
    "rejected",
    "empty",
    "garbled",
    # Ours, or the person's.
    "steps",
    "crashed",
    "internal",
    "scope",
    "revoked",
    "stopped",
    "budget",
    "no_summary",
]


class Stored(Struct, frozen=True, omit_defaults=True):
    pass


class Picture(Stored, frozen=True):
    media_type: str
    data: str  # base64, and already of a size that providers take


class Enclosure(Stored, frozen=True):
    """The text of a file that came with a message."""

    name: str
    text: str


class Input(Stored, frozen=True, tag="input"):
    text: str
    time: str
    speaker: str = ""  # named in groups only
    quote: str = ""
    quote_author: str = ""
    notes: tuple[str, ...] = ()  # from the gateway, such as where an attachment was saved
    pictures: tuple[Picture, ...] = ()
    enclosures: tuple[Enclosure, ...] = ()
    guest: bool = False
    composed: bool = False  # by a model or from a payload, so no person stands behind its URLs
    links: tuple[str, ...] = ()  # except these


class Recalled(Stored, frozen=True, tag="recalled"):
    """What the gateway tells the model along with the newest message, such as memories."""

    text: str
    keys: tuple[str, ...] = ()  # name its parts, so that none is told twice


class Call(Stored, frozen=True):
    id: str
    name: str
    arguments: str = "{}"  # always a JSON object, so that it can be replayed
    problem: str = ""  # why what the model wrote was not one
    native: Any = None


class Usage(Stored, frozen=True):
    input: int = 0  # cached tokens included
    output: int = 0
    cached: int = 0
    cache_written: int = 0


class Reply(Stored, frozen=True, tag="reply"):
    text: str
    calls: tuple[Call, ...] = ()
    model: str = ""
    native: Any = None  # reasoning and signatures, which only the same model is sent again
    usage: Usage = Usage()
    cut_off: bool = False


class Decision(Stored, frozen=True, tag="decision"):
    call: str
    approved: bool
    person: int  # 0 for the model that judges in `auto` mode
    lasting: bool = False  # for this tool, in this conversation, in this person's turns
    reason: str = ""
    scope: str = ""  # and, if it lasts, only for this, such as one site


class Order(Stored, frozen=True, tag="order"):
    """A call that a person's command makes. It is a whole turn, and no model sees it."""

    call: Call


class Answer(Stored, frozen=True, tag="answer"):
    """For a call that asked something and then goes on."""

    call: str
    values: dict[str, Any] | None  # None: dismissed


class Started(Stored, frozen=True, tag="started"):
    """Written before a call that must not run twice."""

    call: str


class Doubt(Stored, frozen=True, tag="doubt"):
    """An agent that worked for this conversation lost the outcome of a call to these tools."""

    tools: tuple[str, ...]


class Handout(Stored, frozen=True):
    """A file for the person."""

    name: str
    ref: str


class Result(Stored, frozen=True, tag="result"):
    call: str
    text: str
    status: Literal["ok", "error", "unknown"] = "ok"
    files: tuple[Handout, ...] = ()
    pictures: tuple[Picture, ...] = ()
    posts: str = ""  # of an order: what to tell the person, in the gateway's terms
    rewind_to: int = 0  # written by 0.1 only: a turn to go back before


class Summary(Stored, frozen=True, tag="summary"):
    """Takes the place of all before it in requests. Nothing is deleted.

    With the entries of the `unfinished` turns, it is all that a history needs of the past.
    """

    text: str
    unfinished: tuple[int, ...] = ()
    since: int = 0  # the number of their first entry
    allowed: tuple[tuple[int, str, str], ...] = ()  # see `History`
    unknown: tuple[str, ...] = ()


class Cut(Stored, frozen=True, tag="cut"):
    """Written by 0.1 only, where it hid old messages. They are now summarised instead."""

    before: int


class Ended(Stored, frozen=True, tag="ended"):
    """The turn is over without an answer."""

    reason: Reason
    detail: str = ""


Entry = (
    Input
    | Recalled
    | Order
    | Reply
    | Decision
    | Answer
    | Started
    | Doubt
    | Result
    | Summary
    | Cut
    | Ended
)


class Recorded(NamedTuple):
    number: int
    turn: int
    entry: Entry
