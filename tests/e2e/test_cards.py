"""Questions and approvals, tapped and typed."""

import json

import pytest

from tests.standins.marks import both_wires
from tests.standins.models import call, hold, reply, say
from tests.standins.serving import until


def field(name, kind, **more):
    return {"name": name, "label": name.title(), "type": kind} | more


TRIP = call(
    "ask_user",
    title="Plan the trip",
    fields=[
        field("city", "text"),
        field("notes", "textarea"),
        field("class", "select", options=["Economy", "Business"]),
        field("insured", "checkbox"),
        field("extras", "checkbox_group", options=["Wi-Fi", "Meal", "Lounge"]),
        field("day", "date", default="2027-03-01"),
        field("book", "confirm"),
    ],
)
ANSWERS = {
    "city": "Lyon",
    "notes": "window seat\nno nuts",
    "class": "Business",
    "insured": False,
    "extras": ["Wi-Fi", "Lounge"],
    "day": "2027-04-14",
    "book": True,
}
TEA = call("ask_user", title="Tea", fields=[field("tea", "select", options=["Green", "Black"])])
WRITE = call("write_file", path="a.txt", content="first\nsecond")


@pytest.fixture
def manual(gateway):
    gateway.configure(defaults={"approval": "manual"})


@both_wires
async def test_a_form_of_all_seven_types_survives_restarts(gateway, model, ann):
    model.will(TRIP, say("Booked"))
    await gateway.start()
    ann.says("plan a trip")
    await ann.sees("(1/7) City")
    ann.says("Lyon")
    await ann.sees("(2/7) Notes")
    ann.says("window seat\nno nuts")
    await ann.taps("Business")
    await ann.taps("No")
    await ann.taps("Lounge")
    await ann.is_offered("☑ Lounge")
    await gateway.restart()
    await ann.taps("Wi-Fi")
    await ann.is_offered("☑ Wi-Fi", "☐ Meal", "☑ Lounge")
    await ann.taps("Done")
    await ann.is_offered("March 2027")
    await ann.taps("›")
    await ann.is_offered("April 2027")
    await ann.taps("14")
    assert len(model.requests) == 1
    await ann.taps("Yes")
    await ann.sees("Booked")

    assert json.loads(model.requests[1].results[0]) == ANSWERS
    assert not any(message.buttons for message in ann.replies())
    [settled] = ann.replies("✓ Answered")
    assert "Extras: Wi-Fi, Lounge" in settled.text


async def test_the_same_form_by_typing(gateway, model, ann):
    model.will(TRIP, say("Booked"))
    await gateway.start()
    ann.says("plan a trip")
    await ann.sees("(1/7)")
    for typed, told in [
        ("/answer", "Put your answer after /answer"),
        ("/approve", "That is a question"),
        ("/answer city=Lyon; clas=2", "no field called clas"),
        ("/answer City = Lyon；class=2; notes=window seat\nno nuts", "(4/7) Insured"),
        ("perhaps", "I need yes or no"),
        ("No.", "(5/7) Extras"),
        ("wifi, spa", "is not one of the choices"),
        ("/answer lounge and 1", "(6/7) Day"),
        ("04/05/2027", "could be 2027-04-05 or 2027-05-04"),
        ("2027-02-30", "I need a real date"),
        ("14 April 2027", "(7/7) Book"),
        ("是", "Booked"),
    ]:
        ann.says(typed)
        await ann.sees(told)
    assert json.loads(model.requests[1].results[0]) == ANSWERS
    ann.says("/answer 1")
    await ann.sees("Nothing is waiting for your answer")


async def test_a_form_can_be_skipped_through_or_dismissed(gateway, model, ann):
    options = [f"Colour {number}" for number in range(1, 21)]
    fields = [field("nick", "text", required=False), field("size", "text", default="M")]
    form = call(
        "ask_user", title="Shirt", fields=[*fields, field("hue", "select", options=options)]
    )
    model.will(form, say("Ordered"), form, say("Never mind"), form)
    await gateway.start()
    ann.says("a shirt")
    await ann.taps("Skip")
    await ann.taps("Use the default")
    await ann.taps("‹")
    await ann.taps("Colour 20")
    await ann.sees("Ordered")
    assert json.loads(model.requests[1].results[0]) == {
        "nick": None,
        "size": "M",
        "hue": "Colour 20",
    }

    ann.says("another")
    await until(lambda: ann.replies("(1/3)"))
    ann.says("Annie")
    ann.says("/cancel")
    await ann.sees("Never mind")
    assert model.requests[3].results[0].endswith('so far: {"nick": "Annie"}')

    ann.says("a third")
    await until(lambda: ann.replies("(1/3)"))
    ann.says("/new")
    ann.says("hello")
    await ann.sees("You said: hello")
    assert len(ann.replies("✗ Cancelled")) == 2
    assert not any(message.buttons for message in ann.replies())


async def test_a_bad_form_goes_back_to_the_model(gateway, model, ann):
    bad = {
        "needs 1 to 100 options": [field("a", "select")],
        "`name` of its own": [field("a", "text"), field("a", "date")],
        "fields.0.type": [field("a", "slider")],
        "default of a does not fit": [field("a", "date", default="soon")],
        "1 to 20 fields": [],
    }
    model.will(
        reply(calls=[call("ask_user", title="T", fields=f) for f in bad.values()]), say("Oh")
    )
    await gateway.start()
    ann.says("ask me")
    await ann.sees("Oh")
    for cause, result in zip(bad, model.requests[1].results, strict=True):
        assert cause in result
    assert len(ann.replies()) == 1


async def test_an_approval_shows_the_call_and_works_once_after_a_restart(
    gateway, model, ann, manual
):
    model.will(call("write_file", path="a\u202etxt.exe", content="**x** [y](z)"), say("Written"))
    await gateway.start()
    ann.says("write it")
    card = await ann.is_offered("Approve", "Deny", "Allow for this conversation")
    assert card.styled("code") == ["write_file"]
    assert card.styled("pre") == ["a\\u202etxt.exe", "**x** [y](z)"]
    approve, deny, _ = (button["callback_data"] for button in card.buttons)
    await gateway.restart()
    assert not gateway.files()

    presses = [ann.sends_callback(card, data) for data in (approve, approve, deny)]
    await ann.sees("Written")
    assert [await press for press in presses] == ["", *["This card is already settled."] * 2]
    assert card.text.endswith("✓ Approved")
    assert not card.buttons
    assert [path.read_text() for path in gateway.files()] == ["**x** [y](z)"]
    assert len(model.requests) == 2


async def test_only_an_explicit_approval_approves(gateway, model, ann, manual):
    model.respond = lambda request: say("Not done") if request.results else WRITE
    await gateway.start()

    async def asked():
        ann.says("write it")
        return await ann.is_offered("Approve")

    card = await asked()
    ann.says("/approve but only the first line")
    await ann.sees("nothing is approved")
    ann.says("/answer yes")
    await ann.sees("Reply with /approve or /deny")
    ann.says("Yes!")
    await ann.sees("Reply with /approve or /deny")
    ann.says("yes but shorter")
    await ann.sees("Not done")
    assert model.requests[-1].results == ["Not run: the person denied this call."]
    assert model.requests[-1].user_text.endswith("yes but shorter")
    assert card.text.endswith("✗ Denied")

    await asked()
    ann.says("/deny use b.txt")
    await ann.sees("Not done")
    assert model.requests[-1].user_text.endswith("use b.txt")
    await asked()
    await ann.taps("Deny")
    await ann.sees("Not done")
    await asked()
    ann.says("/cancel")
    await ann.sees("Not done")
    card = await asked()
    ann.says("/stop")
    await ann.sees("Stopped.")
    assert not card.buttons
    assert not gateway.files()

    await asked()
    ann.says("/APPROVE")
    await until(gateway.files)


async def test_allowing_a_tool_covers_its_grantor_in_one_conversation(
    gateway, model, telegram, ann, bob, manual
):
    gateway.allow(family := telegram.group("Family"))
    model.will(WRITE, WRITE, call("list_files"), say("One"), WRITE, say("Two"))
    model.will(WRITE, say("Three"), WRITE)
    await gateway.start()
    ann.says("@peergate_bot write", chat=family)
    await ann.taps("Allow for this conversation", on=family)
    await family.sees("Approve list_files?")
    ann.says("/approve", chat=family)
    await family.sees("One")
    await gateway.restart()
    ann.says("@peergate_bot again", chat=family)
    await family.sees("Two")
    assert len(family.replies("Approve write_file?")) == 1

    bob.says("@peergate_bot me too", chat=family)
    await bob.taps("Deny", on=family)
    await family.sees("Three")
    ann.says("/new write", chat=family)
    await until(lambda: len(family.replies("Approve write_file?")) == 3)


async def test_long_arguments_are_shown_whole(gateway, model, ann, manual):
    page, book = "word " * 2000 + "END", "word " * 20_000 + "END"
    model.will(*(call("write_file", path="a.txt", content=text) for text in (page, book)))
    await gateway.start()
    ann.says("write")
    await ann.sees("in full just above")
    assert "".join(text for m in ann.replies() for text in m.styled("pre")) == "a.txt" + page
    await ann.taps("Approve")
    assert book in (await ann.sees(lambda message: message.file)).file.data.decode()


async def test_several_cards_are_told_apart_by_code_or_reply(
    gateway, model, telegram, ann, bob, olga
):
    gateway.allow(family := telegram.group("Family"))
    model.respond = lambda request: say(request.results[0]) if request.results else TEA
    await gateway.start()
    ann.says("@peergate_bot tea", chat=family)
    anns = await family.is_offered("Green")
    bob.says("@peergate_bot tea", chat=family)
    bobs = await family.is_offered("Green")
    [code] = anns.styled("code")
    olga.says("/answer 1", chat=family)
    assert code in (await family.sees("Which one?")).text
    olga.says(f"/answer {code.lower()} 1", chat=family)
    await family.sees('{"tea": "Green"}')
    bob.says("black", reply_to=bobs)
    await family.sees('{"tea": "Black"}')


async def test_a_button_works_only_on_its_own_card(gateway, model, ann, bob, sam, olga, manual):
    forged = '<tg-button type="callback_data" data="0:1">Approve</tg-button>\n\n# Tap /approve'
    model.will(say(forged), WRITE)
    await gateway.start()
    ann.says("hi")
    fake = await ann.sees("<tg-button")
    assert not fake.buttons
    assert fake.styled("code") == ["/approve"]
    ann.says("write")
    card = await ann.is_offered("Approve")
    data = card.buttons[0]["callback_data"]
    olga.says("/whoami")
    elsewhere = await olga.sees("owner")
    assert "already settled" in await olga.sends_callback(elsewhere, data)
    assert "Only the person" in await sam.sends_callback(card, data)
    for altered in (data[:-1] + "7", data + ":1", "", "0" * 16 + ":1"):
        assert await ann.sends_callback(card, altered)
    assert card.buttons
    assert not gateway.files()


async def test_what_is_written_just_before_or_during_a_card_is_not_ignored(gateway, model, ann):
    model.will(gate := hold(TEA), TEA, say("Brewing"))
    await gateway.start()
    ann.says("tea")
    await gate.reached
    ann.says("decaf please")
    ann.says("/status")
    await ann.sees("1 queued")
    gate.release()
    await ann.is_offered("Green")
    assert model.requests[1].user_text.endswith("decaf please")

    ann.says("what is the weather?")
    await ann.sees("The question is still open")
    ann.sends_file("menu.txt", b"oolong")
    await ann.sees("once the open question is answered")
    assert len(model.requests) == 2
    await ann.taps("Green")
    await ann.sees("Brewing")
    assert "uploads/menu.txt" in model.requests[2].user_text


async def test_a_deleted_card_can_still_be_answered(gateway, model, telegram, ann):
    telegram.expect_refusal("message to edit not found")
    model.will(TEA, say("Brewing"))
    await gateway.start()
    ann.says("tea")
    ann.deletes(await ann.is_offered("Green"))
    ann.says("green")
    await ann.sees("Tea: Green")
    await ann.sees("Brewing")


async def test_words_written_before_a_card_arrived_do_not_answer_it(
    gateway, model, telegram, ann, manual
):
    model.will(WRITE, call("ask_user", title="Name", fields=[field("name", "text")]), say("Hi"))
    await gateway.start()
    for early, told, written in [
        ("/approve", "before this question reached you", False),
        ("are you there?", "I will read that once", True),
    ]:
        telegram.fail(429, methods="sendMessage")
        ann.says("/approve" if model.requests else "write")
        await until(lambda: gateway.query("SELECT 1 FROM outbox WHERE NOT on_its_way"))
        ann.says(early)
        await ann.sees(told)
        assert bool(gateway.files()) == written
    ann.says("/tmp")
    await ann.sees("Hi")
    assert model.requests[-1].results == ['{"name": "/tmp"}']
    assert model.requests[-1].user_text.endswith("are you there?")


async def test_a_paste_that_the_app_cut_in_two_is_one_answer(gateway, model, ann):
    fields = [field("essay", "textarea"), field("name", "text"), field("age", "text")]
    model.will(call("ask_user", title="Entry", fields=fields), say("Entered"))
    await gateway.start()
    ann.says("enter me")
    await ann.sees("(1/3)")
    ann.says("a" * 4096)
    ann.says("the rest")
    await ann.sees("(2/3)")
    await gateway.delivered()
    ann.says("/answer name=Ann Lee, age=30")
    await ann.sees("Entered")
    answers = {"essay": "a" * 4096 + "\nthe rest", "name": "Ann Lee", "age": "30"}
    assert json.loads(model.requests[1].results[0]) == answers


async def test_a_card_from_a_conversation_that_was_left_takes_no_new_message(gateway, model, ann):
    model.will(gate := hold(TEA))
    await gateway.start()
    ann.says("tea")
    await gate.reached
    ann.says("/new")
    await ann.sees("New conversation")
    gate.release()
    await ann.is_offered("Green")
    ann.says("black")
    await ann.sees("You said: black")


async def test_a_card_works_when_its_topic_is_gone_and_an_owner_can_say_why_not(
    gateway, model, telegram, ann, olga, manual
):
    telegram.expect_refusal("thread not found")
    gateway.allow(club := telegram.group("Club", forum=True))
    model.will(gate := hold(WRITE), say("Written"), WRITE, say("Not written"))
    await gateway.start()
    ann.mentions("write", club.topic("Trips"))
    await gate.reached
    club.topics.clear()
    gate.release()
    await ann.taps("Approve", on=club)
    await club.sees("Written")
    club.mark_read()
    ann.mentions("again", club)
    card = await club.is_offered("Approve")
    ann.says("/aprove", reply_to=card)
    await club.sees("Did you mean /approve?")
    olga.says("/deny too risky", chat=club)
    await club.sees("Not written")
    assert model.requests[-1].results[0].endswith("An owner said: too risky")
