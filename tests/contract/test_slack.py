"""What is particular to Slack."""

import asyncio
import contextlib
import json
import re
import time
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import pytest
from pydantic import ValidationError
from slack_sdk.models.blocks import Block

from channels.errors import Unavailable
from channels.events import Chat
from channels.markdown.parse import parse
from channels.outgoing import Outgoing
from channels.slack import SlackSettings, catchup
from tests.e2e.test_cards import TRIP, WRITE, field
from tests.standins.chats import File
from tests.standins.models import call, hold, say
from tests.standins.serving import until
from tests.standins.slack.chats import BOT
from tests.standins.slack.server import MANIFEST

SPECS = Path(__file__).parents[3] / "shared/platforms/specs"
TABLE = "| Tea | Price |\n|---|--:|\n| Green | 3 |"


@pytest.fixture
async def platform(serve):
    return await serve("slack")


class NoGateway:
    """Notes that hold nothing, and an inbox that is given nothing."""

    async def get(self, key): ...
    async def put(self, *notes): ...
    def connected(self): ...


@pytest.fixture
async def channel(platform):
    adapter = SlackSettings(**platform.settings()).open(NoGateway())
    yield adapter
    await adapter.close()


def spec(name):
    if not (SPECS / name).exists():
        pytest.skip(f"Slack's published {name} is not in {SPECS}")
    return json.loads((SPECS / name).read_text())


def kinds(message):
    return [block["type"] for block in message.raw["blocks"]]


def held_story():
    return hold(say(["Once upon a ", "time, see [this](https://example.org)"]), 1)


async def test_commands_come_by_prefix_or_slash_and_other_words_are_text(
    gateway, model, platform, family, ann, bob
):
    await gateway.start()
    ann.says("!important news")
    await ann.sees("You said: !important news")
    await ann.commands("", chat=bob.chat)  # typed in a private chat that is not hers with the bot
    await ann.sees("!model")
    await ann.commands("whoami", chat=family)
    await family.sees(f"Group: slack:{family.id}")
    ann.says("!deploy now", chat=family)
    thread = ann.opens_thread(bob.says("lunch?", chat=family))
    ann.says("!status", chat=thread)
    await thread.sees("Model:")
    assert len(model.requests) == 1
    assert not bob.replies()


async def test_a_thread_under_the_bots_message_starts_with_it(gateway, model, family, ann, bob):
    await gateway.start()
    await ann.commands("help", chat=family)
    thread = bob.opens_thread(await family.sees("!whoami"))
    bob.says("what is the last one?", chat=thread)
    await thread.sees("You said: what is the last one?")
    assert '"you":]\n> Write to me' in model.requests[0].user_text
    assert "Get in with a code" in model.requests[0].user_text
    bob.broadcasts("and the first?", thread)
    await thread.sees("You said: and the first?")


async def test_markup_forwards_and_transcripts_reach_the_model_as_words(gateway, model, ann):
    model.will(say("Intro. " * 100 + f"\n\n{TABLE}"))
    await gateway.start()
    ann.posts(
        f"ask <@{BOT}> in <#C1|general>: <https://a.org/?b&amp;c|docs>, <http://a.py|a.py> \ud83d"
    )
    answer = await ann.sees("Green")
    said = "ask @peergate in #general: docs (https://a.org/?b&c), a.py \ufffd"
    assert model.requests[0].user_text.endswith(said)
    ann.forwards(answer, "sure?")
    await ann.sees("You said: sure?")
    assert "> Green | 3" in model.requests[1].user_text
    ann.sends_voice(b"audio", transcript="Call me back")
    await ann.sees("You said")
    assert "Call me back" in model.requests[2].user_text


async def test_a_table_is_native_or_else_aligned_or_else_plain(gateway, model, platform, ann):
    await gateway.start()
    for refusals, kind in enumerate(["table", "rich_text", "section"]):
        platform.fail("chat.postMessage", *["invalid_blocks"] * refusals)
        model.will(say(TABLE))
        ann.says("prices")
        answer = await ann.sees("Green")
        assert kinds(answer) == [kind]
        assert "|" not in answer.text


async def test_a_streams_last_edit_adds_its_links_and_outlasts_a_rate_limit(
    gateway, model, platform, family, ann
):
    model.will(last := hold(say(["Once upon a ", "time, see [this](https://example.org)", "."]), 2))
    await gateway.start()
    thread = ann.mentions("a story", family).answered_in
    assert (await thread.sees("see this")).streaming
    platform.fail("chat.update", "ratelimited")
    last.release()
    await thread.sees("see this.")
    [answer] = thread.replies()
    assert (answer.streaming, answer.seen.links) == (False, ["https://example.org"])


@pytest.mark.parametrize("error", ["ratelimited", "channel_type_not_supported"])
async def test_a_thread_is_previewed_by_edits_when_no_stream_can_start(
    gateway, model, platform, family, ann, error
):
    model.will(gate := held_story())
    platform.fail("chat.startStream", error)
    await gateway.start()
    thread = ann.mentions("a story", family).answered_in
    assert not (await thread.sees("Once upon")).streaming
    gate.release()
    await thread.sees("see this")
    assert len(thread.replies()) == 1


async def test_a_stream_is_ended_after_a_kill(gateway, model, family, ann):
    model.will(held_story(), say("Another story"))
    await gateway.start()
    thread = ann.mentions("a story", family).answered_in
    assert (await thread.sees("Once upon")).streaming
    await ann.mentions("!stop", family).answered_in.sees("under way in another thread")
    await until(lambda: gateway.query("SELECT 1 FROM slots"))
    await gateway.restart()
    await thread.sees("Another story")
    assert [(m.text, m.streaming) for m in thread.replies()] == [("Another story", False)]


async def test_what_was_said_while_down_is_read_from_history(gateway, model, family, ann, bob):
    ann.says("from before the bot ever ran")
    old = bob.says("an old topic", chat=family)
    await gateway.start()
    thread = ann.mentions("answered already", family).answered_in
    await thread.sees("You said")
    await gateway.delivered()
    gateway.kill()
    await until(lambda: not family.platform.sockets.open)

    bob.says("a first word")
    ann.mentions("in our thread", thread)
    ann.mentions("in another thread", old.replies)
    question = bob.mentions("in the channel", family)
    for number in range(120):
        bob.says(f"chatter {number}", chat=family)
    await gateway.start()
    await bob.sees("You said: a first word")
    await thread.sees("You said: in our thread")
    await old.replies.sees("You said: in another thread")
    await question.answered_in.sees("You said: in the channel")
    assert len(model.requests) == 5
    assert not ann.replies()


async def test_a_new_message_does_not_overtake_what_was_missed(gateway, model, platform, ann):
    await gateway.start()
    gateway.kill()
    await until(lambda: not platform.sockets.open)
    ann.says("missed")
    platform.fail("users.conversations", *["ratelimited"] * 30)
    await gateway.start()
    ann.says("fresh")
    await ann.sees("fresh")
    seen = model.requests[-1].text
    assert seen.index("missed") < seen.index("fresh")


async def test_a_chat_where_someone_writes_is_read_first_despite_a_rate_limit(
    gateway, model, platform, ann
):
    quiet = [platform.group(f"Quiet {number}") for number in range(30)]
    gateway.allow(busy := platform.group("Busy"))
    await gateway.start()
    gateway.kill()
    await until(lambda: not platform.sockets.open)
    missed = ann.mentions("missed", busy)
    platform.fail("conversations.history", "ratelimited", "ratelimited")
    await gateway.start()
    await until(lambda: platform.called("conversations.history"))
    ann.mentions("fresh", busy)
    await missed.answered_in.sees("You said: missed")
    read = [given["channel"] for given in platform.called("conversations.history")]
    assert quiet[-1].id not in read


async def test_a_scan_that_met_the_rate_limit_leaves_some_for_others(platform, monkeypatch):
    class Restarted(NoGateway):
        async def get(self, key):
            return str(time.time() - 60)

        async def under(self, prefix, **page):
            return {}

        async def accept(self, events, notes): ...

    async def sleep(seconds):
        pauses.append(seconds)
        if seconds == catchup._SAVE_EVERY:
            raise Unavailable("the scan is over")

    pauses = []
    monkeypatch.setattr(catchup, "asyncio", SimpleNamespace(sleep=sleep, Lock=asyncio.Lock))
    for number in range(10):
        platform.group(f"Group {number}")
    platform.fail("conversations.history", "ratelimited")
    channel = SlackSettings(**platform.settings()).open(Restarted())
    with pytest.raises(Unavailable, match="the scan is over"):
        await channel.run(Restarted(), [])
    await channel.close()
    assert sum(pause > 60 / 50 for pause in pauses[:-1]) == 10


async def test_a_machine_that_slept_does_not_count_that_time_as_heard(platform, monkeypatch):
    slept, cursors = [], asyncio.Queue()

    class Sleepy(NoGateway):
        async def put(self, note):
            cursors.put_nowait(float(note.value))
            if cursors.qsize() == 2:
                asyncio.get_running_loop().call_soon(slept.append, 7200)

    clock = SimpleNamespace(time=lambda: time.time() + sum(slept))
    monkeypatch.setattr("channels.slack.catchup.time", clock)
    monkeypatch.setattr("channels.slack.catchup._SAVE_EVERY", 0.01)
    channel = SlackSettings(**platform.settings()).open(Sleepy())
    running = asyncio.create_task(channel.run(NoGateway(), []))
    await until(lambda: cursors.qsize() >= 4)
    running.cancel()
    await asyncio.wait([running])
    await channel.close()
    *_, on_waking, once_the_link_has_lasted = [cursors.get_nowait() for _ in range(4)]
    assert on_waking < time.time() < once_the_link_has_lasted


async def test_no_more_messages_are_marked_than_can_be_cleared(platform, channel, ann):
    chat, asked = Chat(ann.id), [ann.says(f"question {number}") for number in range(30)]
    for message in asked:
        await channel.typing(chat, message.id)
        await channel.done_typing(chat, message.id)
    assert platform.called("reactions.add")
    assert not any(message.reactions for message in asked)


async def test_a_burst_keeps_its_order(gateway, model, ann):
    await gateway.start()
    words = [f"word{number}." for number in range(30)]
    for word in words:
        ann.says(word)
    await ann.sees(words[-1])
    assert list(dict.fromkeys(re.findall(r"word\d+\.", model.requests[-1].text))) == words


async def test_odd_frames_and_a_new_socket_disturb_nobody(gateway, model, platform, ann, bob):
    # Bolt reads these by itself.
    gateway.env |= {"SLACK_CLIENT_ID": "1", "SLACK_CLIENT_SECRET": "2"}
    await gateway.start()
    for frame in ("{", "[]", {"type": "of_the_future", "envelope_id": "a", "payload": 1}):
        platform.sockets.send(frame)
    for payload in ({"event": 1}, {"type": "block_actions", "user": [], "actions": [1]}):
        platform.sockets.send({"type": "interactive", "envelope_id": "b", "payload": payload})
    bob.posts("hm", files="not a list")
    await bob.sees("I cannot read")
    ann.posts("edited", subtype="message_changed")
    platform.sockets.send({"type": "disconnect", "reason": "warning"})
    ann.says("on the old socket")
    await ann.sees("You said: on the old socket")
    await until(lambda: platform.connections == 2)
    ann.says("on the new socket")
    await ann.sees("You said: on the new socket")
    await until(lambda: not platform.sockets.owed)
    assert len(model.requests) == 2
    assert "is down" not in gateway.output


async def test_a_link_that_answers_no_ping_is_given_up(platform, channel, monkeypatch):
    monkeypatch.setattr("channels.slack.api.HEARTBEAT", 0.05)
    monkeypatch.setenv("HTTPS_PROXY", platform.url)  # which the SDK must not use by itself
    platform.sockets.deaf = True
    with pytest.raises(Unavailable, match="stopped answering pings"):
        await asyncio.wait_for(channel.run(NoGateway(), []), 20)


@pytest.mark.parametrize("trouble", ["message_not_in_streaming_state", "lost"])
async def test_a_stream_gets_each_word_once_and_goes_on_by_edits_when_it_breaks(
    platform, channel, ann, trouble
):
    thread = ann.opens_thread(opener := ann.says("a story"))
    chat = Chat(ann.id, thread=opener.id)

    async def show(handle, text):
        message = Outgoing(parse(text), channel.capabilities(chat).dialects[0])
        with contextlib.suppress(Unavailable):
            return await channel.stream(chat, handle, message)
        return handle

    handle = await show(None, "one")
    platform.fail("chat.appendStream", "ratelimited")
    await show(await show(handle, "one two"), "one two three")
    assert [(m.text, m.streaming) for m in thread.replies()] == [("one two three", True)]
    platform.fail("chat.appendStream", trouble)
    await show(await show(handle, "one two three four"), "one two three four five")
    [answer] = thread.replies()
    assert answer.text in ("one two three four", "one two three four five")
    assert not answer.streaming


async def test_an_invited_bot_is_admitted_and_follows_the_channels_new_id(
    gateway, model, platform, olga, ann
):
    await gateway.start()
    ann.invites_bot(team := platform.group("Team", kind="group"))
    card = await olga.is_offered("Approve")  # she has never written, so the chat had to be opened
    assert "#team" in card.text
    await olga.presses("Approve", card)
    await team.sees("This group is admitted")
    moved = platform.group("Team", kind="group")
    ids = {"old_channel_id": team.id, "new_channel_id": moved.id}
    platform.sockets.publish({"type": "channel_id_changed", **ids})
    await ann.mentions("still here?", moved).answered_in.sees("You said: still here?")


async def test_a_form_too_large_for_slack_is_asked_in_steps(gateway, model, ann):
    long = "an option that is longer than Slack can show " * 2
    many = field("many", "checkbox_group", options=[f"Item {n}" for n in range(30)])
    agree = field("agree", "checkbox") | {"label": long.strip()}
    wordy = field("wordy", "select", options=[long.strip(), "short"])
    model.will(call("ask_user", title="Order", fields=[many, agree, wordy]))
    await gateway.start()
    ann.says("order")
    card = await ann.is_offered("Submit")
    await ann.submits(card, {"Many": ["Item 3", "Item 29"], long.strip(): True})
    await ann.presses("short", await ann.is_offered("short"))
    await ann.sees("You said")
    answers = {"many": ["Item 3", "Item 29"], "agree": True, "wordy": "short"}
    assert json.loads(model.requests[1].results[0]) == answers


async def test_a_file_whose_answer_was_lost_is_shared_once(gateway, model, platform, ann):
    model.will(WRITE, call("send_file", path="a.txt"), say("Here"))
    platform.fail("files.completeUploadExternal", "lost")
    await gateway.start()
    ann.says("write and send")
    await ann.sees("Here")
    assert [m.file.data for m in ann.replies() if m.file] == [b"first\nsecond"]


async def test_the_token_goes_to_slack_alone_and_a_sign_in_page_is_no_file(
    gateway, serve, platform, ann
):
    elsewhere = await serve("slack")
    await gateway.start()
    ann.shares(File("bait.txt", b"x"), url_private_download=f"{elsewhere.url}/files-pri/1")
    await ann.sees("I could not save bait.txt")
    assert not elsewhere.client_ports
    ann.shares(File("guest.txt", b"by id"), url_private="", url_private_download="", size=0)
    await ann.sees("uploads/guest.txt")
    platform.scopes.remove("files:read")
    ann.sends_file("a.txt", b"text")
    await ann.sees("I could not save a.txt")
    assert "add the scope files:read" in gateway.output
    assert [path.read_bytes() for path in gateway.files()] == [b"by id"]


async def test_a_wrong_app_token_is_named(gateway, platform):
    platform.expect_refusal("invalid_auth")
    gateway.channel["app_token"] = "xapp-1-wrong"
    gateway.spawn()
    await until(lambda: "Slack refused `app_token`" in gateway.output)
    assert "connections:write" in gateway.output


@pytest.mark.parametrize(
    ("wrong", "advice"),
    [({"bot_token": "xapp-1"}, "starts with xoxb-"), ({"allow": ["@ann"]}, "not a member id")],
)
def test_a_mix_up_in_the_settings_is_explained(wrong, advice):
    with pytest.raises(ValidationError, match=advice):
        SlackSettings(**{"bot_token": "xoxb-1", "app_token": "xapp-1"} | wrong)


def test_the_manifest_fits_the_published_schema():
    jsonschema.validate(MANIFEST, spec("slack-manifest.schema.json"))


async def test_requests_fit_the_published_spec_and_the_sdks_models(
    gateway, model, platform, family, ann
):
    paths = spec("slack-web-openapi.json")["paths"]
    model.will(say(f"# Title\n\n> **text**\n\n```py\nx\n```\n\n---\n\n{TABLE}"), TRIP)
    await gateway.start()
    ann.says("go")
    await ann.sees("Green")
    await gateway.restart()
    thread = ann.opens_thread(ann.says("a trip", chat=family))
    ann.mentions("plan it", thread)
    card = await thread.is_offered("Submit")
    assert await ann.submits(card, {"City": "Lyon"})
    await until(lambda: platform.called("chat.update"))

    newer = {"metadata", "include_all_metadata"}  # than the spec, which dates from 2021
    checked = [(name, given) for name, given in platform.calls if f"/{name}" in paths]
    assert len({name for name, _ in checked}) >= 8
    for name, given in checked:
        [operation] = paths[f"/{name}"].values()
        known = {each["name"]: each.get("required") for each in operation["parameters"]}
        assert set(given) - newer <= set(known), name
        assert {key for key in known if known[key]} - {"token"} <= set(given), name
        for block in given.get("blocks", ()):
            assert Block.parse(block).to_dict() == block
