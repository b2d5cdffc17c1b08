"""A conversation that outgrows the model goes on from a summary."""

import re

import pytest

from tests.standins.jobs import is_run
from tests.standins.marks import both_wires
from tests.standins.models import call, error, hold, reply, say
from tests.standins.serving import until

TOLD = "I go on from a summary"


def is_summary(request):
    return request.system.startswith("You summarise")


@pytest.fixture
def notes(model):
    """The model keeps each mark such as <3> in its summaries, and answers with the last."""

    def respond(request):
        marks = re.findall(r"<\d+>", request.text)
        if is_summary(request):
            return say("Notes: " + "".join(dict.fromkeys(marks)))
        return say(f"Got {marks[-1][1:-1]}.")

    model.respond = respond
    return respond


async def chat(person, numbers, size=2000):
    for number in numbers:
        person.says("x" * size + f"<{number}>")
        await person.sees(f"Got {number}.")


@both_wires
async def test_it_is_summarised_before_the_window_fills(gateway, model, notes, ann):
    await gateway.start(conversations={"compact_at": 6000})
    await chat(ann, range(12))
    assert ann.replies(TOLD)
    await gateway.restart()
    before = model.requests[-1]
    await chat(ann, [12], size=0)
    last = model.requests[-1]
    assert last.extends(before)
    assert all(f"<{number}>" in last.text for number in range(13))
    assert "x<0>" not in last.text
    assert max(request.tokens for request in model.requests) < 7000
    assert len(gateway.query('SELECT 1 FROM entries WHERE body LIKE \'{"type":"input"%\'')) == 13


@both_wires
async def test_and_when_the_provider_says_that_it_is_full(gateway, model, notes, ann):
    model.expect_refusal("maximum")
    model.window = 18_000
    await gateway.start()
    await chat(ann, range(9))
    assert ann.replies(TOLD)
    assert "x<7>" in model.requests[-1].text

    ann.says("y" * 20_000)
    await ann.sees("more than this model can read at once")
    await chat(ann, [9], size=0)
    assert all(f"<{number}>" in model.requests[-1].text for number in range(10))


async def test_what_is_too_long_to_summarise_is_summarised_in_pieces(gateway, model, notes, ann):
    model.expect_refusal("maximum")
    await gateway.start()
    await chat(ann, range(6), size=4000)
    model.window = 12_000  # as after a change to a smaller model
    await chat(ann, [6], size=0)
    assert len([request for request in model.requests if is_summary(request)]) > 2
    assert "Notes: <0><1><2><3><4><5>" in model.requests[-1].text


async def test_a_failed_summary_leaves_the_history_as_it_was(gateway, model, notes, ann):
    model.expect_refusal("maximum")
    model.respond = lambda request: error(500) if is_summary(request) else notes(request)
    await gateway.start(conversations={"compact_at": 3000}, defaults={"retries": 0})
    await chat(ann, range(5))
    assert any(map(is_summary, model.requests))
    ann.says("/compact")
    await ann.sees("the conversation is as it was")
    model.will(say("I'm sorry, but I can't help with that."))
    ann.says("/compact")
    await ann.sees("the conversation is as it was")
    model.window = 12_000
    ann.says("<5>")
    await ann.sees("summarising it failed")
    model.window = None
    await chat(ann, [6], size=0)
    assert "x<0>" in model.requests[-1].text
    assert not ann.replies(TOLD)


@both_wires
async def test_a_long_turn_keeps_its_request_word_for_word(gateway, model, ann):
    steps = iter(range(8))

    def work(request):
        if is_summary(request):
            return say("I am writing files.")
        step = next(steps, None)
        if step is None:
            return say("All written.")
        write = call("write_file", path=f"{step}.txt", content="z" * 3000)
        return reply(reasoning=f"Step {step}", calls=[write])

    model.respond = work
    await gateway.start(conversations={"compact_at": 5000}, memory={"embedding_model": ""})
    ann.says("Write eight files, and mind the «guillemets».")
    await ann.sees("All written.")
    assert len(gateway.files("*.txt")) == 8
    assert "I am writing files." in model.requests[-1].text
    assert model.requests[-1].user_text.endswith("Write eight files, and mind the «guillemets».")
    assert ["Step 0" in str(model.requests[n].body) for n in (1, -1)] == [True, False]

    # The same holds for a job, whose instruction is all that a person ever said in it.
    model.requests.clear()
    model.will(call("schedule", prompt="Write the «daily» files.", at="0s"))
    model.respond = lambda r: work(r) if is_run(r) or is_summary(r) else say("Planned")
    steps = iter(range(8))
    ann.says("/new plan it")
    await ann.sees("All written.")
    assert "I am writing files." in model.requests[-1].text
    assert model.requests[-1].user_text.endswith("Write the «daily» files.")
    model.respond = work

    # No summary shortens a request, or the memories that are told again after each.
    ann.says("/memory add Likes tea")
    await ann.sees("Remembered")
    ann.says("/new")
    await ann.sees("New conversation")
    model.requests.clear()
    steps = iter(range(1))
    ann.says("y" * 16_000)
    await until(lambda: len(model.requests) > 10 or len(ann.replies("All written.")) == 3)
    assert not any(map(is_summary, model.requests))

    model.expect_refusal("maximum")
    model.requests.clear()
    model.will(gate := hold(call("list_files")))
    ann.says("/new " + "y" * 3000)
    await gate.reached
    model.window = 7000  # it holds a summary's request, but not the prompt
    gate.release()
    await until(lambda: len(model.requests) > 10 or ann.replies("more than this model can read"))
    assert len([request for request in model.requests if is_summary(request)]) == 1


async def test_compact_keeps_grants_and_a_turn_that_waits(
    gateway, model, notes, telegram, ann, bob
):
    group = telegram.group("Family")
    gateway.allow(group)
    await gateway.start(defaults={"approval": "manual", "flash_model": "main/other"})
    ann.mentions("/compact", group)
    await group.sees("nothing new to summarise")
    model.will(call("list_files"), say("Listed."))
    ann.mentions("<1>", group)
    await ann.taps(
        "Allow for this conversation", await group.is_offered("Allow for this conversation")
    )
    await group.sees("Listed.")
    model.will(
        call("ask_user", title="Sure?", fields=[{"name": "ok", "label": "OK", "type": "confirm"}])
    )
    bob.mentions("<2>", group)
    form = await group.sees("Sure?")
    ann.mentions("/compact the numbers", group)
    await group.sees("I now go on from a summary")
    assert model.requests[-1].model == "other"
    assert "the numbers" in model.requests[-1].system

    await gateway.restart()
    await bob.taps("Yes", form)
    await group.sees("Got 2.")
    assert model.requests[-1].results == ['{"ok": true}']
    model.will(call("list_files"), say("Listed unasked."))
    ann.mentions("<3>", group)
    await group.sees("Listed unasked.")


async def test_rewind_goes_back_past_a_summary(gateway, model, notes, ann):
    await gateway.start()
    for numbers in ([0, 1], [2, 3]):
        await chat(ann, numbers, size=0)
        ann.says("/compact")
        await ann.sees("I now go on from a summary")
    ann.says("/rewind 1")
    await ann.sees("back to before")
    await chat(ann, [4], size=0)
    assert "Notes: <0><1>\n" in model.requests[-1].text
    assert "<2>" in model.requests[-1].text
    assert "<3>" not in model.requests[-1].text
