"""What an operator sees: health, metrics, traces, the log and alerts."""

import asyncio
import json
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.standins import tomlfile
from tests.standins.agents import cast
from tests.standins.collector import Collector
from tests.standins.models import call, error, hold, reply, say
from tests.standins.serving import PATIENCE, until
from tests.standins.telegram import Telegram

CITY = call("ask_user", title="Where?", fields=[{"name": "city", "label": "City", "type": "text"}])
PRIVATE = "my diagnosis is xanthoma"
TOKEN = "scrape-0123456789"


@pytest.fixture
async def collector():
    async with Collector() as server:
        yield server
    assert not server.refusals


@pytest.fixture
async def second(gateway):
    async with Telegram() as server:
        gateway.add(server, "support")
        yield server


async def health(gateway, name, reason):
    """Once that component gives that reason."""
    async with asyncio.timeout(PATIENCE):
        while True:
            status, body = await gateway.get("/health")
            report = json.loads(body)
            if report["components"].get(name, {"reason": None}).get("reason", "") == reason:
                return status, report
            await asyncio.sleep(0.1)


async def greet(*people):
    for person in people:
        person.says("hello")
        await person.sees("You said: hello")


async def scrape(gateway):
    status, body = await gateway.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
    assert status == 200
    return {
        " ".join([s.name.removeprefix("peergate_"), *dict(sorted(s.labels.items())).values()]): (
            s.value
        )
        for family in text_string_to_metric_families(body)
        for s in family.samples
    }


async def test_health_and_metrics_follow_the_bot(gateway, model, telegram, ann, bob):
    await gateway.start(
        observability={"metrics_token": TOKEN},
        models={"main/chat": {"input": 1000, "output": 2000}},
    )
    status, report = await health(gateway, "channel telegram", "")
    assert (status, report["components"]["provider main"]["reason"]) == (200, "unused")
    assert {"database", "disk", "outbox", "embeddings", "configuration"} < {*report["components"]}
    assert (await gateway.get("/metrics")).status == 401
    assert (await gateway.get("/health/more")).status == 404
    assert (await scrape(gateway))["dead_letters_total telegram"] == 0

    invented = reply(calls=[call("xanthoma_lookup"), call("write_file", path="a", content="b")])
    model.will(invented, CITY, gate := hold(say("Never")), error(401, f"No: {PRIVATE}"))
    ann.says(PRIVATE)
    await ann.sees("Where?")
    bob.says("wait")
    await gate.reached
    bob.says("/stop")
    await bob.sees("Stopped")
    telegram.fail(403, description="bot was blocked by the user", methods="sendMessage")
    await until(lambda: gateway.query("SELECT 1 FROM turns WHERE failure = 'stopped'"))
    bob.says("again")
    status, report = await health(gateway, "outbox", "dead_letters")
    assert (status, report["status"]) == (200, "degraded")
    assert report["components"]["provider main"] == {"status": "down", "reason": "auth"}

    await asyncio.sleep(0.5)  # for which a scrape's counts of rows are kept
    seen = await scrape(gateway)
    expected = {
        "accepted_total telegram message": 3,
        "accepted_total telegram command": 1,
        "turns_total telegram stopped chat": 1,
        "turns_total telegram auth chat": 1,
        "model_calls_total main/chat ok": 2,
        "model_calls_total main/chat cancelled": 1,
        "model_calls_total main/chat auth": 1,
        "model_seconds_count main/chat": 2,
        "tool_calls_total ok write_file": 1,
        "tool_calls_total error other": 1,
        "cards_opened_total question": 1,
        "live_turns waiting": 1,
        "outbox_messages dead": 1,
        "dead_letters_total telegram": 1,
        "component_up provider main": 0,
        "component_up channel telegram": 1,
    }
    assert {name: seen.get(name) for name in expected} == expected
    tokens = [seen[f"tokens_total main/chat {kind}"] for kind in ("input", "cache_read", "output")]
    assert seen["cost_dollars_total main/chat"] == pytest.approx(
        (tokens[0] + tokens[1] + 2 * tokens[2]) / 1000
    )
    assert min(tokens[0], tokens[2], seen["event_loop_lag_seconds_count"]) > 0
    assert not re.search("xanthoma|Ann|Bob", f"{seen} {report} {gateway.output}")
    assert re.search(r"WARNING main/chat failed: auth, HTTP 401 turn=3\n", gateway.output)

    telegram.bad_gateway(methods="getUpdates", times=10**6)
    status, report = await health(gateway, "channel telegram", "unreachable")
    assert (status, report["status"]) == (503, "down")


async def test_a_turn_is_one_trace_across_a_child_a_card_and_a_restart(
    gateway, model, collector, ann
):
    cast(model, chat=[call("spawn_agent", task=PRIVATE), say("Booked")], child=[CITY, say("Lyon")])
    gateway.env["OTEL_EXPORTER_OTLP_HEADERS"] = "x-stray=meant-for-another"
    collector.statuses = [503]
    otlp = {"endpoint": collector.url, "headers": {"x-api-key": "collector-0123456789"}}
    await gateway.start(observability={"otlp": otlp})
    ann.says(PRIVATE)
    await ann.sees("Where?")
    card = await collector.gets("card question")
    await collector.gets("deliver telegram")
    await gateway.restart()
    ann.says("Lyon")
    await ann.sees("Booked")
    await gateway.delivered()
    assert await gateway.stop() == 0  # which sends what is left

    [root], [child] = collector.named("invoke_agent chat"), collector.named("invoke_agent parent")
    assert {span.trace for span in collector.spans} == {root.trace}
    assert len({span.id for span in collector.spans}) == len(collector.spans)
    assert (root.parent, child.parent, card.parent) == (b"", root.id, child.id)
    assert root.start < child.start < card.start < child.end < root.end
    calls = collector.named("chat chat")
    assert [span.parent for span in calls] == [root.id, child.id, child.id, root.id]
    assert [span.parent for span in collector.named("execute_tool spawn_agent")] == [root.id]
    sends = [(s.parent, s.attributes["peergate.kind"]) for s in collector.named("deliver telegram")]
    assert sends == [(child.id, "card"), (root.id, "text")]
    said = calls[0].attributes
    assert (said["gen_ai.provider.name"], said["gen_ai.request.model"]) == ("openai", "chat")
    assert min(said["gen_ai.usage.input_tokens"], said["gen_ai.usage.output_tokens"]) > 0
    assert not re.search(b"xanthoma|Lyon|Booked|Ann", collector.bodies)
    assert {(h["x-api-key"], h.get("x-stray")) for h in collector.headers} == {
        ("collector-0123456789", None)
    }


async def test_langfuse_gets_redacted_text_on_request_and_its_outage_stops_nothing(
    gateway, model, collector, ann
):
    keys = {"public_key": collector.public_key, "secret_key": collector.secret_key}
    model.will(call("write_file", path="a", content=model.key), say("Kept"), error(400, PRIVATE))
    await gateway.start(
        observability={"langfuse": {"host": f"{collector.url}/", "content": True} | keys}
    )
    ann.says(f"keep {model.key} and {collector.secret_key}")
    await ann.sees("Kept")
    ann.says("more")
    failed = await collector.gets("invoke_agent chat", 2)
    assert (failed.failed, failed.attributes["error.type"]) == (True, "rejected")
    turn = collector.named("invoke_agent chat")[0].attributes
    assert json.loads(turn["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": "keep [REDACTED] and [REDACTED]"}]}
    ]
    assert json.loads(turn["gen_ai.output.messages"])[0]["parts"][0]["content"] == "Kept"
    tool = (await collector.gets("execute_tool write_file")).attributes
    assert json.loads(tool["gen_ai.tool.call.arguments"])["content"] == "[REDACTED]"
    assert model.key.encode() not in collector.bodies

    collector.hangs, requests = True, len(collector.headers)
    ann.says("one")
    await until(lambda: len(collector.headers) > requests)
    ann.says("two")
    await ann.sees("You said: two")
    gateway.process.terminate()
    assert await gateway.exited(timeout=8) == 0  # sooner than a request would time out


async def test_variables_start_no_tracing_and_the_json_log_has_no_words(
    gateway, model, collector, ann
):
    gateway.env |= {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
        "OTEL_TRACES_EXPORTER": "otlp",
        "LANGFUSE_HOST": collector.url,
        "LANGFUSE_PUBLIC_KEY": collector.public_key,
        "LANGFUSE_SECRET_KEY": collector.secret_key,
    }
    model.will(call("write_file", path="a", content=PRIVATE), error(400, f"Bad: {PRIVATE}"))
    priced = {"main/chat": {"input": 1, "output": 1}}
    await gateway.start(observability={"log_format": "JSON", "log_events": True}, models=priced)
    ann.sends_file("notes.txt", PRIVATE.encode(), PRIVATE)  # a turn begins before it has the file
    await until(lambda: '"delivered"' in gateway.output)
    assert await gateway.stop() == 0
    lines = [json.loads(line) for line in gateway.output.splitlines()]
    assert [line["message"] for line in lines if line.get("turn") == 1] == [
        *("turn_began", "model_call", "tool_call", "model_call"),
        *("main/chat failed: rejected, HTTP 400", "turn_ended", "delivered"),
    ]
    assert "xanthoma" not in gateway.output
    assert not collector.headers


async def test_owners_hear_once_of_an_outage_and_of_dead_messages(
    gateway, telegram, second, olga, ann
):
    elsewhere = second.person(1, "Olga")
    await gateway.start(observability={"alert_after": 0.3})
    await greet(olga, elsewhere)
    outage = second.bad_gateway(methods="getUpdates", times=10**6)
    await olga.sees("The channel support has been down for 1 min. The platform cannot be reached.")
    await gateway.restart(ready=[telegram])
    outage.end()
    await olga.sees("The channel support works again")
    await elsewhere.sees("The channel support works again")
    await gateway.delivered()

    second.fail(403, description="bot was blocked by the user")  # so one alert dies in turn
    telegram.fail(403, description="bot was blocked by the user", methods="sendMessage")
    ann.says("one")
    await olga.sees("Some messages could not be delivered (telegram 1)")
    await until(lambda: gateway.output.count("undeliverable") == 2)
    telegram.fail(403, description="bot was blocked by the user", methods="sendMessage")
    ann.says("two")
    untold = "SELECT value FROM notes WHERE key = 'dead'"
    await until(lambda: "telegram" in str(gateway.query(untold)))
    assert json.loads(gateway.query(untold)[0][0])["channels"] == {"telegram": 1}
    await asyncio.sleep(0.5)
    assert (len(olga.replies()), len(elsewhere.replies())) == (4, 2)


async def test_with_one_channel_they_hear_when_it_is_back(gateway, telegram, olga, ann):
    await gateway.start(observability={"alert_after": 0.1})
    await greet(olga, ann)
    outage = telegram.bad_gateway(methods="getUpdates", times=10**6)
    await until(lambda: gateway.query("SELECT 1 FROM notes WHERE key = 'down telegram'"))
    outage.end()
    await olga.sees("The channel telegram works again")
    assert (len(olga.replies()), len(ann.replies())) == (2, 1)


async def test_tracing_and_health_follow_the_file(gateway, collector, olga):
    await gateway.start()
    absent = {"absent": {"command": "no-such-program"}}
    gateway.configure(observability={"otlp": {"endpoint": collector.url}}, mcp=absent)
    file = gateway.home / "config.toml"
    file.write_text(tomlfile.dumps(gateway.config))
    await health(gateway, "traces otlp", "")
    await health(gateway, "mcp absent", "unreachable")
    await greet(olga)
    await collector.gets("invoke_agent chat")
    file.write_text("not = [toml")
    await health(gateway, "configuration", "invalid")
