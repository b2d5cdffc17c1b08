"""`/goal` and `/graph` work in the background, and say truly how far they got."""

import json

import pytest

from tests.e2e.test_delegation import CITY, LIVE, relay, spawn, write_role
from tests.standins.agents import asked, cast, last_line, steps, todo, verdict
from tests.standins.models import call, error, hold, say
from tests.standins.serving import until


def did(request):
    return say(f"Did {last_line(request)}.")


def worked_on(model):
    return [last_line(request) for request in asked(model, "worker")]


@pytest.mark.parametrize("wire", ["anthropic"])
async def test_a_goal_goes_on_until_its_check_passes(gateway, model, ann):
    write_role(gateway, "editor", "You edit.")
    gate = hold(say("Did draft."))

    def worker(request):
        if last_line(request) == "ask":
            return relay(request) if request.results else CITY
        return gate if last_line(request) == "draft" else did(request)

    def polish(role):
        return say(json.dumps({"done": False, "todo": [{"task": "polish", "role": role}]}))

    checks = [polish("nobody"), polish("editor"), verdict("Here is **the guide**.")]
    cast(model, planner=[todo("ask", "draft")], worker=worker, checker=checks)
    await gateway.start(delegation={"max_plans": 1})
    ann.says("/goal")
    await ann.sees("Say what you want after /goal")
    ann.says("I need a guide for cyclists.")
    ann.says("/goal do what we discussed")
    card = await ann.sees("▸ Ask\n○ Draft")
    await ann.sees("From: Ask")
    await gateway.restart()
    ann.says("Lyon")
    await gate.reached
    await ann.sees("✓ Ask\n▸ Draft")

    ann.says("/graph something else")
    await ann.sees("limited to 1 at a time")
    ann.says("How is it going?")
    await ann.sees("You said: How is it going?")
    assert "The person sent /goal do what we discussed" in model.requests[-1].text
    await gateway.restart()
    gate.release()
    await ann.sees("Here is the guide.")
    assert ann.replies("Goal: do what we discussed") == [card]
    assert card.text.endswith("✓ Ask\n✓ Draft\n✓ polish\n\n✓ Done")
    assert worked_on(model) == ["ask", "ask", "draft", "draft", "polish"]  # the kill cost one call

    [planner], (*_, editor), checker = (asked(model, p) for p in ("planner", "worker", "checker"))
    assert all("a guide for cyclists" in request.text for request in (planner, editor, *checker))
    assert "You edit." in editor.system
    assert all(report in editor.text for report in ("Lyon", "Did draft."))
    assert "There is no role 'nobody'" in checker[1].user_text
    assert "write_file" not in planner.tools + checker[0].tools
    assert "memory_search" in planner.tools
    ann.says("Thanks")
    await ann.sees("You said: Thanks")
    assert "Here is **the guide**." in model.requests[-1].text


async def test_a_goal_that_is_not_reached_says_so(gateway, model, telegram, ann, sam):
    gateway.allow(group := telegram.group("Family"))
    gate = hold(say("Never"))
    plays = {"dig": say("**FAILED:** the ground is frozen"), "wait": gate}
    plans = [todo("dig", "plant"), todo("a"), todo("b"), todo("wait")]
    checks = [verdict("Frozen.", "thaw"), verdict("Still frozen.", "pray")]
    checks += [verdict("It cannot be done.", done=False), error(401)]
    cast(model, planner=plans, checker=checks, worker=lambda r: plays.get(last_line(r)) or did(r))
    await gateway.start(delegation={"goal_rounds": 2})
    ann.says("/goal grow tulips")
    await ann.sees("Still frozen.")
    report = await ann.sees("✗ Dig (failed): the ground is frozen")
    assert "– Plant (skipped)\n✓ Thaw\n○ Pray\n\n✗ Not reached within the limit" in report.text
    assert worked_on(model) == ["dig", "thaw"]

    ann.says("/goal square the circle")
    await ann.sees("It cannot be done.")
    await ann.sees("the check found no step that would help")
    ann.says("/goal check this")
    await ann.sees("Did b.")
    await ann.sees("could not be checked: I could not answer: the model's provider refused")

    sam.mentions("/goal anything", group)
    await group.sees("You are a guest here")
    ann.says("/goal this", reply_to=ann.replies("Did b.")[0])
    await gate.reached
    assert "> Did b." in model.requests[-1].text
    ann.says("/stop")
    await ann.sees(lambda message: "▸ Wait" in message.text and "Ended early" in message.text)
    await until(lambda: gate.abandoned and not gateway.query(LIVE))
    ann.says("And now?")
    await ann.sees("You said: And now?")
    assert "ended unfinished (stopped)" in model.requests[-1].user_text


async def test_a_graph_runs_what_is_ready_and_skips_what_cannot_be(gateway, model, ann):
    gates = {"left": hold(say("Did left.")), "right": hold(say("Did right."))}
    plays = gates | {"broken": error(401)}
    cycle = steps(egg="hen", hen="egg")
    good = steps(join="left right", left="", right="", broken="left", after="broken", last="after")
    misspelt = say('{"steps": [{"id": 1, "task": "x", "depends_on": [2]}]}')
    cast(
        model,
        planner=[cycle, steps(a="ghost"), good, misspelt, say("Sure!"), cycle, steps(a="", b="a")],
        worker=lambda request: plays.get(last_line(request)) or did(request),
        reporter=[say("All went well."), error(401)],
    )
    await gateway.start()
    ann.says("/graph build it")
    for gate in gates.values():
        await gate.reached
    card = await ann.sees("○ Join\n▸ Left\n▸ Right")
    assert "wait for each other" in asked(model, "planner")[1].user_text
    assert "ghost, which is not a step" in asked(model, "planner")[2].user_text
    gates["left"].release()
    await ann.sees("✗ Broken (failed)\n– After (skipped)\n– Last (skipped)")
    await gateway.restart()
    gates["right"].release()
    await ann.sees("All went well.")
    await ann.sees("✗ Broken (failed): I could not answer")
    assert card.text.endswith("✗ Not finished. Steps done: 3 of 6.")
    assert sorted(worked_on(model)) == ["broken", "join", "left", "right", "right"]
    join, [reporter] = asked(model, "worker")[-1], asked(model, "reporter")
    assert "Did left.\n## Step 3: Right\nDid right." in join.text
    assert "After (skipped)" in reporter.text
    assert not reporter.tools

    ann.says("/graph hatch it")
    await ann.sees("no usable plan, so no step was run: these steps wait for each other")
    assert "unknown field `depends_on`" in asked(model, "planner")[4].user_text
    ann.says("/graph two things")
    await ann.sees(lambda message: message.text == "Did b.")
    await ann.sees("I could not sum up")


async def test_what_children_wrote_is_undone_with_the_request(gateway, model, ann):
    def write(request):
        name = last_line(request)
        return did(request) if request.results else call("write_file", path=name, content="x")

    def chat(request):
        return relay(request) if request.results else spawn(*last_line(request).split())

    cast(model, chat=chat, child=write, worker=write, planner=[steps(e="", f="")], reporter=did)
    await gateway.start()
    for names in ("a b", "c d"):
        ann.says(names)
        await ann.sees(f"Did {names[-1]}.")
    ann.says("/diff")
    assert (await ann.sees("+ d")).code[0] == "+ c\n+ d"
    ann.says("/undo")
    await ann.sees("- c\n- d")
    ann.says("/graph more")
    await ann.sees("✓ Done")
    assert [file.name for file in gateway.files()] == ["a", "b", "e", "f"]
    ann.says("/rewind 2")
    await ann.sees("back to before")
    assert not gateway.files()


async def test_a_budget_ends_a_goal_and_a_graph(gateway, model, olga, ann, bob):
    def planner(request):
        return steps(a="", b="a", c="b") if "a graph" in request.user_text else todo(*"abc")

    cast(model, planner=planner, worker=lambda request: say("Did it. " + "word " * 2000))
    await gateway.start(budgets={"person": {"daily_tokens": 3000}})
    olga.says("/whoami")  # so that she can be asked for more
    for person, command in ((ann, "/goal a goal"), (bob, "/graph a graph")):
        person.says(command)
        report = await person.sees("✗ B (failed): ")
        assert "✓ A\n" in report.text
        assert "– C (skipped)" in report.text
    assert ann.replies("Not finished: the budget is used up.")
    assert len(model.requests) == 4  # two plans and two first steps
