"""This process among those that serve the bot. By default it is the only one."""

import contextlib
import math
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

from msgspec import Struct

from gateway.observing.feed import Listener
from gateway.store.database import Database, Signal, Tx

if TYPE_CHECKING:
    from channels.settings import ChannelSettings
    from gateway.app import Gateway
    from gateway.kits.kit import ChatContext

T = TypeVar("T")

SWEEP = Signal("sweep", 0)  # work or a lease has been left for whoever finds it
RELOAD = Signal("reload", 0)  # a node has been sent SIGHUP


class Listed(Struct):
    """A node, as the operator sees it."""

    id: int
    name: str
    state: Literal["up", "leaving", "silent"]
    joined_at: float
    receives: list[str]
    chats: int
    answering: bool


class Node:
    look_every = math.inf  # seconds; the longest to wait for a signal, where one can be lost
    shares_places = False  # so a `place` that is free may have been in use a moment ago

    def __init__(self, database: Database) -> None:
        self.on_signal: Callable[[Signal], None] = lambda signal: None
        database.on_signal = self.route

    def route(self, signal: Signal) -> None:
        """To `on_signal`, on whichever nodes it concerns."""
        self.on_signal(signal)

    def start(self, gateway: "Gateway") -> None:
        pass

    @property
    def is_sure(self) -> bool:
        """That nobody can have taken this node's work."""
        return True

    async def sure(self) -> None:
        """Wait until it is. Last of all before a tool starts or a message is sent."""

    async def alone(
        self,
        name: str,
        work: Callable[[], Awaitable[T]],
        elsewhere: Callable[[], None] | None = None,
    ) -> T:
        """Run this on one node at a time. It may be cancelled, and begun again later.

        `elsewhere` is called whenever another node is seen to run it, or may now begin to.
        """
        return await work()

    def running(self, context: "ChatContext", lasting: bool) -> AbstractAsyncContextManager[object]:
        """Around a call that starts what `Kit.halt` ends. If `lasting`, that may write later."""
        return contextlib.nullcontext()

    async def writes_elsewhere(self, context: "ChatContext", folder: Path) -> bool:
        """Whether another peer has left a program on another node that can change this folder."""
        return False

    def keeping(self, names: Collection[str]) -> AbstractAsyncContextManager[None]:
        """Meanwhile no other node begins what this one stops running `alone` by these names."""
        return contextlib.nullcontext()

    async def tell_refused(self, name: str, settings: "ChannelSettings") -> None:
        """For the nodes that do not hold this channel, and so cannot try these settings."""

    async def verdicts(self, settings: Mapping[str, "ChannelSettings"]) -> dict[str, str]:
        """Each channel's `Link.cause` on another node, if any has tried these very settings."""
        return {}

    def share(self, tx: Tx, found: list[Signal]) -> list[Signal]:
        """What a sweep should begin here, of the work that it has found."""
        return found

    @property
    def size(self) -> int:
        """How many nodes take work."""
        return 1

    @property
    def leads(self) -> bool:
        """True on one node, which speaks for all in alerts and metrics."""
        return True

    def troubles(self) -> dict[str, str]:
        """For health: why each part that only a cluster has does not work, if it does not."""
        return {}

    def listed(self, tx: Tx) -> list[Listed]:
        return []

    def tell(self, topic: str, word: bytes) -> None:
        """To the other nodes that are `hearing` just now. It may be lost."""

    def hearing(
        self, topic: str, listener: Callable[[bytes], None]
    ) -> AbstractContextManager[None]:
        return contextlib.nullcontext()

    def following(self, listener: Listener) -> AbstractContextManager[None]:
        """The other nodes' feeds."""
        return contextlib.nullcontext()

    # A caller keeps its limit within its own process. These three extend it to all nodes.

    async def reserve(self, name: str, gap: float, patience: float) -> float:
        """Seconds until a call may go, of one in each `gap`. Beyond `patience`, none is booked."""
        return 0

    def hold_back(self, name: str, seconds: float) -> None:
        """So long, no call that is reserved under this name may go."""

    def place(self, name: str, most: int) -> AbstractAsyncContextManager[bool]:
        """Hold one of `most` places. False if none is free."""
        return contextlib.nullcontext(True)

    async def hand_over(self) -> None:
        """The process is about to stop."""

    async def close(self) -> None:
        pass

    def leave(self) -> None:
        """Blocks. Whatever it still holds is free at once."""
