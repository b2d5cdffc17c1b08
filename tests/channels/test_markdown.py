"""Any Markdown arrives whole, and within Telegram's rules, in each of its dialects."""

import itertools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels.markdown.parse import parse
from channels.markdown.partial import preview
from channels.markdown.split import split
from channels.telegram.render import Classic, Plain, Rich
from tests.standins.telegram.rules import check_text, covered, read_rich

MARKUP = [
    *("**", "*", "_", "~~", "`", "```", "~~~", "[", "]", "(", ")", "![", "<", ">", "&", "\\", "|"),
    *("\n", "\n\n", "\r\n", " ", "    ", "\t", "# ", "> ", "- ", "1. ", "---", "\n|-|-|\n", ": "),
    *(
        "](https://example.org/a)",
        "](tg://user?id=1)",
        "@someone",
        "/start",
        "😀",
        "中文：",
        "\u200b",
    ),
]


@st.composite
def documents(draw):
    """Numbered words among random markup, repeated until some documents need many messages."""
    pattern = draw(st.lists(st.sampled_from([None] * 12 + MARKUP), min_size=1, max_size=60))
    numbers = itertools.count()
    pattern *= draw(st.sampled_from([1, 1, 1, 30, 200]))
    return "".join(piece or f"W{next(numbers)}W" for piece in pattern)


def shown(markdown, dialect):
    """What a reader can see or open, after the stand-in has checked each message."""
    texts = []
    for blocks in split(parse(markdown), dialect):
        content = dialect.content(blocks)
        if rich := content.get("rich_message"):
            texts.append(read_rich(rich["blocks"]))
        else:
            check_text(content["text"], content["entities"] or [])
            texts.append(content["text"])
    return "".join(texts)


def entities(markdown):
    content = Classic().content(*split(parse(markdown), Classic()))
    return [(e["type"], covered(content["text"], e)) for e in content["entities"] or ()]


@pytest.mark.parametrize("dialect", [Rich(), Classic(), Plain()], ids=lambda dialect: dialect.name)
@given(markdown=documents())
def test_no_word_is_lost_and_no_message_is_refused(dialect, markdown):
    # A fence's language and a link's address are carried beside the text.
    beside = re.findall(r"(?:```|~~~)\s*([\w-]+)", markdown)
    expected = set(re.findall(r"W\d+W", markdown)) - set(re.findall(r"W\d+W", "".join(beside)))
    assert expected <= set(re.findall(r"(?=(W\d+W))", shown(markdown, dialect)))


@given(markdown=documents(), share=st.floats(0, 1))
def test_any_beginning_of_a_reply_makes_a_short_valid_preview(markdown, share):
    text = preview(markdown[: int(len(markdown) * share)], 3000)
    assert len(shown(text, Classic())) < 40_000


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("List<String> & <b>x</b>", "List<String> & <b>x</b>"),
        ("snake_case_name and 2 * 3 * 4", "snake_case_name and 2 * 3 * 4"),
        ("3. a\n7. b\n   - [x] c", "3. a\n7. b\n    • ☑ c"),
        ("1. a\n1. b", "1. a\n2. b"),
        ("[ref]: https://example.org", "[ref]: https://example.org"),
        ("[ping](tg://user?id=1)", "ping (tg://user?id=1)"),
        ("| a |\n|---|\n| b | lost |", "| a |\n|---|\n| b | lost |"),
        (">" * 200 + " deep", ">" * 200 + " deep"),
    ],
)
def test_text_that_only_looks_like_markup_stays(markdown, text):
    assert shown(markdown, Classic()) == text


def test_styles_land_on_the_right_characters():
    assert entities("😀 **注意：**这是 `x`") == [("bold", "注意："), ("code", "x")]


def test_a_model_cannot_ping_anyone_or_offer_a_command():
    assert entities("@everyone, tap /approve or mail a@b.org in /etc/x") == [
        ("code", "@everyone"),
        ("code", "/approve"),
    ]
    assert [kind for kind, _ in entities("/app**rove**")] == ["code", "code"]


@pytest.mark.parametrize(
    ("partial", "closed"),
    [("a **b", "a **b**"), ("a `b", "a `b`"), ("a **", "a"), ("|a|\n|-|\n|b", "|a|\n|-|")],
)
def test_a_preview_closes_what_is_open(partial, closed):
    assert preview(partial, 100) == closed
