"""Every tool call passes here: validate, permit, approve, run, redact, bound."""

import asyncio
import contextlib
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from typing import Any, Literal

from runtime.entries import Call, Decision, Result, Started
from runtime.history import UNKNOWN, History
from runtime.messages import Exchange
from runtime.redact import Redactor
from runtime.tools.results import Results, in_part
from runtime.tools.tool import (
    MAX_OUTPUT,
    Context,
    OutcomeUnknown,
    Plan,
    Suspend,
    Tool,
    ToolError,
    in_thread,
)
from runtime.workspace import FileProblem

log = logging.getLogger(__name__)

Mode = Literal["manual", "sandbox", "auto", "off"]
MODES: tuple[Mode, ...] = ("manual", "sandbox", "auto", "off")  # strictest first

_AT_ONCE = 8
_OVERTAKEN = "Not run: the person wrote first. Read that, and call again if it is still needed."


@dataclass(frozen=True, slots=True)
class Wait:
    call: Call
    question: object = None  # from the tool; None asks for approval
    resumes: bool = False  # the tool is under way, and goes on with the answer
    scope: str = ""  # of an approval that lasts


Outcome = list[Result] | Started | Decision | Wait


@dataclass(frozen=True, slots=True)
class _Cleared:
    call: Call
    tool: Tool
    context: Context
    arguments: dict[str, Any]
    plan: Plan

    @property
    def harmless(self) -> bool:
        return self.plan.alongside or (self.plan.effect == "read" and self.plan.repeatable)


async def _always() -> None:
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class Executor:
    tools: Mapping[str, Tool]
    orders: Mapping[str, Tool]  # what a person's commands run; no model can call these
    context: Context
    person: int
    may_change: bool
    mode: Mode
    redact: Redactor
    judge: Callable[[Call, Tool], Awaitable[bool]]  # for `auto`: is this call harmless?
    changing: Callable[[Context], AbstractAsyncContextManager[object]]  # around each that writes
    ready: Callable[[], Awaitable[None]] = _always  # awaited last of all before a call runs
    results: Results | None = None  # where those are kept that are shown in part
    most: int = MAX_OUTPUT  # characters of a result that are shown whole

    async def advance(self, history: History, exchange: Exchange, starting: str | None) -> Outcome:
        """Take the next call, or the next several if they only read. Order is kept."""
        outcome = await self._advance(history, exchange, starting)
        if isinstance(outcome, Wait) and exchange.said_since and not outcome.resumes:
            # A card would leave what they wrote unread, and it may change the question.
            return [Result(outcome.call.id, _OVERTAKEN, "error")]
        return outcome

    async def _advance(self, history: History, exchange: Exchange, starting: str | None) -> Outcome:
        call, *later = exchange.pending
        under_way = call.id == starting or call.id in exchange.answers
        if call.id in exchange.started and not under_way:
            return [Result(call.id, UNKNOWN, "unknown")]
        first = self._clear(history, exchange, call)
        if isinstance(first, Wait):
            judged = self.mode == "auto" and call.name not in history.unknown
            if judged and await self.judge(call, self.tools[call.name]):
                return Decision(call.id, approved=True, person=0)
            return first
        if isinstance(first, Result):
            return [first]
        if not first.plan.repeatable and not under_way:
            return Started(call.id)
        batch = [first]
        for call in later[: _AT_ONCE - 1] if first.harmless else ():
            cleared = self._clear(history, exchange, call)
            if not (isinstance(cleared, _Cleared) and cleared.harmless):
                break
            batch.append(cleared)
        thread = asyncio.Lock()  # more would only take the interpreter from other people's turns
        outcomes = await asyncio.gather(*(self._run(cleared, thread) for cleared in batch))
        results = [outcome for outcome in outcomes if isinstance(outcome, Result)]
        # One that waits beside others is run again, and then says so.
        return results or next(outcome for outcome in outcomes if isinstance(outcome, Wait))

    def _clear(self, history: History, exchange: Exchange, call: Call) -> _Cleared | Result | Wait:
        context = replace(self.context, call=call.id, answers=exchange.answers.get(call.id, ()))
        try:
            tool = (self.orders if exchange.ordered else self.tools).get(call.name)
            if tool is None:
                raise ToolError(f"There is no such tool. You have: {', '.join(self.tools)}.")
            if call.problem:
                raise ToolError(call.problem)
            arguments = tool.validate(json.loads(call.arguments))
            plan = tool.plan(context, arguments)
            if plan.effect in ("workspace", "outside") and not self.may_change:
                raise ToolError("Not permitted: this person is a guest, and can only read.")
        except ToolError as error:
            return Result(call.id, self._bounded(str(error)), "error")
        except Exception as error:  # noqa: BLE001 - such as from a validator in the operator's tool
            return _failed(call, error)
        decision = exchange.decisions.get(call.id)
        if decision and not decision.approved:
            why = f" An owner said: {decision.reason}" if decision.reason else ""
            return Result(
                call.id, self._bounded(f"Not run: the person denied this call.{why}"), "error"
            )
        if not decision and self._needs_approval(history, call, plan):
            return Wait(call, scope=plan.scope)
        return _Cleared(call, tool, context, arguments, plan)

    def _needs_approval(self, history: History, call: Call, plan: Plan) -> bool:
        # A lost outcome withdraws the tool's grants, so one that stands was given since.
        if plan.effect == "talk" or (self.person, call.name, plan.scope) in history.allowed:
            return False
        # By tool rather than by arguments: a model seldom words its second try the same.
        if plan.effect == "outside" and not plan.repeatable and call.name in history.unknown:
            return True
        return self.mode == "manual" or (self.mode != "off" and plan.effect == "outside")

    async def _run(self, cleared: _Cleared, thread: asyncio.Lock) -> Result | Wait:
        call, plan, nothing = cleared.call, cleared.plan, contextlib.nullcontext()
        limit = None
        try:
            async with (
                thread if cleared.tool.blocks else nothing,
                self.changing(cleared.context) if plan.writes else nothing,
            ):
                await self.ready()
                async with asyncio.timeout(plan.seconds) as limit:
                    output = await cleared.tool.run(cleared.context, cleared.arguments)
        except Suspend as suspended:
            return Wait(call, suspended.question, suspended.resumes)
        except OutcomeUnknown as error:
            return Result(call.id, await self._kept(f"{error} {UNKNOWN}"), "unknown")
        except (ToolError, FileProblem) as error:
            return Result(call.id, await self._kept(str(error)), "error")
        except TimeoutError:
            ours = limit and limit.expired()
            text = f"No result after {plan.seconds:g} s." if ours else "The tool timed out."
            if cleared.harmless:
                return Result(call.id, text, "error")
            return Result(call.id, f"{text} {UNKNOWN}", "unknown")
        except (Exception, SystemExit) as error:  # noqa: BLE001 - the latter would end the gateway
            return _failed(call, error)
        text = await self._kept(output.text) if output.text or not output.posts else ""
        return Result(call.id, text, "ok", output.files, output.pictures, output.posts)

    async def _kept(self, text: str) -> str:
        if len(text) <= self.most:
            return self._bounded(text)
        return await in_thread(lambda: self._bounded(text, self.results))

    def _bounded(self, text: str, results: Results | None = None) -> str:
        # Redacted first, or the cut could leave half of a secret.
        text = self.redact(text)
        if len(text) > self.most:
            text = in_part(text, results.keep(text) if results else "")
        # A file name that is not UTF-8 holds surrogates, which cannot be stored or sent.
        return text.encode(errors="replace").decode() if text.strip() else "(empty)"


def _failed(call: Call, error: BaseException) -> Result:
    log.error("The tool %s failed", call.name, exc_info=error)
    return Result(call.id, f"The tool failed ({type(error).__name__}).", "error")
