"""The stand-ins against the real SDKs: valid calls work, and invalid ones are refused."""

import asyncio
import shlex
import sys

import anthropic
import openai
import pytest
from aiogram import Bot, exceptions
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.types import BufferedInputFile

from tests.standins.marks import both_wires
from tests.standins.models import call, cut_off, error, hold, raw, reply, say
from tests.standins.serving import until

SDK_ERRORS = (openai.APIError, anthropic.APIError)
HI = {"role": "user", "content": "hi"}


@pytest.fixture
async def bot(telegram):
    async with AiohttpSession(api=TelegramAPIServer.from_base(telegram.url)) as session:
        yield Bot(telegram.token, session)


@pytest.fixture
async def ask(model, wire):
    """Stream through the SDK's typed helper and return the finished message."""
    sdk = openai.AsyncOpenAI if wire == "openai" else anthropic.AsyncAnthropic

    async def ask(*messages, name="chat", **options):
        options |= {"model": name, "messages": messages, "max_tokens": 99}
        if wire == "openai":
            options["stream_options"] = {"include_usage": True}
            async with client.chat.completions.stream(**options) as stream:
                return await stream.get_final_completion()
        async with client.messages.stream(cache_control={"type": "ephemeral"}, **options) as stream:
            return await stream.get_final_message()

    async with sdk(api_key=model.key, base_url=model.base_url(wire), max_retries=0) as client:
        yield ask


async def refused(server, fragment, attempt):
    server.expect_refusal(fragment)
    with pytest.raises((exceptions.TelegramAPIError, *SDK_ERRORS), match=fragment) as caught:
        await attempt
    return caught.value


def entity(kind, offset, length, **more):
    return {"type": kind, "offset": offset, "length": length} | more


def keyboard(*labels):
    return {"inline_keyboard": [[{"text": label, "callback_data": label} for label in labels]]}


async def test_a_chat_with_a_card_a_draft_and_files(telegram, bot, ann):
    ann.sends_file("a.txt", b"abc", caption="😀 @peergate_bot")
    [update] = await bot.get_updates()
    assert update.message.caption_entities[0].offset == 3
    assert (await bot.download(update.message.document)).read() == b"abc"
    await bot.send_document(7, BufferedInputFile(b"xyz", "菜 单.txt"))
    assert (await ann.sees(lambda message: message.file)).file.name == "菜 单.txt"
    await bot.send_message_draft(7, 1, text="Hel", can_stop=True)
    ann.stops_draft()
    [update] = await bot.get_updates(offset=update.update_id + 1)
    assert update.stopped_message_generation.draft_id == 1

    tap = asyncio.create_task(ann.taps("Deny"))
    bold, buttons = [entity("bold", 3, 3)], keyboard("Deny all", "Deny")
    await bot.send_message(7, "😀 Run?", entities=bold, reply_markup=buttons)
    card = await ann.is_offered("Deny")
    assert card.styled("bold") == ["Run"]
    [update] = await bot.get_updates(offset=update.update_id + 1, timeout=5)
    await bot.answer_callback_query(update.callback_query.id, update.callback_query.data)
    assert await tap == "Deny"

    blocks = [{"type": "paragraph", "text": ["Not ", {"type": "code", "text": "run"}]}]
    await bot.edit_message_text(chat_id=7, message_id=card.id, rich_message={"blocks": blocks})
    assert await ann.sees("Not run") is card
    assert (card.versions, card.labels, card.styled("code")) == (
        ["😀 Run?", "Not run"],
        [],
        ["run"],
    )
    with pytest.raises(AssertionError, match="Bot in Ann: 'Not run'"):
        await ann.sees("Not run", timeout=0.01)


async def test_telegram_refuses_bad_messages(telegram, bot, ann):
    ann.says("hi")
    for fragment, options in {
        "too long": {"text": "😀" * 2049},
        "text is empty": {"text": " "},
        "out of bounds": {"entities": [entity("bold", 2, 9)]},
        "UTF-16": {"entities": [entity("bold", 1, 2)]},
        "overlaps": {"entities": [entity("bold", 0, 4), entity("code", 2, 1)]},
        "Wrong HTTP URL": {"entities": [entity("text_link", 0, 2, url="/docs")]},
        "unknown MessageEntity": {"entities": [entity("bold", 0, 2, colour="red")]},
        "BUTTON_DATA_INVALID": {"reply_markup": keyboard("é" * 33)},
        "in a row": {"reply_markup": keyboard(*"123456789")},
        "thread not found": {"message_thread_id": 1},
        "chat not found": {"chat_id": 5},
        "can't initiate": {"chat_id": telegram.person(6, "Eve").id},
    }.items():
        await refused(
            telegram, fragment, bot.send_message(**{"chat_id": 7, "text": "😀ab"} | options)
        )
    wide = {"type": "table", "cells": [[{"align": "left", "valign": "top", "text": "x"}] * 21]}
    await refused(telegram, "columns", bot.send_rich_message(7, {"blocks": [wide]}))
    same = {"chat_id": 7, "message_id": (await bot.send_message(7, "x")).message_id}
    await refused(telegram, "not modified", bot.edit_message_text("x", **same))
    await refused(telegram, "Unauthorized", Bot("1:wrong", bot.session).get_me())


async def test_groups_topics_and_migration(telegram, bot, ann):
    group, forum = telegram.group("Family"), telegram.group("Club", forum=True)
    trips = forum.topic("Trips")
    ann.says("hi", chat=trips, anonymously=True)
    ann.adds_bot(group)
    old = group.migrate()
    updates = await bot.get_updates()
    assert updates[0].message.is_topic_message
    assert updates[-1].message.migrate_from_chat_id == old
    await bot.send_message(forum.id, "here", message_thread_id=trips.thread)
    assert (await trips.sees("here")).thread == trips.thread
    moved = await refused(telegram, "upgraded", bot.send_message(old, "x"))
    assert moved.migrate_to_chat_id == group.id
    await refused(telegram, "private chat", bot.send_message_draft(group.id, 1, text="x"))


async def test_updates_stay_until_confirmed_and_go_to_one_poller(telegram, bot, ann):
    first = asyncio.create_task(bot.get_updates(timeout=5, allowed_updates=["message"]))
    await until(lambda: telegram.updates.long_polls)
    await bot.get_updates()
    await refused(telegram, "Conflict", first)
    ann.edits(ann.says("one"), "two")
    assert len(await bot.get_updates()) == 1
    [update] = await bot.get_updates()
    assert await bot.get_updates(offset=update.update_id + 1) == []


async def test_injected_faults_are_not_refusals(telegram, bot, ann):
    ann.says("hi")
    telegram.fail(429, retry_after=3)
    telegram.bad_gateway()
    telegram.hang_up()
    for kind in ("TelegramRetryAfter", "ClientDecodeError", "TelegramNetworkError"):
        with pytest.raises(getattr(exceptions, kind)):
            await bot.send_message(7, kind)
    assert [message.text for message in ann.replies()] == ["TelegramNetworkError"]


@both_wires
async def test_a_round_of_tool_calls(model, ask, wire):
    model.will(reply("Looking", reasoning="Hmm", calls=[call("read", path="a"), call("list")]))
    answer = await ask(HI)
    if wire == "openai":
        said = answer.choices[0].message
        fields = {"id": True, "type": True, "function": {"name", "arguments"}}
        calls = [each.model_dump(include=fields) for each in said.tool_calls]
        turn = {"role": "assistant", "content": said.content, "tool_calls": calls}
        turn["reasoning_content"] = said.reasoning_content
        results = [{"role": "tool", "tool_call_id": each["id"], "content": "ok"} for each in calls]
        usage = (await ask(HI, turn, *results)).usage
        assert usage.prompt_tokens_details.cached_tokens == model.requests[0].tokens
    else:
        turn = {"role": "assistant", "content": answer.content}
        ids = [block.id for block in answer.content[2:]]
        blocks = [{"type": "tool_result", "tool_use_id": each, "content": "ok"} for each in ids]
        results = [{"role": "user", "content": blocks}]
        usage = (await ask(HI, turn, *results)).usage
        assert usage.cache_read_input_tokens == model.requests[0].tokens
    first, second = model.requests
    assert (second.user_text, second.results) == ("hi", ["ok", "ok"])
    assert 'Looking\nread {"path": "a"}' in second.text
    assert second.extends(first)
    assert not first.extends(second)

    await refused(model, "tool_", ask(HI, turn, HI, *results))
    await refused(model, "tool_", ask(HI, *results))
    await refused(model, "Duplicate|unique", ask(HI, turn, *results, turn, *results))
    await refused(model, "reasoning_content|signature", ask(HI, turn, *results, name="other"))
    await refused(model, "content", ask(HI, {"role": "assistant", "content": ""}, HI))
    await refused(model, "colour", ask(HI, extra_body={"colour": "red"}))
    model.window = 10
    await refused(model, "maximum", ask(HI))
    model.key = "another"
    await refused(model, "401", ask(HI))
    model.expect_refusal("Duplicate", "unique", "reasoning_content", "signature")


@both_wires
async def test_streams_can_fail_and_pause(model, ask):
    gate = hold(say("Hello there"), after_chunks=2)
    overloaded = cut_off(say("Hello"), error=error(529, "Overloaded"))
    model.will(error(429, "Slow down", retry_after=2), overloaded, cut_off(say("Hello")))
    model.will(raw("<html>Oops", "text/html", status=502), gate)
    for fragment in ("Slow down", "Overloaded", "(?i)connection", "502"):
        with pytest.raises(SDK_ERRORS, match=fragment):
            await ask(HI)
    answer = asyncio.create_task(ask(HI))
    await gate.reached
    assert not answer.done()
    gate.release()
    assert "Hello there" in repr(await answer)
    assert "You said: hi" in repr(await ask(HI))


POLLER = """
import os, sys, tomllib, urllib.request
with open(os.environ["PEERGATE_HOME"] + "/config.toml", "rb") as file:
    bot = tomllib.load(file)["channels"]["telegram"]
print(*bot["allow"])
if sys.argv[1] != "run" or not bot["allow"]:
    sys.exit("nobody to serve")
urllib.request.urlopen("{api_base}/bot{token}/getUpdates".format_map(bot), b"timeout=50")
"""


async def test_the_harness_runs_a_program(gateway, sam, monkeypatch):
    monkeypatch.setenv("PEERGATE_PROGRAM", shlex.join([sys.executable, "-c", POLLER]))
    gateway.cold = True
    await gateway.start()
    gateway.allow(sam)
    await gateway.restart()
    assert await gateway.stop() == -15
    assert gateway.output == "7 8\n7 8 99\n"
    assert await gateway.cli("pair") == (1, "7 8 99\n", "nobody to serve\n")
    with pytest.raises(AssertionError, match="nobody to serve"):
        await gateway.start(channels={"telegram": {"allow": []}})
