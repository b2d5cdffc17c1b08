"""What a card can ask. These types are a storage format."""

from typing import Literal

from msgspec import Struct

from channels.forms.fields import Form
from gateway.store.people import Setting


class Question(Struct, frozen=True, tag="question"):
    """From `ask_user`."""

    call: str
    form: Form
    pasted: tuple[str, float] | None = None  # the field that just got a long text, and when
    resumes: bool = False  # the answers go to the tool, rather than being its result


class Approval(Struct, frozen=True, tag="approval"):
    call: str
    tool: str
    arguments: str | None  # JSON; none if they are too long for the card, and were sent before it
    scope: str = ""  # what allowing it for the conversation is limited to
    asker: str = ""  # the member whom an owner is deciding for


class Menu(Struct, frozen=True, tag="menu"):
    """A list whose choice is taken as if it had been typed. No turn waits on it."""

    command: str  # empty: the choice is a message
    form: Form
    values: list[str]  # for each of the form's options, the words after the command

    @property
    def needs_explicit_choice(self) -> bool:
        """It cannot be taken back. The catalogue has `COMMAND.be_explicit` and `COMMAND.kept`.

        Not a field, which a card that an earlier version left open would lack.
        """
        return self.command == "forget"


class Knock(Struct, frozen=True, tag="knock"):
    """A stranger or a group that an owner can admit."""

    channel: str
    address: str
    is_group: bool
    name: str


class Merge(Struct, frozen=True, tag="merge"):
    """An account that has sent this person's `/link` code."""

    channel: str
    account: str
    name: str
    language: str


class Picker(Struct, frozen=True, tag="picker"):
    """The list behind a bare `/model`, `/role`, `/workspace` or `/approval`."""

    setting: Setting
    form: Form
    values: list[str]  # one for each of the form's options


Body = Question | Approval | Knock | Merge | Picker | Menu
Choice = Picker | Menu
Asking = Question | Choice
Verdict = Literal[
    "answered",
    "continued",
    "dropped",
    "cancelled",
    "approved",
    "allowed",
    "denied",
    "admitted",
    "linked",
]


class Outcome(Struct, frozen=True, omit_defaults=True):
    kind: Verdict
    by: str = ""  # named where others can see or answer the card


class Face(Struct, frozen=True, omit_defaults=True):
    """All that it takes to draw a card, on any platform."""

    id: str  # random; buttons carry it
    code: str  # short; people type it when several cards are open
    body: Body
    language: str
    asked: str = ""  # the person's name, in a group
    outcome: Outcome | None = None
    errand: str = ""  # the label of the errand that asks
    timezone: str | None = None
