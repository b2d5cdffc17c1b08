"""Buttons and inputs, as a channel is asked to draw them."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct

Style = Literal["plain", "yes", "no"]


class Button(Struct, frozen=True):
    label: str
    data: str  # ASCII, at most 40 characters; it comes back in a `Press`
    style: Style = "plain"


Keyboard = Sequence[Sequence[Button]]


class ButtonLimits(NamedTuple):
    rows: int  # at least 5
    per_row: int  # at least 5
    label: int  # characters that a button shows whole


class Input(Struct, frozen=True):
    """Its value is text for the first three kinds, and the indexes of options for the others.

    A date is YYYY-MM-DD. A tick is a lone box, whose value is [0] or [].
    """

    key: str  # digits
    kind: Literal["line", "text", "date", "one", "several", "tick"]
    label: str
    required: bool
    options: tuple[str, ...] = ()
    text: str = ""  # what it holds at first
    chosen: tuple[int, ...] = ()


# By `Input.key`. An input that was left empty may be missing.
Values = Mapping[str, str | Sequence[int]]


class Sheet(Struct, frozen=True):
    """Inputs that are filled in together. `submit` comes back as a `Press` with their values."""

    title: str  # for a dialog; a message shows it in its blocks already
    inputs: tuple[Input, ...]
    submit: Button


class SheetLimits(Protocol):
    dialog: bool  # a sheet opens on a press, instead of standing in the message

    def cost(self, item: Input) -> float:
        """The share of one sheet that it uses. Above 1, it is asked with buttons or by typing."""
