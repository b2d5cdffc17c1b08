"""Asks a channel for the names and quotes that its events leave out. Each answer is optional."""

import asyncio
import logging
from collections.abc import Awaitable
from typing import TypeVar

from msgspec import structs

from channels.catalogue import shorten
from channels.errors import ChannelError
from channels.events import Chat, Quote
from channels.protocol import Channel, Directory
from gateway.cards.kinds import Face, Knock

log = logging.getLogger(__name__)

T = TypeVar("T")

_PATIENCE = 5  # seconds


async def name_of(channel: Channel, address: str) -> str:
    found = await _asked(channel.name_of(address)) if isinstance(channel, Directory) else ""
    return shorten(found or "", 60)


async def quote(channel: Channel, chat: Chat, message_id: str) -> Quote | None:
    return await _asked(channel.quote(chat, message_id)) if isinstance(channel, Directory) else None


async def named(channel: Channel, face: Face) -> Face:
    """An owner should see who is asking to be let in."""
    if not isinstance(face.body, Knock) or face.body.name:
        return face
    name = await name_of(channel, face.body.address) or "?"
    return structs.replace(face, body=structs.replace(face.body, name=name))


async def _asked(question: Awaitable[T]) -> T | None:
    try:
        return await asyncio.wait_for(question, _PATIENCE)
    except (ChannelError, TimeoutError) as error:
        log.warning("A name or a quoted message could not be fetched: %r", error)
        return None
