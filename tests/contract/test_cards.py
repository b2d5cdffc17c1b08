"""Cards work the same on every platform, each in its own best form."""

import json
import re

import pytest

from tests.e2e.test_cards import ANSWERS, TRIP, WRITE, field
from tests.standins.models import call, say

ENTERED = {name.title(): value for name, value in ANSWERS.items()} | {"Book": "Yes"}


async def decides(person, label, card, platform, **how):
    if platform.has_buttons:
        return await person.presses(label, card, **how)
    return person.says(f"{platform.prefix}{label.lower()}")


async def answers_one(person, card, value, platform):
    """By tap if there is a button that says it, else by typing."""
    word = {True: "Yes", False: "No"}.get(value, value) if not isinstance(value, list) else None
    if word in card.labels:
        await person.presses(word, card)
    else:
        person.says(word or ", ".join(value))


async def test_every_field_type_across_a_kill(gateway, model, platform, ann):
    model.will(TRIP, say("Booked"))
    await gateway.start()
    ann.says("plan a trip")
    if platform.has_sheets:
        left = dict(ENTERED)
        while left:
            card = await ann.sees(lambda m: m.inputs and m.inputs[0] == next(iter(left)))
            await gateway.restart()
            assert not await ann.submits(card, {label: left.pop(label) for label in card.inputs})
    else:
        for step, value in enumerate(ENTERED.values(), 1):
            card = await ann.sees(f"({step}/7)")
            if step == 4:
                await gateway.restart()
            await answers_one(ann, card, value, platform)
    await ann.sees("Booked")
    assert json.loads(model.requests[1].results[0]) == ANSWERS
    [settled] = ann.replies("✓ Answered")
    assert "Lyon" in settled.text
    assert not platform.has_edits or not any(m.labels or m.inputs for m in ann.replies())


@pytest.mark.needs("has_sheets")
async def test_a_sheet_keeps_what_is_valid_and_mixes_with_typing(gateway, model, ann):
    hues = [f"Hue {number}" for number in range(100)]
    fields = [field("nick", "text"), field("note", "text", required=False)]
    fields += [field("size", "select", options=["S", "M"], default="M"), field("city", "text")]
    model.will(
        call("ask_user", title="Shirt", fields=[*fields, field("hue", "select", options=hues)])
    )
    await gateway.start()
    ann.says("a shirt")
    card = await ann.sees(lambda message: "Nick" in message.inputs)
    hue = {"Hue": "Hue 99"} if "Hue" in card.inputs else {}
    assert "“Nick” needs an answer" in await ann.submits(card, {"Nick": " ", "City": "Lyon"} | hue)
    await ann.sees(lambda message: list(message.inputs) == ["Nick"])
    ann.says("Annie")
    if not hue:
        await ann.is_offered("Hue 0")
        ann.says("hue 99")
    await ann.sees("You said")
    answers = {"nick": "Annie", "note": None, "size": "M", "city": "Lyon", "hue": "Hue 99"}
    assert json.loads(model.requests[1].results[0]) == answers


async def test_an_approval_works_once_after_a_kill(gateway, model, platform, ann):
    model.will(WRITE, say("Written"), WRITE, say("Not written"))
    await gateway.start(defaults={"approval": "manual"})
    ann.says("write it")
    card = await ann.sees("Approve write_file?")
    assert "first\nsecond" in card.code
    await gateway.restart()
    notice = await decides(ann, "Approve", card, platform, times=2)
    await ann.sees("Written")
    assert not platform.has_buttons or notice
    assert len(ann.replies("✓ Approved")) == 1
    assert not (platform.has_edits and card.labels)
    assert len(model.requests) == 2

    ann.chat.mark_read()
    ann.says("again")
    await decides(ann, "Deny", await ann.sees("Approve write_file?"), platform)
    await ann.sees("Not written")
    assert "denied" in model.requests[-1].results[0]


@pytest.mark.needs("has_groups")
async def test_only_the_person_asked_can_press(gateway, model, family, ann, bob):
    model.will(WRITE, say("Written"))
    await gateway.start(defaults={"approval": "manual"})
    place = ann.mentions("write it", family).answered_in
    card = await place.is_offered("Approve")
    assert await bob.presses("Approve", card)
    assert not gateway.files()
    assert not await ann.presses("Approve", card)
    await place.sees("Written")
    assert gateway.files()


@pytest.mark.needs("has_buttons")
async def test_a_list_is_chosen_from_by_a_press(gateway, model, platform, ann):
    gateway.provider["models"] += [f"a-rather-long-name-for-model-number-{n}" for n in range(10)]
    await gateway.start()
    ann.says(f"{platform.prefix}model")
    card = await ann.sees("Choose the model")
    await ann.presses(next(label for label in card.labels if label.startswith("2")), card)
    await ann.sees("Model: main/other.")


async def test_an_owner_here_approves_for_a_member_elsewhere(gateway, serve, model, platform, olga):
    gateway.add(elsewhere := await serve("telegram"), "elsewhere")["owners"] = []
    ann = elsewhere.person(7, "Ann")
    await gateway.start(defaults={"approval": "manual", "approvers": "owners"})
    olga.says("hello")
    await olga.sees("You said")
    model.will(WRITE, say("Written"))
    ann.says("write it")
    card = await olga.sees("For Ann (elsewhere:7)")
    olga.says(re.search(r"\Wapprove \w+", card.text)[0])
    await ann.sees("Written")
    assert gateway.files()
