"""People talk to the bot on Telegram."""

from tests.standins.marks import both_wires
from tests.standins.models import call, hold, say
from tests.standins.serving import until


@both_wires
async def test_each_person_has_a_conversation_that_outlives_the_process(gateway, model, ann, bob):
    gateway.env["TZ"] = "Etc/GMT+12"
    await gateway.start()
    ann.says("my locker code is 4711")
    await ann.sees("You said: my locker code is 4711")
    bob.says("hello")
    await bob.sees("You said: hello")
    gateway.env["TZ"] = "Etc/GMT-14"  # 26 hours ahead, so the date has changed too
    await gateway.restart()
    ann.says("what was it?")
    await ann.sees("You said: what was it?")

    first, bobs, second = model.requests
    assert "4711" not in bobs.text
    assert "Ann" not in bobs.text
    assert second.extends(first)
    assert second.cached_tokens == first.tokens
    assert len(ann.replies()) == 2


async def test_a_reply_streams_as_a_draft_and_arrives_once(gateway, model, ann):
    thinking, writing = hold(call("list_files")), hold(say(["**Hel", "lo** there"]), 1)
    model.will(thinking, writing)
    await gateway.start()
    ann.says("hi")
    await until(lambda: "typing" in ann.chat.actions)
    thinking.release()
    assert (await ann.sees_draft("Hel")).text == "Hel"
    writing.release()
    reply = await ann.sees("Hello there")
    assert reply.styled("bold") == ["Hello"]
    assert ann.replies() == [reply]


async def test_a_further_message_joins_the_running_turn(gateway, model, telegram, ann):
    gate = hold(call("list_files"))
    model.will(gate, say("Both done"))
    await gateway.start()
    ann.says("book a table")
    await gate.reached
    ann.says("for four")
    ann.says("/status")
    await ann.sees("Now: working, 1 queued")
    gate.release()
    await ann.sees("Both done")
    assert len(model.requests) == 2
    assert model.requests[1].user_text.endswith("for four")


async def test_a_message_during_the_last_step_gets_a_turn_of_its_own(gateway, model, ann):
    gate = hold(say("One"))
    model.will(gate)
    await gateway.start()
    ann.says("first")
    await gate.reached
    ann.says("second")
    ann.says("/whoami")
    await ann.sees("telegram:7")
    gate.release()
    await ann.sees("You said: second")
    assert [m.text for m in ann.replies()][1:] == ["One", "You said: second"]


async def test_stop_ends_the_turn_at_once_and_the_chat_goes_on(gateway, model, ann):
    first, second = hold(say("A long story"), 1), hold(say("Another story"), 1)
    model.will(first, second)
    await gateway.start()
    ann.says("tell me a story")
    await first.reached
    ann.says("/stop")
    await ann.sees("Stopped.")
    await until(lambda: first.abandoned)

    ann.says("a different one")
    await ann.sees_draft("Ano")
    ann.stops_draft()
    await ann.sees("Stopped.")
    await until(lambda: second.abandoned)

    ann.says("/stop")
    await ann.sees("nothing of yours to stop")
    ann.says("hello")
    await ann.sees("You said: hello")
    assert not ann.replies("story")


async def test_a_slow_turn_holds_up_nobody_else(gateway, model, ann, bob):
    model.will(gate := hold(say("At last")))
    await gateway.start()
    ann.says("slow")
    await gate.reached
    bob.says("quick")
    await bob.sees("You said: quick")
    gate.release()
    await ann.sees("At last")


async def test_repeats_and_edits_are_not_answered_again(gateway, model, telegram, ann):
    await gateway.start()
    message = ann.says("once")
    await ann.sees("You said: once")
    telegram.push(message.update)
    ann.edits(message, "twice")
    await gateway.restart()
    telegram.push(message.update)
    ann.says("next")
    await ann.sees("You said: next")
    assert len(model.requests) == len(ann.replies()) == 2


async def test_quotes_links_and_forwards_reach_the_model(gateway, model, ann):
    model.will(say("Paris is big. Lyon is not."))
    await gateway.start()
    ann.says("cities?")
    answer = await ann.sees("Paris")
    ann.says("really?", reply_to=answer, quote="Lyon is not")
    await ann.sees("You said: really?")
    assert '[In reply to "you":]\n> Lyon is not\nreally?' in model.requests[-1].user_text

    link = {"type": "text_link", "offset": 3, "length": 4, "url": "https://example.org/a"}
    ann.says("😀 this one", entities=[link])
    await ann.sees("😀 this (https://example.org/a) one")

    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Eve"}
    ann.says("/new", forward_origin=origin)
    await ann.sees("You said: [forwarded] /new")
    assert "cities?" in model.requests[-1].text


async def test_an_update_that_makes_no_sense_affects_nobody_else(gateway, telegram, ann, bob):
    await gateway.start()
    ann.says("hi", photo="not a list")
    telegram.push({"message": {"chat": 5}})
    telegram.push({"callback_query": {"id": 1}})
    ann.says("", dice={"emoji": "🎲", "value": 3})
    bob.says("still here \ud83d\0?")
    await ann.sees("I cannot read that kind of message")
    await ann.sees("I cannot read that kind of message")
    await bob.sees("You said: still here \ufffd?")
    await until(lambda: not telegram.updates.pending)


async def test_the_bot_speaks_each_persons_language(gateway, telegram, ann):
    mei = telegram.person(8, "Mei", language="zh-hans")
    await gateway.start()
    mei.says("/new")
    ann.says("/new")
    await mei.sees("新")
    await ann.sees("New conversation started.")
    await until(lambda: len(telegram.commands) == 2)
    english, chinese = telegram.commands[""], telegram.commands["zh"]
    assert english.keys() == chinese.keys() >= {"new", "model", "workspace", "role", "approve"}
    ann.says("/start")
    listed = (await ann.sees("/help")).text
    assert all(f"/{name} – {text}" in listed for name, text in english.items())


async def test_commands_as_people_type_them(gateway, model, ann):
    await gateway.start()
    for typed in ("/WhoAmI", "／ｗｈｏａｍｉ", "/whoami@Peergate_Bot", "  /whoami \n"):
        ann.says(typed)
        await ann.sees("Rights: member")
    ann.says("/stauts")
    await ann.sees("Did you mean /status?")
    ann.says("/frobnicate now")
    await ann.sees("I have no command /frobnicate")
    assert not model.requests
    ann.says("/etc/hosts is missing")
    await ann.sees("You said: /etc/hosts is missing")


async def test_one_person_can_queue_fifty_messages(gateway, model, ann, bob):
    model.will(gate := hold(say("Caught up")))
    await gateway.start()
    ann.says("note 1")
    await gate.reached
    for number in range(2, 60):
        ann.says(f"note {number}")
    await ann.sees("You have 50 unanswered messages, so I did not take “note 51”")
    bob.says("hello")
    await bob.sees("You said: hello")
    gate.release()
    await ann.sees("You said: note 50")
    assert all(f"note {number}\n" in model.requests[-1].text for number in range(1, 50))
    assert len(ann.replies("unanswered")) == 1
    ann.says("note 51")
    await ann.sees("You said: note 51")
