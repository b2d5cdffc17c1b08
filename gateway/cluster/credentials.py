"""Keeps a node with a wrong token from joining: it would take chats that it cannot send to.

A node tries its credentials by receiving, which it does not do while another one does.
"""

import asyncio
import contextlib
from collections.abc import Mapping

from channels.errors import BadCredentials, ChannelError, SignedOut
from channels.settings import ChannelSettings
from gateway.cluster import verdicts
from gateway.home import Fatal
from gateway.store import inspection, leases, roster
from gateway.store.database import Database, StoreError, Tx

_PATIENCE = 10  # seconds


def refuse_wrong(database: Database, channels: Mapping[str, ChannelSettings]) -> None:
    """Blocks. A platform is asked only if the node that receives it has other settings."""

    def untried(tx: Tx) -> list[str]:
        live = {member.id for member in leases.live(tx)}
        return [
            name
            for name, (node, cause, tried) in roster.receivers(tx).items()
            if name in channels and node in live and not cause
            if tried != verdicts.digest(channels[name])
        ]

    with contextlib.suppress(StoreError):  # then joining fails, and says why
        for name in database.run_now(untried):
            asyncio.run(_try(database, name, channels[name]))


async def _try(database: Database, name: str, settings: ChannelSettings) -> None:
    async def recall(key: str) -> str | None:
        return database.run_now(lambda tx: inspection.note(tx, name, key))

    try:
        if findings := settings.check(recall):
            async with asyncio.timeout(_PATIENCE):
                async for _ in findings:
                    pass
    except (ChannelError, TimeoutError) as error:  # any other trouble may pass
        if isinstance(error, BadCredentials) and not isinstance(error, SignedOut):
            raise Fatal(
                f"channels.{name} works on the other nodes, but not as this one has it: {error}"
            ) from None
