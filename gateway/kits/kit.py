"""What a kit can provide, and what its tools are given."""

import contextlib
import secrets
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import ClassVar, NamedTuple

from gateway.access import Seat
from gateway.config.model import Config
from gateway.home import Home
from gateway.store.conversations import Conversation
from gateway.store.outbox import Post
from runtime.entries import Handout
from runtime.history import History
from runtime.roles import Role
from runtime.tools.tool import Context, Tool
from runtime.workspace import Workspace


@dataclass(frozen=True, slots=True, kw_only=True)
class ChatContext(Context):
    """For one call, with the rights that hold just then."""

    home: Home
    seat: Seat
    role: Role | None
    conversation: Conversation
    turn: int
    history: History  # to read only
    max_upload: int

    @property
    def today(self) -> date:
        return datetime.now(self.seat.config.defaults.zone).date()

    @property
    def folder(self) -> Path:
        """The peer's own, which holds its private workspace and is out of the tools' reach."""
        return self.home.peer(self.seat.peer.id)

    def hand_out(self, name: str, data: bytes) -> Handout:
        """A copy for the chat, however long delivery takes. Blocks."""
        copy = f"outgoing/{secrets.token_hex(8)}"
        Workspace(self.folder).write(copy, data)
        return Handout(name, str((self.folder / copy).relative_to(self.home.path)))


class Offer(NamedTuple):
    tools: Sequence[Tool] = ()
    prompt: str = ""
    folders: Sequence[Path] = ()  # real paths, which file tools and the sandbox may then read


@dataclass(frozen=True)
class Told:
    """The outcome of an order."""

    posts: Sequence[Post] = field(default_factory=list)
    note: str = ""  # for the model, with the next message
    rewind_to: int = 0  # a turn: it and all after it leave the model's view


# A command that needs more than the database. It runs as a turn with no model in it, and takes the
# words after its name. It may raise `Problem`, or `Suspend(form, resumes=True)`, and it is run
# again after a crash, so it must be safe to repeat.
Order = Callable[[ChatContext, str], Awaitable[Told]]


class Kit:
    """Built before the event loop starts, so it imports nothing heavy until it is used."""

    names: ClassVar[Sequence[str]] = ()  # of its tools, as a role's `tools` may list them

    def __init__(self, home: Home, config: Config) -> None:
        self.home = home
        self.config = config

    @property
    def orders(self) -> Mapping[str, Order]:
        return {}

    def start(self) -> None:
        """On the event loop, without delaying the bot."""

    def offer(self, seat: Seat, role: Role | None, workspace: Workspace) -> Offer:
        """Runs in a thread at the start of every turn, so it must cost next to nothing.

        It must depend on the peer and not on who is speaking, or a group's prompt cache would miss.
        """
        return Offer()

    def changing(self, context: ChatContext) -> contextlib.AbstractAsyncContextManager[object]:
        """Entered around every call that may write files."""
        return contextlib.nullcontext()

    def is_busy(self, chat_id: int, person_id: int | None) -> bool:
        """Whether `halt` would stop anything. It is asked from the database's thread."""
        return False

    def halt(self, chat_id: int, person_id: int | None) -> None:
        """After `/stop`: end what one person, or anyone, left running from this chat."""

    async def close(self) -> None:
        """Leave no process behind."""
