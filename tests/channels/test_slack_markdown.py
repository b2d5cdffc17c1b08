"""Any Markdown arrives whole, and within Slack's rules, in each of its dialects."""

import itertools

import pytest
from hypothesis import given, settings

from channels.forms.widgets import Button, Input, Sheet
from channels.markdown.parse import parse
from channels.markdown.partial import settled
from channels.markdown.split import split
from channels.slack import controls
from channels.slack.render import Layout, Plain, RichText, notification
from channels.slack.streams import as_markdown
from tests.channels.documents import assert_whole, documents
from tests.standins.slack import Slack
from tests.standins.slack.rules import read_blocks, read_markdown

every_dialect = pytest.mark.parametrize(
    "dialect", [Layout(), RichText(), Plain()], ids=lambda dialect: dialect.name
)


def shown(markdown, dialect, below=()):
    """What a reader can see or open, after the stand-in has checked each message."""
    texts = []
    for blocks in split(parse(markdown), dialect):
        seen = read_blocks([*dialect.draw(blocks), *below], notification(blocks))
        assert not seen.pings
        texts.append(seen.text + "".join(seen.links))
    return "".join(texts)


def streamed(markdown):
    return as_markdown(next(iter(split(parse(markdown), Layout())), []))


@every_dialect
@given(markdown=documents())
def test_no_word_is_lost_and_no_message_is_refused(dialect, markdown):
    assert_whole(markdown, shown(markdown, dialect))


@every_dialect
@pytest.mark.parametrize(
    "markdown",
    [
        "|a|b|\n|-|-|\n" + "".join(f"|W{n}W||\n" for n in range(350)),
        "|".join(f"W{n}W" for n in range(21)) + "\n" + "-|" * 21 + "\n" + "x|" * 21,
        "".join(f"# W{n}W\n\ntext\n\n---\n\n" for n in range(60)),
        "# " + "😀" * 100 + " W1W",
    ],
    ids=["many rows", "many columns", "many headings", "a long heading"],
)
def test_what_passes_a_limit_of_its_own_arrives_whole(dialect, markdown):
    assert_whole(markdown, shown(markdown, dialect))


def test_the_most_blocks_of_text_leave_room_for_the_longest_sheet():
    inputs = tuple(Input(str(n), "line", f"Field {n}", required=True) for n in range(20))
    assert sum(map(controls.InMessage().cost, inputs)) == pytest.approx(1)
    below = controls.draw(Sheet("", inputs, Button("Submit", "a")), [[Button("Cancel", "b")]])
    markdown = "".join(f"W{n}W\n\n---\n\n" for n in range(60))
    assert_whole(markdown, shown(markdown, Layout(), below))


@every_dialect
@pytest.mark.parametrize(
    "text",
    [
        "List<String> & <b>x</b>",
        "snake_case_name and 2 * 3 * 4",
        "<!channel> <@U0007> <#C0001|general> :smile:",
    ],
)
def test_text_that_only_looks_like_markup_stays(dialect, text):
    assert shown(text, dialect) == text
    assert read_markdown(streamed(text)).text == text


def test_styles_and_links_are_data_beside_the_text():
    [block] = Layout().draw(parse("**注意：**`x` [docs](https://example.org)"))
    assert block["elements"][0]["elements"] == [
        {"type": "text", "text": "注意：", "style": {"bold": True}},
        {"type": "text", "text": "x", "style": {"code": True}},
        {"type": "text", "text": " "},
        {"type": "link", "text": "docs", "url": "https://example.org"},
    ]


@settings(max_examples=40)
@given(markdown=documents())
def test_a_stream_pings_nobody_and_links_nowhere(markdown):
    seen = read_markdown(streamed(markdown.replace("@someone", Slack.dangerous)[:12_000]))
    assert (seen.pings, seen.links) == (False, [])


def test_a_stream_only_grows():
    reply = (
        "# Plan\n\nSee **the `a_b` docs** at [x](https://example.org), or snake_case!\n\n"
        "* one\n* two *soon*\n\n10. ten\n11. eleven\n\n```py\nx = 1\n\ny\n```\nafter\n\n"
        "| a | b |\n|---|---|\n| 1 | 22 |\n\n---\n\n> 好的。\n\nAsk @here at example.com <!here>"
    )
    texts = [streamed(settled(reply[:end])) for end in range(len(reply) + 1)]
    assert all(later.startswith(text) for text, later in itertools.pairwise(texts))
    assert read_markdown(texts[-1]).text.endswith("好的。\n\nAsk @here at example.com")
