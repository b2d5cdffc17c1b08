"""What every stand-in shares: a loopback port and a record of what it refused."""

import asyncio
import contextlib
import itertools
import os
import random
import socket

from aiohttp import web

PATIENCE = 20  # seconds; only a failing test waits this long

# Below those that the system hands out, or a connection could take one during a restart.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 16
_PORTS = range(10_000 + _WORKER, 32_000, 16)
_taken = itertools.count(random.randrange(len(_PORTS)))


async def until(condition, timeout=PATIENCE):
    """Poll for something that no stand-in announces, and return it."""
    async with asyncio.timeout(timeout):
        while not (found := condition()):
            await asyncio.sleep(0.01)
    return found


def free_port():
    while True:
        port = _PORTS[next(_taken) % len(_PORTS)]
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


class Server:
    """Serves on a free loopback port inside `async with`."""

    def __init__(self):
        self.app = web.Application(client_max_size=64 << 20, middlewares=[self._record_errors])
        self.url = ""
        self.refusals = []
        self.client_ports = set()
        self._expected = []

    def expect_refusal(self, *fragments):
        """Allow refusals that contain any of these fragments."""
        self._expected += fragments

    @property
    def unexpected_refusals(self):
        return [text for text in self.refusals if not any(part in text for part in self._expected)]

    async def __aenter__(self):
        self._runner = web.AppRunner(
            self.app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=4096).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    @web.middleware
    async def _record_errors(self, request, handler):
        if request.transport:
            self.client_ports.add(request.transport.get_extra_info("peername")[1])
        try:
            return await handler(request)
        except ConnectionError:  # tests kill the caller on purpose
            return web.Response(status=499)
        except Exception as error:  # a client's retry would hide a wrong path or a broken script
            self.refusals.append(f"{request.method} {request.path}: {error!r}")
            raise
