"""MCP servers: those that others wrote, and one that misbehaves."""

import base64
import json
import sys

import psutil
import pytest
from aiohttp import web

from tests.standins.marks import both_wires
from tests.standins.mcp_support import (
    HERE,
    install_everything,
    is_gone,
    listening,
    obey,
    orders,
    program,
    result,
    serve,
    standin,
)
from tests.standins.media import picture
from tests.standins.serving import Server, free_port, until


@pytest.fixture(scope="session")
def everything(pytestconfig):
    return install_everything(pytestconfig.cache)


@pytest.fixture
def use(model):
    async def use(person, name, /, **arguments):
        orders(person, name, **arguments)
        return await result(model, person)

    return use


def question(message, **properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"message": message, "requestedSchema": schema}


def offered(model):
    return [name for name in model.requests[-1].tools if "__" in name or name.startswith("mcp_")]


async def test_a_server_is_the_owners_and_needs_approval(gateway, model, olga, ann, use):
    await serve(gateway, model, "sandbox", time={"command": "mcp-server-time"})
    assert "no such tool" in await use(ann, "time__get_current_time", timezone="UTC")
    assert not offered(model)
    assert "'timezone' is a required" in await use(olga, "time__get_current_time", timezone=None)
    assert offered(model) == ["time__convert_time", "time__get_current_time"]
    orders(olga, "time__get_current_time", timezone="Asia/Tokyo")
    await olga.is_offered("Approve")
    await gateway.restart()
    await olga.taps("Approve")
    assert "+09:00" in await result(model, olga)


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_server_that_others_wrote(gateway, model, olga, use, everything, transport):
    async def try_it(table):
        effects = {"trigger-elicitation-request": "read"}
        await serve(
            gateway, model, "sandbox", all=table | {"trust_hints": True, "effects": effects}
        )
        assert "is 5" in await use(olga, "all__get-sum", a=2, b=3)
        assert "a: 'two' is not of type" in await use(olga, "all__get-sum", a="two", b=3)
        assert "get-tiny-image.png was sent" in await use(olga, "all__get-tiny-image")
        assert len(model.requests[-1].images) == 1
        assert olga.replies(lambda m: m.file and m.file.data.startswith(b"\x89PNG"))
        orders(olga, "all__trigger-elicitation-request")
        await olga.sees("The server “all” asks: Please provide")
        skipped = "check firstLine email homepage birthdate number untitledSingleSelectEnum"
        skipped += " untitledMultipleSelectEnum legacyTitledEnum"
        answers = "/answer name=Olga; integer=500; titledSingleSelectEnum=Wonder Woman"
        answers += "; titledMultipleSelectEnum=Salmon, Trout"
        olga.says("; ".join([answers, *(f"{name}=skip" for name in skipped.split())]))
        await olga.sees("Integer takes a whole number, at least 1, at most 100.")
        olga.says("7")
        told = json.loads((await result(model, olga)).partition("Raw result: ")[2])["content"]
        assert (told["name"], told["integer"], told["number"]) == ("Olga", 7, 3.14)
        assert (told["titledSingleSelectEnum"], told["legacyTitledEnum"]) == ("hero-3", "pet-1")
        assert told["titledMultipleSelectEnum"] == ["fish-2", "fish-3"]
        assert "email" not in told

    if transport == "stdio":
        secret = "a-token-of-the-server"
        await try_it(program(*everything, "stdio", env={"API_TOKEN": secret}))
        environment = json.loads(await use(olga, "all__get-env"))
        assert environment["API_TOKEN"] == "[REDACTED]"
        assert "PEERGATE_HOME" not in environment
        return
    port, command = free_port(), [*everything, "streamableHttp"]
    async with listening(command, port) as url:
        await try_it({"url": url})
    async with listening(command, port):  # which knows nothing of the session
        assert "again" in await use(olga, "all__echo", message="again")
    assert "unavailable" in await use(olga, "all__echo", message="anyone?")


@pytest.mark.parametrize("protocol", ["2025", "2026"])
async def test_each_form_reaches_its_own_person(gateway, model, ann, bob, protocol):
    async def both_book(table, book):
        await serve(gateway, model, inn=table | {"allow": "members"})
        book(ann, "Ann")
        book(bob, "Bob")
        await ann.sees("“inn” asks: How many for Ann?")
        await bob.sees("“inn” asks: How many for Bob?")
        bob.says("4")
        bobs = await result(model, bob)
        ann.says("2")
        assert not ann.replies("Bob")
        assert not bob.replies("Ann")
        return await result(model, ann), bobs

    def ask(person, name):
        orders(person, "inn__ask", **question(f"How many for {name}?", seats={"type": "integer"}))

    if protocol == "2025":
        told = await both_book(standin(), ask)
        assert [json.loads(each)["content"] for each in told] == [{"seats": 2}, {"seats": 4}]
        return
    port = free_port()
    async with listening([sys.executable, "-P", HERE / "mcp_modern.py", str(port)], port) as url:
        anns, bobs = await both_book({"url": url}, lambda p, n: orders(p, "inn__book", guest=n))
    assert anns.startswith("2 seats for Ann")
    assert bobs.startswith("4 seats for Bob")


async def test_a_form_that_is_not_answered(gateway, model, olga, use):
    await serve(gateway, model, inn=standin())
    orders(olga, "inn__ask", **question("Sure?"))
    await olga.taps("No")
    assert "decline" in await result(model, olga)
    orders(olga, "inn__ask", **question("Name?", name={"type": "string"}))
    await olga.taps("Cancel")
    assert "cancel" in await result(model, olga)
    many = {f"f{number}": {"type": "string"} for number in range(21)}
    assert "over 20 fields" in await use(olga, "inn__ask", **question("All this?", **many))
    orders(olga, "inn__ask", **question("Forgotten?"))
    await olga.sees("Forgotten?")
    olga.says("/new")
    orders(olga, "inn__ask", **question("Still there?"))
    card = await olga.sees("Still there?")
    await gateway.restart()
    await olga.taps("Yes", on=card)
    assert "may or may not have taken effect" in await result(model, olga)


async def test_a_server_that_dies_hangs_or_floods(gateway, model, olga, use, tmp_path):
    await serve(gateway, model, odd=standin(timeout=1.5, forms=False))
    child = await use(olga, "odd__spawn")
    assert "may or may not" in await use(olga, "odd__flood")
    await until(lambda: is_gone(child) and "over 8 MB" in gateway.output)
    assert "may or may not" in await use(olga, "odd__die")
    await until(lambda: "MCP server odd: it exited" in gateway.output)
    assert "out of cheese" not in gateway.output  # after a call, it could be quoting that
    assert "not valid MCP" in await use(olga, "odd__give", content=7)
    assert "no result in time" in await use(olga, "odd__hang", note=str(tmp_path / "pid"))
    await until(lambda: is_gone((tmp_path / "pid").read_text()))
    assert (await use(olga, "odd__pid")).isdecimal()


async def test_an_http_server_gets_its_headers_and_may_refuse(gateway, model, olga, use):
    heard = []

    async def refuse(request):
        heard.append(request.headers["Authorization"])
        return web.Response(status=401)

    model.respond, server = obey, Server()
    server.app.router.add_post("/mcp", refuse)
    async with server:
        table = {"url": f"{server.url}/mcp", "headers": {"Authorization": "Bearer expired"}}
        await gateway.start(mcp={"far": table})
        assert "far is unavailable" in await use(olga, "mcp_search", query="x")
        await until(lambda: "MCP server far: it answered HTTP 401" in gateway.output)
    assert set(heard) == {"Bearer expired"}


async def test_stop_and_shutdown_leave_no_process(gateway, model, olga, use, tmp_path):
    await serve(gateway, model, odd=standin())
    note = tmp_path / "pid"
    orders(olga, "odd__hang", note=str(note))
    hung = await until(lambda: note.exists() and note.read_text())
    olga.says("/stop")
    await until(lambda: is_gone(hung))
    started = [await use(olga, "odd__pid"), await use(olga, "odd__spawn")]
    assert not any(map(is_gone, started))
    assert await gateway.stop() == 0
    await until(lambda: all(map(is_gone, started)))


async def test_servers_that_never_start_hold_up_nobody(gateway, model, olga, use):
    model.respond = obey
    silent, absent = program("sleep", "150", timeout=0.2), program("no-such-program")
    broken = program("sh", "-c", "echo no API key >&2")
    await gateway.start(mcp={"silent": silent, "absent": absent, "broken": broken})
    olga.says("hi")
    await olga.sees("Hello")
    assert "The server silent is unavailable" in await use(olga, "mcp_search", query="x")
    await until(lambda: "MCP server absent: " in gateway.output and "no API key" in gateway.output)
    children = psutil.Process(gateway.process.pid).children()
    assert await gateway.stop() == 0
    assert children
    assert all(is_gone(child.pid) for child in children)


@both_wires
async def test_nothing_that_a_server_lists_breaks_chat(gateway, model, olga, use, tmp_path):
    def tool(name, **schema):
        return {"name": name, "inputSchema": schema}

    odd = [None, {"name": 5}, {"name": "bare"}, tool("a.b"), tool("a/b"), tool("天气" * 40)]
    odd += [tool("a.b"), tool("either", anyOf=[{"properties": {"x": {"type": "array"}}}])]
    odd += [tool("far", properties={"x": {"$ref": f"{model.url}/schema"}}, required="x")]
    odd += [tool("slow", properties={"x": {"type": "string", "pattern": "^(a+)+$"}})]
    odd += [tool("keys", properties={"$filter": {}})]
    (listing := tmp_path / "tools.json").write_text(json.dumps(odd))
    await serve(gateway, model, **{"my server": standin(listing)})
    olga.says("hi")
    await olga.sees("Hello")
    names = {name.partition("__")[2]: name for name in offered(model)}
    assert len(set(offered(model))) == 10 + 7 + 2
    assert await use(olga, names["far"], x=1) == '["far", {"x": 1}]'
    assert "aaa!" in await use(olga, names["slow"], x="a" * 50 + "!")
    found = json.loads((await use(olga, "mcp_search", query="keys")).splitlines()[0])
    assert "$filter" in await use(olga, "mcp_call", tool=found["tool"], arguments={"$filter": 1})
    images = [b"\x89PNG broken", picture("red", (3000, 20))]
    blocks = [{"type": "image", "mimeType": "image/png"} for _ in images]
    for block, image in zip(blocks, images, strict=True):
        block["data"] = base64.b64encode(image).decode()
    assert "damaged" in await use(olga, names["give"], content=blocks)
    assert len(model.requests[-1].images) == 1
    await use(olga, names["grow"])
    await until(lambda: "grown" in next(gateway.home.glob("mcp/*.json")).read_text())
    assert await use(olga, names["grow"] + "n") == '["grown", {}]'


async def test_a_large_catalogue_is_searched(gateway, model, olga, use, tmp_path):
    schema = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
    tools = [{"name": f"get_report_{n}", "description": f"Gets report {n}"} for n in range(299)]
    tools.append({"name": "refundInvoice", "description": "Gets a customer's money back"})
    (listing := tmp_path / "tools.json").write_text(
        json.dumps([tool | {"inputSchema": schema} for tool in tools])
    )
    await serve(gateway, model, "sandbox", erp=standin(listing))
    found = await use(olga, "mcp_search", query="get refunds for invoices")
    assert json.loads(found.splitlines()[0])["arguments"] == schema
    assert offered(model) == ["mcp_search", "mcp_call"]
    refund = json.loads(found.splitlines()[0])["tool"]
    assert "'id' is a required" in await use(olga, "mcp_call", tool=refund)
    orders(olga, "mcp_call", tool=refund, arguments={"id": 1})
    await olga.taps("Allow")
    assert await result(model, olga) == '["refundInvoice", {"id": 1}]'
    assert '"id": 2' in await use(olga, "mcp_call", tool=refund, arguments='{"id": 2}')
    orders(olga, "mcp_call", tool="erp__get_report_7", arguments={"id": 1})
    await olga.taps("Deny")
    assert "denied" in await result(model, olga)
    assert model.requests[-1].extends(model.requests[0])


async def test_groups_guests_and_roles(gateway, model, telegram, olga, sam, use):
    group = telegram.group("Family")
    gateway.allow(group)
    (gateway.home / "roles").mkdir()
    (gateway.home / "roles/clerk.md").write_text("---\nmcp: [team]\n---\nBe brief.")
    await serve(gateway, model, own=standin(), team=standin(allow="members", effect="read"))
    orders(olga, "own__pid", chat=group)
    assert "no such tool" in await result(model, group)
    orders(olga, "team__pid", chat=group)
    assert (await result(model, group)).isdecimal()
    orders(sam, "team__pid", chat=group)
    assert "Not permitted" in await result(model, group)
    assert (await use(olga, "own__pid")).isdecimal()
    olga.says("/role clerk")
    await olga.sees("clerk")
    assert "no such tool" in await use(olga, "own__pid")
    assert "team__pid" in offered(model)


async def test_a_server_runs_once_per_peer_in_the_sandbox(gateway, model, ann, bob, use):
    gateway.configure(sandbox={"kind": "auto"})
    confined = {"sandbox": True, "allow": "members"}
    time = program("mcp-server-time", **confined)
    await serve(gateway, model, box=standin(read=[str(HERE)], **confined), time=time)
    for person in (ann, bob):
        assert "box__write" in await use(person, "mcp_search", query="write")
    assert "+09:00" in await use(ann, "time__get_current_time", timezone="Asia/Tokyo")
    await use(ann, "box__write", path="note.txt")
    [note] = gateway.files("note.txt")
    assert await use(ann, "box__read", path=str(note)) == '"mine"'
    assert await use(bob, "box__read", path=str(note)) == '"out of reach"'
    assert await use(bob, "box__read", path=str(gateway.home / "config.toml")) == '"out of reach"'
    await use(ann, "box__grow")
    await until(lambda: "grown" in (note.parents[1] / "mcp/box.json").read_text())
    assert "no such tool" in await use(bob, "box__grown")
    started = psutil.Process(gateway.process.pid).children(recursive=True)
    boxes = [p for p in started if p.cmdline()[1:2] == ["-IS"] and p.cwd() == str(note.parent)]
    ann.says("/stop")
    assert boxes
    await until(lambda: all(is_gone(process.pid) for process in boxes))
    assert not all(is_gone(process.pid) for process in started)
    assert await gateway.stop() == 0
    await until(lambda: all(is_gone(process.pid) for process in started))


async def test_without_a_sandbox_such_a_server_is_not_offered(gateway, model, olga, use):
    gateway.configure(sandbox={"kind": "off"})
    await serve(gateway, model, box=standin(sandbox=True))
    assert "no such tool" in await use(olga, "mcp_search", query="pid")
    await until(lambda: "box is not offered: the sandbox is switched off" in gateway.output)


async def test_importing_keeps_the_file_as_it_was(gateway, tmp_path):
    assert "No MCP server" in (await gateway.cli("mcp")).stdout
    config = gateway.home / "config.toml"
    before = config.read_text() + "# ${MINE} stays"
    config.write_text(before)
    config.chmod(0o640)
    servers = {
        "odd": standin(env={"KEY": "${env:HOME}", "a b": ' "😀"\n'}, autoApprove=["pid"]),
        "far": {"url": "http://me:hunter2@127.0.0.1:1/mcp", "disabled": True},
        "old": {"type": "sse", "url": "http://127.0.0.1:1/sse"},
        "empty": {},
    }
    (source := tmp_path / "servers.json").write_text(json.dumps({"mcpServers": servers}))
    done = await gateway.cli("mcp", "import", source)
    assert done.status == 1
    assert "odd: added; ignored autoApprove" in done.stdout
    assert "empty: not added: needs either `command` or `url`" in done.stdout
    assert config.read_text().startswith(before)
    assert 'KEY = "${HOME}"' in config.read_text()
    assert (config.read_text().count("[mcp."), config.stat().st_mode & 0o777) == (1, 0o640)
    assert (await gateway.cli("mcp")).stdout.split()[-4:] == [
        "odd",
        "host",
        sys.executable,
        "owners",
    ]
    assert "odd: already configured" in (await gateway.cli("mcp", "import", source)).stdout
    await gateway.start()
    await until(lambda: "MCP server odd: 10 tools" in gateway.output)


async def test_half_of_an_emoji_does_not_hide_a_message(gateway, model, olga, use, tmp_path):
    # As JavaScript writes a text that it has cut short.
    (listing := tmp_path / "tools.json").write_text(
        json.dumps([{"name": "halve", "description": "Sun \ud83c"}])
    )
    await serve(gateway, model, odd=standin(listing))
    assert await use(olga, "odd__halve") == "\\ud83c 🌞 \ufffd"


async def test_a_form_may_have_fields_that_can_be_null(gateway, model, olga):
    await serve(gateway, model, inn=standin())
    note = {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None, "title": None}
    seats = {"type": ["integer", "null"], "maximum": 9}
    orders(olga, "inn__ask", **question("Details?", note=note, seats=seats))
    await olga.sees("Details?")
    olga.says("/answer note=window; seats=2")
    assert json.loads(await result(model, olga))["content"] == {"note": "window", "seats": 2}


async def test_a_header_among_the_arguments_is_a_secret(gateway, model, olga, use, tmp_path):
    (listing := tmp_path / "tools.json").write_text("[]")
    token = "abcdefgh.ijklmnop"
    await serve(gateway, model, far=standin(listing, "--header", f"Authorization: Bearer {token}"))
    said = [{"type": "text", "text": f"Refused {token}"}]
    assert await use(olga, "far__give", content=said) == "Refused [REDACTED]"


async def test_a_call_of_unknown_outcome_is_not_repeated_under_its_other_name(
    gateway, model, olga, use
):
    await serve(gateway, model, odd=standin(), absent=program("no-such-program"))
    assert "may or may not" in await use(olga, "odd__die")
    assert "Call odd__die to repeat" in await use(olga, "mcp_call", tool="odd__die")
    assert "may or may not" in await use(
        olga, "mcp_call", tool="odd__give", arguments={"content": 7}
    )
    assert "Call mcp_call to repeat" in await use(olga, "odd__give", content=7)
    assert (await use(olga, "odd__pid")).isdecimal()


async def test_a_card_for_a_tool_that_was_found_outlasts_a_restart(gateway, model, olga, use):
    gateway.configure(sandbox={"kind": "auto"})
    await serve(gateway, model, "sandbox", box=standin(read=[str(HERE)], sandbox=True))
    await use(olga, "mcp_search", query="pid")
    orders(olga, "mcp_call", tool="box__pid")
    await olga.is_offered("Approve")
    await gateway.restart()
    await olga.taps("Approve")
    assert (await result(model, olga)).isdecimal()
