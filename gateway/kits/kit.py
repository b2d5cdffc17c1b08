"""What a kit can provide, and what it and its tools are given."""

import contextlib
import functools
import secrets
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple, Self

from channels.markdown.blocks import Block
from gateway import spending
from gateway.access import Seat
from gateway.cluster.node import Node
from gateway.config.model import Config
from gateway.home import Home
from gateway.observing.feed import Feed
from gateway.store.conversations import Conversation
from gateway.store.database import Database, Scope, Signal, Tx
from gateway.store.outbox import Post
from gateway.store.turns import Turn
from runtime.entries import Entry, Handout, Recalled, Recorded
from runtime.history import History
from runtime.providers.caller import Caller
from runtime.providers.models import Charge, Models
from runtime.roles import Role
from runtime.tools.tool import Context, Tool, ToolError
from runtime.workspace import Workspace

Work = Callable[[Tx], object]

NOT_PERMITTED = "Not permitted for this person."

_on_trial: ContextVar[Config] = ContextVar("configuration on trial")


class Shop:
    """What all kits share. A reload changes `config`, `served` and `kits`."""

    def __init__(
        self,
        home: Home,
        config: Config,
        database: Database,
        models: Models,
        served: Sequence[str],
        node: Node,
    ) -> None:
        self.home, self._config, self.database, self.models = home, config, database, models
        self.served = tuple(served)  # the channels that this process serves
        self.kits: list[Kit] = []
        self.retiring: list[Kit] = []  # replaced, and still in use by a step
        self.feed = Feed()
        self.node = node

    @property
    def config(self) -> Config:
        return _on_trial.get(self._config)

    @config.setter
    def config(self, config: Config) -> None:
        self._config = config

    @contextlib.contextmanager
    def trying(self, config: Config) -> Iterator[None]:
        """This thread alone sees it, so parts can be built for it before it is in force."""
        token = _on_trial.set(config)
        try:
            yield
        finally:
            _on_trial.reset(token)

    @functools.cached_property
    def tool_names(self) -> frozenset[str]:
        """What a role's `tools` can list. It selects skills and MCP servers by their own names."""
        return frozenset(name for kit in self.kits for name in kit.names)

    def is_busy(self, chat_id: int, person_id: int | None) -> bool:
        return any(kit.is_busy(chat_id, person_id) for kit in (*self.kits, *self.retiring))

    @contextlib.asynccontextmanager
    async def flash(self, seat: Seat) -> AsyncIterator[Caller]:
        """For side calls outside a turn, at this person's and this peer's expense."""
        tab: list[Charge] = []
        spent = await self.database.read(spending.is_spent, seat)
        try:
            yield Caller(self.models, seat.side_models(seat.model), tab, spent)
        finally:
            if tab:
                await self.database.within(Scope(seat.chat.id), spending.charge, seat, tab)


@dataclass(frozen=True, slots=True, kw_only=True)
class ChatContext(Context):
    """For one call, with the rights that hold just then."""

    shop: Shop
    seat: Seat
    role: Role | None
    conversation: Conversation
    turn: Turn
    history: History  # to read only
    flash: Caller
    room: int  # how many tokens a request may hold
    max_upload: int
    effects: list[tuple[str, Work | Entry]]  # by call

    @property
    def home(self) -> Home:
        return self.shop.home

    @property
    def today(self) -> date:
        return datetime.now(self.seat.zone).date()

    @property
    def folder(self) -> Path:
        """The peer's own, which holds its private workspace and is out of the tools' reach."""
        return self.home.peer(self.seat.peer.id)

    def on_commit(self, effect: Work | Entry) -> None:
        """Have this stored together with the call's outcome, so that it happens exactly once.

        It is dropped if the call fails, or if the turn is stopped first. Only this chat is locked:
        work that reads what another chat may change, and then writes, must `tx.widen()`.
        """
        self.effects.append((self.call, effect))

    def hand_out(self, name: str, data: bytes) -> Handout:
        """A copy for the chat, however long delivery takes. Blocks."""
        copy = f"outgoing/{secrets.token_hex(8)}"
        Workspace(self.folder).write(copy, data)
        return Handout(name, str((self.folder / copy).relative_to(self.home.path)))


def permit(seat: Seat, allow: frozenset[str], writes: bool = False) -> None:
    """For a planner: a peer is offered tools that not everyone who speaks there may use."""
    if not seat.may_use(allow):
        raise ToolError(NOT_PERMITTED)
    if writes and seat.profile.files == "read":
        raise ToolError("Not permitted: this person can only read.")


class Offer(NamedTuple):
    tools: Sequence[Tool] = ()
    prompt: str = ""
    folders: Sequence[Path] = ()  # real paths, which file tools and the sandbox may then read


@dataclass(frozen=True)
class Told:
    """The outcome of an order."""

    posts: Sequence[Post] = field(default_factory=list)
    note: str = ""  # for the model, with the next message; of an errand, its answer


# A command that needs more than the database. It runs as a turn with no model in it, and takes the
# words after its name. It may raise `Problem`, or `Suspend(form, resumes=True)`, and it is run
# again after a crash, so it must be safe to repeat.
Order = Callable[[ChatContext, str], Awaitable[Told]]


class Lull(NamedTuple):
    """A chat's conversation that has gone quiet."""

    seat: Seat  # of whoever spoke last, and no guest if another spoke
    conversation: Conversation
    news: Sequence[Recorded]  # since the last lull that was dealt with
    flash: Caller


class Kit:
    """Built off the event loop. It imports nothing heavy until it is used."""

    names: Sequence[str] = ()  # of its tools, as a role's `tools` may list them
    sections: Sequence[str] = ()  # of the configuration, if it is built from them

    def __init__(self, shop: Shop) -> None:
        self.shop = shop
        self.home = shop.home

    @property
    def config(self) -> Config:
        return self.shop.config

    def renewed(self, before: Config) -> Self:
        """The kit for a `config` on trial. Blocks, changes nothing, and may raise `Fatal`."""
        same = all(getattr(before, name) == getattr(self.config, name) for name in self.sections)
        return self if same else type(self)(self.shop)

    def take_over(self, former: Self, before: Config) -> None:
        """On the event loop, as the new `config` comes into force. `former` may be itself.

        If it is another, that is closed once the steps that are under way have ended.
        """
        if former is not self:
            self.start()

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

    async def recall(self, context: ChatContext) -> Recalled | None:
        """What to tell the model before a turn's first request, and again after a summary.

        `History.recalled` has the keys of what it still sees.
        """
        return None

    def changing(self, context: ChatContext) -> contextlib.AbstractAsyncContextManager[object]:
        """Entered around every call that may write files."""
        return contextlib.nullcontext()

    def answered(self, seat: Seat, turn: Turn, history: History) -> None:
        """After a model's answer to a chat. It must not wait, or keep the history."""

    async def digest(self, lull: Lull) -> None:
        """If it raises `ModelError`, the same news comes again with the next lull."""

    def signalled(self, signal: Signal) -> None:
        """On the event loop, for each kind of signal that the gateway itself does not know."""

    def status(self, tx: Tx, seat: Seat) -> Sequence[Block]:
        """Lines for `/status`. On the database's thread."""
        return ()

    def erase(self, tx: Tx, peer_id: int) -> None:
        """Delete what it stores for a peer, outside the peer's folder."""

    async def release(self, peer_id: int) -> None:
        """After `erase`: wait until nothing can write in the peer's folder, and drop its caches."""

    def is_busy(self, chat_id: int, person_id: int | None) -> bool:
        """Whether `halt` would stop anything. It is asked from the database's thread."""
        return False

    def attached(self) -> Iterable[int]:
        """The chats that must stay on this node, since it keeps something here for them."""
        return ()

    def halt(self, chat_id: int, person_id: int | None) -> None:
        """After `/stop`: end what one person, or anyone, left running from this chat."""

    async def close(self) -> None:
        """Leave no process behind."""
