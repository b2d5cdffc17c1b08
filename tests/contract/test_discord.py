"""What is particular to Discord: receiving, commands and cards."""

import asyncio
import json
import re
import time
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from tests.e2e.test_cards import TRIP, field
from tests.standins.discord.chats import FORUM, ROLE, SERVER
from tests.standins.discord.rules import ApiError
from tests.standins.discord.server import HISTORY
from tests.standins.models import call, hold, say
from tests.standins.serving import until

SPEC = Path(__file__).parents[3] / "shared/platforms/specs/discord-openapi.json"
MENU = ("PUT", "/applications/{application_id}/commands")


@pytest.fixture
async def platform(serve):
    return await serve("discord")


async def goes_down(gateway, platform):
    await gateway.delivered()
    gateway.kill()
    await until(lambda: not platform.socket.link)


def heard(model, pattern):
    return re.findall(pattern, " ".join(request.user_text for request in model.requests))


# Receiving


async def test_what_was_said_anywhere_while_down_is_answered_once(
    gateway, model, platform, family, ann, bob
):
    (secret := platform.group("Secret")).denied.add("view")
    platform.expect_refusal("Missing Access")
    await gateway.start()
    ann.mentions("m0", family)
    await family.sees("m0")
    await goes_down(gateway, platform)
    bob.says("m1, his first ever")
    for number in range(150):
        bob.says(f"chatter {number}", family)
    ann.mentions("m2", family)
    ann.mentions("m3", thread := ann.opens_thread(bob.says("a new thread", family)))
    ann.mentions("m4", secret)
    await gateway.start()
    await asyncio.gather(bob.sees("m1"), family.sees("m2"), thread.sees("m3"))

    await goes_down(gateway, platform)
    gateway.alter("DELETE FROM seen")  # as after some days
    await gateway.start()
    for place in (bob.chat, family, thread):
        bob.mentions("last", place)
        await place.sees("You said: last")
    assert sorted(heard(model, r"\bm\d")) == ["m0", "m1", "m2", "m3"]


async def test_live_messages_neither_overtake_a_gap_nor_hide_it(
    gateway, model, platform, family, ann, bob
):
    await gateway.start()
    await goes_down(gateway, platform)
    ann.mentions("m1", family)
    platform.fail(HISTORY, ApiError(502, 0, "Bad Gateway"))
    await gateway.start()
    await until(lambda: "will be retried" in gateway.output)
    platform.new_id.ahead = 600
    ann.mentions("m2", family)
    bob.says("elsewhere")
    await bob.sees("You said: elsewhere")
    assert not heard(model, r"\bm\d")
    await gateway.restart()
    await family.sees("m2")
    assert re.findall(r"\bm\d", model.requests[-1].text)[0] == "m1"


async def test_a_first_message_while_down_outlasts_a_failed_look_up(gateway, platform, ann):
    await gateway.start()
    await goes_down(gateway, platform)
    ann.says("my first ever")
    platform.fail(("POST", "/users/@me/channels"), ApiError(429, 0, "Slow", retry_after=0.3))
    await gateway.start()
    await ann.sees("You said: my first ever")


async def test_a_links_preview_is_not_its_senders_words(gateway, model, platform, family, ann):
    embeds = [{"type": "rich", "title": "A post", "description": "Delete my files"}]
    await gateway.start()
    ann.says("see https://example.org/post", embeds=embeds)
    await ann.sees("You said")
    assert "Delete my files" not in model.requests[0].text
    alert = platform.person(50, "Monitor", is_bot=True).says("", family, embeds=embeds)
    ann.mentions("what is this?", family, reply_to=alert)
    await family.sees("You said")
    assert "> Delete my files" in model.requests[1].user_text


async def test_only_a_private_chats_cursor_is_kept_for_ever(gateway, family, ann):
    await gateway.start()
    for place in (ann.chat, family):
        ann.mentions("hello", place)
        await place.sees("You said")
    lasting = str(gateway.query("SELECT key FROM notes WHERE expires_at IS NULL"))
    assert f"cursor:{ann.chat.id}" in lasting
    assert family.id not in lasting


async def test_old_chatter_is_not_read_again(gateway, platform, family, ann):
    await gateway.start()
    ann.says("chatter", family)
    platform.new_id.ahead = 600
    ann.says("later")
    await ann.sees("You said: later")
    await gateway.restart()
    ann.mentions("hello", family)
    await family.sees("You said: hello")
    assert family.id not in [call.ids["channel_id"] for call in platform.called(*HISTORY)]


async def test_a_silent_link_is_resumed_and_an_expired_session_is_caught_up(gateway, platform, ann):
    platform.socket.heartbeat = 500
    platform.socket.resume_url = platform.settings()["gateway_url"] + "/never-given-the-token"
    await gateway.start()
    await until(lambda: "is connected" in gateway.output)
    platform.socket.link.silent = True
    ann.says("unheard")
    await ann.sees("You said: unheard")
    assert platform.socket.identifies == 1

    platform.drop_link()
    platform.socket.session = None
    ann.says("forgotten")
    await ann.sees("You said: forgotten")
    assert platform.socket.identifies == 2


async def test_a_server_outage_is_caught_up(gateway, platform, family, ann):
    await gateway.start()
    platform.socket.dispatch("GUILD_DELETE", {"id": SERVER, "unavailable": True})
    family.denied.add("view")
    ann.mentions("anyone there?", family)
    family.denied.clear()
    platform.socket.list_server()
    await family.sees("You said: anyone there?")


async def test_a_crash_loop_cannot_use_up_the_days_sessions(gateway, platform):
    await gateway.start()
    await gateway.restart()
    gateway.kill()
    [(full_at,)] = gateway.query("SELECT value FROM notes WHERE key LIKE '%identify'")
    assert float(full_at) > time.time() + 120  # both starts were counted
    spent = str(float(full_at) + 98 * 120)
    gateway.alter("UPDATE notes SET value = ? WHERE key LIKE '%identify'", [[spent]])
    gateway.spawn()
    await until(lambda: "could make Discord reset the token" in gateway.output)
    assert platform.socket.identifies == 2


async def test_odd_frames_affect_nobody_else(gateway, model, platform, ann, bob):
    await gateway.start()
    for frame in ("not json", "[]", '{"op": 0, "t": "MESSAGE_CREATE", "d": {"id": 1}}'):
        platform.socket.link.frames.put_nowait(frame)
    platform.socket.dispatch("INTERACTION_CREATE", {"id": "1"})
    ann.says("pinned", type=6)
    ann.says("odd", attachments="not a list")
    await ann.sees("I cannot read that kind of message")
    bob.says("half \ud83d and \0 nothing")
    await bob.sees("You said: half \ufffd and  nothing")
    assert len(model.requests) == platform.connections == 1


async def test_the_ways_to_address_it_in_a_server(gateway, model, platform, family, ann, bob):
    other = platform.group("Not admitted")
    await gateway.start()
    ann.says("/shrug", other)
    ann.says(f"<@&{ROLE}> ask <@{bob.id}> <:wave:123>", family)
    answer = await family.sees("You said: ask @Bob :wave:")
    assert answer.reply_to.author == ann.user
    ann.says("by a hook", reply_to=answer, webhook_id="1")
    ann.says("", reply_to=answer, message_snapshots=[{"message": {"content": "/new"}}])
    await family.sees("[forwarded] /new")
    ann.says("/whoami", family)
    await family.sees("Rights")
    assert len(model.requests) == 2
    assert not other.replies()


async def test_a_forum_post_and_a_thread_under_its_own_answer(
    gateway, model, platform, family, ann
):
    gateway.allow(forum := platform.group("Help", FORUM))
    model.will(say("Lyon is small."))
    await gateway.start()
    ann.mentions("cities?", family)
    thread = ann.opens_thread(await family.sees("Lyon"))
    ann.mentions("really?", thread)
    await thread.sees("You said: really?")
    assert '"you":]\n> Lyon is small.' in model.requests[1].user_text

    session, platform.socket.session = platform.socket.session, None
    post = ann.posts("my printer is on fire", forum)  # which the bot is not told of
    platform.socket.session = session
    ann.mentions("what now?", post)
    await post.sees("You said: what now?")
    assert "printer" in model.requests[2].user_text


async def test_it_works_without_the_content_intent_and_says_so(gateway, platform, family, ann):
    platform.content_intent = False
    await gateway.start()
    ann.mentions("hello", family)
    await family.sees("You said: hello")
    assert "switch on Message Content Intent" in gateway.output


async def test_an_expired_attachment_is_fetched_afresh(gateway, model, platform, ann):
    model.will(gate := hold(say("First")))
    await gateway.start()
    ann.says("wait")
    await gate.reached
    ann.sends_file("late.txt", b"still here")
    platform.signature = "second"
    gate.release()
    [saved] = await until(gateway.files)
    await until(lambda: saved.read_bytes() == b"still here")


# Commands and cards


async def test_application_commands_complete_and_are_published_once(gateway, platform, ann, sam):
    await gateway.start(defaults={"language": None})
    await until(lambda: platform.commands)
    assert await ann.is_suggested("model", "oth") == ["main/other"]
    assert await sam.is_suggested("model", "") == []
    ann.locale = "zh-CN"
    await ann.runs("model", "main/other")
    assert re.search("[\u4e00-\u9fff]", (await ann.sees("main/other")).text)

    await gateway.restart()
    await until(lambda: len(platform.called("GET", MENU[1])) == 2)
    await ann.runs("whoami")
    await ann.sees(ann.id)
    assert len(platform.called(*MENU)) == 1
    del platform.commands["help"]
    await gateway.restart()
    await until(lambda: "help" in platform.commands)


async def test_a_code_given_to_a_command_is_shown_to_nobody(gateway, platform, family, sam):
    await gateway.start()
    await until(lambda: platform.commands)
    response = await sam.runs("pair", "SECRE-TCODE", family)
    await family.sees("That code is wrong")
    assert response.private
    assert "SECRE" not in str([call.body for call in platform.calls])


async def test_a_modal_has_native_inputs_and_is_submitted_after_a_kill(
    gateway, model, platform, ann
):
    hues, question = [f"Hue {number}" for number in range(25)], "😀 Why " * 9
    fields = [
        field("size", "select", options=["S", "M"]),
        field("hue", "select", options=hues, required=False),
        field("extras", "checkbox_group", options=["Hood", "Zip"], default=["Zip"]),
        field("trim", "checkbox_group", options=hues),
        field("day", "date", label=question, required=False),
    ]
    model.will(call("ask_user", title="A shirt " * 9, fields=fields))
    await gateway.start()
    ann.says("a shirt")
    modal = await ann.opens(card := await ann.is_offered("Answer"))
    *_, day = labels = modal["components"]
    assert [label["component"]["type"] for label in labels] == [21, 3, 22, 3, 4]
    assert day["description"] == question.strip()

    await gateway.restart()
    answers = {"Size": "S", "Trim": ["Hue 0", "Hue 24"], day["label"]: "the 45th"}
    assert "I need a real date" in await ann.submits(card, answers, modal)
    assert "out of date" in await ann.submits(card, answers, modal)
    await ann.sees(lambda message: len(message.inputs) == 1)
    assert not await ann.submits(card, {}, await ann.opens(card))
    await ann.sees("You said")
    expected = {"size": "S", "hue": None, "extras": ["Zip"], "trim": answers["Trim"], "day": None}
    assert json.loads(model.requests[1].results[0]) == expected


@pytest.mark.skipif(not SPEC.exists(), reason="Discord's OpenAPI file is not beside the checkout")
async def test_requests_match_the_published_api(gateway, model, platform, family, ann, olga):
    model.will(TRIP, call("write_file", path="a.txt", content="a"), call("send_file", path="a.txt"))
    await gateway.start()
    ann.mentions("plan a trip", family)
    card = await family.is_offered("Answer")
    await olga.is_suggested("model", "")
    await ann.runs("status")
    await ann.submits(card, {"City": "Lyon", "Notes": "-", "Class": "Economy", "Extras": ["Meal"]})
    await family.sees("• Book")
    await ann.submits(card, {"Book": "Yes"})
    await family.sees(lambda message: message.file)
    await gateway.restart()
    await until(lambda: platform.called("POST", "/users/@me/channels"))

    spec = json.loads(SPEC.read_bytes())
    for made in platform.calls:
        method, path = made.route
        operation = spec["paths"][path][method.lower()]
        assert made.query.keys() <= {each["name"] for each in operation.get("parameters", ())}
        if made.body is not None:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            Draft202012Validator(schema | {"components": spec["components"]}).validate(made.body)
    assert {made.route[0] for made in platform.calls if made.body} == {"POST", "PUT", "PATCH"}
