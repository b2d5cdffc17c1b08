"""The gateway's listener. What serves a path is imported when that is first asked for."""

import asyncio
import contextlib
import importlib
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from aiohttp import web

from channels.protocol import Serving
from gateway.admin import local
from gateway.app import Gateway
from gateway.config.server import Server
from gateway.doors import Door
from gateway.store.database import StoreError

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

STARTED_AT = web.AppKey("started_at", float)
STREAMS = web.AppKey("streams", set[asyncio.Task[Any]])  # answers that never end by themselves

# By the first step of the path. Each module has `handler(gateway) -> Handler`.
_SITES = {
    "admin": "gateway.admin.site",
    "health": "gateway.observing.health",
    "metrics": "gateway.observing.metrics",
}
_CONSOLE = "gateway.console.site"

_PROBES = ("/healthz", "/ready", "/health", "/metrics")  # which come by any name
_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[^:]+)(?::[0-9]+)?")
# Nobody else's DNS can point these at us.
_FIXED = re.compile(r"localhost|\[.+\]|[0-9]+(\.[0-9]+){3}")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' data: blob:; media-src 'self' blob:; font-src 'self'; manifest-src 'self'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class _Routes:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._handlers: dict[str, Handler] = {}

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Keeps out other sites' pages, which can send requests from the operator's browser."""
        if request.path in _PROBES:
            return await handler(request)
        server, host = self._gateway.shop.config.server, request.host.lower()
        name = found[1] if (found := _HOST.fullmatch(host)) else ""
        # No page has the token, and the API heeds no cookie that comes with one.
        bearer = request.headers.get("Authorization", "").lower().startswith("bearer ")
        has_token = bearer and request.path.startswith("/admin/")
        if not (has_token or _FIXED.fullmatch(name) or name in server.names):
            why = "This gateway is not known by that name. Set `public_url` under [server]."
            return web.json_response({"error": why}, status=403)
        origin = request.headers.get("Origin")
        if origin not in (None, f"http://{host}", f"https://{host}", server.public_url or None):
            why = "The request comes from another site. Behind a proxy, set `public_url`."
            return web.json_response({"error": why}, status=403)
        return await handler(request)

    async def alive(self, request: web.Request) -> web.Response:
        return web.json_response({"alive": True})

    async def ready(self, request: web.Request) -> web.Response:
        working = self._gateway.parts()
        well = all(working.values())
        return web.json_response({"ready": well, "parts": working}, status=200 if well else 503)

    async def chat(self, request: web.Request) -> web.StreamResponse:
        link = self._gateway.links.get(request.match_info["name"])
        if not (link and isinstance(link.channel, Serving)):
            raise web.HTTPNotFound
        if (path := request.match_info.get("path")) is None:
            raise web.HTTPFound(f"{request.rel_url.raw_path}/")
        try:
            return await link.channel.serve(request, path)
        except StoreError:
            raise web.HTTPServiceUnavailable from None

    async def other(self, request: web.Request) -> web.StreamResponse:
        name = _SITES.get(request.path.split("/")[1], _CONSOLE)
        if name not in self._handlers:
            module = await asyncio.to_thread(importlib.import_module, name)
            if name not in self._handlers:
                self._handlers[name] = module.handler(self._gateway)
        return await self._handlers[name](request)


async def _harden(request: web.Request, response: web.StreamResponse) -> None:
    response.headers["Server"] = "peergate"
    if request.path not in _PROBES:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)


@contextlib.asynccontextmanager
async def listening(gateway: Gateway) -> AsyncIterator[None]:
    routes = _Routes(gateway)
    application = web.Application(middlewares=[routes.guard])
    application[STARTED_AT], application[STREAMS] = time.time(), set()
    application.on_response_prepare.append(_harden)
    application.router.add_get("/healthz", routes.alive)
    application.router.add_get("/ready", routes.ready)
    application.router.add_get("/chat/{name}", routes.chat)
    application.router.add_route("*", "/chat/{name}/{path:.*}", routes.chat)
    application.router.add_route("*", "/{path:.*}", routes.other)
    runner = web.AppRunner(
        application, access_log=None, shutdown_timeout=1, handler_cancellation=True
    )
    await runner.setup()
    remedy = "Choose another address with PEERGATE_LISTEN. `listen` under [server] overrides that."
    door, announcement = Door(runner, remedy), contextlib.ExitStack()

    async def listen(server: Server) -> None:
        if await door.move(server.listen):
            announcement.close()
            announcement.enter_context(local.announced(gateway.shop.home, server.local_url))

    try:
        with announcement:
            await listen(gateway.shop.config.server)
            gateway.listen = listen
            yield
    finally:
        for stream in application[STREAMS]:
            stream.cancel()
        await runner.cleanup()
