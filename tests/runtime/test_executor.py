"""When a call needs approval, and what happens to one whose outcome was lost."""

import asyncio
import contextlib
import dataclasses
import enum
import sys
from dataclasses import replace
from typing import Annotated

import pytest
from pydantic import Field

from runtime.entries import Call, Decision, Input, Reply, Result, Started
from runtime.history import History
from runtime.redact import Redactor
from runtime.tools.executor import Executor, Wait
from runtime.tools.results import Results
from runtime.tools.tool import MAX_OUTPUT, Context, tool

SECRET = "a-secret-of-some-length"


class Turn:
    def __init__(self, effect="outside", mode="off", output="paid", repeatable=False):
        async def pay(context: Context) -> str:
            self.runs += 1
            return output

        tools = {"pay": tool(effect, repeatable=repeatable)(pay)}
        self.executor = Executor(
            tools=tools,
            orders={},
            context=Context(None),
            person=1,
            may_change=True,
            mode=mode,
            redact=Redactor([SECRET]),
            judge=None,
            changing=contextlib.nullcontext,
        )
        self.runs, self.history = 0, History()
        self.add(Input("pay", "noon"), Reply("", (Call("first", "pay"),)))

    def add(self, *entries):
        for entry in entries:
            self.history.add(1, entry)

    async def advance(self, starting=None):
        return await self.executor.advance(self.history, self.history.open[1], starting)


@pytest.mark.parametrize(
    ("mode", "asked"),
    [("manual", ["read", "workspace", "outside"]), ("sandbox", ["outside"]), ("off", [])],
)
async def test_the_mode_and_the_effect_decide(mode, asked):
    effects = ["talk", "read", "workspace", "outside"]
    assert [e for e in effects if isinstance(await Turn(e, mode).advance(), Wait)] == asked


async def test_a_call_is_marked_before_it_runs():
    turn = Turn()
    assert (await turn.advance(), turn.runs) == (Started("first"), 0)
    turn.add(Started("first"))
    assert (await turn.advance(starting="first"), turn.runs) == ([Result("first", "paid")], 1)


async def test_after_a_crash_it_is_not_run_and_repeating_it_needs_approval_in_every_mode():
    turn = Turn(mode="off")
    turn.add(Decision("first", True, 1, lasting=True), Started("first"))
    [lost] = await turn.advance()
    assert lost.status == "unknown"
    turn.add(lost, Reply("", (Call("second", "pay"),)))
    assert isinstance(await turn.advance(), Wait)
    assert turn.runs == 0


async def test_long_output_is_redacted_and_then_kept_whole_and_shown_in_part(tmp_path):
    turn = Turn(output=f"{'x' * 9995}{SECRET}\0\ud800{'y' * MAX_OUTPUT}end", repeatable=True)
    turn.executor = replace(turn.executor, results=Results(tmp_path / "results", 1 << 20))
    [result] = await turn.advance()
    [kept] = tmp_path.glob("results/*")
    assert kept.read_text() == f"{'x' * 9995}[REDACTED]␀?{'y' * MAX_OUTPUT}end"
    assert (
        f"x[REDA\n[20,010 characters left out, from line 1. All of it is in {kept}" in result.text
    )
    assert result.text.endswith("yend")

    turn.executor = replace(turn.executor, results=Results(kept, 1 << 20))  # no folder
    [result] = await turn.advance()
    assert (result.status, "It could not be saved." in result.text) == ("ok", True)


async def test_allowing_the_tool_again_after_a_lost_outcome_lasts():
    turn = Turn(mode="sandbox")
    turn.add(Decision("first", True, 1, lasting=True), Result("first", "", "unknown"))
    for name, person, asked in (("second", 2, True), ("third", 1, True), ("fourth", 1, False)):
        turn.add(Reply("", (Call(name, "pay"),)))
        assert isinstance(await turn.advance(), Wait) == asked
        turn.add(Decision(name, True, person, lasting=True), Result(name, "paid"))


async def outcome_of(function, effect="read", **options):
    turn = Turn()
    made = replace(tool(effect, repeatable=effect == "read")(function), **options)
    turn.executor = replace(turn.executor, tools={"pay": made})
    [result] = await turn.advance(starting="first")
    return result.status, result.text


async def test_a_time_out_is_an_unknown_outcome_only_if_the_call_could_have_one():
    async def hangs():
        await asyncio.Event().wait()

    def gives_up():
        raise TimeoutError

    assert await outcome_of(hangs, seconds=0.01) == ("error", "No result after 0.01 s.")
    assert (await outcome_of(hangs, "outside", seconds=0.01))[0] == "unknown"
    status, text = await outcome_of(gives_up, "outside")
    assert (status, "120 s" in text) == ("unknown", False)


async def test_a_tools_own_faults_end_only_its_call():
    def leaves():
        sys.exit(2)

    broken = await outcome_of(leaves, planner=lambda context, arguments: arguments["x"])
    assert broken == ("error", "The tool failed (KeyError).")
    assert await outcome_of(leaves) == ("error", "The tool failed (SystemExit).")


async def test_a_tool_may_take_and_give_any_typed_data():
    class Size(enum.Enum):
        SMALL = "s"

    @dataclasses.dataclass
    class Order:
        size: Size | None

    @tool("read", repeatable=True)
    def order(size: Size | None = None) -> Order:
        return Order(size)

    assert order.schema["properties"]["size"]["anyOf"][0] == {"enum": ["s"], "type": "string"}
    assert (await order.run(Context(None), order.validate({"size": "s"}))).text == '{"size":"s"}'


def test_a_parameter_of_a_named_type_keeps_its_description_and_default():
    size = enum.Enum("Size", {"small": "small", "large": "large"})

    def order(cup: Annotated[size, Field(description="For hot drinks")] = size.small) -> str: ...

    assert tool("read", repeatable=True)(order).schema["properties"]["cup"] == {
        "type": "string",
        "enum": ["small", "large"],
        "description": "For hot drinks",
        "default": "small",
    }
