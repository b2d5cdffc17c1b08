"""Any Markdown arrives whole on WeChat, within its limit, and text stays text."""

import unicodedata
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels.markdown.blocks import Paragraph, Span, Table, plain
from channels.markdown.parse import parse
from channels.markdown.split import split
from channels.wechat.render import Markdown, render
from tests.channels.documents import MARKUP, assert_whole, documents
from tests.standins.wechat.rules import read_text

PIECES = [*MARKUP, "a", "b", "7", "+", "=", "#", ":", "&amp;", "https://example.org/", "\r"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
SPANS = st.lists(st.builds(Span, TEXTS, st.integers(0, 15)), min_size=1, max_size=6)


def sent(blocks):
    return [render(message) for message in split(blocks, Markdown())]


def shown(blocks):
    """What a reader sees, after the stand-in has checked each message."""
    read = [read_text(text) for text in sent(blocks)]
    assert not any(live for _, _, live in read)
    return "".join(text for text, _, _ in read)


def legible(text):
    """Without the differences that a reader passes over."""
    return "".join(unicodedata.normalize("NFKC", unquote(text)).split())


@given(markdown=documents())
def test_no_word_is_lost_and_no_message_is_refused(markdown):
    assert_whole(markdown, shown(parse(markdown)))


@given(spans=SPANS, heading=st.sampled_from([0, 0, 0, 2, 6]), quoted=st.booleans())
def test_no_character_is_taken_for_markup_and_no_markup_shows(spans, heading, quoted):
    assert legible(shown([Paragraph(spans, heading, quoted)])) == legible(plain(spans))


@given(spans=SPANS)
def test_the_same_holds_in_a_table(spans):
    seen = shown([Table([[]], [[spans]], ["left"])])
    assert legible(seen) == legible(plain(spans))


@pytest.mark.parametrize(
    "text",
    [
        "snake_case_name and 2 * 3 * 4",
        r"C:\Users\ann, 3~5 days, a & b, C#",
        "3. a\n7. b\n    • c\n- d",
        "https://example.org/a_b?c=~d",
    ],
)
def test_harmless_text_is_left_as_it_is(text):
    assert shown([Paragraph([Span(text)])]) == text


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("使用率<80%时**正常**", "使用率＜80%时**正常**"),
        ("**注意：**这是 `a<b`", "**注意**：这是 `a<b`"),
        ("*slanted* and *斜体*", "*slanted* and 斜体"),
        ("## Two\n\n##### Five", "## Two\n\n**Five**"),
        ("[the **docs**](https://example.org/_a_)", "the **docs** (https://example.org/%5Fa%5F)"),
        ("https://example.org/a_(b)_c", "https://example.org/a%5F(b)%5Fc"),
        ("![cat](https://example.org/c.png)", "cat (https://example.org/c.png)"),
        ("|a|b|\n|-|-:|\n|1|2|", "| a | b |\n|---|--:|\n| 1 | 2 |"),
        ("````md\n```\n<x>\n````", "````md\n```\n<x>\n````"),
    ],
)
def test_formatting_is_what_the_app_can_draw(markdown, text):
    assert sent(parse(markdown)) == [text]
