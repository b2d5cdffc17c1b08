"""Several processes serve one bot."""

import asyncio

from tests.standins.cluster import holder
from tests.standins.serving import until


def receiver(gateway, nodes):
    return holder(gateway, nodes, "channel telegram")


async def test_three_nodes_start_together_and_outlive_each_other(gateway, telegram, nodes):
    gateway.configure(cluster={"lease": 2})
    people = [telegram.person(100 + number, f"P{number}") for number in range(20)]
    gateway.allow(*people)
    first, second, third = everyone = nodes(3)
    await asyncio.gather(first.start(), second.start(), third.start())

    async def everyone_is_answered(text):
        for person in people:
            person.says(text)
        for person in people:
            await person.sees(f"You said: {text}")
        await gateway.delivered()

    await everyone_is_answered("one")
    receiver(gateway, everyone).kill()
    await everyone_is_answered("two")
    assert await (await until(lambda: receiver(gateway, everyone))).stop() == 0
    await everyone_is_answered("three")
    for person in people:
        assert [reply.text for reply in person.replies()] == [
            f"You said: {text}" for text in ("one", "two", "three")
        ]
