"""This process among those that serve the bot. By default it is the only one."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from gateway.store.database import Database, Signal, Tx

if TYPE_CHECKING:
    from gateway.app import Gateway

T = TypeVar("T")

SWEEP = Signal("sweep", 0)  # work or a lease has been left for whoever finds it


class Node:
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

        `elsewhere` is called whenever another node is seen to run it.
        """
        return await work()

    def share(self, tx: Tx, found: list[Signal]) -> list[Signal]:
        """What a sweep should begin here, of the work that it has found."""
        return found

    async def hand_over(self) -> None:
        """The process is about to stop."""

    async def close(self) -> None:
        pass

    def leave(self) -> None:
        """Blocks. Whatever it still holds is free at once."""
