"""Whatever a server lists becomes a name and a schema that are safe."""

import re

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from gateway.config.mcp import McpServer
from runtime.mcp.catalogue import tool_name
from runtime.mcp.schemas import faults, rebuilt

KEYS = "type properties items required enum const anyOf oneOf allOf $ref minimum maxItems default"
keys = st.sampled_from([*KEYS.split(), "additionalProperties", "description", "nullable"])
words = st.sampled_from(["string", "array", "object", "null", "#", "#/items", "#/anyOf/0", "x"])
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=5),
    max_leaves=20,
)


@given(st.dictionaries(keys, junk, max_size=5), junk)
def test_any_schema_becomes_a_valid_one(listed, value):
    schema = msgspec.json.decode(msgspec.json.encode(rebuilt({"properties": {"x": listed}})))
    Draft202012Validator.check_schema(schema)
    Draft202012Validator.check_schema(rebuilt(listed))
    assert bool(faults(schema, {"x": value})) != Draft202012Validator(schema).is_valid({"x": value})


@given(st.lists(st.tuples(*[st.text("a_.-1天", min_size=1, max_size=70)] * 2), unique=True))
def test_names_are_safe_and_distinct(pairs):
    names = {tool_name(*pair) for pair in pairs}
    assert len(names) == len(pairs)
    assert all(re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name) for name in names)


def test_references_are_followed_within_bounds():
    defs = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 50} for n in range(40)}
    defs["node"] = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    properties = {"list": {"$ref": "#/$defs/node"}, "bomb": {"$ref": "#/$defs/d0"}}
    schema = rebuilt({"$defs": defs, "properties": properties})
    assert len(msgspec.json.encode(schema)) < 5000
    assert faults(schema, {"list": 3}) == ["list: 3 is not of type 'object'"]


def test_secrets_are_told_from_settings():
    local = McpServer(
        command="x",
        args=["--api-key", "one", "--token=two", "postgres://me:three@db/x", "/srv/keys"],
        env={"GITHUB_PAT": "four", "TZ": "America/Los_Angeles", "KEY_FILE": "/etc/key"},
    )
    assert set(local.secrets()) == {"one", "two", "three", "four"}
    remote = McpServer(url="https://host/mcp?key=five", headers={"Authorization": "Bearer six"})
    assert set(remote.secrets()) == {"five", "six", "Bearer six"}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"command": "x", "url": "http://host"}, "either `command` or `url`"),
        ({"url": "http://host", "sandbox": True}, "`sandbox` does not go with `url`"),
        ({"url": "http://host", "headers": {"A": "b\nc"}}, "one line of ASCII"),
    ],
)
def test_a_table_that_makes_no_sense_says_why(table, cause):
    with pytest.raises(ValueError, match=cause):
        McpServer(**table)
