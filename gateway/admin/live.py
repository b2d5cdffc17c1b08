"""What a route is given that needs the running gateway."""

import asyncio
from dataclasses import dataclass

from aiohttp import web

from gateway.admin.calls import Call
from gateway.app import Gateway


@dataclass(frozen=True)
class Live(Call):
    gateway: Gateway
    request: web.Request
    session: str  # the cookie's value; empty for a token
    headers: dict[str, str]  # for the response
    attempts: set[asyncio.Task[None]]  # at signing channels in

    @property
    def origin(self) -> str:
        """For links."""
        return self.config.server.public_url or f"http://{self.request.host}"
