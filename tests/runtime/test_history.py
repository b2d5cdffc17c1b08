"""Whatever happened, in whatever order, both providers accept the next request."""

import contextlib
import itertools
import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.store import conversations
from gateway.store.people import Peer
from gateway.store.sqlite import Sqlite
from runtime.entries import Call, Ended, Input, Recalled, Reply, Result, Started
from runtime.history import History
from runtime.providers.anthropic import Messages
from runtime.providers.endpoint import Endpoint
from runtime.providers.openai import ChatCompletions
from runtime.providers.wire import Prompt
from tests.standins.models import anthropic_wire, openai_wire

FORMATS = {"openai": (ChatCompletions, openai_wire), "anthropic": (Messages, anthropic_wire)}
MOVES = [
    "say",
    "call",
    "call",
    "result",
    "result",
    "start",
    "hear",
    "wait",
    "stop",
    "refuse",
    "summary",
    "recall",
    "think",
    "switch",
]


@pytest.fixture(scope="module")
def request_for():
    wires = {
        name: kind(Endpoint(id="m", provider=name, base_url="127.0.0.1:9"))
        for name, (kind, _) in FORMATS.items()
    }

    def build(history, name):
        built = wires[name].request(f"m/{name}", Prompt("Be brief.", ()), history)
        body = json.loads(msgspec.json.encode(built | {"model": "chat"}))
        rules = FORMATS[name][1]
        rules.check(body, {f"thought by {name}"}, set())
        return rules.read(body)

    return build


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    with contextlib.closing(Sqlite(tmp_path_factory.mktemp("history") / "test.db")) as opened:
        yield opened


def thinking(name, calls):
    """A reply with reasoning that only its own format takes back."""
    thought = f"thought by {name}"
    native = {"reasoning_content": thought}
    if name == "anthropic":
        block = {
            "type": "thinking",
            "thinking": thought,
            "signature": anthropic_wire.sign("chat", thought),
        }
        native = [block, *({"type": "tool_use"} for _ in calls)]
    return Reply("", calls, f"m/{name}", native)


@given(moves=st.lists(st.sampled_from(MOVES), min_size=20, max_size=80))
def test_requests_are_valid_and_only_append(request_for, database, moves):
    history, log, ids = History(), [], itertools.count(1)
    turn, waiting, previous = None, [], None
    formats = itertools.cycle(FORMATS)
    name = next(formats)

    def add(entry):
        log.append((turn, entry))
        history.add(turn, entry)

    for move in moves:
        if turn is None and waiting and move == "result":
            turn = waiting.pop(0)
        elif turn is None:
            turn = next(ids)
            add(Input(f"question {turn}", "noon"))
        exchange = history.open.get(turn)
        if move == "switch":
            name, previous = next(formats), None
        elif move == "hear":
            add(Input("and also", "noon"))
        elif move == "stop":
            add(Ended("stopped"))
            turn = None
        elif exchange and move == "wait":
            waiting.append(turn)
            turn = None
        elif exchange:
            call = exchange.pending[0].id
            add(Started(call) if move == "start" else Result(call, "fine"))
        elif move == "recall":
            add(Recalled("[They like tea.]", ("tea",)))
        else:
            request = request_for(history, name)
            assert previous is None or request.extends(previous)
            previous = request
            calls = tuple(Call(f"c{next(ids)}", "tool") for _ in range(2))
            if move == "summary":
                add(history.summary("So far, so good."))
                assert f"question {turn}" in request_for(history, name).user_text
                previous = None
            elif move == "refuse":
                add(Ended("refused"))
                turn = previous = None
            elif move in ("call", "think"):
                add(thinking(name, calls) if move == "think" else Reply("", calls))
            else:
                add(Reply("answer"))
                turn = None

    def store_and_load(tx):
        held = conversations.claim(tx, conversations.start(tx, 1, Peer(1)))
        for number, entry in log:
            held = conversations.append(tx, held, number, [entry])
        return conversations.load(tx, held)

    restarted = History(database.run_now(store_and_load))
    for each in (history, restarted):
        for number in sorted(each.open):
            for call in each.open[number].pending:
                each.add(number, Result(call.id, "late"))
        each.add(10**6, Input("still there?", "noon"))
    for name in FORMATS:
        assert request_for(restarted, name).body == request_for(history, name).body
    assert (restarted.tokens, restarted.head) == (history.tokens, history.head)
