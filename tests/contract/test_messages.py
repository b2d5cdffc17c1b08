"""Talking works the same on every platform."""

import re

import pytest

from tests.standins.models import call, hold, say
from tests.standins.serving import until


async def test_a_round_trip_in_private_from_a_cold_start(gateway, model, platform, ann, bob):
    gateway.cold = True
    await gateway.start()
    first = ann.says("1 < 2 & 你好 😀")
    await ann.sees("2 & 你好 😀")
    assert model.requests[0].user_text.endswith("\n1 < 2 & 你好 😀")
    platform.redeliver(first)
    bob.says("hello")
    await bob.sees("You said: hello")
    assert "你好" not in model.requests[1].text
    ann.says(f"{platform.prefix}whoami")
    await ann.sees(f"Id: {platform.name}:{ann.id}")
    ann.says(f"{platform.prefix}help")
    await ann.sees(f"{platform.prefix}model")
    assert len(model.requests) == 2
    assert await gateway.stop() == 0
    assert not re.search("WARNING|ERROR|Unclosed", gateway.output)


async def test_a_long_reply_arrives_whole_and_readable(gateway, model, platform, ann):
    words = [f"w{number}" for number in range(3200)]
    prose, code = " ".join(words[:2400]), "\n".join(words[2400:])
    table = "| Tea | Price |\n|---|--:|\n| Green | 3 |"
    model.will(say(f"# Title\n\n**{prose}**\n\n```python\n{code}\n```\n\n{table}\n\nTHE END"))
    await gateway.start()
    ann.says("go")
    while "THE END" not in (text := (await ann.sees()).text):
        if "There is more" in text:
            ann.says(f"{platform.prefix}whoami")
    shown = "\n".join(message.text for message in ann.replies())
    assert re.findall(r"w\d+", shown) == words
    assert " ".join(c for m in ann.replies() for c in m.code).split()[:800] == words[2400:]
    assert re.search(r"Green\W+3", shown)
    assert not re.search(r"\*\*|```|\|-|# Title", shown)


async def test_a_model_can_ping_nobody(gateway, model, platform, ann):
    text = platform.dangerous
    field = {"name": "a", "label": text[:100], "type": "select", "options": [text[:100], "b"]}
    model.will(say(f"{text}\n\n`{text}`\n\n# {text}\n\n|{text}|\n|-|\n|{text}|\n\nTHE END"))
    model.will(call("ask_user", title=f"{text[:100]} CARD", fields=[field]))
    await gateway.start()
    ann.says("go")
    await ann.sees("THE END")
    ann.says("ask")
    await ann.sees("CARD")
    assert not [message for message in ann.replies() if message.pings]


@pytest.mark.needs("has_previews")
async def test_a_reply_streams_and_leaves_one_copy(gateway, model, ann):
    model.will(gate := hold(say(["Once **upon** a ", "time"]), 1))
    await gateway.start()
    ann.says("a story")
    await ann.sees_draft("Once upon")
    gate.release()
    await ann.sees("Once upon a time")
    await gateway.delivered()
    assert [(m.text, m.streaming) for m in ann.replies()] == [("Once upon a time", False)]


@pytest.mark.needs("has_typing")
async def test_one_quiet_sign_shows_while_it_works(gateway, model, ann):
    model.will(gate := hold(call("list_files")), say("Done"))
    await gateway.start()
    ann.says("work")
    await until(lambda: ann.chat.actions)
    gate.release()
    await ann.sees("Done")
    await until(lambda: not ann.chat.busy)
    assert len(ann.replies()) == 1


async def test_a_quoted_message_is_context(gateway, model, platform, ann):
    model.will(say("Lyon is small."))
    await gateway.start()
    ann.says("cities?")
    answer = await ann.sees("Lyon")
    ann.says(f"{platform.prefix}new")
    await ann.sees("New conversation")
    await gateway.restart()
    await ann.says("really?", reply_to=answer).answered_in.sees("You said: really?")
    assert '"you":]\n> Lyon is small.' in model.requests[-1].user_text


async def test_a_stranger_is_told_once_and_an_owner_admits_them(
    gateway, model, platform, olga, sam
):
    await gateway.start()
    olga.says("hello")
    await olga.sees("You said")
    sam.says("let me in")
    await sam.sees(f"Your id is {sam.id}")
    card = await olga.sees("wants to use this bot")
    assert "Sam" in card.text or not platform.has_names
    olga.says(re.search(r"\Wapprove \w+", card.text)[0])
    await sam.sees("You are in")
    assert len(model.requests) == 1


@pytest.mark.needs("has_groups")
async def test_a_group_is_answered_on_mention_only(gateway, model, platform, family, ann, bob):
    await gateway.start()
    ann.says("my diagnosis")
    await ann.sees("diagnosis")
    ann.says("just chatting", chat=family)
    ann.mentions_everyone("dinner is ready", family)
    platform.person(50, "Echo", is_bot=True).mentions("ping", family)
    place = ann.mentions("what is for dinner?", family).answered_in
    await place.sees("You said: what is for dinner?")
    bob.mentions("and dessert?", place)
    await place.sees("You said: and dessert?")

    assert len(model.requests) == 3
    seen = model.requests[-1].text
    assert "what is for dinner?" in seen
    assert not re.search("diagnosis|chatting|is ready|ping", seen)
    speakers = re.findall(r'from "(.+?)"', seen)
    assert speakers == ["Ann", "Bob"] if platform.has_names else len(set(speakers)) == 2
    bob.mentions(f"{platform.prefix}whoami", place)
    await place.sees(f"Group: {platform.name}:{family.id}")


@pytest.mark.needs("has_threads")
async def test_a_thread_is_a_conversation_that_starts_with_its_opener(
    gateway, model, platform, family, ann, bob
):
    model.will(gate := hold(say(["Once upon a ", "time"]), 1))
    await gateway.start()
    thread = ann.opens_thread(bob.says("the plan is the Alps", chat=family))
    ann.mentions("a story", thread)
    await thread.sees_draft("Once upon")
    gate.release()
    await thread.sees("Once upon a time")
    assert "Alps" in model.requests[0].user_text or platform.name == "telegram"
    await ann.mentions("elsewhere", family).answered_in.sees("You said: elsewhere")
    assert "a story" not in model.requests[1].text
    bob.mentions("go on", thread)
    await thread.sees("You said: go on")
    assert model.requests[2].extends(model.requests[0])
    assert [m.streaming for m in thread.replies()] == [False, False]
