"""What tools keep in a process, on two nodes that hear nothing of each other through Redis."""

import asyncio
import itertools
import subprocess
import sys

import pytest

from runtime.checkpoints.keeper import Keeper
from tests.e2e.test_forget import MARK, forgets, holding
from tests.e2e.test_mcp import question
from tests.e2e.test_sandbox import named, running
from tests.standins.jobs import asks, is_run, obedient
from tests.standins.mcp_support import standin
from tests.standins.serving import until
from tests.standins.workflows import Caller, RedisServer, route, step

COUNTING = """
import asyncio, sys
from pathlib import Path
from runtime import locks
from runtime.checkpoints.keeper import Keeper
from runtime.checkpoints.ledger import Author
from runtime.workspace import Workspace

async def main(home, peer):
    locks.share(home / "folders.lock")
    keeper, files = Keeper(), Workspace(home / "shared")
    store = keeper.store(home / "kept", files.root)
    print(flush=True), input()
    for turn in range(20):
        async with keeper.watching(store, Author(peer, peer, turn), (f"{peer}.txt",)):
            files.write(f"{peer}.txt", b"%d" % turn)
            with files.locked("count"):
                files.write("count", files.read("count") + b"+")

asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2])))
"""


@pytest.fixture
async def redis(gateway, tmp_path):
    """Of its own, since it is stopped."""
    with RedisServer(tmp_path) as server:
        await server.start()
        gateway.configure(cluster={"redis_url": server.url, "lease": 3})
        yield server


def holder(gateway, everyone, lease):
    held = f"SELECT node_id FROM leases WHERE name = '{lease}'"
    found = gateway.query(f"SELECT name FROM nodes WHERE id IN ({held})")
    return next((node for node in everyone if found and found[0][0].endswith(node.listen)), None)


async def uses(person, tool, **arguments):
    asks(person, tool, **arguments)
    return (await person.sees("Result: ")).text


async def test_what_is_left_running_on_another_node(gateway, telegram, model, nodes, redis):
    model.respond, people = obedient, [telegram.person(100 + n, f"P{n}") for n in range(30)]
    gateway.allow(*people)
    gateway.configure(sandbox={"kind": "auto"}, defaults={"approval": "off"})
    gateway.configure(memory={"embedding_model": ""}, mcp={"inn": standin(allow="members")})
    everyone = nodes(2)
    await asyncio.gather(*(node.start() for node in everyone))
    await until(lambda: all("MCP server inn: " in node.output for node in everyone))
    near = await until(lambda: holder(gateway, everyone, "channel telegram"))
    [far] = set(everyone) - {near}

    async def starts_far_away(command):
        """Whoever's chat is the first to be taken by the node that does not receive."""
        while True:
            person = people.pop()
            theirs = command.replace(MARK, f"{MARK}{person.id}")
            session = named(await uses(person, "terminal", command=theirs, background=True))
            if holder(gateway, everyone, f"chat telegram:{person.id}") is far:
                return person, session
            await uses(person, "terminal_session", session=session, action="stop")

    ann, _ = await starts_far_away("echo on; while :; do date >> ann; sleep .05; done")
    bob, _ = await starts_far_away(f"echo on; while :; do echo {MARK} >> log; sleep .02; done")
    cat, ending = await starts_far_away("echo on; until [ -e go ]; do sleep .05; done; echo over")
    dan, doomed = await starts_far_away("echo on; sleep 500")
    eve = people.pop()
    redis.stop()

    asks(eve, "inn__ask", **question("How many?", seats={"type": "integer"}))
    await eve.sees("How many?")
    await uses(cat, "write_file", path="go", content="")
    ann.says("/stop")
    await ann.sees("Stopped.")
    assert gateway.files("log")
    await forgets(bob)
    await bob.sees("Erased:")
    assert not holding(gateway, f"{MARK}{bob.id}")
    assert holder(gateway, everyone, f"chat telegram:{eve.id}")  # though its turn only waits
    eve.says("4")
    assert '"seats": 4' in (await eve.sees("Result: ")).text
    # Those have ended, and so has the third, whose output is kept where it is.
    await until(lambda: len(gateway.query("SELECT 1 FROM leftovers")) == 1)
    assert "over" in await uses(cat, "terminal_session", session=ending, action="read")

    assert running(gateway)
    await gateway.delivered()
    far.kill()
    await until(lambda: not running(gateway))
    lost = await uses(dan, "terminal_session", session=doomed, action="read")
    assert "lost when the server that runs it stops" in lost
    dan.says("/stop")
    await dan.sees("othing")
    assert len(bob.replies("Erased:")) == 1


async def test_jobs_and_workflows_happen_once(gateway, model, ann, nodes, redis, shared_redis):
    model.respond = obedient
    flow = {"trigger": route("/greet", reply="json"), "steps": [step("say", "Hi {{payload.n}}")]}
    gateway.configure(workflows={"greet": flow}, memory={"embedding_model": ""})
    stream = {"type": "redis", "url": shared_redis.url, "stream": "orders"}
    gateway.configure(workflows={"order": {"trigger": stream, "steps": [step("take", "Order")]}})
    callers, everyone = [Caller(gateway), Caller(gateway)], nodes(2)
    gateway.configure(server={"webhooks": "${WEBHOOKS}"})
    for caller, node in zip(callers, everyone, strict=True):
        gateway.env["WEBHOOKS"] = caller.address
        await node.start()
    timer = await until(lambda: holder(gateway, everyone, "schedules"))
    await until(lambda: all("workflow is connected" in node.output for node in everyone))
    redis.stop()

    answers = await asyncio.gather(
        *(
            caller.asks("/greet", {"n": n}, headers={"Idempotency-Key": str(n)})
            for n, caller in itertools.product(range(3), callers)
        )
    )
    assert [answer.json["status"] for answer in answers] == ["done"] * 6
    assert len({answer.json["id"] for answer in answers}) == len(model.requests) == 3

    await uses(ann, "schedule", prompt="Tea", at="1h")
    await gateway.delivered()
    assert holder(gateway, everyone, "workflow order") is timer
    timer.kill()
    shared_redis.client.xadd("orders", {"n": 1})
    gateway.query("UPDATE schedules SET next_at = next_at - 3600")
    await ann.sees("Ran: Tea")
    await until(lambda: not gateway.query("SELECT 1 FROM schedules"))
    assert sum(map(is_run, model.requests)) == 1
    assert len(await until(lambda: [r for r in model.requests if "Order" in r.user_text])) == 1


def test_two_processes_in_one_folder_lose_no_edit_and_no_checkpoint(tmp_path):
    (shared := tmp_path / "shared").mkdir()
    (shared / "count").touch()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    both = [subprocess.Popen([sys.executable, "-c", COUNTING, tmp_path, n], **pipes) for n in "12"]
    for process in both:
        process.stdout.readline()
    for process in both:
        process.stdin.write(b"\n")
    for process in both:
        process.communicate()
    assert (shared / "count").read_text() == "+" * 40
    kept = Keeper().store(tmp_path / "kept", shared).read().checkpoints
    assert [change.unsure for each in kept for change in each.changes.values()] == [False] * 40
