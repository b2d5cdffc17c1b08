"""Secrets that a sign-in leaves in the database, and that the configuration does not know."""

import asyncio
import contextlib
from typing import Protocol, runtime_checkable

from channels.protocol import Notes
from gateway.config.model import Config
from gateway.store.database import Database, StoreError
from gateway.store.notes import ChannelNotes
from runtime.redact import Redactor


@runtime_checkable
class Keeping(Protocol):
    """Settings of a channel that has such secrets."""

    async def kept_secrets(self, notes: Notes) -> list[str]: ...


def keepers(config: Config) -> dict[str, Keeping]:
    return {name: each for name, each in config.channels.items() if isinstance(each, Keeping)}


async def learn(database: Database, config: Config) -> None:
    for name, settings in keepers(config).items():
        config.redact.learn(Redactor(await settings.kept_secrets(ChannelNotes(database, name))))


async def keep_up(database: Database, config: Config) -> None:
    """`peergate login` may replace them at any time."""
    while True:
        with contextlib.suppress(StoreError):
            await learn(database, config)
        await asyncio.sleep(1)
