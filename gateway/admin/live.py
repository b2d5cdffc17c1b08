"""What a route is given that needs the running gateway."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from aiohttp import web

from gateway.admin.calls import Call
from gateway.app import Gateway

if TYPE_CHECKING:
    from gateway.admin.channels import Attempt


@dataclass(frozen=True)
class Live(Call):
    gateway: Gateway
    request: web.Request
    session: str  # the cookie's value; empty for a token
    headers: dict[str, str]  # for the response
    attempts: dict[str, "Attempt"]  # at signing in, by channel

    @property
    def origin(self) -> str:
        """For links."""
        return self.config.server.public_url or f"http://{self.request.host}"
