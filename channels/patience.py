"""Reads that wait out rate limits and outages, which are no reason to drop a working link."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from channels.errors import BadCredentials, ChannelError, RateLimited, Unavailable

log = logging.getLogger(__name__)

T = TypeVar("T")

_PAUSE = 2  # seconds after a first failure


async def patiently(read: Callable[[], Awaitable[T]]) -> T | None:
    """None if it is refused for good."""
    pause = _PAUSE
    while True:
        try:
            return await read()
        except RateLimited as error:
            await asyncio.sleep(error.seconds)
        except Unavailable as error:
            log.warning("A chat could not be read, and will be retried: %s", error)
            await asyncio.sleep(pause)
            pause = min(2 * pause, 60)
        except BadCredentials:
            raise
        except ChannelError as error:  # platforms also list chats that the bot cannot see
            log.debug("A chat cannot be read: %s", error)
            return None
