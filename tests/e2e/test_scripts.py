"""The operator's scripts and the model's own code, in a chat."""

import asyncio

import psutil
import pytest
from aiohttp import web

from tests.standins.models import call, reply, say
from tests.standins.service import Service
from tests.standins.serving import until

TOKEN = "shop/token+0123456789"


@pytest.fixture
async def site(gateway):
    async with Service() as server:
        gateway.configure(web={"allow": [server.address]})
        yield server


@pytest.fixture
def saves(gateway):
    def save(name, text, encoding="utf-8"):
        (gateway.home / "scripts").mkdir(exist_ok=True)
        (gateway.home / "scripts" / name).write_bytes(text.encode(encoding))

    return save


@pytest.fixture
def does(model, olga):
    async def do(*calls, person=olga):
        model.will(reply(calls=calls), say("Finished"))
        person.says("go on")
        await person.sees("Finished")
        return model.requests[-1].results

    return do


def run(script, function="main", **arguments):
    return call("script_run", script=script, function=function, arguments=arguments)


async def test_scripts_are_found_as_they_are_saved(gateway, model, ann, saves, does):
    await gateway.start()
    assert "no such tool" in (await does(call("script_list")))[0]

    text = (
        "# @Description: Café\r\n# @effect read\r\ndef main(name):\r\n  'Greets.'\r\n  return name"
    )
    saves("Café.STAR", text, "utf-8-sig")
    saves("wide.star", text, "utf-16")
    saves("._Café.star", "\0\5")
    saves("old.star", "\n# é", "latin-1")
    saves("syntax.star", "x = 1\ndef main(:\n")
    saves("typo.star", "def main():\n  return nope\n")
    saves("deep.star", "x = " + "[" * 100_000)
    saves("late.star", "x = 1\n# @allow owners\n")
    saves("unset.star", "# @secrets PATH\n")
    hostile = '") + fail("x'
    listing, *results = await does(
        call("script_list"),
        run("cafe\u0301", name=hostile),
        run("wide.star", name={"a": [1, None]}),
        run("wide", "format"),
        run("wide"),
        run("../scripts/wide"),
        run("unset"),
    )
    expected = [
        "Café.STAR: Café",
        "  main(name): Greets.",
        "Broken: deep.star",
        "Broken: late.star:2: @allow must come before",
        "Broken: old.star:2: save it as UTF-8",
        "Broken: syntax.star:2: Parse error",
        "Broken: typo.star:2: Variable `nope` not found",
        "Broken: unset.star: the operator has not set PATH",
        "wide.star: Café",
        "  main(name): Greets.",
    ]
    for line, start in zip(listing.splitlines(), expected, strict=True):
        assert line.startswith(start)
    assert results[:2] == [hostile, '{"a": [1, null]}']
    causes = ("It has: main.", "Missing parameter `name`", "no such script", "not set PATH")
    for result, cause in zip(results[2:], causes, strict=True):
        assert cause in result

    saves("wide.star", "# @effect read\ndef other():\n  return 2")
    listing, result = await does(call("script_list"), run("wide", "other"))
    assert listing.endswith("wide.star\n  other()")
    assert result == "2"
    assert "no such tool" in (await does(call("script_list"), person=ann))[0]


async def test_what_can_post_asks_first_and_is_not_repeated(
    gateway, model, site, olga, saves, does
):
    async def order(request):
        orders.append((request.headers["Authorization"], await request.json()))
        if len(orders) > 1:
            await asyncio.Event().wait()
        return web.Response(text=f"Thanks, {request.headers['Authorization']}")

    orders = []
    saves(
        "shop.star",
        f"""# @secrets TOKEN
def order(item):
    headers = {{"Authorization": secrets.get("TOKEN")}}
    return [secrets.list(), http.post("{site.has("/", order)}", json=[item], headers=headers).body]
""",
    )
    await gateway.start(scripts={"secrets": {"TOKEN": TOKEN, "OTHER": "another-secret-value"}})
    model.will(run("shop", "order", item="tea"), say("Finished"))
    olga.says("go on")
    await olga.is_offered("Approve")
    assert not orders
    await olga.taps("Allow for this conversation")
    await olga.sees("Finished")
    assert model.requests[-1].results == ['[["TOKEN"], "Thanks, [REDACTED:TOKEN]"]']

    model.will(run("shop", "order", item="milk"), say("Finished"))
    olga.says("go on")
    await until(lambda: len(orders) == 2)
    await gateway.restart()
    await olga.sees("Finished")
    assert "may or may not" in model.requests[-1].results[0]
    assert orders == [(TOKEN, ["tea"]), (TOKEN, ["milk"])]

    assert await does(call("script_exec", code="print(secrets.list())\n6 * 7")) == ["[]\n42"]
    model.will(call("script_exec", code=f"http.get('{site.url}/out')"), say(f"Key {TOKEN}"))
    olga.says("go on")
    await olga.taps("Deny")
    await olga.sees("Key [REDACTED]")
    assert "/out" not in site.asked


async def test_who_may_run_what_and_stopping(gateway, telegram, model, ann, sam, saves, does):
    gateway.allow(group := telegram.group("Club"))
    await gateway.start(scripts={"enabled": True, "allow": ["members"]})
    assert await does(call("script_list"), person=ann) == ["There are no scripts."]

    saves("deploy.star", "# @allow Owners\n# @effect read\ndef main():\n  return 'done'")
    listing, refusal = await does(call("script_list"), run("deploy"), person=ann)
    assert listing == "There are no scripts."
    assert "no such script" in refusal
    assert await does(run("deploy")) == ["done"]

    model.will(reply(calls=[call("script_list"), call("script_exec", code="1")]), say("Finished"))
    sam.mentions("go on", group)
    await group.sees("Finished")
    assert model.requests[-1].results == ["Not permitted for this person."] * 2

    model.will(call("script_exec", code="time.sleep(100)"))
    ann.says("go on")
    [child] = await until(psutil.Process(gateway.process.pid).children)
    await until(lambda: child.rlimit(psutil.RLIMIT_NOFILE) == (0, 0))
    assert not child.environ()
    ann.says("/stop")
    await until(lambda: not child.is_running())
