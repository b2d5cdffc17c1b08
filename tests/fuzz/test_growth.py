"""Text that repeats itself costs in proportion to its length."""

import contextlib
import time
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from channels.catalogue import Problem
from channels.forms.answers import read_answer, read_answers
from channels.forms.fields import Field, Form
from channels.markdown.parse import parse
from channels.markdown.partial import preview, settled
from channels.markdown.split import split
from channels.telegram.render import Classic
from gateway import commands
from runtime.providers.errors import ModelError
from runtime.providers.stream import EventReader
from tests.channels.documents import MARKUP

FIELDS = (Field("a", "A", "checkbox_group", ("x, y", "z")), Field("d", "D", "date"))


def answers(text):
    for field in FIELDS:
        with contextlib.suppress(Problem):
            read_answer(field, text, date(2027, 1, 31))
    with contextlib.suppress(Problem):
        read_answers(Form("T", FIELDS), text, date(2027, 1, 31))
    commands.parse(text)


def events(text):
    with contextlib.suppress(ModelError):
        list(EventReader().feed(text.encode()))


def markdown(text):
    list(split(parse(text), Classic()))
    preview(text, 3000)
    settled(text)


PARSERS = {
    answers: (32_000, [*"a=;, \n1-/z", "and", "\t", "、", "\u0301"]),
    events: (400_000, [*'{}[<"\n ,', "}\n", "data: ", '{"a":', "{}\n"]),
    markdown: (16_000, ["a", *MARKUP]),
}


def cpu_seconds(parser, text):
    began = time.thread_time()
    parser(text)
    return time.thread_time() - began


@pytest.mark.parametrize("parser", PARSERS, ids=lambda parser: parser.__name__)
@settings(max_examples=settings().max_examples // 30, phases=["generate"])
@given(data=st.data())
def test_eight_times_the_text_is_not_sixty_four_times_the_work(parser, data):
    size, pieces = PARSERS[parser]
    some = st.lists(st.sampled_from(pieces), min_size=1, max_size=3).map("".join)
    start, unit = data.draw(some), data.draw(some)
    short, long = (start + unit * (each // len(unit)) + "a" for each in (size // 8, size))
    # Of this thread's own time, which a busy machine does not stretch. A pause is tried again.
    assert any(
        (spent := cpu_seconds(parser, long)) < 0.25 or spent < 30 * cpu_seconds(parser, short)
        for _ in range(2)
    )


def test_nor_is_a_streamed_column_of_numbers():
    short, long = ("1\n" * lines + "Done" for lines in (2000, 16_000))
    spent = cpu_seconds(settled, long)
    assert spent < 0.25 or spent < 30 * cpu_seconds(settled, short)
    assert settled(long) == long
