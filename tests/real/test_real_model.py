"""A real model answers through Telegram, with a tool call. Run only when named.

By default the model is a small local one. For a provider's, set REAL_OPENAI_KEY or
REAL_ANTHROPIC_KEY, and optionally REAL_OPENAI_MODEL, REAL_OPENAI_URL and the like.
"""

import json
import os

import pytest

from gateway.config.environment import DEFAULT_MODELS
from tests.real.llama import llama_server
from tests.standins.marks import both_wires

PATIENCE = 30


@pytest.fixture
async def real(gateway, wire, pytestconfig):
    given = {
        part: os.environ.get(f"REAL_{wire.upper()}_{part}") for part in ("KEY", "MODEL", "URL")
    }
    gateway.configure(defaults={"chat_model": f"main/{given['MODEL'] or DEFAULT_MODELS[wire]}"})
    if given["KEY"]:
        gateway.provider |= {"api_key": given["KEY"], "base_url": given["URL"] or ""}
        yield
        return
    async with llama_server(pytestconfig.cache.mkdir("llama")) as url:
        gateway.provider |= {"base_url": url, "max_tokens": 100}
        yield


@both_wires
@pytest.mark.timeout(600)
async def test_a_real_model_calls_a_tool_and_answers(gateway, real, ann):
    (gateway.home / "roles").mkdir()
    (gateway.home / "roles/lister.md").write_text("---\ntools: list_files\n---\nUse your tool.")
    await gateway.start()
    ann.says("/role lister")
    ann.says("/approval manual")
    ann.says('Call the tool list_files with the path ".".')
    await ann.is_offered("Allow", timeout=PATIENCE)
    await gateway.restart()
    await ann.taps("Allow")
    await ann.sees("✓ Approved")
    ann.chat.mark_read()
    answer = await ann.sees(timeout=PATIENCE)

    entries = [json.loads(body) for (body,) in gateway.query("SELECT body FROM entries")]
    print(*entries, sep="\n")
    assert {"type": "result", "text": "The folder is empty."}.items() <= entries[3].items()
    assert entries[-1]["type"] == "reply"
    assert entries[-1]["usage"]["input"] > entries[1]["usage"]["input"] > 0
    assert answer.text
