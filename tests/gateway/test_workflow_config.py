"""What is wrong with a workflow is named at start, and a payload is only ever data."""

import contextlib
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels.markdown.blocks import plain
from channels.markdown.parse import parse
from gateway.automation.workflows import checks, outcomes, payloads, signatures, template
from gateway.config.load import load
from gateway.config.workflows import Workflow
from gateway.home import Fatal, Home
from gateway.kits.kit import Shop
from gateway.toolbox import Toolbox
from runtime.redact import Redactor
from tests.standins import tomlfile
from tests.standins.workflows import SECRET, route, step

ONE = step("one", "Go")
HOOK = {"type": "webhook", "path": "/in", "scheme": "standard", "secret": SECRET}
STREAM = {"type": "redis", "url": "redis://127.0.0.1:1", "stream": "jobs"}


def steps(*more, **changes):
    return {"steps": [ONE | changes, *more]}


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        (steps(role="nobody"), "flow, step one: roles/nobody.md does not exist"),
        (steps(model="gpt"), "the model 'gpt' must be a provider's id"),
        (steps(tools=["fly"]), "fly is not a tool"),
        (steps(tools=["memory_search"]), "a payload would outlive its run"),
        (steps(tools=["ask_user"]), "needs the workflow to have a `chat`"),
        (steps(step("two", "Go"), needs=["two"]), "these steps wait for each other"),
        (steps(needs=["three"]), "one needs three, which is not a step"),
        (steps(ONE), "a name of its own"),
        (steps(partial=True), "`partial` is for a step that has `each`"),
        (steps(schema={"type": "text"}), "its schema is wrong at $.type"),
        (steps(schema="{oops"), "steps[1].schema: must be a table, or JSON"),
        (steps(schema={"items": {"$ref": "#/$defs/gone"}}), "/$defs/gone, which is not in it"),
        (steps(prompt="{{body.title}}"), "must start with one of: payload"),
        (steps(prompt="{{item}}"), "the field item must start with"),
        (steps(prompt="{{payload | upper}}"), "is not a field"),
        (steps(prompt="{{params.id}}"), "params has: nothing"),
        (steps(step("two", "{{steps.one.kind}}")), "needs the step one to have a `schema`"),
        (
            steps(step("two", "{{steps.one.knid}}"), schema={"properties": {"kind": {}}}),
            "steps.one.knid is not in the schema",
        ),
        ({"trigger": route("/taken/new")}, "its path clashes with that of other"),
        ({"trigger": route("/runs/a/b", method="GET")}, "clashes with that of the status URLs"),
        ({"trigger": route("/a", token="short")}, "token: must have at least 16 characters"),
        ({"trigger": {"type": "http", "path": "/a"}}, "token: is missing"),
        ({"trigger": {"path": "/a"}}, "trigger: needs a `type`"),
        ({"trigger": HOOK | {"secret": "whsec_" + "!" * 20}}, "in base64"),
        ({"trigger": HOOK | {"when": {"payload": {"action": "opened"}}}}, "with quotes"),
        ({"trigger": {"type": "cron", "cron": "0 25 * * *"}}, "bad hour"),
        ({"trigger": {"type": "cron", "cron": "@daily", "timezone": "Mars"}}, "a time zone's name"),
        ({"trigger": STREAM, "outcomes": [STREAM]}, "would run for ever"),
        ({"chat": "slack:C1"}, "names no channel"),
        ({"workspace": "handbook"}, 'has "workflow:flow" in its `allow`'),
        ({"outcomes": [{"type": "message"}]}, "outcomes[1]: it needs a `chat`"),
        ({"outcomes": [{"type": "file", "folder": "."}]}, "expose the gateway's own data"),
        ({"outcomes": [{"type": "file", "folder": "out", "name": "{{payload.a}}"}]}, "only run.id"),
        ({"outcomes": [{"type": "file", "folder": "out", "name": "../a"}]}, "within `folder`"),
    ],
)
def test_a_fault_is_named(tmp_path, changes, named):
    home = Home(tmp_path)
    (tmp_path / "out").mkdir()
    other = {"trigger": route("/taken/{id}"), "steps": [ONE]}
    config = {
        "providers": [{"id": "main", "provider": "openai", "base_url": "http://127.0.0.1:1"}],
        "sandbox": {"kind": "off"},
        "server": {"webhooks": "127.0.0.1:1"},
        "workflows": {"other": other, "flow": other | {"trigger": route("/a")} | changes},
    }
    home.config.write_text(tomlfile.dumps(config))
    with pytest.raises(Fatal, match=re.escape(named)):
        checks.check(
            Toolbox(Shop(home, load(home, {}), None, None, (), None)).shop, ["memory_search"]
        )


def test_a_signature_is_that_of_the_standard():
    """The example that the Standard Webhooks libraries are tested with."""
    secret, message = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek"
    signed = signatures.sign(secret, message, "1614265330", b'{"test": 2432232314}')
    assert signed == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


PIECES = [
    SECRET,
    "{{run.id}}",
    "</data-",
    "[a](http://b.example)",
    "**",
    "`",
    "<b>",
    "&amp;",
    "\\",
    "é",
    "_",
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join))
def test_a_payload_stays_text(text):
    flow = Workflow(trigger=route("/a"), steps=[ONE])
    values = {"payload": {"a": text}, "run": {"id": "1"}}
    [shown] = parse(outcomes._markdown(flow, "Got {{payload.a}}", values, Redactor([SECRET])))
    assert plain(shown.spans) == f"Got {text}".replace(SECRET, "[REDACTED]")
    assert not any(span.style or span.url not in ("", span.text) for span in shown.spans)
    inner = template.fenced(text)
    outer = template.fenced(inner)
    assert outer.count(outer[outer.rindex("</") :]) == 1


@given(
    st.binary(max_size=40) | st.text('[]{}":,\\ud80a=&%', max_size=20).map(str.encode),
    st.sampled_from(["application/json", "text/plain", "application/x-www-form-urlencoded"]),
)
def test_any_bytes_are_refused_or_can_be_stored(data, media_type):
    with contextlib.suppress(payloads.BadPayload):
        value = payloads.read(data, media_type)
        assert json.loads(json.dumps(value, ensure_ascii=False, allow_nan=False).encode()) == value
