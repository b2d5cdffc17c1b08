"""The agent loop. What comes next is decided by the entries alone, so any step can be resumed."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from runtime.compaction import spared, summarisable, summarise
from runtime.entries import Ended, Entry, Recalled, Reply, Started
from runtime.history import History
from runtime.messages import Exchange
from runtime.providers.caller import Caller
from runtime.providers.errors import ModelError
from runtime.providers.wire import Prompt, Watcher
from runtime.tools.executor import Executor, Wait

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Agent:
    """Who takes the next step. It is built anew from the rights that hold at that moment."""

    chat: Caller
    flash: Caller  # for side calls
    prompt: Prompt
    executor: Executor
    recall: Callable[[], Awaitable[Sequence[Recalled]]]
    max_steps: int
    room: int  # tokens; a longer history is summarised


@dataclass(frozen=True, slots=True)
class Step:
    """Entries to record before the loop is asked for more."""

    entries: Sequence[Entry] = ()
    wait: Wait | None = None
    final: bool = False

    @property
    def ends_turn(self) -> bool:
        last = self.entries[-1] if self.entries else None
        return self.final or isinstance(last, Ended) or (isinstance(last, Reply) and not last.calls)


class Loop:
    def __init__(self, history: History, turn: int) -> None:
        self._history = history
        self._turn = turn
        # Not an entry, on purpose: a call that an earlier process marked as started is never run.
        self.starting: str | None = None
        # These only spare work, which a restart does again.
        self._may_summarise = True
        self._has_recalled = False

    async def step(self, agent: Agent, watch: Watcher) -> Step:
        history = self._history
        if exchange := history.open.get(self._turn):
            return await self._act(agent, exchange)
        if (steps := history.unfinished[self._turn].steps) >= agent.max_steps:
            return Step([Ended("steps")])
        if self._may_summarise and self._is_full(agent.room):
            try:
                return await self._summary(agent, agent.room)
            except ModelError as error:  # the request may fit all the same
                log.warning("A conversation could not be summarised: %r", error)
                self._may_summarise = False
        if not self._has_recalled and (not steps or history.summarised == history.head):
            self._has_recalled = True
            if recalled := await agent.recall():
                return Step(recalled)
        try:
            return Step([await agent.chat.reply(agent.prompt, history, watch)])
        except ModelError as error:
            if error.reason != "too_long" or not summarisable(history, self._turn):
                return Step([Ended(error.reason, str(error))])
        try:
            return await self._summary(agent, min(agent.room, history.tokens * 3 // 4))
        except ModelError as failure:
            return Step([Ended("no_summary", str(failure))])

    async def _act(self, agent: Agent, exchange: Exchange) -> Step:
        outcome = await agent.executor.advance(self._history, exchange, self.starting)
        self.starting = outcome.call if isinstance(outcome, Started) else None
        if isinstance(outcome, Wait):
            return Step(wait=outcome)
        if not isinstance(outcome, list):
            return Step([outcome])
        if exchange.ordered and outcome[0].status != "ok":
            return Step([Ended("internal")])
        return Step(outcome, final=exchange.ordered)

    def _is_full(self, room: int) -> bool:
        """And not by what a summary would leave, such as the prompt, or it would never end."""
        return self._history.tokens > room and spared(self._history, self._turn) > room // 3

    async def _summary(self, agent: Agent, room: int) -> Step:
        summary = await summarise(agent.flash, self._history, self._turn, room)
        self._has_recalled = False
        return Step([summary])
