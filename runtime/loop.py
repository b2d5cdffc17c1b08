"""The agent loop. What comes next is decided by the entries alone, so any step can be resumed."""

from collections.abc import Sequence
from dataclasses import dataclass

from runtime.entries import Ended, Entry, Reply, Started
from runtime.history import History
from runtime.providers.errors import ModelError
from runtime.providers.models import Models
from runtime.providers.wire import Prompt, Watcher
from runtime.tools.executor import Executor, Wait


@dataclass(frozen=True, slots=True)
class Agent:
    """Who takes the next step. It is built anew from the rights that hold at that moment."""

    models: Sequence[str]  # the first, then its fallbacks
    prompt: Prompt
    executor: Executor
    max_steps: int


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
    def __init__(self, models: Models, history: History, turn: int) -> None:
        self._models = models
        self._history = history
        self._turn = turn
        # The one fact that is not an entry, on purpose: a call that an earlier process marked as
        # started is never run.
        self.starting: str | None = None

    async def step(self, agent: Agent, watch: Watcher) -> Step:
        if exchange := self._history.open.get(self._turn):
            outcome = await agent.executor.advance(self._history, exchange, self.starting)
            self.starting = outcome.call if isinstance(outcome, Started) else None
            if isinstance(outcome, Wait):
                return Step(wait=outcome)
            if not isinstance(outcome, list):
                return Step([outcome])
            if exchange.ordered and outcome[0].status != "ok":
                return Step([Ended("internal")])
            return Step(outcome, final=exchange.ordered)
        if self._history.steps[self._turn] >= agent.max_steps:
            return Step([Ended("steps")])
        try:
            return Step(
                [await self._models.reply(agent.models, agent.prompt, self._history, watch)]
            )
        except ModelError as error:
            cut = self._history.shorter(self._turn) if error.reason == "too_long" else None
            return Step([cut or Ended(error.reason, str(error))])
