"""The terminal, as people in a chat meet it."""

import re

import psutil
import pytest

from tests.standins.models import call, say
from tests.standins.serving import until

both_sandboxes = pytest.mark.parametrize("kind", ["landlock", "bubblewrap"])
LINGER = "setsid sleep 500 & touch started; sleep 500"


async def uses(model, person, tool, chat=None, **arguments):
    model.will(call(tool, **arguments), say("Finished"))
    person.mentions("go", chat) if chat else person.says("go")
    await (chat or person).sees("Finished")
    return model.requests[-1].results[0]


def named(result):
    return re.search(r"\[Session (\w+) is running", result)[1]


def running(gateway):
    places = (process.info["cwd"] or "" for process in psutil.process_iter(["cwd"]))
    return any(place.startswith(f"{gateway.home}/peers") for place in places)


@both_sandboxes
async def test_commands_and_an_interactive_session(gateway, model, ann, kind):
    await gateway.start(sandbox={"kind": kind})
    command = f"echo 你好 > a.txt; cat a.txt; env | grep PEERGATE; cat {gateway.home}/config.toml"
    result = await uses(model, ann, "terminal", command=command)
    assert re.fullmatch(r"你好\ncat: .*config.toml: .*\n\[Exit status 1]", result)
    assert await uses(model, ann, "read_file", path="a.txt") == "你好\n"
    assert "NUL" in await uses(model, ann, "terminal", command="a\0")

    session = named(await uses(model, ann, "terminal", command="python3 -q", background=True))

    async def types(text, expected):
        said = await uses(
            model, ann, "terminal_session", session=session, action="write", text=text
        )
        for _ in range(4):
            if expected not in said:
                said += await uses(model, ann, "terminal_session", session=session, action="read")
        assert expected in said

    await types("print(6 * 7); __import__('time').sleep(500)\n", "\n42")
    await types("\x03", "KeyboardInterrupt")
    result = await uses(model, ann, "terminal_session", session=session, action="stop")
    assert "[Stopped" in result
    result = await uses(model, ann, "terminal", command="echo done", background=True)
    while "is running" in result:
        result = await uses(model, ann, "terminal_session", session=named(result), action="read")
    assert result.endswith("[Exit status 0]")
    assert not running(gateway)


@both_sandboxes
async def test_stop_shutdown_and_a_kill_leave_no_process(gateway, model, ann, kind):
    async def lingers():
        model.script.clear()
        model.will(call("terminal", command=LINGER))
        ann.says("go")
        await until(lambda: gateway.files("started"))
        gateway.files("started")[0].unlink()
        assert running(gateway)

    await gateway.start(sandbox={"kind": kind})
    await lingers()
    ann.says("/stop")
    await ann.sees("Stopped.")
    await until(lambda: not running(gateway))

    await lingers()
    gateway.kill()
    await until(lambda: not running(gateway))
    await gateway.start()
    await ann.sees("You said")
    assert "may or may not" in model.requests[-1].results[0]
    assert not gateway.files("started")

    await uses(model, ann, "terminal", command=f"echo on; {LINGER}", background=True)
    assert running(gateway)
    assert await gateway.stop() == 0
    assert not running(gateway)


async def test_in_a_group_a_session_is_its_starter_s(gateway, model, telegram, ann, bob, sam):
    gateway.allow(club := telegram.group("Club"))
    await gateway.start(sandbox={"kind": "auto", "sessions": 1})
    start = {"command": "echo on; cat", "background": True}
    session = named(await uses(model, ann, "terminal", club, **start))
    assert "Too many sessions" in await uses(model, ann, "terminal", club, **start)
    assert "guest" in await uses(model, sam, "terminal", club, command="true")
    for person, chat, action in [(bob, club, "write"), (sam, club, "read"), (ann, None, "read")]:
        result = await uses(model, person, "terminal_session", chat, session=session, action=action)
        assert "no such session" in result
    bob.says("/stop", chat=club)
    await club.sees("nothing of yours")
    assert running(gateway)
    ann.says("/stop", chat=club)
    await club.sees("Stopped.")
    await until(lambda: not running(gateway))


async def test_a_command_with_network_needs_approval(gateway, model, ann):
    await gateway.start(
        sandbox={"kind": "auto"},
        permissions={"member": "network"},
        web={"allow": [gateway.listen]},
    )
    fetch = "curl -s -o /dev/null -w '%{http_code} '"
    command = f"{fetch} http://{gateway.listen}/missing; {fetch} {model.url}"
    model.will(call("terminal", command=command), say("Finished"))
    ann.says("go")
    await ann.taps("Approve")
    await ann.sees("Finished")
    assert model.requests[-1].results == ["404 403"]


async def test_without_a_sandbox_there_is_no_tool(gateway, model, ann):
    gateway.env["PATH"] = str(gateway.home)
    await gateway.start(sandbox={"kind": "bubblewrap"})
    assert "no such tool" in await uses(model, ann, "terminal", command="true")
    await until(lambda: "bubblewrap: bwrap is not installed" in gateway.output)


async def test_the_size_limit_binds_file_tools_and_uploads(gateway, model, ann):
    await gateway.start(sandbox={"workspace_mb": 1})
    ann.sends_file("a.bin", bytes(1000 << 10))
    await ann.sees("You said")
    assert "is full" in await uses(model, ann, "write_file", path="b", content="x" * 50_000)
    ann.sends_file("c.bin", b"\xff" * 50_000)
    await ann.sees("I could not save c.bin: the workspace is full")
    await ann.sees("You said")
    assert "Wrote" in await uses(model, ann, "write_file", path="uploads/a.bin", content="")
    assert "Wrote" in await uses(model, ann, "write_file", path="b", content="x" * 50_000)
