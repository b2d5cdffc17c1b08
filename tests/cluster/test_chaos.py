"""Three nodes and 200 people, while everything that can fail does: the promise holds.

A longer run has the default lease, and each dead node's work must resume within 10 s:

python3 tasks.py test tests/cluster/test_chaos.py --rounds 5 --seed 2 -s
"""

import asyncio
import json
import random
import signal
import time

import pytest

from tests.standins.cluster import holder, outage, resumed
from tests.standins.crowd import PATIENCE, Crowd
from tests.standins.serving import until

PEOPLE = 200
# A node that is dismissed can have been sending only the first row of each chat that it held.
WITNESS = """
CREATE TABLE in_doubt (body text);
CREATE FUNCTION witness() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO in_doubt SELECT DISTINCT ON (chat_id) body FROM outbox
    JOIN chats ON chats.id = chat_id JOIN leases ON leases.name = 'chat telegram:' || address
    WHERE node_id = NEW.id ORDER BY chat_id, outbox.id;
    RETURN NEW;
END $$;
CREATE TRIGGER witness AFTER UPDATE OF left_at ON nodes
FOR EACH ROW WHEN (NOT NEW.leaving) EXECUTE FUNCTION witness()
"""


class Faults:
    """Each ends with all three nodes and both servers running again."""

    def __init__(self, gateway, nodes, redis, crowd, dice):
        self.gateway, self.nodes, self.redis = gateway, nodes, redis
        self.crowd, self.dice = crowd, dice
        self.resumptions = []

    async def kill_the_receiver(self):
        await self._kill(await self._receiver())

    async def kill_another(self):
        receiver = await self._receiver()
        await self._kill(self.dice.choice([node for node in self.nodes if node is not receiver]))

    async def pause_past_the_lease(self):
        node = self.dice.choice([*self.nodes, await self._receiver()])
        joined = node.joins
        node.pause()
        await self._taken_over(node)
        node.resume()
        await until(lambda: node.joins > joined, PATIENCE)

    async def terminate(self):
        node = self.dice.choice(self.nodes)
        assert await node.stop() == 0
        await node.start()

    async def restart_redis(self):
        self.redis.stop()
        try:
            await self.crowd.gets(10)
        finally:
            await self.redis.start()

    async def flush_redis(self):
        self.redis.client.flushall()

    async def restart_postgres(self):
        async with outage(self.gateway.postgres):
            await asyncio.sleep(self.dice.uniform(0, 3))

    async def crash_postgres(self):
        async with outage(self.gateway.postgres, signal.SIGQUIT):
            await asyncio.sleep(self.dice.uniform(0, 3))

    async def _receiver(self):
        return await until(lambda: holder(self.gateway, self.nodes, "channel telegram"), PATIENCE)

    async def _kill(self, node):
        node.kill()
        await self._taken_over(node)
        await node.start()

    async def _taken_over(self, node):
        self.resumptions.append(await resumed(self.gateway, node, PATIENCE))
        print(f"    its work resumed within {self.resumptions[-1]:.1f} s")


@pytest.mark.timeout(7200)
async def test_the_promise_holds_through_every_fault(
    gateway, telegram, model, nodes, shared_redis, pytestconfig
):
    rounds, dice = pytestconfig.option.rounds, random.Random(pytestconfig.option.seed)
    # A paused node's last poll stays open, and one that has just woken may poll once more.
    telegram.expect_refusal("Conflict")
    pace = {"pause": 60, "at_once": 30} if rounds == 1 else {"pause": 12, "at_once": 60}
    crowd = Crowd(gateway, telegram, model, PEOPLE, pytestconfig.option.seed, **pace)
    gateway.configure(conversations={"quiet_after": 86400})
    if rounds == 1:
        gateway.configure(cluster={"lease": 2})
    faults = Faults(gateway, everyone := nodes(3), shared_redis, crowd, dice)
    kinds = [name for name in vars(Faults) if not name.startswith("_")]
    await asyncio.gather(*(node.start() for node in everyone))
    gateway.query(WITNESS)

    began = time.monotonic()
    async with crowd.talking():
        for _ in range(rounds):
            for kind in dice.sample(kinds, len(kinds)):
                await crowd.gets(dice.randrange(3, 9))
                print(f"{time.monotonic() - began:5.1f} s: {kind.replace('_', ' ')}")
                await getattr(faults, kind)()
        await crowd.gets(5)

    doubted = [json.loads(body).get("markdown") for (body,) in gateway.query("TABLE in_doubt")]
    print(dict(met := crowd.reckon(doubted)))
    assert all(node.running for node in everyone)
    assert all(met[kind] for kind in ("stamp", "pay", "ask"))
    if rounds > 1:
        assert met["repeated model calls"], "no fault struck a turn"
        assert max(faults.resumptions) < 10
