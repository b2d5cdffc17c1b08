"""What the feed carries. No event holds anyone's words."""

import time
from typing import Literal

from msgspec import Struct, field


class Base(Struct, frozen=True, kw_only=True, tag_field="event"):
    at: float = field(default_factory=time.time)  # when it happened, or ended


class Accepted(Base, frozen=True, tag="accepted"):
    """Someone who is admitted wrote or pressed something, and it is stored."""

    channel: str
    chat: int
    kind: Literal["message", "command", "press", "other"]


class TurnBegan(Base, frozen=True, tag="turn_began"):
    turn: int
    conversation: int
    peer: int
    chat: int
    channel: str
    source: str  # chat or command; for an errand, parent, command, schedule or workflow
    resumed: bool  # after a card, a child or a crash


class ModelCalled(Base, frozen=True, tag="model_call"):
    """One model's answer or failure, with all its tries."""

    turn: int | None  # none outside a turn
    model: str  # with its provider
    operation: Literal["chat", "transcription"]
    seconds: float
    outcome: str  # ok, cancelled, or why it failed
    finish: str  # of an answer: stop, tool_call or length
    input_tokens: int  # cached tokens included
    output_tokens: int
    cached_tokens: int
    cache_written_tokens: int
    dollars: float | None  # none if the price is unknown


class ToolCalled(Base, frozen=True, tag="tool_call"):
    turn: int
    tool: str  # "unknown" for one that the model was not offered
    call: str
    seconds: float  # calls that ran side by side share one figure
    outcome: Literal["ok", "error", "unknown"]


class CardOpened(Base, frozen=True, tag="card_opened"):
    """A turn has begun to wait for a person."""

    turn: int
    chat: int
    kind: Literal["approval", "question"]
    tool: str


class TurnEnded(Base, frozen=True, tag="turn_ended"):
    turn: int
    conversation: int
    peer: int
    chat: int
    channel: str
    source: str
    seconds: float  # since it began or last resumed
    outcome: str  # ok, or why there is no answer


class Delivered(Base, frozen=True, tag="delivered"):
    mail: int
    turn: int | None  # of an answer, a notice, a file, or a card as it opens
    chat: int
    channel: str
    kind: Literal["text", "card", "file"]
    seconds: float  # since it entered the outbox


class Dead(Base, frozen=True, tag="dead"):
    mail: int
    turn: int | None
    chat: int
    channel: str
    error: str  # its kind
    alert: bool = False  # it was itself an alert to an owner


class ChannelChanged(Base, frozen=True, tag="channel"):
    channel: str
    up: bool
    # unreachable, signed_out, bad_credentials, rate_limited, database, fault or stopped
    cause: str = ""


Event = (
    Accepted
    | TurnBegan
    | ModelCalled
    | ToolCalled
    | CardOpened
    | TurnEnded
    | Delivered
    | Dead
    | ChannelChanged
)
