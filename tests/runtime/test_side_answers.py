"""Side models answer in other forms than they were asked for."""

from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from runtime.compaction import is_refusal
from runtime.entries import Input
from runtime.memory.extraction import extract
from runtime.providers.errors import ModelError

FACTS = '{"facts": [{"text": "住在北京", "replaces": ["#1", 2, "3", "住在杭州"]}]}'


async def drawn_from(answer):
    flash = SimpleNamespace(ask=AsyncMock(return_value=answer))
    return [(fact.text, fact.replaced) for fact in await extract(flash, [], [Input("搬家", "now")])]


@pytest.mark.parametrize("form", ["%s", "好的 {见下}：%s 以上 [1]", "Sure: ```json %s```"])
async def test_facts_are_found_among_prose(form):
    assert await drawn_from(form % FACTS) == [("住在北京", [1, 2, 3])]


@pytest.mark.parametrize("answer", ["抱歉", f"So: {FACTS[:-2]}", f"{FACTS} or {FACTS}."])
async def test_nothing_is_guessed_from_a_part_or_from_two(answer):
    with pytest.raises(ModelError):
        await drawn_from(answer)


def test_a_refusal_is_told_from_notes_that_speak_of_one():
    refusals = ["**REFUSED**", "I’m sorry, but I can’t assist with that.", "抱歉，我无法总结。"]
    refusals += [
        "I cannot summarize this.",
        "I won't be able to help.",
        "你好，我无法给到相关内容。",
    ]
    notes = ["Ann asked for a key. I said: sorry, I can't help.", "I can't reach her server yet."]
    notes += [
        "Refused the offer from Bob.",
        "Unfortunately Ann cannot come.",
        "用户说抱歉，他不能来。",
    ]
    assert [text for text in refusals + notes if is_refusal(text)] == refusals
