"""Nodes that share one config.toml come to the same configuration."""

import asyncio
import os
import re
import signal

import pytest

from tests.standins.cluster import holder
from tests.standins.serving import until
from tests.standins.telegram import Telegram

FAIL_TO_RELEASE = """
CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE io_error; END $$;
CREATE TRIGGER fail BEFORE DELETE ON leases
FOR EACH ROW WHEN (OLD.name = 'channel support') EXECUTE FUNCTION fail()
"""


@pytest.fixture
def prepared():
    return True


def verdicts(node):
    return re.findall(r"configuration (is|stays) in force", node.output)


async def reload(gateway, nodes, **changes):
    """One node is told. Return what they all agree on: whether it is in force."""
    before = {node: len(verdicts(node)) for node in nodes}
    gateway.configure(**changes)
    gateway._write_config()
    os.kill(nodes[-1].process.pid, signal.SIGHUP)
    await until(lambda: all(verdicts(node)[count:] for node, count in before.items()))
    [verdict] = {verdicts(node)[-1] for node in nodes}
    return verdict == "is"


async def test_two_nodes_follow_one_file(gateway, telegram, nodes, olga, ann):
    first, second = both = nodes(2)
    await first.start()
    await until(lambda: "telegram is connected" in first.output)
    await second.start()
    olga.says("hi")
    await olga.sees("You said: hi")

    telegram.expect_refusal("Unauthorized")
    assert not await reload(gateway, both, channels={"telegram": {"token": "1:not-yet"}})
    assert all("the platform refuses its credentials" in node.output for node in both)
    await olga.sees("channels.telegram")
    [third] = nodes(1)  # it would take chats that it could not send to
    third.spawn()
    await until(lambda: not third.running)
    assert "channels.telegram works on the other nodes, but not as this one" in third.output
    assert (third.process.returncode, third.joins) == (1, 0)

    telegram.token = "1:not-yet"  # the second node has only the old refusal to go by, at first
    os.kill(second.process.pid, signal.SIGHUP)
    await until(lambda: all(verdicts(node)[-1] == "is" for node in both))
    ann.says("hello")
    await ann.sees("You said: hello")
    assert "telegram is connected" not in second.output
    assert "telegram has stopped" not in second.output

    assert not await reload(gateway, both, cluster={"lease": 30})
    assert all("needs a restart" in node.output for node in both)
    await olga.sees("cluster")

    async with Telegram() as support:
        gateway.add(support, "support")["owners"] = []
        assert await reload(gateway, both, cluster={"lease": None})
        await until(lambda: all("To own support" in node.output for node in both))
        code = re.search(r"pair \S+", first.output)[0]
        await first.stop()
        await first.start()  # and prints one more
        (owner := support.person(99, "Sam")).says(f"/{code}")
        await owner.sees("owner")

        await until(lambda: holder(gateway, both, "channel support"))
        gateway.query(FAIL_TO_RELEASE)
        assert await reload(gateway, both, channels={"support": None})
        gateway.query("DROP FUNCTION fail CASCADE")
        await until(lambda: not gateway.query("SELECT 1 FROM leases WHERE name LIKE '%support'"))
    await gateway.delivered()
    assert len(olga.replies("config.toml")) == 2

    telegram.revoke_credentials()
    telegram.drop_link()
    await until(
        lambda: all("telegram has stopped" in n.output.rpartition("in force")[2] for n in both)
    )
    await asyncio.sleep(0.3)  # time to pass it on again
    assert not gateway.query("SELECT 1 FROM leases WHERE name LIKE 'channel %'")
    for node in both:
        assert '"channel telegram": false' in (await node.get("/ready")).body
