"""What the bot says arrives whole, in order and well formed, whatever Telegram does."""

import asyncio
import re
from unittest.mock import AsyncMock, Mock

import pytest

from channels.errors import Unavailable
from channels.telegram import TelegramSettings
from tests.standins.models import call, reply, say
from tests.standins.serving import until
from tests.standins.telegram.limits import Limits

TABLE = "| Tea | Price |\n|---|--:|\n| Green | 3 |\n| 乌龙 | 12 |"


def numbers(messages):
    return [int(n) for message in messages for n in re.findall(r"w(\d+)", message.text)]


async def test_markdown_of_any_length_arrives_whole(gateway, model, ann):
    words = (f"w{number}" for number in range(10**6))

    def some(count, between=" "):
        return between.join(next(words) for _ in range(count))

    parts = [
        f"**{some(1500)}**",
        f"```python\n{some(1500, chr(10))}\n```",
        " ".join(f"😀[{some(1)}](https://example.org/{n}) `{some(1)}`" for n in range(300)),
        "\n".join(f"- {some(3)}" for _ in range(400)),
        f"> {some(900)}",
    ]
    count = int(next(words)[1:])
    model.will(say("\n\n".join([*parts, "List<String> & 1 < 2. THE END"])))
    await gateway.start()
    ann.says("go")
    await ann.sees("List<String> & 1 < 2. THE END")
    assert numbers(ann.replies()) == list(range(count))
    for kind, first, last in [("bold", 0, 1500), ("pre", 1500, 3000)]:
        styled = " ".join("".join(message.styled(kind)) for message in ann.replies())
        assert styled.split() == [f"w{number}" for number in range(first, last)]


async def test_refused_markup_degrades_step_by_step(gateway, model, telegram, ann):
    model.respond = lambda _: say(f"# Menu\n\n{TABLE}\n\n[More](https://example.org/m)")
    await gateway.start()
    ann.says("rich")
    assert (await ann.sees("Menu")).styled("table") == ["Tea\tPrice\nGreen\t3\n乌龙\t12"]

    telegram.fail(404, methods="sendRichMessage", times=2)
    ann.says("classic")
    message = await ann.sees("Menu")
    assert message.styled("bold") == ["Menu"]
    assert message.styled("pre") == ["Tea    Price\n─────  ─────\nGreen      3\n乌龙      12"]
    assert telegram.called("sendMessage")[-1]["link_preview_options"] == {"is_disabled": True}

    telegram.fail(400, description="can't parse entities", methods="sendMessage")
    ann.says("plain")
    message = await ann.sees("More (https://example.org/m)")
    assert not message.entities


async def test_order_holds_through_429s_and_outages(gateway, model, telegram, ann):
    model.will(*(reply(f"w{n}", calls=[call("list_files")]) for n in range(5)), say("w5"))
    await gateway.start()
    telegram.fail(429, retry_after=1)
    telegram.bad_gateway(times=2)
    telegram.fail(500)
    ann.says("go")
    await ann.sees("w5")
    assert numbers(ann.replies()) == list(range(6))
    assert len(telegram.injected) == 4


async def test_a_half_sent_reply_is_finished_after_a_restart(gateway, model, telegram, ann):
    model.will(say(" ".join(f"w{number}" for number in range(3000))))
    await gateway.start()
    outage = telegram.bad_gateway(times=10**6, after=2)
    ann.says("go")
    await until(lambda: outage.hits)
    gateway.kill()
    outage.end()
    assert len(ann.replies()) == 2
    await gateway.start()
    await ann.sees("w2999")
    assert numbers(ann.replies()) == list(range(3000))
    assert len(model.requests) == 1


async def test_an_undeliverable_message_is_listed_and_replayed(gateway, model, telegram, ann, bob):
    await gateway.start()
    telegram.fail(403, description="bot was blocked by the user")
    ann.says("one")
    await until(lambda: "undeliverable" in gateway.output)
    ann.says("two")
    await ann.sees("You said: two")
    assert re.search(r"telegram:7 .*blocked by the user", (await gateway.cli("outbox")).stdout)
    assert (await gateway.cli("outbox", "replay", "999")).status == 1
    await gateway.cli("outbox", "replay")
    await ann.sees("You said: one")

    write, send = call("write_file", path="a.txt", content="x"), call("send_file", path="a.txt")
    model.will(reply(calls=[write, send]), say("Sent"))
    telegram.fail(400, methods="sendDocument")
    bob.says("send it")
    await bob.sees("The platform refused the file a.txt")


async def test_a_poll_that_stays_silent_is_given_up(telegram, monkeypatch):
    monkeypatch.setattr("channels.telegram.channel._DEAD_AFTER", 0.2)
    inbox = Mock(accept=AsyncMock(return_value=[]))
    channel = TelegramSettings(**telegram.settings()).open(None)
    with pytest.raises(Unavailable):
        await asyncio.wait_for(channel.run(inbox, []), 20)
    await channel.close()


async def test_a_broken_link_shows_in_ready_and_mends_itself(gateway, model, telegram, ann):
    model.will(call("schedule", prompt="Stretch", at="1h"))
    await gateway.start()
    ann.says("remind me")
    await ann.sees("You said")
    assert (await gateway.get("/ready")).status == 200
    outage = telegram.bad_gateway(methods="getUpdates", times=10**6)
    await until(lambda: "telegram is down" in gateway.output)
    status, body = await gateway.get("/ready")
    assert (status, '"channel telegram": false' in body) == (503, True)
    assert (await gateway.get("/healthz")).status == 200
    gateway.alter("UPDATE schedules SET next_at = next_at - 3600")
    await gateway.reload(defaults={"timezone": "Asia/Tokyo"})  # which has the timer look again
    await ann.sees("You said: Stretch")
    ann.says("anyone?")
    outage.end()
    await ann.sees("You said: anyone?")
    assert (await gateway.get("/ready")).status == 200


async def test_long_replies_take_turns_within_telegrams_limits(gateway, model, telegram, ann, bob):
    model.will(say(" ".join(f"w{number}" for number in range(2500))))
    await gateway.start()
    telegram.limits = Limits()
    ann.says("go")
    await until(lambda: telegram.limits.refused)
    bob.says("me too")
    await bob.sees("You said: me too")
    await ann.sees("w2499")
    assert numbers(ann.replies()) == list(range(2500))
    assert len(ann.replies()) == 4
    assert telegram.limits.refused == {"message": 1}
