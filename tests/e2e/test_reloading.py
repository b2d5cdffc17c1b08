"""An operator edits the configuration of a gateway that people are using."""

import asyncio
import re
import socket

import aiohttp
import pytest

from tests.standins import tomlfile
from tests.standins.admin import Admin
from tests.standins.mcp_support import is_gone, obey, orders, result, serve, standin
from tests.standins.models import Model, call, hold, say
from tests.standins.serving import free_port, until
from tests.standins.telegram import Telegram
from tests.standins.workflows import TOKEN, Caller, route, step

COLOUR = [{"name": "colour", "label": "Colour", "type": "select", "options": ["Red", "Blue"]}]
REFUSED = "the last good one stays in force"


def connections(gateway, name="telegram"):
    return gateway.output.count(f"{name} is connected")


@pytest.fixture
def taken():
    """An address that something else listens on."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


async def test_a_reply_and_a_card_outlast_a_new_provider_and_token(
    gateway, model, telegram, ann, bob, sam
):
    await gateway.start()
    model.will(call("ask_user", title="Paint", fields=COLOUR))
    bob.says("Paint it")
    await bob.is_offered("Red", "Blue")
    model.will(streaming := hold(say("Once upon a time, the end."), after_chunks=2))
    ann.says("A story")
    await ann.sees_draft("Once")

    gateway.allow(sam)
    assert await gateway.reload()
    sam.says("Am I in?")
    await sam.sees("Am I in?")
    assert connections(gateway) == 1

    async with Model() as other:
        former, telegram.token = telegram.token, telegram.token + "-new"
        telegram.expect_refusal("Unauthorized")
        gateway.channel["token"] = telegram.token
        gateway.provider |= {"id": "new", "base_url": other.base_url("openai")}
        assert await gateway.reload(defaults={"chat_model": "new/other"})
        assert connections(gateway) == 2
        streaming.release()
        await ann.sees("Once upon a time, the end.")
        other.will(say(f"Blue it is, and the old token was {former}"))
        await bob.taps("Blue")
        assert "[REDACTED]" in (await bob.sees("Blue it is")).text
        assert [request.model for request in other.requests] == ["other"]
    assert (streaming.arrivals, streaming.abandoned, len(ann.replies("the end"))) == (1, 0, 1)
    assert await gateway.stop() == 0
    assert "Unclosed" not in gateway.output


async def test_a_mistake_changes_nothing_and_is_told_once(
    gateway, model, telegram, olga, ann, sam, taken
):
    await gateway.start()
    olga.says("/help")  # a bot cannot write first
    await olga.sees()
    gateway.allow(sam)
    assert not await gateway.reload(defaults={"aproval": "off", "timezone": "Atlantis"})
    line = (gateway.home / "config.toml").read_text().split("aproval")[0].count("\n") + 1
    assert f"line {line}: defaults.aproval: is not a known key; did you mean" in gateway.output
    assert f"config.toml, line {line}, defaults.aproval." in (await olga.sees(REFUSED)).text
    assert not await gateway.reload()
    assert "did you mean `approval`?" in (await Admin(gateway).get("/status"))["config_problem"]
    gateway.configure(defaults={"aproval": None, "timezone": None})

    caller, listen = Caller(gateway), gateway.listen
    flow = {"trigger": route("/echo"), "steps": [step("echo", "Hello")]}
    moved = f"127.0.0.1:{free_port()}"
    telegram.expect_refusal("Unauthorized")
    for place, wrong, right in [
        ("server.listen", {"server": {"listen": taken}}, {"server": {"listen": listen}}),
        (
            "server.webhooks",
            {"server": {"listen": moved, "webhooks": taken}, "workflows": {"echo": flow}},
            {"server": {"listen": listen, "webhooks": caller.address}, "workflows": None},
        ),
        ("tools", {"tools": {"no_such_tool": {"timeout": 1}}}, {"tools": None}),
        (
            "channels.telegram",
            {"channels": {"telegram": {"token": "1:mistyped"}}},
            {"channels": {"telegram": {"token": telegram.token}}},
        ),
    ]:
        assert not await gateway.reload(**wrong)
        assert re.search(rf"line \d+, {place}\.", (await olga.sees(REFUSED)).text)
        assert (await gateway.get("/healthz")).status == 200
        gateway.configure(**right)
    sam.says("Hello?")
    await sam.sees("99")  # the id that a stranger is told
    assert not model.requests
    told = [message.text for message in olga.replies(REFUSED)]
    assert len(told) == 5
    assert not re.search(rf"Atlantis|{taken}|mistyped|no_such_tool", " ".join(told))
    assert not ann.replies()

    assert await gateway.reload(server={"listen": moved})
    with pytest.raises(aiohttp.ClientConnectorError):
        await gateway.get("/healthz")
    gateway.listen = moved
    assert (await Admin(gateway).get("/status"))["config_problem"] == ""
    assert [file.read_text() for file in gateway.home.rglob("*listen*")] == [f"http://{moved}"]
    sam.says("And now?")
    await sam.sees("And now?")


async def test_saved_files_are_noticed_once_they_are_whole(gateway, model, olga, ann, sam):
    (secret := gateway.home / "key").write_text(f"{model.key}\n")
    (gateway.home / ".env").write_bytes(b'\xef\xbb\xbfexport KEY_FILE="key"\r\nWHO=7\r\n')
    gateway.provider["api_key"], gateway.channel["allow"] = "${KEY}", "${WHO}"
    await gateway.start()
    model.key += "-rotated"
    async with gateway.reloading(hup=False) as verdict:
        secret.write_text(model.key)
    assert verdict == [True]

    file, text = gateway.home / "config.toml", tomlfile.dumps(gateway.config)
    async with gateway.reloading(hup=False) as verdict:
        (gateway.home / ".env").write_text("KEY_FILE=key\nWHO=7,99\n")
        file.unlink()
        await asyncio.sleep(1.2)  # a slow editor, or a copy over a bad line
        file.write_text(text[: text.index("token") + 12])
        await asyncio.sleep(1.2)
        file.write_text(text)
    assert verdict == [True]
    sam.says("With the new key")
    await sam.sees("With the new key")
    assert not olga.replies()
    assert connections(gateway) == 1


async def test_a_channel_comes_and_goes_alone_and_its_turns_wait(gateway, model, ann):
    await gateway.start()
    async with Telegram() as second:
        table, mei = gateway.add(second, "support"), second.person(7, "Mei")
        del table["owners"]
        assert await gateway.reload()
        assert "To own support" in gateway.output
        model.will(thinking := hold(say("Too soon")))
        mei.says("Take your time")
        await thinking.reached
        assert await gateway.reload(channels={"support": None})
        await until(lambda: thinking.abandoned)
        assert "support" not in (await gateway.get("/ready")).body
        mei.says("Are you there?")
        ann.says("Still here")
        await ann.sees("Still here")
        assert (len(model.requests), mei.replies()) == (2, [])

        assert await gateway.reload(channels={"support": table})
        await mei.sees("Are you there?")
        assert "Take your time" in str(model.requests[-1].turns)
        assert (connections(gateway), connections(gateway, "support")) == (1, 2)
        assert not gateway.query("SELECT 1 FROM turns WHERE failure IS NOT NULL")
        assert await gateway.stop() == 0


async def test_only_the_server_that_changed_restarts_and_a_revocation_holds_mid_turn(
    gateway, model, olga, ann, bob
):
    async def pid(name, person=olga):
        orders(person, f"{name}__pid")
        return int(await result(model, person))

    await serve(gateway, model, kept=standin(allow=["members"]), changed=standin())
    kept, changed = await pid("kept"), await pid("changed")
    model.will(anns := hold(call("kept__pid")), bobs := hold(call("list_files")))
    ann.says("Use the tool")
    await anns.reached
    bob.says("List my files")
    await bobs.reached

    gateway.channel["allow"] = [7]
    assert await gateway.reload(mcp={"kept": {"allow": "owners"}, "changed": {"env": {"A": 1}}})
    assert not is_gone(changed)  # steps are still under way
    anns.release()
    assert "no such tool" in await result(model, ann)
    asked = len(model.requests)
    bobs.release()
    await until(lambda: gateway.query("SELECT 1 FROM turns WHERE failure = 'revoked'"))
    assert len(model.requests) == asked
    await until(lambda: is_gone(changed) and gateway.output.count("MCP server changed: ") == 2)
    assert await pid("kept") == kept
    assert await pid("changed") != changed
    assert await gateway.stop() == 0
    assert is_gone(kept)


async def test_workflows_follow_and_a_caller_who_is_waiting_gets_the_result(gateway, model):
    caller = Caller(gateway)
    await gateway.start()
    slow = {"trigger": route("/slow"), "steps": [step("think", "Think")]}
    assert await gateway.reload(workflows={"slow": slow})
    model.will(thinking := hold(say("Thought")), say("Quick"))
    waiting = asyncio.create_task(caller.asks("/slow", {}))
    await thinking.reached

    token, former = f"{TOKEN}-new", caller.address
    quick = {"trigger": route("/quick/{id}"), "steps": [step("say", "Say {{params.id}}")]}
    caller.address = f"127.0.0.1:{free_port()}"
    assert await gateway.reload(
        server={"webhooks": caller.address},
        workflows={"quick": quick, "slow": {"trigger": {"token": token}}},
    )
    assert (await caller.asks("/quick/1", {})).json["result"] == "Quick"
    assert (await caller.asks("/slow", {})).status == 401
    thinking.release()
    assert (await waiting).json["result"] == "Thought"

    assert await gateway.reload(workflows=None)
    for address in (former, caller.address):
        caller.address = address
        with pytest.raises(aiohttp.ClientConnectorError):
            await caller.asks("/slow", {}, token=token)


async def test_a_session_outlives_a_reload_but_not_its_rights(gateway, model, ann, bob):
    async def session_of(person):
        orders(person, "terminal", command="echo up; sleep 100", background=True)
        return re.search(r"Session (\w+) is running", await result(model, person))[1]

    async def state(person, session):
        orders(person, "terminal_session", session=session, action="read", wait=0)
        return await result(model, person)

    model.respond = obey
    await gateway.start(defaults={"approval": "off"})
    assert await gateway.reload(sandbox={"kind": "auto"})
    anns, bobs = await session_of(ann), await session_of(bob)
    assert await gateway.reload(sandbox={"timeout": 60}, permissions={"telegram:8": "read-only"})
    assert "is running" in await state(ann, anns)
    orders(bob, "terminal_session", session=bobs, action="read", wait=10)
    assert "Stopped" in await result(model, bob)


async def test_a_removed_channels_command_finishes_and_runs_once(gateway, model, ann):
    gateway.configure(defaults={"approval": "off"}, sandbox={"kind": "auto"})
    command = "echo ran >> runs; until [ -e go ]; do sleep 0.05; done; echo finished"
    model.will(call("terminal", command=command), say("All done"))
    await gateway.start()
    ann.says("Run it")
    await until(lambda: gateway.files("runs"))
    assert await gateway.reload(channels={"telegram": None})
    [runs] = gateway.files("runs")
    runs.with_name("go").touch()
    await until(lambda: gateway.query("SELECT 1 FROM turns WHERE state = 'running' AND tries = 0"))
    assert len(model.requests) == 1

    assert await gateway.reload(channels={"telegram": gateway.channel})
    await ann.sees("All done")
    assert (model.requests[1].results, runs.read_text()) == (["finished"], "ran\n")


async def test_commands_read_the_homes_variables_and_name_a_mistake(gateway, model, telegram):
    gateway.config = None
    (gateway.home / "token").write_text(telegram.token)
    lines = [
        f"KEY={model.key}",
        "TELEGRAM_BOT_TOKEN_FILE=token",
        f"TELEGRAM_API_BASE={telegram.url}",
    ]
    (gateway.home / ".env").write_text("\n".join(lines))
    provider = ["--provider", "openai", "--base-url", model.base_url("openai"), "--model", "chat"]
    channel = ["--channel", "telegram", f"api_base={telegram.url}"]
    made = await gateway.cli("setup", *provider, "--api-key", "env:KEY", *channel)
    assert (made.status, bool(telegram.called("getMe"))) == (0, True), made
    text = (gateway.home / "config.toml").read_text()
    assert "${KEY}" in text
    assert telegram.token not in text

    (gateway.home / "config.toml").write_text(f"sandbx = 1\n{text}")
    checked = await gateway.cli("config", "check")
    assert checked.status == 1
    assert "line 1: sandbx: is not a known key; did you mean `sandbox`?" in checked.stderr
