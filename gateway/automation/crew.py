"""A call's children, for code that is run again from the top each time that one of them ends.

Such code asks for the outcomes that it needs, and waits if one is missing. All that it has done so
far is in the children's rows, so a restart redoes nothing.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, NoReturn

from msgspec import structs

from gateway import errands as starting
from gateway.kits.kit import ChatContext, Work
from gateway.store import doubts, errands, roles
from gateway.store.database import Tx
from gateway.store.errands import Errand
from runtime.entries import Reason
from runtime.tools.tool import Suspend, in_thread

SPAWN = "spawn_agent"
_REPAIR = "That answer cannot be used: {fault}\nAnswer again, in the form that was asked for."


@dataclass(frozen=True, kw_only=True)
class Task:
    text: str
    label: str  # names the child on its cards
    instructions: str = ""  # for its system prompt
    role: str | None = None  # its parent's by default
    model: str = ""
    tools: tuple[str, ...] | None = None
    withheld: tuple[str, ...] = ()
    doubted: tuple[str, ...] = ()  # tools that an earlier try may have used
    links: tuple[str, ...] = ()  # see `errands.start`
    check: Callable[[str], object] | None = None  # in a thread; `ValueError` asks for a repair
    repairs: int = 2


class Outcome(NamedTuple):
    text: str  # the answer, or why there is none
    failure: Reason | Literal["invalid"] | None = None


class Awaiting(NamedTuple):
    """What a call suspends with: it goes on when any of these children has ended."""

    keys: frozenset[str]


@dataclass(frozen=True)
class _Start:
    """An effect by which the calls of one step see each other's children."""

    key: str
    work: Work

    def __call__(self, tx: Tx) -> None:
        self.work(tx)


class Crew:
    def __init__(self, context: ChatContext, children: dict[str, Errand], at_once: int) -> None:
        self._context = context
        self.children = children
        self.working = {key for key, child in children.items() if child.state == "working"}
        self._at_once = at_once

    @classmethod
    async def of(cls, context: ChatContext, at_once: int) -> "Crew":
        children = await context.shop.database.read(errands.children, context.turn.id)
        return cls(context, children, at_once)

    @property
    def size(self) -> int:
        """How many children the turn has had, with those about to start."""
        return len(self.children.keys() | self._starting())

    async def outcome(self, key: str, task: Callable[[], Task]) -> Outcome | None:
        """None until the child has ended. It is started if there is room."""
        child = self.children.get(key)
        self.working |= self._starting()
        if key in self.working:
            return None
        if child is None:
            if len(self.working) < self._at_once:
                self._start(key, task())
            return None
        if child.state == "answered":
            return await self._checked(child, task())
        return Outcome(child.answer, child.failure)

    def wait(self) -> NoReturn:
        raise Suspend(Awaiting(frozenset(self.working)), resumes=True)

    def _starting(self) -> set[str]:
        return {effect.key for _, effect in self._context.effects if isinstance(effect, _Start)}

    def _start(self, key: str, task: Task) -> None:
        context, parent, seat = self._context, self._context.conversation, self._context.seat
        brief = starting.brief_under(parent, task.label, task.tools)
        deepest = (SPAWN,) * (brief.depth >= seat.config.delegation.max_depth)
        brief = structs.replace(
            brief,
            instructions=task.instructions,
            model=task.model or ("" if task.role else brief.model),
            withheld=tuple(dict.fromkeys(brief.withheld + task.withheld + deepest)),
            origin=brief.origin or context.turn.id,
        )

        def work(tx: Tx) -> None:
            doubted = context.history.unknown.union(task.doubted, doubts.waiting(tx, parent.id))
            starting.start(
                tx,
                seat,
                structs.replace(brief, doubted=tuple(sorted(doubted))),
                key,
                task.text,
                role=task.role or parent.role,
                workspace=parent.workspace,
                links=task.links,
                parent=(parent, context.turn.id),
            )
            if task.role:
                roles.count_use(tx, seat.peer.id, task.role)

        self.working.add(key)
        context.on_commit(_Start(key, work))

    async def _checked(self, child: Errand, task: Task) -> Outcome | None:
        context = self._context
        try:
            if task.check:
                await in_thread(functools.partial(task.check, child.answer))
        except ValueError as error:
            if child.asked > task.repairs:
                return Outcome(str(error), "invalid")
            text = _REPAIR.format(fault=error)
            self.working.add(child.key)
            context.on_commit(lambda tx: starting.follow_up(tx, context.seat, child, text))
            return None
        self.children[child.key] = accepted = child._replace(state="accepted")
        context.on_commit(lambda tx: errands.put(tx, accepted))
        return Outcome(child.answer)
