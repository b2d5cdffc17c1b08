"""The contract between a platform adapter and the gateway."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, runtime_checkable

from channels.events import Attachment, Chat, Event, Quote, Sender
from channels.forms.widgets import ButtonLimits, Sheet, SheetLimits
from channels.markdown.split import Dialect
from channels.outgoing import Outgoing, Upload

if TYPE_CHECKING:
    from aiohttp import web

Refusal = Literal["closed", "not_yours", "invalid"]


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a channel can do in one chat. The gateway chooses how to deliver by this alone."""

    dialects: Sequence[Dialect]  # richest first; a refused message moves to the next
    prefix: str = "/"  # what people type before a command
    buttons: ButtonLimits | None = None
    sheets: SheetLimits | None = None
    edits: bool = False  # the channel is `Editable`
    previews: Literal["drafts", "edits", "streams"] | None = None  # see `Drafting`, `Streaming`
    preview_every: float = 1  # seconds between previews in one chat
    previews_per_second: float = 20  # previews and typing over all chats
    typing_every: float | None = None  # the channel is `Typing`
    max_upload: int = 0  # bytes; with 0, no file can be sent here
    tickets: bool = False  # events carry a `Ticket`, and each send spends some of it
    speaks_first: bool = True  # a send with no ticket left is worth trying


class Command(NamedTuple):
    name: str
    descriptions: Mapping[str, str]  # by language
    takes_text: bool
    suggests: bool  # `Inbox.suggest` knows its values


class Receipt(NamedTuple):
    """What to answer a press with. It is empty for any other event, and for a repeat."""

    notice: str = ""  # for the presser alone
    refusal: Refusal | None = None
    sheet: Sheet | None = None  # a dialog to open


class Note(NamedTuple):
    """Something that a channel needs after a restart, such as a cursor."""

    key: str
    value: str | None  # None deletes it
    chat: str = ""  # if it holds a chat's content: `accept` drops a stranger's
    seconds: float | None = None  # how long it is of use


class Notes(Protocol):
    async def get(self, key: str) -> str | None: ...

    async def under(self, prefix: str, *, after: str = "", most: int = 0) -> dict[str, str]:
        """The notes whose keys start with `prefix`, in order, by the rest of the key.

        With `most`, it gives only so many, and only those that come `after` that rest.
        """

    async def put(self, *notes: Note) -> None: ...

    async def take(self, key: str) -> str | None:
        """Get a note and delete it. Only one caller gets it."""


class Inbox(Protocol):
    async def accept(self, events: Sequence[Event], notes: Sequence[Note] = ()) -> list[Receipt]:
        """Store the events in order, and the notes with them. Repeats are dropped.

        Acknowledge the platform only once this returns. Calls commit in the order they are made.
        """

    async def suggest(self, chat: Chat, sender: Sender, command: str, typed: str) -> list[str]:
        """The values that this person can give a command, as far as they match what is typed."""

    async def admits(self, chat: Chat, sender: Sender) -> bool:
        """Whether this person may use this chat just now."""

    async def folder(self, chat: Chat, sender: Sender) -> Path | None:
        """Where to keep a chat's files, so that `/forget` takes them. A stranger has no place."""

    def connected(self) -> None:
        """Say that the link works."""

    async def drained(self) -> None:
        """Wait until this channel has nothing left to answer or send."""


class Others(Protocol):
    """The other processes that serve the same channel. As a rule there are none."""

    def tell(self, topic: str, word: bytes) -> None:
        """To those that are `hearing` just now. It may be lost, so it can only spare a wait."""

    def hearing(
        self, topic: str, listener: Callable[[bytes], None]
    ) -> AbstractContextManager[None]: ...

    def place(self, name: str, most: int) -> AbstractAsyncContextManager[bool]:
        """Hold one of `most` places that all share. False if the others have left none."""


class Channel(Protocol):
    """Each method makes one attempt, and raises a `ChannelError`. The gateway owns retries.

    All else must work without `run`, which in a cluster is on one node, and moves between them.
    Message ids are the channel's own to shape.
    """

    def capabilities(self, chat: Chat) -> Capabilities: ...

    async def run(self, inbox: Inbox, menu: Sequence[Command]) -> None:
        """Receive until cancelled. After an error it is run again; returning ends the program."""

    async def send(self, chat: Chat, message: Outgoing) -> str:
        """Return the id of the new message."""

    async def send_file(self, chat: Chat, file: Upload) -> None: ...

    async def download(self, attachment: Attachment) -> bytes: ...

    async def close(self) -> None: ...


@runtime_checkable
class Editable(Protocol):
    async def edit(self, chat: Chat, message_id: str, message: Outgoing) -> None:
        """Replace the text, buttons and sheet, or raise `MessageGone`."""


@runtime_checkable
class Drafting(Protocol):
    async def draft(self, chat: Chat, draft_id: int, message: Outgoing) -> None:
        """Show text that the next real message replaces."""


@runtime_checkable
class Streaming(Protocol):
    """A message that grows in place. Its handle is stored, so `finish` may follow a restart."""

    async def stream(self, chat: Chat, handle: str | None, message: Outgoing) -> str:
        """Start one, or show more. The text is all so far, and as a rule extends the last."""

    async def finish(self, chat: Chat, handle: str, message: Outgoing) -> None:
        """End it, showing this or more that starts with it. Else end it and raise `MessageGone`."""


@runtime_checkable
class Typing(Protocol):
    """The one sign that a turn is at work. `about` is the message that it answers."""

    async def typing(self, chat: Chat, about: str | None) -> None: ...


@runtime_checkable
class LastingTyping(Protocol):
    async def done_typing(self, chat: Chat, about: str | None) -> None:
        """Remove a sign that does not fade by itself."""


@runtime_checkable
class Directory(Protocol):
    """For platforms whose events leave these out. It is asked only after the acknowledgement."""

    async def name_of(self, account_or_group: str) -> str: ...

    async def quote(self, chat: Chat, message_id: str) -> Quote | None: ...


@runtime_checkable
class Resuming(Protocol):
    """It keeps in memory where one `run` left off, for the next."""

    def stand_by(self) -> None:
        """Another node may receive meanwhile, so the next `run` must go by the notes alone."""


@runtime_checkable
class Composite(Protocol):
    parts: dict[str, bool]  # links of its own, and whether each works


@runtime_checkable
class Serving(Protocol):
    """A channel that browsers reach through the gateway's own listener."""

    def serve_with(self, others: Others, name: str) -> None:
        """Before `run`. `name` is the channel's, which keeps its topics and places apart."""

    async def serve(self, request: "web.Request", path: str) -> "web.StreamResponse":
        """Answer a request for `/chat/NAME/` and the `path` after that."""
