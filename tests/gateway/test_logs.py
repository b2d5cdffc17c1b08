"""The log holds no secret and nobody's words, whatever goes wrong."""

import json
import logging
import subprocess
import sys

import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway import logs
from gateway.config.observing import ObservabilitySettings, OtlpSettings
from runtime.providers.errors import classify
from runtime.redact import Quoting, Redactor
from runtime.tools.tool import ToolError

WORDS = "".join(reversed("amohtnax"))  # or a traceback would show it in this file's source
KEY = 'sk-"quoted"-0123456789'


def line(message, *args, name="gateway.turn", error=None, **settings):
    formatter = logs._Formatter()
    formatter.settings, formatter.redact = ObservabilitySettings(**settings), Redactor([KEY])
    info = error and (type(error), error, error.__traceback__)
    return formatter.format(logging.LogRecord(name, logging.ERROR, "a.py", 7, message, args, info))


def throw(error):
    raise error


@pytest.mark.parametrize(
    "fail",
    [
        lambda: pydantic.TypeAdapter(int).validate_python(WORDS),
        lambda: int(WORDS),
        lambda: {}[WORDS],
        lambda: open(f"/missing/{WORDS}"),  # noqa: PTH123, SIM115
        lambda: throw(classify(400, {"error": {"message": f"rate limit in: {WORDS}"}})),
        lambda: throw(ToolError(WORDS)),
    ],
)
def test_an_error_that_quotes_its_input_is_named_and_not_quoted(fail):
    with pytest.raises(Exception, match=WORDS) as caught:
        fail()
    wrapper = RuntimeError("wrapped")
    wrapper.__cause__ = ExceptionGroup("both", [caught.value])
    for form in ("text", "json"):
        said = line("It failed: %s, %r", caught.value, caught.value, error=wrapper, log_format=form)
        assert WORDS not in said
        assert caught.type.__name__ in said
        assert "test_logs.py" in said
    assert WORDS in line("It failed", error=wrapper, log_content=True)


def test_a_library_shows_where_it_spoke_and_not_its_payload():
    assert line(f"Bad frame {WORDS}", name="mcp.client").endswith("mcp.client (a.py:7): (withheld)")
    assert line("Bad frame %s", WORDS, name="aiogram").endswith("Bad frame %s")
    assert line(f"Exception in callback f({WORDS})", name="asyncio").endswith("callback f")


@given(st.text(st.characters(), max_size=30), st.booleans())
def test_no_text_forges_a_line_or_shows_a_secret(text, frank):
    error = ConnectionError(f"{text}\n2027-01-01 ERROR forged \x1b[2J{KEY}")
    first, *rest = line("Down: %s", error, error=error, log_content=frank).splitlines()
    assert all(each.startswith("  ") for each in rest)
    assert not any(sign in each for each in (first, *rest) for sign in ("\x1b", KEY))
    entry = json.loads(line("Down: %s", error, error=error, log_format="json", log_content=frank))
    assert entry["message"].endswith("[REDACTED]")
    assert entry["traceback"].endswith("[REDACTED]")


def test_what_may_quote_somebody_is_logged_only_on_request():
    why = Quoting.of(f"it said {WORDS}", "it said something")
    assert line("%s", why).endswith("it said something")
    assert line("%s", why, log_content=True).endswith(WORDS)


def test_a_collector_is_given_as_vendors_write_it():
    for given_as in ("", "/", "/v1/traces", "/v1/traces/"):
        assert OtlpSettings(endpoint=f"http://c:1/o{given_as}").url == "http://c:1/o/v1/traces"
    with pytest.raises(ValueError, match="printable ASCII"):
        OtlpSettings(endpoint="http://c", headers={"a": "b\r\nc: d"})
    with pytest.raises(ValueError, match="not in both"):
        OtlpSettings(endpoint="http://u:p@c", headers={"Authorization": "Bearer x"})


def test_starting_imports_nothing_of_metrics_or_traces():
    script = "import sys, gateway.cli.serve; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "gateway.observing.observer" in loaded
    assert not {"prometheus_client", "opentelemetry", "google.protobuf"} & {*loaded}
