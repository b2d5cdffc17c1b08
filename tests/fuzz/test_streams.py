"""Whatever a provider streams is a reply that can be stored and replayed, or a `ModelError`."""

import asyncio
import itertools
import json
from types import SimpleNamespace

import httpx2
import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime.entries import Input, Reply, Result
from runtime.history import History
from runtime.providers import stream
from runtime.providers.anthropic import Messages
from runtime.providers.endpoint import Endpoint
from runtime.providers.errors import ModelError
from runtime.providers.openai import ChatCompletions
from runtime.providers.wire import Prompt
from tests.fuzz.spoiling import DEEP, spoiled, spoilers, written
from tests.standins.models import anthropic_wire, call, openai_wire, reply

PROMPT = Prompt("Be brief.", ())
ASKED = SimpleNamespace(model="chat", tokens=9, cached_tokens=0, segments=[], cacheable=0)
ASKED.body = {"stream_options": {"include_usage": True}}
SCRIPT = reply("Hello 😀", "Hmm", [call("look", at="é")], chunks=2)
DETAIL = {"type": "reasoning.text", "index": 0, "text": "Hm", "signature": "s"}
CALL = {"id": "a", "function": {"name": "look", "arguments": {"x": 1}}, "extra_content": {"a": 1}}
PARTS = [{"type": "thinking", "thinking": [{"text": "Hm"}]}, {"type": "text", "text": "Hi"}]
BLOCKS = [{"type": "thinking", "thinking": "Hm", "signature": "s"}, {"type": "text", "text": "Hi"}]
BLOCKS += [{"type": "redacted_thinking", "data": "d"}]
BLOCKS += [{"type": "tool_use", "id": "a", "name": "look", "input": {"x": 1}}]
FAILURE = [{"error": {"message": "Overloaded", "code": 529, "type": "overloaded_error"}}]
NOISE = [b"\n", b"\r", b"\xff", b"\0", b"{", b"}\n", b"<p>", b"data: ", b"data: [DONE]\n", b'"']


def events_of(standin):
    sent = (event for _, event in standin.events(ASKED, SCRIPT))
    texts = (each.decode() if isinstance(each, bytes) else each for each in sent)
    return [json.loads(text[text.index("{") :]) for text in texts if "{" in text]


VALID = {
    "openai": [
        events_of(openai_wire),
        [{"choices": [{"message": {"content": PARTS, "tool_calls": [CALL, CALL]}}]}],
        [{"choices": [{"delta": {"reasoning_details": [DETAIL, DETAIL], "content": "Hi"}}]}] * 2
        + [{"choices": [{"finish_reason": "stop"}]}],
        FAILURE,
    ],
    "anthropic": [events_of(anthropic_wire), [{"type": "message", "content": BLOCKS}], FAILURE],
}


class Provider:
    """The real wire, given bytes in just these chunks, which no socket would promise."""

    def __init__(self, name, runner):
        endpoint = Endpoint(id="m", provider=name, api_key="key", base_url="http://127.0.0.1:1")
        self.wire = {"openai": ChatCompletions, "anthropic": Messages}[name](endpoint)
        self.name, self._runner = name, runner

    def outcome(self, data, sizes=(1 << 30,)):
        async def chunks():
            at, size = 0, itertools.cycle(sizes)
            while at < len(data):
                yield data[at : (at := at + next(size))]

        async def post(*_, **__):
            return httpx2.Response(200, content=chunks())

        self.wire._client.post = post
        history = History()
        history.add(1, Input("hi", "noon"))
        try:
            asking = self.wire.reply("m/chat", PROMPT, history, lambda _: None, [].append)
            answer = self._runner.run(asking)
        except ModelError as error:
            return error.reason, str(error).encode()
        history.add(1, msgspec.json.decode(msgspec.json.encode(answer), type=Reply))
        for each in answer.calls:
            assert isinstance(json.loads(each.arguments), dict)
            history.add(1, Result(each.id, "Done"))
        history.add(1, Input("more", "noon"))
        json.loads(msgspec.json.encode(self.wire.request("m/chat", PROMPT, history)))
        calls = [(each.name, each.arguments, each.native) for each in answer.calls]
        return msgspec.json.encode([answer.text, calls, answer.native, answer.usage])


@pytest.fixture(scope="module", params=VALID)
def provider(request):
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        yield (made := Provider(request.param, runner))
        runner.run(made.wire.close())


def sse(events):
    return "".join(f"data: {written(event)}\n\n" for event in events).encode()


@settings(phases=["generate"])  # an example is small as it is
@given(
    which=st.integers(0, 11),
    changes=spoilers(DEEP),
    noise=st.lists(st.tuples(st.integers(0, 9999), st.sampled_from(NOISE)), max_size=2),
    sizes=st.lists(st.sampled_from([7, 64, 333, 1000]), min_size=1, max_size=4),
)
def test_a_spoiled_stream_reads_the_same_in_any_chunks(provider, which, changes, noise, sizes):
    streams = VALID[provider.name]
    data = sse(spoiled(streams[which % len(streams)], changes))
    for position, piece in noise if which % 5 < 2 else ():
        data = data[: position % (len(data) + 1)] + piece + data[position % (len(data) + 1) :]
    assert provider.outcome(data) == provider.outcome(data, sizes)


def test_the_streams_are_valid_before_they_are_spoiled(provider):
    *replies, failure = (provider.outcome(sse(events)) for events in VALID[provider.name])
    assert all(each.startswith((b'["Hi', b'["Hello')) for each in replies)
    assert failure == ("unavailable", b"529: Overloaded")


def test_an_error_is_told_even_if_rubbish_follows_in_the_same_chunk(provider):
    data = sse(FAILURE) + b'data: {"cut\n' + sse([{"a": 1}])
    assert provider.outcome(data) == provider.outcome(data, [1]) == provider.outcome(sse(FAILURE))


def test_a_block_of_the_wrong_type_is_garbled(provider):
    events = [{"choices": [{"delta": {"reasoning_details": ["Hm"]}}]}]
    events += [{"type": "message", "content": [{"type": []}, BLOCKS[1]]}]
    assert provider.outcome(sse(events))[0] == "garbled"


def test_a_page_of_styles_is_not_read_again_for_each_line(provider, monkeypatch):
    sizes = []
    monkeypatch.setattr(stream, "_parsed", lambda data: sizes.append(len(data)))
    page = b"<style>\n" + b"p{margin:0}\n" * 10_000
    assert provider.outcome(page) == ("garbled", b"a web page came instead")
    assert sum(sizes) < 32 << 20
