"""Every tool call passes here: validate, permit, approve, run, redact, bound."""

import asyncio
import contextlib
import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from runtime.entries import Call, Result, Started
from runtime.history import UNKNOWN, Exchange, History
from runtime.redact import Redactor
from runtime.tools.tool import MAX_OUTPUT, Context, Suspend, Tool, ToolError
from runtime.workspace import FileProblem

log = logging.getLogger(__name__)

Mode = Literal["manual", "sandbox", "off"]
MODES: tuple[Mode, ...] = ("manual", "sandbox", "off")  # strictest first

_AT_ONCE = 8
_TIME_LIMIT = 120
_OVERTAKEN = "Not run: the person wrote first. Read that, and call again if it is still needed."


@dataclass(frozen=True, slots=True)
class Wait:
    call: Call
    question: object = None  # from the tool; None asks for approval


@dataclass(frozen=True, slots=True)
class _Cleared:
    call: Call
    tool: Tool
    arguments: dict[str, Any]

    @property
    def harmless(self) -> bool:
        return self.tool.effect == "read" and self.tool.repeatable


@dataclass(frozen=True, slots=True)
class Executor:
    tools: Mapping[str, Tool]
    context: Context
    person: int
    may_change: bool
    mode: Mode
    redact: Redactor

    async def advance(
        self, history: History, exchange: Exchange, starting: str | None
    ) -> list[Result] | Started | Wait:
        """Take the next call, or the next several if they only read. Order is kept."""
        outcome = await self._advance(history, exchange, starting)
        if isinstance(outcome, Wait) and exchange.said_since:
            # A card would leave what they wrote unread, and it may change the question.
            return [Result(outcome.call.id, _OVERTAKEN, "error")]
        return outcome

    async def _advance(
        self, history: History, exchange: Exchange, starting: str | None
    ) -> list[Result] | Started | Wait:
        call, *later = exchange.pending
        if call.id in exchange.started and call.id != starting:
            return [Result(call.id, UNKNOWN, "unknown")]
        first = self._clear(history, exchange, call)
        if not isinstance(first, _Cleared):
            return first if isinstance(first, Wait) else [first]
        if not first.tool.repeatable and call.id != starting:
            return Started(call.id)
        batch = [first]
        for call in later[: _AT_ONCE - 1] if first.harmless else ():
            cleared = self._clear(history, exchange, call)
            if not (isinstance(cleared, _Cleared) and cleared.harmless):
                break
            batch.append(cleared)
        thread = asyncio.Lock()  # more would only take the interpreter from other people's turns
        outcomes = await asyncio.gather(*(self._run(cleared, thread) for cleared in batch))
        if isinstance(outcomes[0], Wait):
            return outcomes[0]
        return [outcome for outcome in outcomes if isinstance(outcome, Result)]

    def _clear(self, history: History, exchange: Exchange, call: Call) -> _Cleared | Result | Wait:
        try:
            tool = self.tools.get(call.name)
            if tool is None:
                raise ToolError(f"There is no such tool. You have: {', '.join(self.tools)}.")
            if call.problem:
                raise ToolError(call.problem)
            arguments = tool.validate(json.loads(call.arguments))
            if tool.effect in ("workspace", "outside") and not self.may_change:
                raise ToolError("Not permitted: this person is a guest, and can only read.")
        except ToolError as error:
            return Result(call.id, self._bounded(str(error)), "error")
        if decision := exchange.decisions.get(call.id):
            if not decision.approved:
                why = f" An owner said: {decision.reason}" if decision.reason else ""
                return Result(
                    call.id, self._bounded(f"Not run: the person denied this call.{why}"), "error"
                )
        elif self._needs_approval(history, tool):
            return Wait(call)
        return _Cleared(call, tool, arguments)

    def _needs_approval(self, history: History, tool: Tool) -> bool:
        # By tool rather than by arguments: a model seldom words its second try the same.
        if tool.effect == "outside" and tool.name in history.unknown:
            return True
        if tool.effect == "talk" or (self.person, tool.name) in history.allowed:
            return False
        return self.mode == "manual" or (self.mode == "sandbox" and tool.effect == "outside")

    async def _run(self, cleared: _Cleared, thread: asyncio.Lock) -> Result | Wait:
        call = cleared.call
        try:
            turn = thread if cleared.tool.blocks else contextlib.nullcontext()
            async with turn, asyncio.timeout(_TIME_LIMIT):
                output = await cleared.tool.run(self.context, cleared.arguments)
        except Suspend as suspended:
            return Wait(call, suspended.question)
        except (ToolError, FileProblem) as error:
            return Result(call.id, self._bounded(str(error)), "error")
        except TimeoutError:
            return Result(call.id, f"No result after {_TIME_LIMIT} s. {UNKNOWN}", "unknown")
        except Exception as error:
            log.exception("The tool %s failed", call.name)
            return Result(call.id, f"The tool failed ({type(error).__name__}).", "error")
        return Result(call.id, self._bounded(output.text), files=output.files)

    def _bounded(self, text: str) -> str:
        # Redacted first, or the cut could leave half of a secret.
        text = self.redact(text)
        if len(text) > MAX_OUTPUT:
            text = f"{text[:MAX_OUTPUT]}\n[{len(text) - MAX_OUTPUT:,} more characters left out]"
        # A file name that is not UTF-8 holds surrogates, which cannot be stored or sent.
        return text.encode(errors="replace").decode() if text.strip() else "(empty)"
