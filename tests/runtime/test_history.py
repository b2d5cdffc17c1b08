"""Whatever happened, in whatever order, both providers accept the next request."""

import itertools
import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.entries import Call, Ended, Entry, Input, Reply, Result, Started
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
    "cut",
]


@pytest.fixture(scope="module", params=FORMATS)
def request_for(request):
    kind, rules = FORMATS[request.param]
    wire = kind(Endpoint(id="m", provider=request.param, base_url="127.0.0.1:9"))

    def build(history):
        built = wire.request("m/chat", Prompt("Be brief.", ()), history)
        body = json.loads(msgspec.json.encode(built | {"model": "chat"}))
        rules.check(body, set(), set())
        return rules.read(body)

    return build


@given(moves=st.lists(st.sampled_from(MOVES), max_size=60))
def test_requests_are_valid_and_only_append(request_for, moves):
    history, log, ids = History(), [], itertools.count(1)
    turn, waiting, previous = None, [], None

    def add(entry):
        log.append((turn, msgspec.json.encode(entry)))
        history.add(turn, entry)

    for move in moves:
        if turn is None and waiting and move == "result":
            turn = waiting.pop(0)
        elif turn is None:
            turn = next(ids)
            add(Input(f"question {turn}", "noon"))
        exchange = history.open.get(turn)
        if move == "hear":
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
        else:
            request = request_for(history)
            assert previous is None or request.extends(previous)
            previous = request
            if move == "cut" and (cut := history.shorter(turn)):
                add(cut)
                previous = None
            elif move == "refuse":
                add(Ended("refused"))
                turn = previous = None
            elif move == "call":
                add(Reply("", tuple(Call(f"c{next(ids)}", "tool") for _ in range(2))))
            else:
                add(Reply("answer"))
                turn = None

    restarted = History()
    for number, stored in log:
        restarted.add(number, msgspec.json.decode(stored, type=Entry))
    for each in (history, restarted):
        each.add(10**6, Input("still there?", "noon"))
    assert request_for(restarted).body == request_for(history).body
