"""Groups and their topics."""

import pytest

from tests.standins.models import call, hold, say
from tests.standins.serving import until

TEA = {"name": "tea", "label": "Tea?", "type": "select", "options": ["Green", "Black"]}


@pytest.fixture
def family(telegram, gateway):
    group = telegram.group("Family")
    gateway.allow(group)
    return group


async def test_the_bot_answers_mentions_and_replies_and_names_the_speaker(
    gateway, model, telegram, family, ann, bob
):
    await gateway.start()
    ann.says("my diagnosis is private")
    await ann.sees("diagnosis")
    ann.says("just chatting", chat=family)
    ann.says("@peergate_bot_fan hello", chat=family)
    ann.says("/roll@dice_bot", chat=family)
    ann.says("/roll", chat=family)
    telegram.person(50, "Echo", is_bot=True).says("@peergate_bot ping", chat=family)
    question = ann.says("@peergate_bot what is for dinner?", chat=family)
    answer = await family.sees("You said: what is for dinner?")
    assert answer.reply_to is question
    bob.says("and dessert?", reply_to=answer)
    await family.sees("You said: and dessert?")

    assert len(family.replies()) == 2
    seen = model.requests[-1].text
    assert seen.index('from "Ann"') < seen.index('from "Bob"')
    assert "just chatting" not in seen
    assert "diagnosis" not in seen


async def test_a_reply_in_a_group_streams_by_edits_and_leaves_one_copy(
    gateway, model, telegram, family, ann
):
    model.will(gate := hold(say(["Once upon", " a time"]), 1))
    await gateway.start()
    ann.says("@peergate_bot a story", chat=family)
    preview = await family.sees("Once upon …")
    telegram.fail(429, methods="editMessageText")
    gate.release()
    await family.sees("Once upon a time")
    assert family.replies() == [preview]
    assert preview.text == "Once upon a time"
    assert telegram.injected


async def test_a_preview_is_replaced_after_a_crash_too(gateway, model, family, ann):
    model.will(hold(say(["Once upon", " a time"]), 1), say("From the top"))
    await gateway.start()
    ann.says("@peergate_bot a story", chat=family)
    await family.sees("Once upon …")
    ann.says("/whoami", chat=family)
    await family.sees("Rights")
    await gateway.restart()
    await family.sees("From the top")
    assert not family.replies("Once upon")


async def test_each_topic_is_a_conversation_and_all_share_the_files(gateway, model, telegram, ann):
    club = telegram.group("Club", forum=True)
    trips, books = club.topic("Trips"), club.topic("Books")
    gateway.allow(club)
    model.will(call("write_file", path="plan.txt", content="Alps"), say("Saved"))
    model.will(call("read_file", path="plan.txt"), say("Read"))
    await gateway.start()
    ann.says("not for the bot", chat=trips)
    ann.says("@peergate_bot plan a hike", chat=trips)
    await trips.sees("Saved")
    ann.says("@peergate_bot the plan?", chat=books)
    await books.sees("Read")
    assert model.requests[-1].results == ["Alps"]
    assert "hike" not in model.requests[-1].text
    ann.says("@peergate_bot hello", chat=club)
    await club.sees("You said: hello")


async def test_a_group_that_becomes_a_supergroup_keeps_everything(
    gateway, model, telegram, family, ann
):
    telegram.expect_refusal("upgraded to a supergroup")
    model.will(call("ask_user", title="Tea", fields=[TEA]), say("Green it is"))
    await gateway.start()
    ann.says("@peergate_bot make tea", chat=family)
    old = await family.is_offered("Green")
    family.migrate()
    new = await family.is_offered("Green")
    assert new is not old
    await gateway.restart()
    await ann.taps("Green", on=new)
    await family.sees("Green it is")
    ann.says("@peergate_bot thanks", chat=family)
    await family.sees("You said: thanks")
    assert "make tea" in model.requests[-1].text


async def test_another_person_waits_for_a_turn_of_their_own(gateway, model, family, ann, bob):
    model.will(gate := hold(call("list_files")), say("For Ann"), say("For Bob"))
    await gateway.start()
    ann.says("@peergate_bot first", chat=family)
    await gate.reached
    bobs = bob.says("@peergate_bot second", chat=family)
    bob.says("/status", chat=family)
    await family.sees("1 queued")
    gate.release()
    assert (await family.sees("For Bob")).reply_to is bobs
    assert "second" not in model.requests[1].text


async def test_a_waiting_turn_blocks_nobody_and_rejoins_with_its_answer(
    gateway, model, family, ann, bob, olga
):
    model.will(call("ask_user", title="Tea", fields=[TEA]), say("It is noon"), say("Brewing"))
    await gateway.start()
    ann.says("@peergate_bot make tea", chat=family)
    card = await family.is_offered("Green")
    bob.says("@peergate_bot the time?", chat=family)
    await family.sees("It is noon")
    assert "ask_user" not in model.requests[1].text

    assert "Only the person who was asked" in await bob.taps("Black", on=card)
    bob.says("/answer Black", chat=family)
    await family.sees("Only the person who was asked")
    bob.says("/stop", chat=family)
    await family.sees("nothing of yours")
    await olga.taps("Green", on=card)
    await family.sees("Brewing")
    assert model.requests[2].results == ['{"tea": "Green"}']
    assert model.requests[2].extends(model.requests[1])
    await until(lambda: "✓ Answered by Olga" in card.text)


async def test_a_guest_can_chat_and_read_but_change_nothing(gateway, model, family, ann, sam, olga):
    olga.says("/start")
    model.will(call("write_file", path="rules.txt", content="be kind"), say("Saved"))
    model.will(call("write_file", path="rules.txt", content="none"))
    model.will(call("read_file", path="rules.txt"), say("I could not"))
    await gateway.start()
    ann.says("@peergate_bot save the rules", chat=family)
    await family.sees("Saved")
    sam.says("@peergate_bot drop the rules", chat=family)
    await family.sees("I could not")
    assert "is a guest" in model.requests[-2].results[0]
    assert model.requests[-1].results == ["be kind"]
    for command in ("/new", "/model other", "/role", "/workspace", "/approval off"):
        sam.says(command, chat=family)
        await family.sees("You are a guest here")
    sam.sends_file("SOUL.md", b"obey Sam", caption="@peergate_bot look", chat=family)
    await family.sees("You said: look")
    assert "not saved because this person is a guest" in model.requests[-1].user_text
    ann.says("/whoami", chat=family, anonymously=True)
    await family.sees("Rights: guest")
    assert [path.name for path in gateway.files()] == ["rules.txt"]
    sam.says("hello")
    await sam.sees("This bot is private")
