"""Serves /admin/: credentials first, then the route, and secrets taken out of what it answers."""

import asyncio
from typing import Any

import msgspec
from aiohttp import web

from gateway.admin import routes, sessions
from gateway.admin.calls import Failure, Refused
from gateway.admin.live import Live
from gateway.admin.naming import Naming
from gateway.app import Gateway
from gateway.server import Handler
from gateway.store.database import StoreError

_MAX_BODY = 64 << 10  # besides a workflow's payload


def handler(gateway: Gateway) -> Handler:
    shop, attempts, naming = gateway.shop, set[asyncio.Task[None]](), Naming(gateway)

    async def answer(request: web.Request, headers: dict[str, str]) -> Any:
        path, config, session = request.rel_url.raw_path.removeprefix("/admin"), shop.config, ""
        if (request.method, path) != ("POST", "/session"):
            session = await sessions.identify(shop, request)
        if session:
            naming.nudge()
        route, named = routes.find(request.method, path)
        flow = config.workflows.get(named.get("name", ""))
        # A payload that is within its limit can be six times as long when it is escaped.
        given = await _given(request, _MAX_BODY + (6 * flow.max_payload_kb << 10 if flow else 0))
        call = Live(
            shop.home,
            config,
            shop.database,
            route.name,
            sessions.actor(session),
            request.remote or "",
            gateway,
            request,
            session,
            headers,
            attempts,
        )
        return await route.answer(call, route.read(given | named))

    async def handle(request: web.Request) -> web.StreamResponse:
        status, headers = 200, {"Cache-Control": "no-store"}
        try:
            result = await answer(request, headers)
        except Refused as refusal:
            status, result = refusal.status, Failure(str(refusal))
        except StoreError as error:
            status, result = 503, Failure(f"The database failed: {error}")
        if isinstance(result, web.StreamResponse):
            return result
        if status == 401:
            headers["WWW-Authenticate"] = "Bearer"
        text = shop.config.redact(msgspec.json.encode(result).decode())
        return web.json_response(text=text, status=status, headers=headers)

    return handle


async def _given(request: web.Request, most: int) -> dict[str, Any]:
    if request.method != "POST":
        return dict(request.query)
    if request.query:  # or a misplaced `ids` would mean all of them
        raise Refused(400, "A POST takes its parameters in a JSON body.")
    try:
        body = await request.clone(client_max_size=most).read()
        return msgspec.json.decode(body or b"{}", type=dict[str, Any])
    except web.HTTPRequestEntityTooLarge:
        raise Refused(413, f"The body is over {most >> 10} KB.") from None
    except (ValueError, RecursionError) as error:
        raise Refused(400, f"The body must be a JSON object: {error}.") from None
