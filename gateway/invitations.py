"""One-time links to the channels that browsers reach."""

import sys
from collections.abc import Iterable
from typing import Protocol, runtime_checkable
from urllib.parse import quote

from channels.protocol import Notes
from gateway.config.model import Config
from gateway.config.server import Server
from gateway.store.database import Database
from gateway.store.notes import ChannelNotes


@runtime_checkable
class Inviting(Protocol):
    """Settings of such a channel. No `name` means the operator, and a bad one is `Rejected`."""

    async def invite(self, notes: Notes, name: str | None) -> tuple[str, str]:
        """The person's id, and a code that signs one browser in as them. It admits nobody."""

    async def sign_out(self, notes: Notes, name: str | None) -> int:
        """End the person's sessions and unused links. Return how many there were."""


def page(server: Server, channel: str, running_at: str | None = None) -> str:
    return f"{server.public_url or running_at or server.local_url}/chat/{quote(channel)}/"


async def welcome(database: Database, config: Config, names: Iterable[str]) -> None:
    """Show the way in. Only a terminal is shown a link, since logs are kept and read by others."""
    for name in names:
        if not isinstance(settings := config.channels.get(name), Inviting):
            continue
        address = page(config.server, name)
        text = f"Chat at {address} (to sign in, run: peergate login {name})"
        if sys.stdout.isatty():
            _, code = await settings.invite(ChannelNotes(database, name), None)
            text = f"To chat, open this one-time link:\n{address}#{code}"
        print(text, flush=True)
