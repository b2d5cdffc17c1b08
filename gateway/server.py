"""The gateway's listener. What serves a path is imported when that is first asked for."""

import asyncio
import contextlib
import importlib
from collections.abc import AsyncIterator, Awaitable, Callable

from aiohttp import web

from channels.protocol import Serving
from gateway.app import Gateway
from gateway.home import Fatal

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

# By the first step of the path. Each module has `handler(gateway) -> Handler`.
_SITES = {
    "admin": "gateway.admin.site",
    "health": "gateway.observing.health",
    "metrics": "gateway.observing.metrics",
}
_CONSOLE = "gateway.console.site"


class _Routes:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._handlers: dict[str, Handler] = {}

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
        return await link.channel.serve(request, request.match_info["path"])

    async def other(self, request: web.Request) -> web.StreamResponse:
        name = _SITES.get(request.path.split("/")[1], _CONSOLE)
        if name not in self._handlers:
            module = await asyncio.to_thread(importlib.import_module, name)
            if name not in self._handlers:
                self._handlers[name] = module.handler(self._gateway)
        return await self._handlers[name](request)


@contextlib.asynccontextmanager
async def listening(gateway: Gateway) -> AsyncIterator[None]:
    routes, server = _Routes(gateway), gateway.shop.config.server
    application = web.Application()
    application.router.add_get("/healthz", routes.alive)
    application.router.add_get("/ready", routes.ready)
    application.router.add_route("*", "/chat/{name}/{path:.*}", routes.chat)
    application.router.add_route("*", "/{path:.*}", routes.other)
    runner = web.AppRunner(
        application, access_log=None, shutdown_timeout=1, handler_cancellation=True
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, *server.address).start()
        except OSError as error:
            raise Fatal(
                f"Cannot listen on {server.listen}: {error.strerror}. Choose another address with "
                "PEERGATE_LISTEN, or `listen` under [server]."
            ) from None
        yield
    finally:
        await runner.cleanup()
