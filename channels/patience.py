"""Reads that wait out rate limits and outages, which are no reason to drop a working link."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from typing import TypeVar

from channels.errors import BadCredentials, ChannelError, RateLimited, Unavailable

log = logging.getLogger(__name__)

T = TypeVar("T")

_PAUSE = 2  # seconds after a first failure


async def retried(
    read: Callable[[], Awaitable[T]], tries: float = math.inf, pause: float = _PAUSE
) -> T:
    """Raises a refusal at once, and whatever ends the last try."""
    while tries > 1:
        tries -= 1
        try:
            return await read()
        except RateLimited as error:
            await asyncio.sleep(error.seconds)
        except Unavailable as error:
            log.warning("A read from a platform failed, and will be retried: %s", error)
            await asyncio.sleep(pause)
            pause = min(2 * pause, 60)
    return await read()


async def patiently(read: Callable[[], Awaitable[T]]) -> T | None:
    """None if it is refused for good."""
    try:
        return await retried(read)
    except BadCredentials:
        raise
    except ChannelError as error:  # platforms also list chats that the bot cannot see
        log.debug("A chat cannot be read: %s", error)
        return None
