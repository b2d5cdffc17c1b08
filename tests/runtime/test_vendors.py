"""Every preset, through its SDK, against a stand-in that holds it to the vendor's rules."""

import contextlib
import json
from types import SimpleNamespace

import pytest

from runtime.entries import Call, Input, Reply, Result
from runtime.history import History
from runtime.providers.endpoint import Endpoint
from runtime.providers.errors import ModelError
from runtime.providers.models import Models
from runtime.providers.presets import PRESETS
from runtime.providers.schemas import plain
from runtime.providers.wire import Prompt
from tests.standins.models import call, error, raw, reply, say
from tests.standins.models.vendors import WIRES, Vendor

SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "required": ["const"],
    "properties": {
        "const": {"const": "a"},
        "size": {"type": "integer", "enum": [1, 2], "exclusiveMinimum": 0},
        "tags": {"type": ["array", "null"], "items": {"type": "string"}},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}], "description": "Why"},
    },
}
PROMPT = Prompt("Be brief.", (SimpleNamespace(name="look", description="Look.", schema=SCHEMA),))
every_vendor = pytest.mark.parametrize("name", sorted({*PRESETS, *WIRES}))


@contextlib.asynccontextmanager
async def talking_to(name, model=None, retries=0, **settings):
    async with Vendor(name) as vendor:
        settings = {"api_key": vendor.key, "base_url": vendor.url} | settings
        models, history = Models([Endpoint(id="v", provider=name, **settings)], retries), History()
        history.add(1, Input("hi", "noon"))

        async def ask(*scripted, model=model or PRESETS[name].chat_model or "mine"):
            vendor.will(*scripted)
            return await models.reply([f"v/{model}"], PROMPT, history, lambda _: None, [].append)

        try:
            yield vendor, history, ask
        finally:
            await models.close()
        assert not vendor.unexpected_refusals


def interrupted_elsewhere(history):
    """Another vendor's model made a call, and the person spoke before it went on."""
    foreign = Call("toolu_01-" + "x" * 24, "look")
    history.add(1, Reply("", (foreign,), "other/model", {"reasoning_content": "Foreign thought"}))
    history.add(1, Result(foreign.id, "Nothing"))
    history.add(1, Input("look again", "noon"))


@every_vendor
async def test_it_takes_over_a_conversation_and_calls_tools_and_counts(name):
    async with talking_to(name, reasoning="max", max_tokens=2000) as (vendor, history, ask):
        if name == "openai":
            vendor.expect_refusal("max_completion_tokens")
        interrupted_elsewhere(history)
        calls = [call("look", const="a"), call("look", size=1)]
        scripted = reply("Looking", reasoning="A long and private thought", calls=calls)
        first = await ask(scripted)
        assert first.text == "Looking"
        assert [json.loads(each.arguments) for each in first.calls] == [{"const": "a"}, {"size": 1}]
        assert first.usage.output == scripted.tokens
        history.add(1, first)
        for each in first.calls:
            history.add(1, Result(each.id, "Found"))
        second = await ask(say("Done"))

    before, after = vendor.requests
    assert (second.text, after.results) == ("Done", ["Found", "Found"])
    assert after.extends(before)
    assert second.usage.input == after.tokens
    assert second.usage.cached == after.cached_tokens > 0
    assert 2000 in (after.body.get("max_tokens"), after.body.get("max_completion_tokens"))
    sent = json.dumps(after.body)
    assert "Foreign" not in sent
    hides_reasoning = name in ("openai", "azure", "gemini", "bedrock-openai")
    assert ("private thought" in sent) != hides_reasoning
    assert (f"signed {first.calls[0].id}" in sent) == (name == "gemini")
    if name in ("anthropic", "bedrock", "openrouter"):
        assert second.usage.cache_written == after.tokens - after.cached_tokens


@every_vendor
async def test_a_full_window_is_recognised(name):
    async with talking_to(name) as (vendor, _, ask):
        vendor.window = 40
        vendor.expect_refusal("400")
        with pytest.raises(ModelError) as caught:
            await ask()
    assert caught.value.reason == "too_long"
    assert "{" not in str(caught.value)  # the vendor's sentence, without its wrapping


@every_vendor
async def test_only_its_own_key_reaches_it(name, monkeypatch):
    for variable in (
        "OPENAI_API_KEY",
        "OPENAI_ORG_ID",
        "OPENAI_PROJECT_ID",
        "ANTHROPIC_AUTH_TOKEN",
    ):
        monkeypatch.setenv(variable, "stray")
    for variable in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(variable, "Authorization: Bearer stray\nX-Api-Key: stray\nX-Own: stray")
    async with talking_to(name, reasoning="none") as (vendor, _, ask):
        assert (await ask(say("Hello"))).text == "Hello"
    assert "stray" not in str(vendor.headers)


async def test_the_sdks_headers_reach_the_server_they_were_set_for(monkeypatch):
    async with talking_to("openai") as (vendor, _, ask):
        monkeypatch.setenv("OPENAI_BASE_URL", f"{vendor.url}/v1")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: blue")
        await ask()
    assert vendor.headers["X-Team"] == "blue"


async def test_rules_for_a_family_of_models_leave_the_others_alone():
    async with talking_to("vllm") as (vendor, history, ask):
        interrupted_elsewhere(history)
        await ask(model="mistralai/Devstral-Small")
        await ask(model="Qwen/Qwen3-8B")
    assert ["toolu_01" in str(request.body) for request in vendor.requests] == [False, True]
    async with talking_to("openrouter", "openai/gpt-5.4") as (vendor, _, ask):
        await ask()
    assert "cache_control" not in vendor.requests[0].body


async def test_a_model_that_cannot_reason_with_tools_stops_reasoning_unless_told_to():
    async with talking_to("openai", "gpt-6-sol") as (vendor, _, ask):
        vendor.expect_refusal("Function tools")
        await ask()
        await ask()
        await ask(model="gpt-5.4")
    assert len(vendor.refusals) == 1
    assert [each.body.get("reasoning_effort") for each in vendor.requests] == ["none", "none", None]
    async with talking_to("openai", "gpt-6-sol", reasoning="high") as (vendor, _, ask):
        vendor.expect_refusal("Function tools")
        with pytest.raises(ModelError, match="Function tools"):
            await ask()


@pytest.mark.parametrize(("given", "window"), [(8192, 8192), (None, 4096)])
async def test_ollama_is_sent_nothing_that_it_would_cut(given, window):
    async with talking_to("ollama") as (vendor, history, ask):
        vendor.context_length = given
        history.add(1, Input("word " * (window // 2), "noon"))
        await ask()
        history.add(1, Input("word " * (window // 2), "noon"))
        with pytest.raises(ModelError, match=f"window of {window:,}.*OLLAMA_CONTEXT_LENGTH"):
            await ask()
        assert len(vendor.requests) == 1
        await ask(model="big:120b-cloud")
    assert vendor.loaded == ["mine:latest"]


def stream(**event):
    begun = json.dumps({"choices": [{"delta": {"content": "Ha"}}]})
    return raw([f"data: {data}\n\n" for data in (begun, json.dumps(event), "[DONE]")])


@pytest.mark.parametrize(
    ("name", "failure", "reason"),
    [
        ("groq", error(413, "Request too large (TPM)", code="rate_limit_exceeded"), "too_long"),
        ("groq", error(429, "Rate limit reached (TPM)", code="rate_limit_exceeded"), "rate_limit"),
        ("groq", error(400, "Tool call validation failed", code="tool_use_failed"), "garbled"),
        ("groq", stream(x_groq={"error": "over_capacity"}), "unavailable"),
        ("deepseek", error(402, "Insufficient Balance"), "quota"),
        (
            "deepseek",
            stream(choices=[{"finish_reason": "insufficient_system_resource"}]),
            "unavailable",
        ),
        ("gemini", error(400, "API key not valid. Please pass a valid API key."), "auth"),
        ("azure", error(404, "No such deployment", code="DeploymentNotFound"), "no_model"),
        ("azure", error(400, "The prompt was filtered", code="content_filter"), "refused"),
        ("bedrock", error(400, "The provided model identifier is invalid."), "no_model"),
        ("bedrock", error(429, "Too many tokens, please wait before trying again."), "rate_limit"),
    ],
)
async def test_a_vendors_failure_is_told_for_what_it_is(name, failure, reason):
    async with talking_to(name) as (_, _, ask):
        with pytest.raises(ModelError) as caught:
            await ask(failure)
    assert caught.value.reason == reason


def test_a_plain_schema_says_in_words_what_it_cannot_hold():
    assert plain(SCHEMA)["properties"] == {
        "const": {"type": "string", "enum": ["a"]},
        "size": {"type": "integer", "description": "(enum: [1, 2]) (exclusiveMinimum: 0)"},
        "tags": {"type": "array", "items": {"type": "string"}, "nullable": True},
        "note": {"type": "string", "description": "Why", "nullable": True},
    }
