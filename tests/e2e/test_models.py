"""Providers fail and models misbehave, and no conversation is ever stuck."""

import pytest

from tests.standins.marks import both_wires
from tests.standins.models import call, cut_off, error, hold, raw, raw_call, reply, say
from tests.standins.proxy import Proxy


@both_wires
async def test_every_failure_is_explained_and_the_next_message_works(gateway, model, ann, olga):
    gateway.config["providers"].append(gateway.provider | {"id": "hasty", "timeout": 0.5})
    await gateway.start(defaults={"retries": 0})
    for failure, explanation in [
        (error(401, f"Bad key {model.key}"), "refused the API key"),
        (error(429, "insufficient_quota", code="insufficient_quota"), "out of credit"),
        (error(400, "Your credit balance is too low"), "out of credit"),
        (error(429, "Slow down"), "is limiting requests"),
        (error(529, "Overloaded"), "down or overloaded"),
        (error(404, "No such thing"), "does not know this model"),
        (error(400, "Unsupported value"), "rejected the request"),
        (reply("I", finish="content_filter"), "because of its content"),
        (say(""), "reply was empty"),
        (reply(reasoning="Hmm", finish="length"), "reply was empty"),
        (cut_off(say("Half a th")), "connection to the model's provider failed"),
        (cut_off(say("Half a th"), cleanly=True), "broken off"),
        (cut_off(say("Half a th"), error=error(529, "Overloaded")), "down or overloaded"),
        (raw("<html>Sign in to the Wi-Fi</html>", "text/html"), "unreadable"),
        (raw("<html>Oops</html>", "text/html", status=502), "down or overloaded"),
    ]:
        model.will(failure)
        ann.says("try")
        told = await ann.sees()
        assert explanation in told.text
        assert "provider said" not in told.text
        ann.says("again")
        await ann.sees("You said: again")

    model.will(error(401, f"Bad key {model.key}"))
    olga.says("try")
    await olga.sees("The provider said: 401: Bad key [REDACTED]")

    ann.says("/model hasty/chat")
    await ann.sees("Model: hasty/chat")
    for silence in (hold(say("Late")), hold(say("Late again"), 1)):
        model.respond = lambda request, silence=silence: silence
        ann.says("try")
        await ann.sees("took too long")
    model.respond = lambda request: say("In time")
    ann.says("/model default")
    ann.says("again")
    await ann.sees("In time")


@both_wires
async def test_passing_trouble_is_retried_unseen(gateway, model, ann):
    model.will(error(429, retry_after=0.1), cut_off(say("Half a th")), say("Whole"))
    model.will(say(" \n"), say("Second"))
    await gateway.start()
    ann.says("one")
    await ann.sees("Whole")
    ann.says("two")
    await ann.sees("Second")
    assert [message.text for message in ann.replies()] == ["Whole", "Second"]


async def test_a_fallback_on_the_other_wire_takes_over_mid_turn(gateway, model, ann):
    spare = gateway.provider | {"id": "spare", "provider": "anthropic", "base_url": model.url}
    gateway.config["providers"].append(spare)
    model.will(reply(reasoning="Let me look", calls=[call("list_files")]), error(402))
    model.will(reply("From the spare", reasoning="My turn"))
    await gateway.start(defaults={"fallback_models": ["spare/chat"]})
    ann.says("one")
    await ann.sees("From the spare")
    ann.says("two")
    await ann.sees("You said: two")
    assert [request.wire for request in model.requests] == [*["openai"] * 2, "anthropic", "openai"]
    assert "Let me look" not in str(model.requests[2].body)
    assert "Let me look" in str(model.requests[3].body)
    assert "My turn" not in str(model.requests[3].body)


@both_wires
async def test_reasoning_is_hidden_and_returned_to_its_own_model_only(gateway, model, ann):
    gateway.provider["reasoning"] = "high"
    model.will(reply("Looking", reasoning="Private thought", calls=[call("list_files")]))
    await gateway.start()
    ann.says("one")
    await ann.sees("You said: one")
    await gateway.restart()
    ann.says("two")
    await ann.sees("You said: two")
    ann.says("/model other")
    ann.says("three")
    await ann.sees("You said: three")
    replayed = ["Private thought" in str(request.body) for request in model.requests]
    assert replayed == [False, True, True, False]
    assert "high" in str(model.requests[0].body)
    assert not ann.replies("Private")


@both_wires
async def test_malformed_calls_are_answered_and_replayed_clean(gateway, model, ann):
    calls = {
        "not a JSON object": raw_call("read_file", '{"path": "a'),
        "(not an object)": raw_call("read_file", "[1]"),
        "no such tool": raw_call("rm -rf", "{}"),
        "path: Field required": raw_call("read_file", "", id="same"),
        "colour: Extra inputs": raw_call("list_files", '{"colour": 1}', id="same"),
        "The folder is empty": raw_call("functions.list_files", '"{}"', id=""),
        "Wrote 3 bytes": raw_call("write_file", '{"path": 7, "content": "a\nb"}', id="a.b:" * 20),
    }
    model.will(reply(calls=calls.values()), raw_call("list_files", "null", id="same"))
    model.will(reply(calls=[raw_call("write_file", '{"path": "a", "con')], finish="length"))
    model.will(reply("As far as I got", finish="length"))
    await gateway.start()
    ann.says("go")
    await ann.sees("As far as I got")
    await ann.sees("reached the model's length limit")
    for cause, result in zip(calls, model.requests[1].results, strict=True):
        assert cause in result
    assert model.requests[2].results == ["7 (3 bytes)"]
    assert "cut off at the output limit" in model.requests[3].results[0]


async def test_a_turn_has_a_cap_on_steps(gateway, model, ann):
    model.will(*[call("list_files")] * 3)
    await gateway.start(defaults={"max_steps": 3})
    ann.says("loop")
    await ann.sees("I stopped after 3 steps")
    ann.says("go on")
    await ann.sees("You said: go on")


@pytest.mark.parametrize(
    ("wire", "path"), [("openai", "/v1/chat/completions"), ("anthropic", "/v1/")]
)
async def test_the_usual_variables_are_enough(gateway, model, ann, path):
    gateway.provider["base_url"] = model.url.removeprefix("http://") + path
    gateway.use_variables(TELEGRAM_ALLOW="7, 8")
    gateway.cold = True
    await gateway.start()
    ann.says("hello")
    await ann.sees("You said: hello")


async def test_a_rejection_in_mid_turn_leaves_out_only_what_was_new(gateway, model, ann):
    model.will(call("list_files"), call("read_file", path="poison"), error(400, "No"))
    await gateway.start()
    ann.says("my request")
    await ann.sees("rejected the request")
    ann.says("go on")
    await ann.sees("You said: go on")
    assert "my request\nlist_files" in model.requests[-1].text
    assert "poison" not in model.requests[-1].text


async def test_a_refused_option_fails_nobody_who_was_asking_meanwhile(gateway, model, ann, bob):
    model.will(*(gates := [hold(error(400, "Unknown field stream_options")) for _ in range(2)]))
    await gateway.start()
    for person, gate in zip((ann, bob), gates, strict=True):
        person.says("hello")
        await gate.reached
    for person, gate in zip((ann, bob), gates, strict=True):
        gate.release()
        await person.sees("You said: hello")


@both_wires
async def test_a_socks_proxy_carries_model_calls(gateway, model, ann):
    async with Proxy() as proxy:
        gateway.provider["proxy"] = gateway.env["ALL_PROXY"] = proxy.url
        await gateway.start()
        ann.says("hello")
        await ann.sees("You said: hello")
        assert model.client_ports == proxy.ports
        gateway.kill()
