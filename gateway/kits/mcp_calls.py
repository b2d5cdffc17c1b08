"""MCP calls that are under way, and the forms that they wait on."""

import asyncio
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

from gateway.kits.kit import ChatContext
from gateway.kits.mcp_forms import Inquiry
from gateway.store.leftovers import Origin
from gateway.uploads import safe_name
from runtime.mcp.calls import FORM_PATIENCE, Call, Question
from runtime.mcp.catalogue import Listed
from runtime.mcp.results import Reader
from runtime.mcp.routes import Route
from runtime.mcp.server import Server
from runtime.tools.tool import OutcomeUnknown, Output, Suspend, ToolError, in_thread

_LATE = "[The server had stopped waiting, and did not get the person's answers.]\n"
_MAX_FORMS = 20  # in one call


@dataclass
class _Open:
    call: Call
    origin: Origin
    server: Server
    shown: tuple[Question, Inquiry] | None = None
    forms: int = 0
    note: str = ""  # for the model


class Calls:
    def __init__(self) -> None:
        self._open: dict[tuple[int, str], _Open] = {}  # by conversation and call

    async def run(
        self,
        context: ChatContext,
        server: Server,
        route: Route,
        tool: Listed,
        arguments: dict[str, Any],
    ) -> Output:
        key, seat = (context.conversation.id, context.call), context.seat
        if not context.answers:
            origin = Origin(seat.chat.id, seat.person.id)
            await self._drop_forsaken(origin, context.conversation.id)
            call = server.call(route, (seat.peer.id, seat.person.id), origin, tool.tool, arguments)
            self._open[key] = _Open(call, origin, server)
        elif key not in self._open:
            raise OutcomeUnknown(
                "The call ended while its form was open, so the answers were lost."
            )
        waiting, state = False, self._open[key]
        try:
            result = await _advance(state, context, server.name)
        except Suspend:
            waiting = True
            if not context.answers:  # and they may never come
                state.call.task.add_done_callback(lambda _: self._forget_later(key))
            raise
        finally:
            if not waiting:
                state.call.task.cancel()
                self._open.pop(key, None)
        reader = Reader(safe_name(tool.tool), context.max_upload, context.hand_out)
        try:
            output = await in_thread(lambda: reader.read(result))
        except ToolError as error:
            raise ToolError(state.note + str(error)) from None
        return replace(output, text=state.note + output.text)

    def _forget_later(self, key: tuple[int, str]) -> None:
        asyncio.get_running_loop().call_later(FORM_PATIENCE, self._open.pop, key, None)

    async def _drop_forsaken(self, origin: Origin, conversation: int) -> None:
        """`/new` closes a form without a word to its call, which would keep its session."""
        left = [k for k, s in self._open.items() if s.origin == origin and k[0] != conversation]
        for key in left:
            if (state := self._open.get(key)) and state.shown:
                del self._open[key]
                state.call.task.cancel()
                await asyncio.wait([state.call.task])

    def cancel(self, servers: Collection[Server]) -> None:
        for state in self._open.values():
            if state.server in servers:
                state.call.task.cancel()

    def chats(self) -> set[int]:
        return {s.origin.chat for s in self._open.values() if not s.call.task.cancelled()}

    def running(self, matches: Callable[[Origin], bool]) -> list[Call]:
        calls = (state.call for state in list(self._open.values()) if matches(state.origin))
        return [call for call in calls if not call.task.done()]


async def _advance(state: _Open, context: ChatContext, server: str) -> dict[str, Any]:
    if state.shown:
        (question, inquiry), state.shown = state.shown, None
        if question.reply.done() or state.call.task.done():
            state.note = _LATE
            question.reply.cancel()
        elif reply := inquiry.take(context.answers[-1]):
            question.reply.set_result(reply)
        else:
            state.shown = question, inquiry
            raise Suspend(inquiry.form, resumes=True)
    while isinstance(step := await state.call.next(), Question):
        state.forms += 1
        if state.forms > _MAX_FORMS:
            raise OutcomeUnknown(f"The server asked for over {_MAX_FORMS} forms.")
        redact = context.seat.config.redact
        try:
            schema = json.loads(redact(json.dumps(step.schema, ensure_ascii=False)))
            inquiry = Inquiry(server, redact(step.message), schema, context.seat.voice)
        except ValueError as error:
            state.note = f"[The server's form was declined, as it cannot be shown: {error}.]\n"
            step.reply.set_result(("decline", None))
        else:
            state.shown = step, inquiry
            raise Suspend(inquiry.form, resumes=True)
    return step
