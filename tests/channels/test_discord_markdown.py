"""Any Markdown arrives whole on Discord, within its limits, and with no stray markup."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from channels.discord.render import Markdown, content
from channels.markdown.blocks import BOLD, CODE, ITALIC, STRIKE, Code, Paragraph, Span
from channels.markdown.parse import parse
from channels.markdown.split import split
from tests.channels.documents import MARKUP, assert_whole, documents
from tests.standins.discord.markup import read
from tests.standins.discord.rules import check_message

DISCORDS = ["||", "__", "~", "#", "-# ", ">>> ", "@everyone", "<@1>", "</approve:1>", "<t:1:R>"]
DISCORDS += ["https://example.org/a_b*c", "https://", "[x](https://example.org)", "a", "1", "."]
pieces = st.lists(st.sampled_from(MARKUP + DISCORDS), min_size=1, max_size=6).map("".join)
styles = st.sampled_from([0, BOLD, ITALIC, STRIKE, CODE, BOLD | ITALIC, BOLD | CODE, 7, 15])


def messages(blocks):
    contents = [content(part) for part in split(blocks, Markdown())]
    for text in contents:
        check_message({"content": text})
    return [read(text) for text in contents]


def solid(text):
    return "".join(text.replace("\u200b", "").split())


@given(markdown=documents())
@example(markdown="[W1W](https://example.org/" + "a" * 1990 + ") " + "😀*" * 1500 + " W2W")
@example(markdown="```\n" + "W1W```" * 900 + "\n```")
def test_no_word_is_lost_and_no_message_is_refused(markdown):
    assert_whole(markdown, "".join(seen.text for seen in messages(parse(markdown))))


@given(
    spans=st.lists(st.builds(Span, pieces, styles), min_size=1, max_size=6),
    heading=st.sampled_from([0, 0, 1, 4]),
    quoted=st.booleans(),
)
def test_any_text_in_any_style_shows_exactly_as_it_is(spans, heading, quoted):
    shown = messages([Paragraph(spans, heading, quoted)])
    assert solid("".join(seen.text for seen in shown)) == solid("".join(s.text for s in spans))
    stray = ("control", "link", "bare", "spoiler", "underline", "subtext", "list", "fence")
    assert not [seen.marks for seen in shown if seen.covered(*stray)]


@given(text=pieces.filter(solid))
def test_nothing_breaks_out_of_a_code_block(text):
    [seen] = messages([Code(text)])
    assert [(rule, solid(code)) for rule, code in seen.marks] == [("fence", solid(text))]


@pytest.mark.parametrize(
    ("markdown", "marks"),
    [
        ("😀 **注意：**这是 `x`", [("bold", "注意："), ("code", "x")]),
        ("**a**_b_ ~~c~~", [("bold", "a"), ("italic", "b"), ("strike", "c")]),
        ("# C#\n\n#### Small", [("heading", "C#"), ("bold", "Small")]),
        ("> a\n> b", [("quote", "a"), ("quote", "b")]),
        ("`` a`b ``", [("code", "a`b")]),
        ("[Docs](https://example.org/a)", [("link", "Docs (https://example.org/a)")]),
        ("[a_b 🎉](https://example.org/a)", [("address", "https://example.org/a")]),
        ("See https://example.org/a_(b).", [("address", "https://example.org/a_(b)")]),
        ("| a | b |\n|-|-:|\n| 1 | 22 |", [("fence", "a   b\n─  ──\n1  22")]),
        ("3. a\n7. b ||c|| :100:", []),
    ],
)
def test_styles_land_on_the_right_text(markdown, marks):
    [seen] = messages(parse(markdown))
    assert seen.marks == marks
