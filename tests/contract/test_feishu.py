"""What is particular to Feishu and Lark."""

import json

import pytest

from channels.feishu import FeishuSettings
from tests.e2e.test_cards import TEA, field
from tests.standins.chats import File
from tests.standins.feishu.cards import ApiError
from tests.standins.feishu.chats import BOT
from tests.standins.media import picture
from tests.standins.models import call, hold, say
from tests.standins.serving import until


@pytest.fixture
async def platform(serve):
    return await serve("feishu")


async def test_feishu_speaks_chinese_and_lark_english(gateway, serve, ann):
    lark = await serve("feishu")
    gateway.add(lark, "lark")["domain"] = "lark"
    await gateway.start(defaults={"language": None})
    ann.says("/new")
    assert not (await ann.sees()).text.isascii()
    (twin := lark.person(7, "Ann")).says("/new")
    await twin.sees("New conversation")
    settings = FeishuSettings(app_id="a", app_secret="b", domain="lark")
    assert settings.api_origin == "https://open.larksuite.com"


async def test_repeats_and_nonsense_affect_nobody(gateway, model, platform, ann):
    await gateway.start()
    platform.socket.write(b"\xff not a frame")
    assert await platform.socket.push_raw(b"not JSON") == {}
    assert await platform.socket.push("im.message.receive_v1", {"message": 1}) == {}
    assert await platform.socket.push("im.message.message_read_v1", {}) == {}
    ann.sends("vote", {"topic": "lunch"})
    await ann.sees("I cannot read that")

    model.will(say("Long indeed"))
    message = ann.says("长" * 20_000 + " half \ud83d an emoji")  # comes in several frames
    for _ in range(3):
        assert await platform.socket.push("im.message.receive_v1", message.event()) == {}
    await ann.sees("Long indeed")
    assert model.requests[0].user_text.endswith("长" * 20_000 + " half \ufffd an emoji")
    assert gateway.query("SELECT count(*) FROM seen") == [(2,)]
    assert len(model.requests) == model.requests[0].text.count("an emoji") == 1


async def test_history_closes_the_gap_before_anything_new(gateway, model, platform, family, ann):
    platform.socket.repeating = False
    platform.scopes.add("im:message.group_msg")
    await gateway.start()
    ann.says("before")
    ann.mentions("before", family)
    await ann.sees("You said")
    await family.sees("You said")
    await gateway.delivered()
    gateway.kill()
    platform.drop_link()

    ann.says("missed")
    ann.says("recalled").deleted = True
    for number in range(60):
        ann.says(f"chatter {number}", family)
    ann.mentions("on the second page", family)
    await gateway.start()
    ann.says("live")
    await ann.sees("You said: live")
    private = next(request.text for request in model.requests if "\nlive" in request.text)
    assert private.index("\nmissed") < private.index("\nlive")
    assert private.count("\nbefore") == 1
    await family.sees("You said: on the second page")
    assert not [r for r in model.requests if "chatter" in r.text or "recalled" in r.text]


async def test_a_gap_that_history_failed_to_close_is_remembered_and_read_again(
    gateway, platform, ann
):
    platform.socket.repeating = False
    await gateway.start()
    ann.says("before").created -= 60_000
    await ann.sees("You said: before")
    platform.fail(ApiError(2200, "Internal Error", 500), ["history"], times=2)
    platform.drop_link()
    ann.says("missed")
    await until(lambda: "Could not catch up" in gateway.output)
    later = ann.chat.post(ann, "text", {"text": "later"})
    later.created += 60_000
    platform.announce(later)
    await ann.sees("You said: later")
    await until(lambda: "will be retried" in gateway.output)
    platform.fail(ApiError(2200, "Internal Error", 500), ["history"])
    platform.drop_link()
    await ann.sees("You said: missed")
    assert platform.connections == 3


async def test_a_dead_link_and_a_stale_token_mend(gateway, platform, ann):
    platform.socket.ping_interval = 1
    await gateway.start()
    await until(lambda: platform.socket.pings)
    platform.socket.silent = True
    platform.expire_token()
    ann.says("anyone there?")
    await ann.sees("You said: anyone there?")
    assert platform.connections > 1
    assert platform.calls["token"] == (3 if gateway.postgres else 2)  # each node has its own


async def test_many_tables_are_spread_and_a_refused_card_goes_as_text(
    gateway, model, platform, ann
):
    tables = "\n".join(f"| Tea | Price |\n|---|---|\n| Kind {n} | {n} |\n" for n in range(7))
    model.will(say(tables), say(f"**Odd** {platform.dangerous}"))
    await gateway.start()
    ann.says("prices")
    await ann.sees("Kind 6")
    assert [message.shown.tables for message in ann.replies()] == [3, 3, 1]

    platform.refuses_card = lambda card: True
    platform.expect_refusal("on purpose")
    ann.says("more")
    answer = await ann.sees("Odd <at id=all>")
    assert (answer.kind, answer.pings) == ("text", False)


async def test_a_stream_outlives_a_lost_answer_its_time_limit_and_a_429(
    gateway, model, platform, ann
):
    model.will(gate := hold(say(["Once upon a ", "time"]), 1))
    await gateway.start()
    platform.lose_answer()
    ann.says("a story")
    await ann.sees_draft("Once upon")
    platform.end_streams()
    platform.rate_limit(1, ["update_card"])
    gate.release()
    await ann.sees("Once upon a time")
    await gateway.delivered()
    [story] = ann.replies()
    assert not story.streaming
    assert story.content["config"]["summary"] == {"content": "Once upon a time"}
    assert platform.calls["update_card"] == 2


async def test_a_missing_permission_is_named_and_costs_only_its_feature(
    gateway, model, platform, ann
):
    platform.scopes.remove("cardkit:card:write")
    platform.expect_refusal("99991672")
    model.will(gate := hold(say(["Once upon a ", "time"]), 1))
    await gateway.start()
    ann.says("a story")
    await until(lambda: "cardkit:card:write" in gateway.output)
    gate.release()
    await ann.sees("Once upon a time")


async def test_no_permission_to_edit_or_upload_holds_up_no_answer(gateway, model, platform, ann):
    platform.scopes -= {"im:message:update", "im:resource"}
    platform.expect_refusal("99991672")
    model.will(TEA, call("send_file", path="uploads/menu.txt"), say("Brewing"))
    await gateway.start()
    ann.sends_file("menu.txt", b"tea")
    await ann.presses("Green", await ann.is_offered("Green"))
    await ann.sees("Brewing")
    await ann.sees("refused the file menu.txt")
    assert "im:message:update" in gateway.output
    assert "im:resource" in gateway.output


async def test_a_typing_reaction_left_by_a_crash_is_removed(gateway, model, ann):
    model.will(hold(say("Never")), say("Done"))
    await gateway.start()
    question = ann.says("work")
    await until(lambda: gateway.query("SELECT 1 FROM notes WHERE key LIKE 'reaction%'"))
    assert question.reactions
    await gateway.restart()
    await ann.sees("Done")
    await until(lambda: not question.reactions)


async def test_a_form_in_a_topic_group_is_submitted_in_its_topic(gateway, model, platform, ann):
    gateway.allow(forum := platform.group("Forum", of_topics=True))
    hues = [f"Hue {number}" for number in range(12)]
    fields = [field("hues", "checkbox_group", options=hues, default=["Hue 3"])]
    fields += [field("day", "date", default="2027-03-01"), field("gift", "checkbox")]
    model.will(call("ask_user", title="Shirt", fields=fields), say("Ordered"))
    await gateway.start()
    topic = ann.mentions("a shirt", forum).topic
    card = await topic.sees("Shirt")
    assert not await ann.submits(card, {"Gift": True}, with_value=False)
    await topic.sees("Ordered")
    answers = {"hues": ["Hue 3"], "day": "2027-03-01", "gift": True}
    assert json.loads(model.requests[1].results[0]) == answers
    assert not forum.replies()


async def test_without_the_card_callback_a_typed_answer_works(gateway, model, platform, ann):
    platform.has_card_callback = False
    settings = {"app_secret": "env:SECRET", "allow": ann.id}
    flags = [f"{key}={value}" for key, value in (platform.settings() | settings).items()]
    gateway.env["SECRET"] = platform.settings()["app_secret"]
    assert (
        "card.action.trigger" in (await gateway.cli("setup", "--channel", "feishu", *flags)).stdout
    )
    model.will(TEA, say("Brewing"))
    await gateway.start()
    ann.says("tea")
    card = await ann.is_offered("Green")
    assert "200340" in await ann.presses("Green", card)
    ann.says("green")
    await ann.sees("Brewing")
    assert not card.labels


async def test_only_its_own_name_calls_the_bot(gateway, model, platform, family, ann, bob):
    platform.scopes.add("im:message.group_msg")
    await gateway.start()
    ann.says("@_all lunch", family)
    ann.says("@_user_1 lunch", family, mentioning=[(bob.id, "Bob")])
    ann.says("/another_bots_command", family)
    ann.says("ask @_user_1 @_user_2", family, mentioning=[(bob.id, "Bob"), (BOT["open_id"], "Pg")])
    await family.sees("You said: ask @Bob")
    assert [request.user_text.rpartition("\n")[2] for request in model.requests] == ["ask @Bob"]
    assert len(family.replies()) == 1


async def test_an_answer_outlives_its_recalled_question_or_topic(
    gateway, model, platform, family, ann
):
    platform.expect_refusal("230011")
    await gateway.start()
    ann.mentions("oops", family).deleted = True
    assert (await family.sees("You said: oops")).reply_to is None
    topic = ann.opens_thread(opener := ann.says("a plan", family))
    opener.deleted = True
    ann.mentions("still there?", topic)
    await topic.sees("You said: still there?")
    ann.mentions("never mind", topic).deleted = True
    await family.sees("You said: never mind")


async def test_rich_text_and_forwarded_chats_reach_the_model(gateway, model, family, ann, bob):
    await gateway.start()
    photo = File("", picture("red"), "image")
    lines = [
        [{"tag": "text", "text": "see "}, {"tag": "a", "text": "this", "href": "https://a.org"}],
        [{"tag": "img", "image_key": photo.id}],
        [{"tag": "code_block", "language": "PYTHON", "text": "x = 1\n"}],
    ]
    ann.sends("post", {"title": "Bug", "content": lines}, file=photo)
    await ann.sees("You said")
    assert "Bug\nsee this (https://a.org)\n\n```python\nx = 1\n```" in model.requests[0].user_text
    assert [path.read_bytes() for path in gateway.files()] == [photo.data]

    ann.forwards(bob.says("the Alps?", family), ann.says("too cold", family))
    await ann.sees("[forwarded]")
    assert "> Bob: the Alps?\n> Ann: too cold" in model.requests[1].user_text
    ann.sends("audio", {"file_key": "unused", "speech_to_text": "spoken words"})
    await ann.sees("You said: spoken words")


async def test_opus_plays_and_a_large_picture_goes_as_a_file(gateway, model, ann):
    await gateway.start()
    ann.sends_file("a.opus", b"OggS" + bytes(24) + b"OpusHead")
    await ann.sees("You said")
    (gateway.files()[0].parent / "big.png").write_bytes(bytes(11 << 20))
    model.will(*(call("send_file", path=f"uploads/{name}") for name in ("a.opus", "big.png")))
    model.will(say("Sent"))
    ann.says("send both")
    await ann.sees("Sent")
    assert [m.file.kind for m in ann.replies() if m.file] == ["audio", "document"]


async def test_an_owner_is_asked_about_a_new_group_by_name(gateway, platform, olga, ann):
    await gateway.start()
    ann.adds_bot(platform.group("Cooks"))
    await olga.sees("The group Cooks")
    ann.mentions("hello", platform.group("Hikers"))
    await olga.sees("The group Hikers")
