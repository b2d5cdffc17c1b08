"""The contract between a platform adapter and the gateway."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from msgspec import Struct

from channels.events import Attachment, Chat, Event
from channels.markdown.blocks import Block
from channels.markdown.split import Dialect


class Button(Struct, frozen=True, omit_defaults=True):
    label: str
    data: str
    style: Literal["plain", "yes", "no"] = "plain"


Keyboard = Sequence[Sequence[Button]]

# Language, then command name, then its description.
Menu = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True, slots=True)
class Outgoing:
    """One platform message: its blocks already fit `dialect`."""

    blocks: Sequence[Block]
    dialect: Dialect
    buttons: Keyboard = ()
    reply_to: str | None = None


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    dialects: Sequence[Dialect]  # richest first; a refused message moves to the next
    buttons: bool = False
    edits: bool = False  # the channel is `Editable`
    previews: Literal["drafts", "edits"] | None = None  # for drafts, the channel is `Drafting`
    preview_every: float = 1  # seconds between previews in one chat
    previews_per_second: float = 20  # previews and typing over all chats
    typing_every: float | None = None  # the channel is `Typing`
    max_upload: int = 0  # bytes


class Inbox(Protocol):
    async def accept(self, events: Sequence[Event]) -> list[str]:
        """Store the events in order, and return a short notice ("" for none) for each press.

        Acknowledge the platform only once this returns.
        """

    def connected(self) -> None:
        """Say that the link works. Call it after each successful poll or ping."""

    async def drained(self) -> None:
        """Wait until this channel has nothing left to answer or send."""


class Channel(Protocol):
    """Each method makes one attempt, and raises a `ChannelError`. The gateway owns retries."""

    def capabilities(self, chat: Chat) -> Capabilities: ...

    async def run(self, inbox: Inbox, menu: Menu) -> None:
        """Receive until cancelled. Returning ends the program; after an error it is run again."""

    async def send(self, chat: Chat, message: Outgoing) -> str:
        """Return the id of the new message."""

    async def send_file(self, chat: Chat, name: str, data: bytes) -> None: ...

    async def download(self, attachment: Attachment) -> bytes: ...

    async def close(self) -> None: ...


@runtime_checkable
class Editable(Protocol):
    async def edit(self, chat: Chat, message_id: str, message: Outgoing) -> None: ...


@runtime_checkable
class Drafting(Protocol):
    async def draft(self, chat: Chat, draft_id: int, message: Outgoing) -> None:
        """Show text that the next real message replaces."""


@runtime_checkable
class Typing(Protocol):
    async def typing(self, chat: Chat) -> None: ...
