"""The crash tests' loop."""

import asyncio

from .serving import until

PATIENCE = 120


async def killing(gateway, model, dice, kills, calls, early=0):
    """Start and kill it, and yield after each kill. In the end it is left running.

    Each lives for a number of model `calls` out of that range, or, by the chance `early`, dies
    while it starts, migrates or recovers.
    """
    for _ in range(kills):
        goal = len(model.requests) + dice.choice(calls)
        gateway.spawn()
        if early and dice.random() < early:
            await asyncio.sleep(dice.uniform(0, 0.3))
        else:
            await until(lambda: len(model.requests) >= goal or model.refusals, PATIENCE)  # noqa: B023
            assert not model.refusals
            await asyncio.sleep(dice.uniform(0, 0.05))
        gateway.kill()
        yield
    await gateway.start()
