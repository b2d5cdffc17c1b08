"""How long the gateway's loops wait: after a failure, and for news."""

import asyncio
import contextlib
import random


def backoff(failures: int, first: float, longest: float) -> float:
    """Seconds, which double from `first` with each failure. Jittered, so that tries spread out."""
    return min(first * 2.0 ** min(failures, 9), longest) * random.uniform(0.8, 1)


async def nap(news: asyncio.Event, seconds: float) -> None:
    """No longer than `seconds`, since what another process changes is not announced."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await news.wait()
    news.clear()
