"""The admin commands: on the gateway's own machine, from afar, and while it is stopped."""

import asyncio
import json
import re
import subprocess

from tests.standins.admin import Admin
from tests.standins.jobs import asks, obedient
from tests.standins.serving import PATIENCE, free_port

TOKEN = "the-operators-own-token"


async def test_an_operator_works_from_the_command_line(gateway, model, telegram):
    async def says(*arguments):
        done = await gateway.cli(*arguments)
        assert done.status == 0, done.stderr
        return done.stdout

    model.respond = obedient
    eve = telegram.person(7, "Eve\x1b[2J")
    await gateway.start(defaults={"approval": "manual"}, server={"admin_token": TOKEN})
    asks(eve, prompt=f"wipe\x1b[2J with {TOKEN}", every="2h")
    await eve.is_offered("Approve")
    [card] = json.loads(await says("cards", "--json"))["items"]
    assert "wipe\\x1b[2J with [REDACTED]" in await says("cards", "open", card["id"])

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with gateway._launch(["events", "--json"], **pipes) as follower:
        try:
            assert await says("cards", "approve", card["id"]) == "Approved.\n"
            await eve.sees("Result: Scheduled")
            await gateway.delivered()
            wanted = {
                ("console",): f"http://{gateway.listen}/#code=",
                ("peers", "eve"): "telegram:7",
                ("conversations", "--peer", "1"): "Eve",
                ("conversations", "open", "1"): "call schedule",
                ("schedules",): "every 2 hours",
                ("usage", "--days", "1"): "main/chat",
                ("traces", "1"): "delivery",
                ("roles",): "no roles",
                ("audit",): "decide_card",
            }
            printed = await asyncio.gather(*(says(*arguments) for arguments in wanted))
            for text, expected in zip(printed, wanted.values(), strict=True):
                assert expected in text
                assert "\x1b" not in text
            assert re.search("channel telegram +ok", (await gateway.cli("status")).stdout)
            eve.says("hello")
            line = await asyncio.wait_for(asyncio.to_thread(follower.stdout.readline), PATIENCE)
            assert json.loads(line)["event"]
            assert await gateway.stop() == 0
            _, told = await asyncio.to_thread(follower.communicate, timeout=PATIENCE)
            assert "The gateway has ended the stream" in told
        finally:
            follower.kill()
    await gateway.start()

    _, first, more = await gateway.cli("pair", "--limit", "1")
    assert ("telegram:1" in first, "telegram:7" in first) == (True, False)
    rest = json.loads(await says("pair", "--json", "list", "--after", more.split()[-1]))
    assert [each["who"] for each in rest["items"]] == ["telegram:7", "telegram:8"]

    # A list is quick because it loads none of the gateway.
    gateway.env["PYTHONPROFILEIMPORTTIME"] = "1"
    loaded = (await gateway.cli("traces")).stderr
    del gateway.env["PYTHONPROFILEIMPORTTIME"]
    assert "gateway.cli.client" in loaded
    assert not [name for name in ("pydantic", "sqlalchemy", "aiohttp", "asyncio") if name in loaded]

    url = f"http://{gateway.listen}"
    assert "Set PEERGATE_ADMIN_TOKEN" in (await gateway.cli("peers", "--url", url)).stderr
    gateway.env["PEERGATE_ADMIN_TOKEN"] = "not-the-token"
    assert "token is wrong" in (await gateway.cli("peers", "--url", url)).stderr
    gateway.env |= {"PEERGATE_ADMIN_TOKEN": TOKEN, "PEERGATE_HOME": str(gateway.home / "afar")}
    assert await says("schedules", "pause", "1", "--url", url) == "Paused.\n"
    assert (await Admin(gateway).items("/schedules"))[0]["paused"] == "asked"
    for address, cause in (
        (f"127.0.0.1:{free_port()}", "like https://"),
        (f"http://127.0.0.1:{free_port()}", "Cannot reach"),
        (url.replace("127.0.0.1", "127.1"), "unencrypted"),  # ours, but not known for loopback
    ):
        status, _, told = await gateway.cli("peers", "--url", address)
        assert (status, cause in told) == (1, True), told

    # After a crash, whatever has the port by then is sent nothing.
    gateway.env["PEERGATE_HOME"] = str(gateway.home)
    gateway.kill()
    knocks = []
    host, port = gateway.listen.split(":")
    async with await asyncio.start_server(lambda *pair: knocks.append(pair), host, port):
        stopped, listed, admitted = await asyncio.gather(
            gateway.cli("status"), says("schedules"), says("pair", "admit", "99")
        )
    assert (stopped.status, "No gateway is running" in stopped.stderr) == (1, True)
    assert ("paused: asked" in listed, admitted) == (True, "Admitted telegram:99 as a member.\n")
    assert gateway.query("SELECT actor, action FROM audit ORDER BY id")[-1] == ("command", "admit")
    assert not knocks
