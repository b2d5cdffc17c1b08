"""Two nodes' shares of one limit, on a real Redis and without it."""

import asyncio
import contextlib

from redis.asyncio import Redis

from gateway.cluster.rates import Rates
from tests.standins.workflows import RedisServer


async def test_a_limit_is_shared_and_then_split(tmp_path):
    async def booked(name):
        """Of ten calls, at one a minute, that would wait for up to three and a half."""
        return [await node.reserve(name, 60, 210) <= 210 for node in both * 5].count(True)

    async def placed(name):
        async with contextlib.AsyncExitStack() as held:
            return [await held.enter_async_context(node.place(name, 4)) for node in both * 3]

    with RedisServer(tmp_path) as server:
        await server.start()
        async with Redis.from_url(server.url, protocol=2) as redis, asyncio.TaskGroup() as tasks:
            shared = {"is_down": lambda: is_down, "size": lambda: 2, "begin": tasks.create_task}
            both = [Rates(redis, "test:", **shared) for _ in range(2)]
            for is_down in (False, True):
                assert await booked(f"calls {is_down}") == 4
                assert await placed(f"guest {is_down}") == [True] * 4 + [False] * 2
