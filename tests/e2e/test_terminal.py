"""`peergate chat`, on a real pseudo-terminal and in a pipe."""

import asyncio
import shlex
import sys
from pathlib import Path

from tests.standins.models import call, error, hold, reply, say
from tests.standins.serving import until

TEA = {"name": "tea", "label": "Tea?", "type": "select", "options": ["Green", "Black"]}


async def test_a_chat_with_streaming_cards_and_commands(gateway, model):
    del gateway.config["channels"]
    story, endless = hold(say(["**Once** upon", " a time \x1b[2J"]), 1), hold(say("On and on"), 1)
    model.will(story, call("ask_user", title="Tea", fields=[TEA]), call("list_files"))
    model.will(say("Brewed"), endless)
    with gateway.on_terminal("run") as screen:
        await screen.shows("Type a message")
        screen.types("a story\r")
        await screen.shows("Once upon")
        story.release()
        await screen.shows("Once upon a time")
        assert screen.text.count("Once upon") == 1
        assert screen.is_bold("Once")
        screen.types("/approval manual\r")
        await screen.shows("Approval: manual.")
        screen.types("tea\r")
        await screen.shows("2. Black")
        screen.types("2\r")
        await screen.shows("Approve list_files?")
        screen.types("\x04")
        assert await screen.exited() == 0

    with gateway.on_terminal("chat") as screen:
        await screen.shows("Type a message")
        screen.types("/approve\r")
        await screen.shows("Brewed")
        assert '{"tea": "Black"}' in model.requests[-1].text
        screen.types("more\r")
        await endless.reached
        screen.types("\x03")
        await screen.shows("Stopped.")
        await until(lambda: endless.abandoned)

        gateway.configure(defaults={"chat_model": "main/other"})
        gateway._write_config()
        async with asyncio.timeout(20):  # a reload does not break into the chat
            while model.requests[-1].model != "other":
                screen.types("which\r")
                await asyncio.sleep(0.3)
        assert "in force" not in screen.text
        config = gateway.home / "config.toml"
        good = config.read_text()
        for text, verdict in ((f"{good}\n[defalts]\n", "stays in force"), (good, "is in force")):
            config.write_text(text)
            await screen.shows(verdict)


async def test_a_script_can_chat_while_the_bot_runs(gateway, model, ann):
    write, send = call("write_file", path="a.txt", content="x"), call("send_file", path="a.txt")
    model.will(reply(calls=[write, send]), say("# Sent"))
    await gateway.start()
    status, printed, _ = await gateway.cli("chat", stdin="\ufeffsend it\r\n\n/whoami")
    saved = gateway.home.parent / "peergate-files/a.txt"
    assert status == 0
    assert printed.startswith(f"Saved {saved}\n\nSent\n\noperator\nId: terminal:operator")
    assert saved.read_text() == "x"
    ann.says("hello")
    await ann.sees("You said: hello")
    assert "send it" not in model.requests[-1].text


async def test_as_any_user_on_a_mount_a_script_learns_of_a_failed_turn(gateway, model, monkeypatch):
    """As under `docker run -u`: the user has no name, and giving a file away would fail."""
    container = "bwrap --unshare-user --uid 54321 --gid 54321 --die-with-parent --dev-bind / /"
    mount = shlex.join(["--bind", str(gateway.home), str(gateway.home)])
    program = shlex.quote(str(Path(sys.executable).with_name("peergate")))
    monkeypatch.setenv("PEERGATE_PROGRAM", f"{container} {mount} {program}")
    model.will(error(402), call("write_file", path="a.txt", content="x"), say("Written"))
    status, printed, said = await gateway.cli("chat", stdin="one\ntwo\n")
    assert (status, printed.split()[-1]) == (1, "Written")
    assert said.endswith("peergate: A turn failed (quota).\n")
    assert gateway.files("a.txt")
