"""The reference page and the JSON Schema say what the model takes."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from gateway.config.reference import page
from gateway.config.schema import for_editors, strict

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def schema():
    return for_editors()


def faults(schema, text):
    return [
        fault.message for fault in Draft202012Validator(schema).iter_errors(tomllib.loads(text))
    ]


def test_the_committed_copies_are_current(schema):
    renew = "Run: peergate config schema > docs/config.schema.json"
    assert json.loads((DOCS / "config.schema.json").read_text()) == schema, renew
    renew = "Run: peergate config reference > docs/config-reference.md"
    assert (DOCS / "config-reference.md").read_text() == page() + "\n", renew


def test_a_reader_that_leaves_early_gets_no_traceback():
    command = [sys.executable, "-c", "from gateway.cli import main; main()", "config", "schema"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as program:
        program.stdout.close()
        assert program.stderr.read() == b""
    assert program.returncode == 141


def test_every_key_is_described():
    root = strict()
    tables = root["$defs"] | {"the file": root}
    del tables["Channels"]
    bare = [
        f"{name}.{key}"
        for name, table in tables.items()
        for key, schema in table["properties"].items()
        if not schema.get("description")
    ]
    assert not bare, "give each a docstring, on the line below it"


def test_every_example_in_the_manual_fits_the_schema(schema):
    Draft202012Validator.check_schema(schema)
    examples = [
        (file.name, text)
        for file in [DOCS.parent / "README.md", *DOCS.rglob("*.md")]
        for text in re.findall(r"^```toml\n(.*?)^```", file.read_text(), re.DOTALL | re.MULTILINE)
        if "[project" not in text
    ]
    assert len(examples) > 20
    found = [(name, fault) for name, text in examples for fault in faults(schema, text)]
    assert [each for each in found if "required" not in each[1]] == []  # some are excerpts


@pytest.mark.parametrize(
    ("text", "fits"),
    [
        ('[channels.telegram]\nallow = [7, "-8"]\nowners = 7', True),
        ('[channels.second]\nplatform = "qq"\napp_id = 1020', True),
        ('[defaults]\nmax_steps = "${STEPS}"\n[budgets.total]\ndaily_tokens = "5M"', True),
        ('[channels.second]\ntoken = "1:a"', False),
        ('[channels.telegram]\ntokn = "1:a"', False),
        ('[defaults]\napproval = "never"', False),
        ("[defaults]\nmax_steps = 0", False),
        ('[mcp.a]\ncomand = "a"', False),
    ],
)
def test_an_editor_takes_what_loading_does(schema, text, fits):
    assert (not faults(schema, text)) == fits
