"""Starting, stopping and failing as a program."""

import socket
import stat

from tests.standins.marks import sqlite_only
from tests.standins.models import call, hold, say
from tests.standins.serving import until


async def test_sigterm_stops_cleanly_and_the_next_start_resumes(gateway, model, ann):
    gates = [hold(say("Never finished"), 1) for _ in range(5)]
    model.will(call("write_file", path="a.txt", content="x"), *gates, say("Finished"))
    if gateway.postgres:
        gateway.configure(cluster={"handover": 0})  # or a node would wait for the held answer
    ann.says("go")
    for gate in gates:  # more often than a turn may crash
        await gateway.start()
        await gate.reached
        assert await gateway.stop() == 0
    await gateway.start()
    await ann.sees("Finished")
    assert len(ann.replies()) == 1
    assert model.requests[-1].results == ["Wrote 1 bytes to a.txt."]


async def test_a_message_that_keeps_crashing_the_process_is_given_up(gateway, model, ann, bob):
    def respond(request):
        if "poison" in request.user_text:
            return gates.append(gate := hold(say("Never"))) or gate
        return say("Fine") if len(gates) > 3 else hold(say("Not yet"))

    gates = []
    model.respond = respond
    ann.says("poison")
    bob.says("innocent")
    for crashes in range(1, 5):
        await gateway.start()
        await until(lambda: len(gates) == crashes)  # noqa: B023
        gateway.kill()
    await gateway.start()
    await ann.sees("I gave up on that message")
    await bob.sees("Fine")
    ann.says("hello")
    await ann.sees("Fine")


@sqlite_only  # in a cluster it is another node
async def test_a_second_run_on_one_home_is_refused(gateway, ann):
    gateway.cold = True
    await gateway.start()
    status, _, told = await gateway.cli("run")
    assert status == 1
    assert "already running" in told
    ann.says("hello")
    await ann.sees("You said: hello")
    for private in ("peergate.db", "peergate.db-wal", "peers"):
        assert stat.S_IMODE((gateway.home / private).stat().st_mode) & 0o077 == 0


async def test_what_stops_a_start_is_named(gateway, telegram):
    async def refused(cause):
        status, _, told = await gateway.cli("run")
        assert status == 1
        assert cause in told

    host, port = gateway.listen.split(":")
    with socket.create_server((host, int(port))):
        await refused(f"Cannot listen on {gateway.listen}")

    telegram.expect_refusal("Unauthorized")
    gateway.channel["token"] = "1:wrong"
    await refused("Telegram refused the token; copy it from @BotFather")

    gateway.alter("UPDATE alembic_version SET version_num = '9999'")
    await refused("written by a newer Peergate")
    if gateway.postgres:
        gateway.postgres.drop(gateway.database)
        await refused(f'database "{gateway.database}" does not exist')
    else:
        (gateway.home / "peergate.db").write_text("not a database" * 100)
        await refused("file is not a database")

    del gateway.config["providers"]
    await refused("set ANTHROPIC_API_KEY")


async def test_a_bad_token_stops_its_own_bot_only(gateway, telegram, ann):
    telegram.expect_refusal("Unauthorized")
    support = gateway.channel | {"platform": "telegram", "token": "1:wrong"}
    await gateway.start(channels={"support": support})
    await until(lambda: "support has stopped" in gateway.output)
    ann.says("hello")
    await ann.sees("You said: hello")
    assert (await gateway.get("/ready")).status == 503


async def test_nothing_is_acknowledged_or_lost_while_the_database_cannot_be_written(
    gateway, telegram, ann
):
    await gateway.start()
    gateway.refuse_writes(True)
    ann.says("keep this")
    await until(lambda: telegram.updates.long_polls > 1 or len(telegram.called("getMe")) > 1)
    assert telegram.updates.pending
    assert not ann.replies()
    gateway.refuse_writes(False)
    await ann.sees("You said: keep this")


async def test_with_no_sandbox_there_is_no_terminal_and_the_log_says_why(gateway, model, ann):
    gateway.env["PATH"] = "/nowhere"
    await gateway.start(sandbox={"kind": "bubblewrap"})
    ann.says("hello")
    await ann.sees("You said: hello")
    await until(lambda: "There is no terminal tool" in gateway.output)
    assert "bwrap is not installed" in gateway.output
    assert "terminal" not in model.requests[0].tools
