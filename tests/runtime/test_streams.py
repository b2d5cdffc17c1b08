"""Streams as compatible servers bend them, through the real SDKs."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.entries import Input
from runtime.history import History
from runtime.providers.endpoint import Endpoint
from runtime.providers.errors import ModelError
from runtime.providers.models import Models
from runtime.providers.stream import EventReader
from runtime.providers.wire import Prompt
from tests.standins.marks import both_wires
from tests.standins.models import error, hold, raw, reply

DONE = "data: [DONE]\n\n"


@pytest.fixture
async def ask(model, wire):
    """Ask for the next reply of one conversation."""
    endpoint = Endpoint(id="m", provider=wire, api_key=model.key, base_url=model.url, max_tokens=99)
    models, history = Models([endpoint], retries=0), History()

    async def ask(*scripted):
        model.will(*scripted)
        history.add(1, Input("hi", "noon"))
        answer = await models.reply(
            ["m/chat"], Prompt("Be brief.", ()), history, lambda _: None, [].append
        )
        if not answer.calls:
            history.add(1, answer)
        return answer

    yield ask
    await models.close()


def chunk(finish=None, **delta):
    return json.dumps({"choices": [{"delta": delta, "finish_reason": finish}]})


def sse(*events):
    return "".join(f"data: {event}\n\n" for event in events)


def piece(name=None, arguments=None, **more):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}} | more])


HELLO = [chunk(content="He"), chunk(content="llo 😀"), chunk("stop")]
WHOLE = {"choices": [{"message": {"content": "Hello 😀"}, "finish_reason": "stop"}]}
TEXTS = {
    "no [DONE]": raw(sse(*HELLO)),
    "no finish reason": raw(sse(*HELLO[:2]) + DONE),
    "no blank lines or spaces": raw("".join(f"data:{event}\n" for event in HELLO)),
    "CRLF, a BOM and comments": raw("\ufeff" + sse(*HELLO).replace("\n\n", "\r\n: ping\r\n\r\n")),
    "JSON lines": raw("\n".join(HELLO), "application/x-ndjson"),
    "one document": raw(json.dumps(WHOLE, indent=2), "application/json"),
    "nulls": raw(sse('{"choices": null}', chunk(content=None, tool_calls=None), *HELLO)),
    "half an emoji": raw(sse(chunk(content="Hello \ud83d"), chunk("stop", content="\ude00"))),
    "a byte at a time": raw(
        [bytes([b]) for b in sse(json.dumps(WHOLE, ensure_ascii=False)).encode()]
    ),
    "parts": raw(sse(chunk("stop", content=[{"type": "text", "text": "Hello 😀"}]))),
    "reasoning in the text": raw(sse(chunk(content="<think>Hmm</think>"), *HELLO)),
    "never closed": hold(raw([sse(*HELLO) + DONE, "\n"]), 1),
}
CALLS = {
    "no index": [piece("a", '{"x"'), piece(None, ": 1}"), piece("b", "{}")],
    "index 0 for all": [piece("a", '{"x": 1}', index=0, id="1"), piece("b", "", index=0, id="2")],
    "name repeated": [
        *(piece("a", part, index=0, id="1") for part in ('{"x"', ": 1}")),
        piece("b", "{}", index=1, id="1"),
    ],
    "interleaved": [
        piece("a", '{"x"', index=0),
        piece("b", "{", index=1),
        piece(None, ": 1}", index=0),
        piece(None, "}", index=1),
    ],
    "objects": [piece("a", {"x": 1}, index=0), piece("b", {}, index=1)],
    "a placeholder first": [
        piece("a", "{}", index=0),
        piece(None, '{"x": 1}', index=0),
        piece("b"),
    ],
}


async def test_bent_text_reads_the_same(ask):
    texts = {name: (await ask(stream)).text for name, stream in TEXTS.items()}
    assert texts == dict.fromkeys(TEXTS, "Hello 😀")


async def test_bent_calls_read_the_same(ask):
    for name, pieces in CALLS.items():
        calls = (await ask(raw(sse(*pieces, chunk("stop"))))).calls
        assert [(c.name, c.arguments) for c in calls] == [("a", '{"x": 1}'), ("b", "{}")], name
        assert len({call.id for call in calls} - {""}) == 2


async def test_a_reply_with_a_hole_is_not_passed_off_as_whole(ask):
    with pytest.raises(ModelError, match="hole"):
        await ask(raw(sse(HELLO[0][:-5], *HELLO[1:])))


async def test_an_option_that_the_server_refuses_is_dropped(ask, model):
    refusals = ["Unknown field stream_options", "Use 'max_completion_tokens' instead"]
    assert (await ask(*(error(400, text) for text in refusals))).text == "You said: hi"
    assert model.requests[-1].body.keys() == {
        "model",
        "stream",
        "messages",
        "max_completion_tokens",
    }


@both_wires
async def test_reasoning_that_is_no_longer_accepted_is_left_out(ask, model):
    await ask(reply("Yes", reasoning="Hmm"))
    await ask(error(400, "Invalid `signature` in `thinking` block"))
    await ask()
    assert ["Hmm" in str(request.body) for request in model.requests] == [False, True, False, False]


@given(st.lists(st.text()), st.lists(st.integers(1, 40), min_size=1))
def test_where_the_chunks_break_does_not_matter(texts, sizes):
    events = [{"text": text} for text in texts]
    data = sse(*(json.dumps(event, ensure_ascii=False) for event in events)).encode()
    reader, read = EventReader(), []
    while data:
        sizes.append(size := sizes.pop(0))
        read += reader.feed(data[:size])
        data = data[size:]
    assert read + reader.close() == events


@pytest.mark.parametrize(
    ("provider", "base_url", "url"),
    [
        ("openai", "localhost:11434", "http://localhost:11434/v1/chat/completions"),
        ("openai", "api.example.org", "https://api.example.org/v1/chat/completions"),
        ("openai", "https://example.org/v4/", "https://example.org/v4/chat/completions"),
        ("openai", "https://x.org/chat/completions?v=1", "https://x.org/chat/completions?v=1"),
        ("anthropic", "https://example.org/claude", "https://example.org/claude/v1/messages"),
        ("anthropic", "https://example.org/v1/messages", "https://example.org/v1/messages"),
    ],
)
def test_a_base_url_may_be_a_host_a_root_or_the_whole_address(provider, base_url, url):
    assert Endpoint(id="m", provider=provider, base_url=base_url).url == url


@both_wires
async def test_a_query_and_the_key_reach_the_server_as_given(model, wire):
    endpoint = Endpoint(id="m", provider=wire, api_key=model.key, base_url=f"{model.url}/v1?v=1")
    models, history = Models([endpoint], retries=0), History()
    history.add(1, Input("hi", "noon"))
    await models.reply(["m/chat"], Prompt("Be brief.", ()), history, lambda _: None, [].append)
    await models.close()
    assert model.last_query == "v=1"
