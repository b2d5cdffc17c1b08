"""What a route's function is given, and the shapes that routes share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from msgspec import Meta, Struct

from gateway.config.model import Config
from gateway.home import Home
from gateway.store import audit
from gateway.store.database import Database, Tx

T = TypeVar("T")
R = TypeVar("R")

NEWEST = 2**62  # above every id
Id = Annotated[int, Meta(ge=1, le=NEWEST)]
Word = Annotated[str, Meta(max_length=400)]
Time = Annotated[float, Meta(description="Seconds since 1970")]


class Refused(Exception):
    """Raised in a transaction, it undoes that too."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Failure(Struct):
    error: str


class Changed(Struct):
    count: int = 1


class Part(Struct):
    label: str
    text: str


class Content(Struct):
    title: str
    parts: list[Part]


class Asked(Struct, kw_only=True, forbid_unknown_fields=True):
    """A request: the parameters in its path, with its query or its JSON body."""


class One(Asked):
    id: Id


class Paged(Asked, kw_only=True):
    after: Annotated[Word, Meta(description="The `next` of the page before")] = ""
    limit: Annotated[int, Meta(ge=1, le=200)] = 50

    def number(self, first: int = NEWEST) -> int:
        """For a list whose key is an id."""
        if not self.after:
            return first
        if not (self.after.isascii() and self.after.isdigit() and int(self.after) <= NEWEST):
            raise bad_key()
        return int(self.after)

    def page(
        self, rows: Sequence[R], show: Callable[[R], T], key: Callable[[R], object]
    ) -> "Page[T]":
        """Of up to `limit + 1` rows, of which the last only says that there are more."""
        following = str(key(rows[self.limit - 1])) if len(rows) > self.limit else None
        return Page([show(row) for row in rows[: self.limit]], following)


class Page(Struct, Generic[T]):
    items: list[T]
    next: str | None = None


def bad_key() -> Refused:
    return Refused(400, "`after` must be the `next` of an earlier page.")


def found(thing: T | None, what: str) -> T:
    if thing is None:
        raise Refused(404, f"There is no {what}.")
    return thing


@dataclass(frozen=True)
class Call:
    """All that a route needs which also works while the gateway is stopped."""

    home: Home
    config: Config
    database: Database
    action: str
    actor: str
    address: str

    async def act(self, target: object, work: Callable[[Tx], T]) -> T:
        """The work and its line in the audit log are stored together, or neither is."""

        def logged(tx: Tx) -> T:
            result = work(tx)
            audit.add(tx, self.actor, self.address, self.action, str(target))
            return result

        return await self.database.run(logged)
