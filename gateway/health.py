"""`/healthz` and `/ready`."""

import contextlib
from collections.abc import AsyncIterator, Callable, Mapping

from aiohttp import web

from gateway.config.model import Server
from gateway.home import Fatal


@contextlib.asynccontextmanager
async def serve_health(
    server: Server, parts: Callable[[], Mapping[str, bool]]
) -> AsyncIterator[None]:
    """`parts` says which parts of the gateway work just now."""

    async def alive(request: web.Request) -> web.Response:
        return web.json_response({"alive": True})

    async def ready(request: web.Request) -> web.Response:
        working = parts()
        well = all(working.values())
        return web.json_response({"ready": well, "parts": working}, status=200 if well else 503)

    application = web.Application()
    application.add_routes([web.get("/healthz", alive), web.get("/ready", ready)])
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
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
