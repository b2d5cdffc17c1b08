"""A call as a task, which lives on while a person fills in the server's form."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import Any, Literal

from runtime.tools.tool import OutcomeUnknown

FORM_PATIENCE = 3600  # seconds

Reply = tuple[Literal["accept", "decline", "cancel"], dict[str, Any] | None]


class NotSent(Exception):
    """The server has not acted on the call, so a new session may be given it."""


@dataclass(frozen=True)
class Question:
    message: str
    schema: dict[str, Any]
    reply: asyncio.Future[Reply]  # cancelled if the server stops waiting


class Call:
    def __init__(
        self,
        tool: str,
        arguments: dict[str, Any],
        origin: Hashable,
        make: Callable[["Call"], Awaitable[dict[str, Any]]],
    ) -> None:
        self.tool, self.arguments, self.origin = tool, arguments, origin
        self.has_asked = False
        self._asking = asyncio.Lock()
        self._question: asyncio.Future[Question] = asyncio.Future()
        self._clock: asyncio.Timeout | None = None
        self._seconds = 0.0
        self.task = asyncio.ensure_future(make(self))
        # Nobody may come back for the result.
        self.task.add_done_callback(lambda task: task.cancelled() or task.exception())

    @property
    def is_asking(self) -> bool:
        return self._asking.locked()

    async def within(self, seconds: float, work: Awaitable[dict[str, Any]]) -> dict[str, Any]:
        """The server has `seconds` for each stretch between forms."""
        self._seconds = seconds
        try:
            async with asyncio.timeout(seconds) as self._clock:
                return await work
        finally:
            self._clock = None

    async def ask(self, message: str, schema: dict[str, Any]) -> Reply:
        async with self._asking:
            self.has_asked = True
            question = Question(message, schema, asyncio.Future())
            self._question.set_result(question)
            self._allow(FORM_PATIENCE)
            try:
                return await question.reply
            finally:
                self._question = asyncio.Future() if self._question.done() else self._question
                self._allow(self._seconds)

    def _allow(self, seconds: float) -> None:
        if self._clock and not self._clock.expired():
            self._clock.reschedule(asyncio.get_running_loop().time() + seconds)

    async def next(self) -> Question | dict[str, Any]:
        """The server's next question, or else its result."""
        while not self.task.done():
            asked = self._question
            either: list[asyncio.Future[Any]] = [self.task, asked]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if asked.done() and not self.task.done():
                if self._question is asked:
                    self._question = asyncio.Future()
                if not asked.result().reply.done():
                    return asked.result()
        if self.task.cancelled():
            raise OutcomeUnknown("The call was stopped.")
        return self.task.result()
