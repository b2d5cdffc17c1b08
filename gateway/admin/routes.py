"""The route table. A function's annotations are its request and its response."""

import asyncio
import re
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple
from urllib.parse import unquote

import msgspec

from gateway.admin import (
    cards,
    channels,
    conversations,
    dead_letters,
    events,
    overview,
    pairing,
    peers,
    schedules,
    sessions,
    traces,
    usage,
    workflows,
)
from gateway.admin.calls import Asked, Call, Refused


class Route(NamedTuple):
    method: str
    path: str  # under /admin
    answer: Callable[[Any, Any], Coroutine[None, None, Any]]

    @property
    def name(self) -> str:
        return self.answer.__name__

    @property
    def types(self) -> dict[str, Any]:
        """Of `call`, `asked` and `return`."""
        return self.answer.__annotations__

    def read(self, given: dict[str, Any]) -> Any:
        try:
            return msgspec.convert(given, self.types["asked"], strict=False)
        except msgspec.ValidationError as error:
            cause, _, name = str(error).partition(" - at `$.")
            cause = cause.replace("`int`", "a whole number")
            raise Refused(400, f"`{name}: {cause}." if name else f"{cause}.") from None


async def get_openapi(call: Call, asked: Asked) -> dict[str, Any]:
    """This description."""
    from gateway.admin.openapi import describe

    return await asyncio.to_thread(describe, ROUTES)


ROUTES = (
    Route("GET", "/openapi.json", get_openapi),
    Route("POST", "/links", sessions.make_link),
    Route("POST", "/session", sessions.sign_in),
    Route("GET", "/session", sessions.get_session),
    Route("DELETE", "/session", sessions.sign_out),
    Route("DELETE", "/sessions", sessions.sign_out_everywhere),
    Route("GET", "/status", overview.get_status),
    Route("GET", "/events", events.stream_events),
    Route("POST", "/channels/{name}/sign-in", channels.start_sign_in),
    Route("GET", "/channels/{name}/sign-in", channels.get_sign_in),
    Route("POST", "/channels/{name}/sign-in/answer", channels.answer_sign_in),
    Route("DELETE", "/channels/{name}/sign-in", channels.cancel_sign_in),
    Route("GET", "/peers", peers.list_peers),
    Route("GET", "/peers/{id}", peers.get_peer),
    Route("GET", "/pairing", pairing.list_pairing),
    Route("POST", "/pairing/admit", pairing.admit),
    Route("POST", "/pairing/deny", pairing.deny),
    Route("POST", "/pairing/revoke", pairing.revoke),
    Route("POST", "/pairing/codes", pairing.make_code),
    Route("GET", "/conversations", conversations.list_conversations),
    Route("GET", "/conversations/{id}", conversations.get_conversation),
    Route("POST", "/conversations/{id}/open", conversations.open_conversation),
    Route("GET", "/traces", traces.list_traces),
    Route("GET", "/traces/{id}", traces.get_trace),
    Route("GET", "/cards", cards.list_cards),
    Route("POST", "/cards/{id}/open", cards.open_card),
    Route("POST", "/cards/{id}/decide", cards.decide_card),
    Route("GET", "/dead-letters", dead_letters.list_dead_letters),
    Route("POST", "/dead-letters/{id}/open", dead_letters.open_dead_letter),
    Route("POST", "/dead-letters/replay", dead_letters.replay_dead_letters),
    Route("DELETE", "/dead-letters/{id}", dead_letters.drop_dead_letter),
    Route("GET", "/schedules", schedules.list_schedules),
    Route("POST", "/schedules/{id}/open", schedules.open_schedule),
    Route("POST", "/schedules/{id}/pause", schedules.pause_schedule),
    Route("POST", "/schedules/{id}/resume", schedules.resume_schedule),
    Route("DELETE", "/schedules/{id}", schedules.delete_schedule),
    Route("GET", "/workflows", workflows.list_workflows),
    Route("GET", "/workflows/{name}/runs", workflows.list_runs),
    Route("POST", "/workflows/{name}/runs", workflows.trigger_workflow),
    Route("GET", "/workflows/{name}/runs/{id}", workflows.get_run),
    Route("POST", "/workflows/{name}/runs/{id}/open", workflows.open_run),
    Route("POST", "/workflows/{name}/runs/{id}/cancel", workflows.cancel_run),
    Route("POST", "/workflows/{name}/replay", workflows.replay_runs),
    Route("GET", "/usage", usage.get_usage),
    Route("GET", "/usage/top", usage.list_spenders),
    Route("GET", "/roles", overview.list_roles),
    Route("GET", "/audit", overview.list_audit),
)

_PATTERNS = [
    (re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>[^/]+)", re.escape(route.path))), route)
    for route in ROUTES
]


def find(method: str, path: str) -> tuple[Route, dict[str, str]]:
    """With the parameters in the path, which is given as it was sent."""
    there = [(route, match) for pattern, route in _PATTERNS if (match := pattern.fullmatch(path))]
    for route, match in there:
        if route.method == method:
            return route, {name: unquote(value) for name, value in match.groupdict().items()}
    if there:
        raise Refused(405, f"This route takes {' or '.join(route.method for route, _ in there)}.")
    raise Refused(404, "There is no such route. /admin/openapi.json lists them.")
