"""What is particular to QQ: reply windows, refusals and streams."""

import re

import pytest

from channels.events import Chat
from channels.markdown.parse import parse
from channels.outgoing import Attempt, Outgoing, Stub
from channels.qq import QQSettings
from channels.qq.render import Markdown
from tests.e2e.test_cards import WRITE
from tests.standins.models import call, hold, reply, say
from tests.standins.serving import until


@pytest.fixture
async def platform(serve):
    return await serve("qq")


def pages(count):
    """A reply that takes this many messages."""
    return "\n\n".join(f"Page {number} " + "字" * 1000 for number in range(1, count + 1))


def pages_in(chat):
    return [int(number) for m in chat.replies() for number in re.findall(r"Page (\d+)", m.text)]


async def held(gateway):
    await until(lambda: gateway.query("SELECT 1 FROM outbox WHERE state = 'held'"))


async def test_replies_count_up_and_the_rest_go_proactively(gateway, model, ann):
    model.will(say(pages(6)))
    await gateway.start()
    asked = ann.says("go")
    await ann.sees("Page 6")
    replies = [(asked.id, number) for number in (1, 2, 3)]
    assert [(m.answers, m.msg_seq) for m in ann.replies()] == [*replies, *[(None, None)] * 3]


async def test_the_count_survives_a_kill(gateway, model, ann):
    model.will(reply("Looking", calls=[call("list_files")]), gate := hold(say("Found it")))
    await gateway.start()
    asked = ann.says("go")
    await ann.sees("Looking")
    await gate.reached
    model.will(say("Found it"))
    await gateway.restart()
    await ann.sees("Found it")
    assert [(m.answers, m.msg_seq) for m in ann.replies()] == [(asked.id, 1), (asked.id, 2)]


async def test_what_a_group_cannot_take_waits_for_its_next_mention(
    gateway, model, platform, family, ann, bob
):
    platform.expect_refusal("40034105")
    model.will(say(pages(7)))
    await gateway.start()
    ann.mentions("go", family)
    await held(gateway)
    assert pages_in(family) == [1, 2, 3, 4]
    await family.sees("There is more")
    await gateway.restart()
    again = bob.mentions("and then?", family)
    await family.sees("You said: and then?")
    assert pages_in(family) == [1, 2, 3, 4, 5, 6, 7]
    assert [(m.answers, m.msg_seq) for m in family.replies()[5:]] == [
        (again.id, number) for number in (1, 2, 3, 4)
    ]


async def test_a_late_answer_goes_proactively_or_once_that_is_allowed(
    gateway, model, platform, family, ann, bob
):
    platform.expect_refusal("40034005", "40034105")
    model.will(gate := hold(say("Late")), gate)
    await gateway.start()
    ann.says("take your time")
    bob.mentions("take your time", family)
    await until(lambda: gate.arrivals == 2)
    platform.skip(minutes=61)
    gate.release()
    assert (await ann.sees("Late")).answers is None
    await held(gateway)
    assert not family.replies()
    bob.allows_proactive(family)
    await family.sees("Late")
    assert len(model.requests) == 2


async def test_a_press_opens_a_new_window_and_is_told_its_result(
    gateway, model, platform, family, ann, bob
):
    model.will(WRITE, say("Written"))
    await gateway.start(defaults={"approval": "manual"})
    ann.mentions("write it", family)
    card = await family.is_offered("Approve", "Deny", "Always")
    platform.skip(minutes=30)
    assert await bob.presses("Approve", card) == "没有权限"
    assert await ann.presses("Approve", card) == ""
    assert (await family.sees("Written")).answers.startswith("INTERACTION_CREATE:")
    assert await ann.presses("Deny", card) == "重复操作"


async def test_a_number_that_another_program_used_loses_no_reply(gateway, model, platform, ann):
    platform.expect_refusal("40054005")
    model.will(gate := hold(say("Still here")))
    await gateway.start()
    ann.chat.spend({"msg_id": ann.says("hello").id, "msg_seq": 1})
    gate.release()
    assert (await ann.sees("Still here")).answers is None


async def test_a_message_under_review_is_not_sent_again(gateway, platform, ann):
    await gateway.start()
    platform.answer_next(202, 304024)
    ann.says("/whoami")
    ann.says("hello")
    await ann.sees("You said: hello")
    assert len(ann.replies()) == 1
    assert not re.search("WARNING|ERROR", gateway.output)


async def test_refused_buttons_markdown_and_links_each_give_way(gateway, model, platform, ann, bob):
    platform.expect_refusal("305007", "40034011", "40054010")
    ann.chat.takes_buttons = bob.chat.takes_markdown = bob.chat.takes_links = False
    choice = {"name": "tea", "label": "Tea", "type": "select", "options": ["Green", "Black"]}
    model.will(call("ask_user", title="Order", fields=[choice]))
    model.will(say("**See** [this](https://example.org/a)"))
    await gateway.start()
    ann.says("tea")
    assert not (await ann.sees("2. Black")).labels
    bob.says("a link")
    await bob.sees("See this (https：//example．org/a)")


async def test_a_person_who_removed_the_bot_holds_up_nobody(gateway, platform, ann, bob):
    platform.expect_refusal("40054004")
    await gateway.start()
    ann.chat.has_bot = False
    ann.says("bye")
    await until(lambda: "undeliverable" in gateway.output)
    await bob.says("hello").answered_in.sees("You said: hello")
    assert len(platform.refusals) == 1


async def test_a_stream_costs_one_reply_and_groups_get_none(gateway, model, family, ann):
    model.will(gate := hold(say(["Once upon a ", "time\n\n" + pages(2)]), 1))
    await gateway.start()
    ann.says("a story")
    assert (await ann.sees_draft("Once upon")).streaming
    gate.release()
    await ann.sees("Page 2")
    assert [(m.msg_seq, m.streaming) for m in ann.replies()] == [(1, False), (2, False)]
    assert pages_in(ann) == [1, 2]
    assert (await ann.mentions("hello", family).answered_in.sees("hello")).frame == -1


async def test_a_stream_goes_on_after_a_lost_answer(gateway, model, platform, ann):
    model.will(hold(say(["Once ", "upon"]), 1), gate := hold(say(["Once upon a ", "time"]), 1))
    await gateway.start()
    ann.says("a story")
    await ann.sees_draft("Once")
    await until(lambda: gateway.query("SELECT 1 FROM slots"))
    platform.lose_answer()
    await gateway.restart()
    await ann.sees_draft("Once upon a")
    gate.release()
    await ann.sees("Once upon a time")
    await gateway.delivered()
    assert [(m.frame, m.streaming) for m in ann.replies()] == [(2, False)]


async def test_every_try_at_starting_a_stream_uses_the_same_reply(platform, ann):
    platform.expect_refusal("40034011")
    stub = Stub(f"msg_id {ann.says('a story').id}", 1)
    chat, first = Chat(ann.id), Outgoing(parse("Once"), Markdown(), attempt=Attempt(stub=stub))
    qq = QQSettings(**platform.settings()).open(notes=None)
    try:
        ann.chat.takes_markdown = False
        handle = await qq.stream(chat, None, first)  # with no handle, the next try takes a reply
        ann.chat.takes_markdown = True
        await qq.stream(chat, handle, Outgoing(parse("Once upon"), Markdown()))
    finally:
        await qq.close()
    assert [(m.text, m.msg_seq, m.frame) for m in ann.replies()] == [("Once upon", 1, 0)]


async def test_a_stream_that_cannot_start_leaves_replies_for_the_answer(
    gateway, model, platform, ann
):
    platform.expect_refusal("40034011")
    ann.chat.takes_markdown = ann.chat.takes_proactive = False
    model.will(gate := hold(say(["Once upon a ", "time"]), 1))
    await gateway.start()
    asked = ann.says("a story")
    await until(lambda: platform.refusals)
    gate.release()
    answer = await ann.sees()
    assert (answer.text, answer.answers) == ("Once upon a time", asked.id)


async def test_a_stream_that_ran_into_the_second_message_is_not_sent_again(gateway, model, ann):
    model.will(gate := hold(say([pages(1) + "\n\nAnd then ", "字" * 1000 + " THE END"]), 1))
    await gateway.start()
    ann.says("a story")
    await ann.sees_draft("And then")
    gate.release()
    assert (await ann.sees("THE END")).text.startswith("And then")
    assert pages_in(ann) == [1]
    assert not any(message.streaming for message in ann.replies())


async def test_a_stream_is_ended_when_the_answer_changes_after_a_kill(gateway, model, ann):
    model.will(hold(say(["Once upon a ", "time"]), 1), say("Long ago"))
    await gateway.start()
    ann.says("a story")
    await ann.sees_draft("Once upon")
    await until(lambda: gateway.query("SELECT 1 FROM slots"))
    await gateway.restart()
    await ann.sees("Long ago")
    shown = [(m.text, m.streaming) for m in ann.replies()]
    assert shown == [("Once upon a", False), ("Long ago", False)]


async def test_an_answer_that_outlives_its_stream_arrives_whole(gateway, model, platform, ann):
    platform.expect_refusal("40034020")
    model.will(gate := hold(say(["Once upon a ", "time"]), 1))
    await gateway.start()
    ann.says("a story")
    await ann.sees_draft("Once upon")
    platform.skip(minutes=11)
    gate.release()
    assert (await ann.sees("Once upon a time")).msg_seq == 2
