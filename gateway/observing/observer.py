"""Starts and stops the long-lived parts that watch the gateway."""

import contextlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gateway.app import Gateway


class Observer:
    def __init__(self, gateway: "Gateway") -> None:
        self._gateway = gateway
        self.lasting = contextlib.AsyncExitStack()  # what runs until the gateway stops

    def start(self) -> None:
        self.refresh()

    def refresh(self) -> None:
        """After `shop.config` or `shop.models` has changed. It restarts only what must be."""

    async def close(self) -> None:
        await self.lasting.aclose()
