"""Model calls on someone's behalf. There is no other way to make one, so none goes uncounted."""

from collections.abc import Sequence
from dataclasses import dataclass

from runtime.entries import Input, Reply
from runtime.history import History
from runtime.providers.errors import ModelError
from runtime.providers.models import Charge, Models
from runtime.providers.wire import Prompt, Watcher


@dataclass(frozen=True, slots=True)
class Caller:
    models: Models
    refs: Sequence[str]  # a model, then its fallbacks
    tab: list[Charge]  # grows with every try that the provider may bill
    spent: bool = False  # a budget has run out

    async def reply(self, prompt: Prompt, history: History, watch: Watcher) -> Reply:
        if self.spent:
            raise ModelError("budget")
        return await self.models.reply(self.refs, prompt, history, watch, self.tab.append)

    async def ask(self, instructions: str, text: str) -> str:
        """One question, with no tools and no past."""
        history = History()
        history.add(1, Input(text, "From the app"))
        return (await self.reply(Prompt(instructions, ()), history, lambda source: None)).text
