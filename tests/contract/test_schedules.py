"""A job's post, where the bot cannot speak first."""

import re

import pytest

from tests.standins.jobs import after_a_break, alter, asks, calling, is_run, obedient
from tests.standins.serving import until


@pytest.fixture
async def platform(serve):
    return await serve("wechat")


async def test_it_is_held_until_the_person_speaks_and_stops_adding_to_a_backlog(
    gateway, model, platform, ann
):
    async def comes_round(until_true):
        await gateway.stop()
        alter(gateway, "UPDATE schedules SET next_at = next_at - 3600")
        await gateway.start()
        await until(lambda: gateway.query(until_true))

    model.respond = obedient
    await gateway.start()
    asks(ann, prompt="Stretch", every="1h")
    await ann.sees("Result: Scheduled")
    await gateway.delivered()
    platform.close_windows()
    platform.expect_refusal("the window has closed")
    await comes_round("SELECT 1 FROM outbox WHERE state = 'held'")
    assert not ann.replies("Ran")

    columns = "chat_id, body, frees_slot, state, created_at"
    copy = f"INSERT INTO outbox ({columns}) SELECT {columns} FROM outbox LIMIT 1"
    alter(gateway, copy, [()] * 19)
    await comes_round("SELECT 1 FROM schedules WHERE owed > 0")
    assert sum(map(is_run, model.requests)) == 1
    ann.says("back again")
    await ann.sees("Ran: Stretch")


async def test_a_held_question_says_how_to_answer_it(gateway, model, platform, ann):
    model.respond = obedient
    fields = [{"name": "mood", "label": "Mood", "type": "text"}]
    await gateway.start()
    asks(ann, prompt=calling("ask_user", title="Diary", fields=fields), at="1h")
    await ann.sees("Result: Scheduled")
    await gateway.delivered()
    platform.close_windows()
    platform.expect_refusal("the window has closed")
    await after_a_break(gateway, days=1)
    await until(lambda: gateway.query("SELECT 1 FROM outbox WHERE state = 'held'"))
    ann.says("Will it rain?")
    card = await ann.sees("Type your answer")
    await ann.sees("You said: Will it rain?")
    ann.says(re.search(r"/answer \w+", card.text)[0] + " Calm")
    await ann.sees('{"mood": "Calm"}')
