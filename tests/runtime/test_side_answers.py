"""Side models answer in other forms than they were asked for."""

from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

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
