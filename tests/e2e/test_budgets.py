"""What calls cost, and the budgets that hold them."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.standins.agents import cast
from tests.standins.models import call, cut_off, hold, raw, reply, say
from tests.standins.serving import until
from tests.standins.workflows import Caller, route, step

DOLLAR_A_MILLION = {"main/chat": {"input": 1, "output": 1}}
STOPPED = "I stopped, because"


def using(tokens, text="Done", cached=0):
    """A reply that the provider bills at this many tokens, ten of them output."""
    usage = {"prompt_tokens": tokens - 10, "completion_tokens": 10}
    usage["prompt_tokens_details"] = {"cached_tokens": cached}
    choice = {"index": 0, "delta": {"content": text}, "finish_reason": "stop"}
    return raw(f"data: {json.dumps({'choices': [choice], 'usage': usage})}\n\ndata: [DONE]\n\n")


@pytest.fixture
def start(gateway, olga):
    async def with_owner(**changes):
        await gateway.start(**changes)
        await answer(olga, "/whoami", "owner")  # or Telegram would not let the bot write to her

    return with_owner


@pytest.fixture
def spends(model):
    async def spend(person, tokens, chat=None):
        model.will(using(tokens))
        person.mentions("Work", chat) if chat else person.says("Work")
        await (chat or person).sees("Done")

    return spend


@pytest.fixture
def is_stopped(model):
    async def check(person, chat=None):
        before = len(model.requests)
        person.mentions("More", chat) if chat else person.says("More")
        told = await (chat or person).sees(STOPPED)
        assert len(model.requests) == before
        return told.text

    return check


async def answer(person, command, match):
    person.says(command)
    return (await person.sees(match)).text


def calls_by_model(gateway):
    own = "SELECT model, sum(calls) FROM spending WHERE peer_id * person_id != 0 GROUP BY 1"
    return dict(gateway.query(own))


def a_day_passes(gateway, days=1):
    earlier = f"{datetime.now(UTC) - timedelta(days):%Y%m%d}"
    gateway.alter(f"UPDATE spending SET day = {earlier}")
    gateway.alter(f"UPDATE budget_marks SET last_day = {earlier}")
    gateway.alter(
        "UPDATE cards SET body = replace(body, ?, '2020-01-01')",
        [(f"{datetime.now(UTC):%Y-%m-%d}",)],
    )


async def test_anyone_gets_two_dollars_a_day_and_an_owner_can_raise_it(
    gateway, start, telegram, spends, is_stopped, olga, ann, sam
):
    second_owner = telegram.person(2, "Otto")
    gateway.channel["allow"].append("*")
    gateway.channel["owners"].append("2")
    await start(models=DOLLAR_A_MILLION)
    await answer(second_owner, "/whoami", "owner")
    await spends(ann, 9_000_000)  # she is listed by name
    await spends(ann, 100)
    await spends(sam, 1_500_000)
    assert not sam.replies("Warning")
    await spends(sam, 200_000)
    await spends(sam, 400_000)
    [warning] = sam.replies("Warning")
    assert "your daily budget is nearly used up (85% of $2.00)" in warning.text
    assert "(105% of $2.00)" in (told := await is_stopped(sam))
    assert "The owners have been asked" in told

    await answer(sam, "/new", "New conversation")
    sam.says("/forget")
    await sam.taps("Erase everything")
    await sam.sees("Usage totals and access stay")
    await answer(sam, "/timezone Asia/Tokyo", "Tokyo")
    await answer(sam, "/budget telegram:99 $50", "Only an owner")
    await gateway.restart()
    assert "09:00 (Asia/Tokyo)" in await is_stopped(sam)
    [card] = olga.replies("Used up: the daily budget of Sam (telegram:99)")
    await olga.taps("Raise to $4.00", card)
    await olga.sees("52% of $4.00")
    await sam.sees("An owner has raised your daily budget")
    await second_owner.sees(lambda copy: "Olga" in copy.text and not copy.labels)

    await spends(sam, 2_000_000)
    await sam.sees("has just run out")
    await is_stopped(sam)
    await olga.is_offered("Raise to $8.00")
    await gateway.delivered()
    a_day_passes(gateway)
    await olga.taps("No limit today")
    await olga.sees("a day or month that is over")
    await spends(sam, 2_000_000)
    assert "100% of $2.00" in await is_stopped(sam)
    assert not ann.replies("Warning")


async def test_a_guest_gets_five_million_tokens_where_the_price_is_unknown(
    gateway, start, telegram, model, spends, is_stopped, olga, ann, sam
):
    group = telegram.group("Team")
    gateway.allow(group)
    await start(defaults={"transcription_model": "main/whisper"})
    await spends(ann, 123_456)
    await spends(sam, 4_999_000, group)
    await group.sees("the daily budget of Sam is nearly used up.")
    await spends(sam, 1000, group)
    await is_stopped(sam, group)
    await spends(ann, 1000, group)
    await olga.sees("100% of $2.00, or 5,000,000 tokens where the price is unknown")

    for person in (ann, olga):  # not even an owner sees more than the group's here
        person.says("/usage", group)
        shown = (await group.sees("This group's usage")).text
        assert "cost unknown; 5,001,000 tokens" in shown
        assert not any(word in shown for word in ("$2.00", "123,456", "124,456", "Sam"))
    own = await answer(ann, "/usage", "Your usage")
    assert "main/chat: cost unknown; 124,456 tokens" in own
    assert "Everyone" not in own
    await answer(ann, "/usage telegram:99", "Only an owner")
    everyone = await answer(olga, "/usage", "Everyone's usage")
    assert "Sam (telegram:99): cost unknown; 5,000,000 tokens" in everyone
    assert f"telegram:{group.id}: cost unknown; 5,001,000 tokens" in everyone
    assert "Budget, daily: 100%" in await answer(olga, "/usage telegram:99", "Sam (telegram:99)\n")

    await answer(olga, "/budget telegram:99 3", "7,500,000 tokens")
    await group.sees("An owner has raised")
    await spends(sam, 1000, group)


async def test_budgets_for_people_peers_and_everyone(
    gateway, start, telegram, spends, is_stopped, olga, ann, bob
):
    group = telegram.group("Team")
    gateway.allow(group)
    budgets = {
        "person": {"daily_tokens": "1M"},
        "people": {"telegram:8": {"daily_tokens": "unlimited"}},
        "peers": {f"telegram:{group.id}": {"monthly_dollars": "$0.50", "daily_dollars": 5}},
        "total": {"monthly_dollars": 10},
    }
    await start(models=DOLLAR_A_MILLION, budgets=budgets)
    await spends(ann, 600_000, group)
    assert "this chat's monthly budget is used up (120% of $0.50)" in await is_stopped(bob, group)
    await spends(ann, 400_000)
    assert "your daily budget is used up (100% of 1,000,000 tokens)" in await is_stopped(ann)

    for command, said in [
        ("/budget", "say whose"),
        ("/budget telegram:7 lots", "say whose"),
        ("/budget telegram:7 -5", "say whose"),
        ("/budget telegram:404 5", "no person or group"),
        ("/budget telegram:7 $5", "No such budget"),
        (f"/budget telegram:{group.id} $7", "Several budgets fit"),
        ("/budget telegram:7 5", "below the configured 1,000,000 tokens"),
        (f"/budget telegram:{group.id} monthly $0.55", "still used up"),
        (f"/budget telegram:{group.id}  Monthly to ＄1", "60% of $1.00"),
        ("/budget telegram:7 1,500,000 tokens", "66% of 1,500,000 tokens"),
    ]:
        await answer(olga, command, said)
    await spends(bob, 1000, group)
    await spends(ann, 1000)
    assert not any(card.labels for card in olga.replies("Used up"))

    await spends(bob, 8_000_000)
    await olga.sees("the overall monthly budget is at 90% of $10.00")
    await spends(bob, 1_000_000)
    for person in (ann, bob):
        assert "the bot's overall monthly budget is used up." in await is_stopped(person)
    assert not bob.replies("$")
    assert "You can raise it" in await is_stopped(olga)
    [card] = olga.replies("Used up: the overall")
    await olga.taps("No limit this month", card)
    for person in (ann, bob):
        await person.sees("raised the bot's overall monthly budget")
    await spends(bob, 50_000_000)


async def test_every_call_is_counted(gateway, start, model, is_stopped, ann):
    prices = {"input": 2, "output": 1000, "cached": 0.5}
    await start(
        models={"main/chat": prices, "main/whisper": {"audio_minute": 0.06}},
        defaults={"flash_model": "main/other", "transcription_model": "main/whisper"},
        budgets={"person": {"daily_dollars": 3}},
    )
    model.will(using(1_000_010, cached=800_000))
    await answer(ann, "Hello", "Done")
    shown = await answer(ann, "/usage", "Your usage")
    assert "Today: $0.81; tokens 1,000,000 in (800,000 cached), 10 out; calls 1" in shown
    await answer(ann, "/new", "New conversation")

    model.will(cut_off(say("Half of it")), call("list_files", path="."), say("Listed"))
    await answer(ann, "Try", "Listed")
    model.will(held := hold(say("Never finished"), after_chunks=1))
    ann.says("Go")
    await held.reached
    ann.says("/stop")
    await until(lambda: calls_by_model(gateway) == {"main/chat": 5})
    model.hears = lambda data: "Spoken"
    ann.sends_voice(bytes(30_000))
    await ann.sees("You said")
    assert "main/whisper: $0.01;" in await answer(ann, "/usage", "Your usage")  # by its size
    model.hears = lambda data: {"text": "Spoken", "usage": {"type": "duration", "seconds": 90}}
    ann.sends_voice(b"OggS")
    await ann.sees("You said")
    model.will(using(300_000, "Notes"))
    ann.says("/compact")
    await until(lambda: "main/other" in calls_by_model(gateway))
    assert calls_by_model(gateway) == {"main/chat": 7, "main/other": 1, "main/whisper": 2}
    shown = await answer(ann, "/usage", "Your usage")
    assert "main/whisper: $0.10;" in shown
    assert "plus the unknown cost of 300,000 tokens" in shown

    # A model with no price cannot get round a budget of money.
    assert "of $3.00, or 300,000 tokens where the price is unknown" in await is_stopped(ann)
    assert "It starts again at" in await answer(ann, "/compact", STOPPED)
    ann.sends_voice(b"OggS")
    await ann.sees("did not transcribe")
    assert calls_by_model(gateway)["main/whisper"] == 2


async def test_a_turn_stops_between_its_steps(start, model, ann):
    model.respond = lambda request: call("list_files", path=".")
    await start(budgets={"peer": {"daily_tokens": 5000}})
    ann.says("Loop")
    await ann.sees("this chat's daily budget is used up")
    *before, last = (request.tokens + 4 for request in model.requests)
    assert sum(before) < 5000 <= sum(before) + last


async def test_linking_resets_no_budget(
    gateway, start, telegram, spends, is_stopped, ann, bob, sam
):
    async def links(first, second):
        first.says("/link")
        second.says((await first.sees("other account")).code[0])
        await first.taps("Approve")
        await second.sees("You are now")

    gateway.channel["allow"] = ["*"]
    await start(models=DOLLAR_A_MILLION)
    await spends(sam, 1_000_000)
    await links(bob, sam)
    await spends(bob, 1_000_000)
    await is_stopped(sam)
    await answer(sam, "/unlink", "is unlinked")
    for person in (sam, bob):
        assert "100% of" in await is_stopped(person)
    await links(ann, sam)
    assert "100% of" in await is_stopped(sam)


async def test_a_small_window_is_summarised_before_it_fills(start, model, ann):
    model.respond = lambda request: say("Noted")
    model.window = 4 * 6000
    await start(models={"main/chat": {"window": 6000}})
    for _ in range(8):
        await answer(ann, "x" * 3000, "Noted")
    assert ann.replies("I go on from a summary")


async def test_a_child_spends_its_persons_budget(gateway, start, model, olga, ann, sam):
    gateway.channel["allow"].append("*")
    cast(model, chat=[call("spawn_agent", task="Dig")], child=lambda request: using(900_000))
    await start(budgets={"person": {"daily_tokens": 900_000}}, delegation={"at_once": 8})
    await answer(ann, "Delegate", STOPPED)
    assert len(model.requests) == 2
    await olga.sees("Used up: the daily budget of Ann")

    # A newcomer's many children do not all start on the strength of one look at the budget.
    gate = hold(using(900_000))
    many = reply(calls=[call("spawn_agent", task="Dig") for _ in range(8)])
    cast(model, chat=[many], child=lambda request: gate)
    sam.says("Delegate")
    running = "SELECT 1 FROM turns WHERE state = 'running'"
    await until(lambda: gate.arrivals >= 2 and len(gateway.query(running)) == 8)
    gate.release()
    await sam.sees(STOPPED)
    assert gate.arrivals == 2


async def test_the_owners_hear_of_a_workflows_budget(gateway, start, model, olga):
    caller = Caller(gateway)
    flow = {"trigger": route("/go"), "steps": [step("one", "First"), step("two", "Second")]}
    model.will(using(1000))
    await start(
        workflows={"triage": flow}, budgets={"people": {"workflow:triage": {"daily_tokens": 1000}}}
    )
    await caller.asks("/go", data=b"{}")
    await olga.sees("the daily budget of workflow:triage is at 100%")
    await olga.taps("Raise to 2,000 tokens")
    await olga.sees("50% of 2,000 tokens")
    assert len(model.requests) == 1
