"""What is particular to Discord: sending, and its settings."""

import time

import pytest
from pydantic import ValidationError

from channels import errors
from channels.discord import DiscordSettings
from channels.discord.render import Markdown
from channels.events import Chat
from channels.forms.widgets import Button
from channels.markdown.parse import parse
from channels.outgoing import Attempt, Outgoing, Upload
from tests.standins.discord.chats import PRIVATE_THREAD, THREAD
from tests.standins.discord.rules import ApiError
from tests.standins.discord.server import SEND
from tests.standins.models import hold, say
from tests.standins.serving import until


@pytest.fixture
async def platform(serve):
    return await serve("discord")


class Notes(dict):
    async def get(self, key):
        return super().get(key)

    async def put(self, *notes):
        self.update({note.key: note.value for note in notes})


@pytest.fixture
async def adapter(platform):
    """Opens the channel alone, as each new process does."""
    opened = []

    def adapter():
        opened.append(DiscordSettings(**platform.settings()).open(Notes()))
        return opened[-1]

    yield adapter
    for channel in opened:
        await channel.close()


def text(markdown, **more):
    return Outgoing(parse(markdown), Markdown(), **more)


async def test_a_send_in_doubt_is_looked_for_once_its_nonce_has_expired(platform, adapter, ann):
    chat, long_ago = Chat(ann.id), time.time() - 3600
    card = {"buttons": [[Button("Yes", "1")]], "attempt": Attempt(in_doubt_since=long_ago)}
    file = Upload("a.txt", b"a", "document", Attempt(in_doubt_since=long_ago))
    first = await adapter().send(chat, text("Sure?", **card))
    platform.nonces.clear()
    assert await (channel := adapter()).send(chat, text("Sure?", **card)) == first
    assert await channel.send(chat, text("Sure?", **card)) != first  # the next one, though alike
    for _ in range(2):
        platform.nonces.clear()
        await adapter().send_file(chat, file)
    assert len(ann.replies()) == 3


async def test_it_stops_where_the_rate_limits_say(platform, adapter, ann, bob):
    channel = adapter()
    with pytest.raises(errors.RateLimited):  # noqa: PT012 - whichever send it is
        for _ in range(30):
            await channel.send(Chat(ann.id), text("Hi"))
    platform.rate_limit(1, everywhere=True)
    with pytest.raises(errors.RateLimited):
        await channel.send(Chat(bob.id), text("Hi"))
    with pytest.raises(errors.RateLimited):
        await channel.typing(Chat(ann.id), None)
    assert not platform.refusals
    assert not ann.chat.actions


@pytest.mark.parametrize(
    ("status", "code", "kind"),
    [
        (502, 0, errors.Unavailable),
        (403, 40333, errors.Unavailable),
        (401, 0, errors.BadCredentials),
        (400, 200000, errors.Rejected),
        (403, 50007, errors.Unreachable),
        (404, 10003, errors.Unreachable),
    ],
)
async def test_each_refusal_takes_one_attempt(platform, adapter, ann, status, code, kind):
    platform.fail(SEND, ApiError(status, code, "No"), times=2)
    with pytest.raises(kind):
        await adapter().send(Chat(ann.id), text("Hi"))
    assert len(platform.called(*SEND)) == 1


async def test_missing_permissions_cost_only_what_needs_them(platform, adapter):
    group, channel = platform.group("Strict"), adapter()
    group.denied |= {"history", "attach"}
    platform.expect_refusal("160002", "50013")
    await channel.send(chat := Chat(group.id, True), text("Hi", reply_to="1"))
    await group.sees("Hi")
    with pytest.raises(errors.Rejected, match="may not attach files"):
        await channel.send_file(chat, Upload("a.txt", b"a", "document"))


async def test_only_a_public_threads_answer_falls_back_to_its_channel(
    gateway, model, platform, family, ann
):
    platform.expect_refusal("Unknown Channel")
    await gateway.start()
    for kind, words in ((PRIVATE_THREAD, "Private"), (THREAD, "Public")):
        model.will(gate := hold(say(words)))
        ann.mentions("go", thread := ann.opens_thread(ann.says("opener", family), kind))
        await gate.reached
        del platform.channels[thread.id]
        gate.release()
        await until(lambda: "undeliverable" in gateway.output)
    await family.sees("Public")
    assert len(family.replies()) == 1


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"api_base": "http://127.0.0.1:1"}, "set `gateway_url` too"),
        ({"gateway_url": "http://127.0.0.1:1"}, "wss://"),
        ({"allow": ["ann#1234"]}, "not a numeric id"),
        ({"token": "two\nlines"}, "Developer Portal"),
    ],
)
def test_a_wrong_setting_names_its_fix(given, complaint):
    with pytest.raises(ValidationError, match=complaint):
        DiscordSettings(**{"token": "a.b.c"} | given)
