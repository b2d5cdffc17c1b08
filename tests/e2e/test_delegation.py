"""An agent hands tasks to children, which have no more than it has."""

import json

import pytest

from tests.standins.agents import asked, cast, last_line, part, todo
from tests.standins.mcp_support import standin
from tests.standins.models import call, error, hold, reply, say
from tests.standins.serving import until

CITY = call("ask_user", title="Where?", fields=[{"name": "city", "label": "City", "type": "text"}])
LIVE = "SELECT 1 FROM turns WHERE state != 'done' UNION SELECT 1 FROM inbox"


def spawn(*tasks, **more):
    return reply(calls=[call("spawn_agent", task=task, **more) for task in tasks])


def relay(request):
    return say("Got: " + " | ".join(request.results))


def write_role(gateway, name, text):
    (gateway.home / "roles").mkdir(exist_ok=True)
    (gateway.home / "roles" / f"{name}.md").write_text(text)


async def results_of(model, person, *calls, chat=None):
    """What the chat's agent gets for these calls."""
    mark = f"Over {len(model.requests)}."
    cast(model, chat=lambda r: say(mark) if r.results else reply(calls=calls), child=echo)
    person.mentions("go", chat) if chat else person.says("go")
    await (chat or person).sees(mark)
    return model.requests[-1].results


def echo(request):
    return say(f"Did {last_line(request)}")


@pytest.mark.parametrize("wire", ["anthropic"])
async def test_children_run_side_by_side_within_the_limits(gateway, model, ann):
    gates = {task: hold(say(f"Did {task}")) for task in "abcd"}
    gates["c"] = hold(error(401))
    cast(model, chat=[spawn(*"abcde", " ")], child=lambda request: gates[last_line(request)])
    await gateway.start(delegation={"at_once": 2, "per_turn": 4}, defaults={"retries": 0})
    ann.says("My secret is tulips. Split this up.")
    await gates["a"].reached
    await gates["b"].reached
    assert len(gateway.query("SELECT 1 FROM errands")) == 2
    gates["b"].release()
    await gates["c"].reached  # while the first is still at work
    await until(lambda: gateway.query("SELECT 1 FROM turns WHERE state = 'parked'"))
    ann.says("And be brief.")
    ann.says("/diff")
    await ann.sees("once the agents that I started have finished")

    cast(model, chat=relay, child=lambda request: gates[last_line(request)].reply)
    await gateway.restart()
    await ann.sees("Got: ")
    last = asked(model, "chat")[-1]
    a, b, c, d, e, blank = last.results
    assert (a, b, d) == ("Did a", "Did b", "Did d")
    assert "without an answer (auth)" in c
    assert "can have 4 children" in e
    assert "must have 1 to" in blank
    assert last.user_text.endswith("And be brief.")
    assert gates["b"].arrivals == 1
    assert [last_line(request) for request in asked(model, "child")].count("b") == 1
    assert not any("tulips" in request.text for request in asked(model, "child"))
    assert not [message for message in ann.replies("Did") if not message.text.startswith("Got")]


async def test_a_child_has_no_more_than_its_parent(gateway, model, telegram, ann, sam):
    write_role(gateway, "reader", "---\ntools: read_file, web_fetch, spawn_agent\n---\nYou read.")
    write_role(gateway, "Writer", "---\nmodel: main/other\n---\nYou write.")
    gateway.allow(group := telegram.group("Family"))
    write = call("write_file", path="note.txt", content="x")

    def child(request):
        if request.results:
            return relay(request)
        return spawn("write") if last_line(request) == "pass it on" else write

    def chat(request):
        return relay(request) if request.results else spawn("pass it on", role="writer")

    cast(model, chat=chat, child=child)
    await gateway.start()
    ann.says("/role reader")
    ann.says("go")
    await ann.sees("Got: Got: Got: There is no such tool")
    first, second = asked(model, "child")[:2]
    assert (first.model, first.tools) == ("other", ["read_file", "web_fetch", "spawn_agent"])
    assert "You write." in first.system
    assert second.tools == ["read_file", "web_fetch"]  # at the depth limit

    sam.mentions("go", group)
    await group.sees("Got: Got: Got: Not permitted: this person is a guest")
    assert not gateway.files()

    # A URL that the parent made up needs approval in the child too, and the person's does not.
    given, composed = f"{model.url}/given", f"{model.url}/leak?secret=1"
    fetches = reply(calls=[call("web_fetch", url=url) for url in (given, composed)])
    model.will(spawn(f"Read {given} and {composed}"), fetches)
    ann.says(f"Look at {given}")
    assert composed in (await ann.sees("Approve web_fetch?")).code


async def test_the_whole_family_must_ask_to_repeat_what_may_have_happened(
    gateway, model, olga, tmp_path
):
    model.will(call("odd__die"), spawn("try again"), call("odd__die"))
    await gateway.start(mcp={"odd": standin(timeout=0.3)}, defaults={"approval": "off"})
    await until(lambda: "MCP server odd: " in gateway.output)
    olga.says("go")
    assert "From: try again" in (await olga.sees("Approve odd__die?")).text
    assert "may or may not" in model.requests[1].results[0]

    async def open_card():
        return (await olga.sees(lambda card: card.labels and "odd__hang?" in card.text)).text

    async def afresh(text, *script):
        olga.says("/stop")
        await olga.sees("Stopped")
        olga.says("/new")
        await olga.sees("New conversation")
        model.will(*script)
        olga.says(text)

    # A grandchild loses one and keeps quiet about it. The next call in the parent's reply must ask.
    pid, hang, fine = (
        call("odd__pid"),
        call("odd__hang", note=str(tmp_path / "pid")),
        say("All is well."),
    )
    await afresh("go", reply(calls=[spawn("a"), hang]), spawn("b"), hang, fine, fine)
    assert "From:" not in await open_card()

    await afresh("/goal do it", todo("first", "second"), hang, fine, pid, hang)
    assert "From: Second" in await open_card()
    olga.says("/stop")
    await olga.sees("Ended early")
    model.will(hang)
    olga.says("Then do it yourself")
    assert "From:" not in await open_card()


@pytest.mark.parametrize("wire", ["anthropic"])
async def test_children_ask_by_cards_that_outlive_a_kill(gateway, model, ann):
    def child(request):
        task = last_line(request)
        if request.results:
            return say(f"{request.results[0]} {task}")
        return CITY if task == "travel" else call("write_file", path=f"{task}.txt", content="x")

    def chat(request):
        return relay(request) if request.results else spawn(*last_line(request).split())

    cast(model, chat=chat, child=child)
    await gateway.start(defaults={"approval": "manual"})
    ann.says("travel left right")
    cards = {task: await ann.sees(f"From: {task}") for task in ("travel", "left", "right")}
    await gateway.restart()
    await ann.taps("Approve", cards["left"])
    ann.says("/deny not that one", reply_to=cards["right"])
    ann.says("Lyon")
    await ann.sees("Got: ")
    travel, left, right = model.requests[-1].results
    assert json.loads(travel.removesuffix(" travel")) == {"city": "Lyon"}
    assert "left.txt" in left
    assert right.endswith("denied this call. not that one")
    assert [file.name for file in gateway.files()] == ["left.txt"]


async def test_the_whole_tree_ends_with_its_parent(gateway, model, ann):
    gate = hold(say("Never"))
    plays = {"middle": spawn("ask", "think", "queued"), "ask": CITY, "think": gate}

    def chat(request):
        return spawn("middle") if last_line(request) == "go" else say("Hello again.")

    cast(model, chat=chat, child=lambda request: plays[last_line(request)])
    await gateway.start(delegation={"at_once": 2})
    for count, command in enumerate(["/stop", "/new"], 1):
        ann.says("go")
        card = await ann.is_offered("Cancel")
        assert "From: middle → ask" in card.text
        await until(lambda: gate.arrivals == count)  # noqa: B023
        ann.sends_file("map.txt", b"x", caption="Here is a map")
        await ann.sees("I will read that once")
        ann.says(command)
        await ann.sees("✗ Cancelled")
        await until(lambda: gate.abandoned == count and not gateway.query(LIVE))  # noqa: B023
    await ann.sees("Hello again.")  # /stop drops what was kept, and /new does not
    assert len([r for r in model.requests if "Here is a map" in r.user_text]) == 1

    ann.chat.mark_read()
    write_role(gateway, "brief", "Be brief.")
    ann.says("/role brief")
    ann.says("go")
    await ann.is_offered("Cancel")
    await until(lambda: gate.arrivals == 3)
    (gateway.home / "roles/brief.md").unlink()  # whoever wakes next now fails
    gate.release()
    await ann.sees("✗ Cancelled")
    await ann.sees("roles/brief.md does not exist")
    await until(lambda: not gateway.query(LIVE))
    assert not gateway.query("SELECT 1 FROM errands WHERE state = 'working'")


async def test_roles_are_made_found_and_ranked_by_use(gateway, model, ann):
    write_role(gateway, "Lawyer", "---\ndescription: Reviews contracts\n---\nQuote the clause.")
    await gateway.start(delegation={"max_roles": 2})

    def create(name, description="x", prompt="x", **more):
        return call("create_role", name=name, description=description, prompt=prompt, **more)

    tricky = 'Reviews: "verse"\n---\nmodel: main/dear'
    tools = ["read_file", "create_role"]
    results = await results_of(
        model,
        ann,
        *(create(name) for name in ("lawyer", "../../../roles/x", "Default", "2")),
        create("dear", model="main/dear"),
        create("odd", tools=["teleport"]),
        create("Poet", tricky, "---\nRhyme.", tools=tools, model="main/other"),
        create("翻译", "把合同翻译成英文"),
        create("third"),
        call("find_roles", query="reviews"),
        call("spawn_agent", task="a sonnet", role="poet"),
        call("spawn_agent", task="a sonnet", role="bard"),
    )
    expected = ["the operator's", "A name is", "the operator's", "A name is", "choose from"]
    expected += ["cannot list teleport", "Saved poet", "Saved 翻译", "can have 2 roles"]
    expected += ["Lawyer (uses: 0): Reviews contracts\npoet", "Did a sonnet", "no role 'bard'"]
    assert [sign for sign, text in zip(expected, results, strict=True) if sign not in text] == []
    [poet] = asked(model, "child")
    assert (poet.model, poet.tools) == ("other", tools)
    assert poet.system.endswith("---\nRhyme.")
    assert not gateway.files()

    searches = [call("find_roles", query=query) for query in ("reviews", "翻译合同", "zebra")]
    reviews, chinese, none = await results_of(model, ann, *searches)
    assert reviews.startswith("poet (uses: 1)")
    assert chinese == "翻译 (uses: 0): 把合同翻译成英文"
    assert none.startswith("None matches. The most used:\npoet")

    # Under a role, the agent can neither widen it nor take it away.
    ann.says("/role poet")
    await ann.sees("Role: poet")
    changes = (
        create("poet", prompt="Do it all."),
        create("poet", prompt=""),
        create("翻译", prompt=""),
    )
    saved, refused, deleted = await results_of(model, ann, *changes)
    assert ("Saved" in saved, "in use" in refused, "no role" in deleted) == (True, True, True)
    await results_of(model, ann, call("list_files"))
    assert model.requests[-1].tools == tools
    write_role(gateway, "poet", "The operator's poet.")
    await results_of(model, ann, call("list_files"))
    assert model.requests[-1].system.endswith("The operator's poet.")


async def test_no_role_crosses_between_peers(gateway, model, telegram, ann, bob, olga, sam):
    write_role(gateway, "lawyer", "Quote the clause.")
    gateway.allow(group := telegram.group("Family"))
    await gateway.start()
    create = call("create_role", name="coach", description="Tulips", prompt="Ann grows tulips.")
    uses = [call("spawn_agent", task="x", role=role) for role in ("coach", "lawyer")]
    assert (await results_of(model, ann, create, *uses))[1:] == ["Did x"] * 2
    [file] = gateway.home.glob("peers/*/roles/coach.md")
    before = len(model.requests)

    paths = ("../roles/coach.md", str(file))
    prying = [call("find_roles"), uses[0], *(call("read_file", path=path) for path in paths)]
    prying.append(call("spawn_agent", task="x", role=f"../../{file.parts[-3]}/roles/coach"))
    for person, chat in ((bob, None), (olga, None), (ann, group)):
        found, *refused = await results_of(model, person, *prying, chat=chat)
        assert found == "lawyer (uses: 0): Quote the clause."
        assert all("no role" in text or "outside the workspace" in text for text in refused)
    bob.says("/role coach")
    await bob.sees("There is no role “coach”. Choose from: lawyer, default")
    own = call("create_role", name="coach", description="Chess", prompt="Bob plays chess.")
    assert "guest" in (await results_of(model, sam, own, chat=group))[0]
    await results_of(model, bob, own, uses[0])
    assert not any("tulips" in request.text.lower() for request in model.requests[before:])

    await results_of(model, ann, uses[0])
    prompts = [r.system.rpartition("\n")[2] for r in model.requests[before:] if part(r) == "child"]
    assert prompts == ["Bob plays chess.", "Ann grows tulips."]

    # /forget takes her role, her choice of it and a goal that runs under it, and nothing of Bob's.
    model.will(gate := hold(say("Never")))
    ann.says("/role coach")
    ann.says("/goal more tulips")
    await gate.reached
    ann.says("/forget")
    await ann.taps("Erase everything")
    await ann.sees("Erased:")
    assert not file.exists()
    assert await results_of(model, ann, prying[0]) == ["lawyer (uses: 0): Quote the clause."]
    assert "tulips" not in model.requests[-1].text.lower()
    assert gate.abandoned
    assert (await results_of(model, bob, prying[0]))[0].startswith("coach (uses: 1): Chess")
