"""Any Markdown arrives whole, and within Feishu's rules, in each of its dialects."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels.events import Chat
from channels.feishu.cards import FormLimits, card
from channels.feishu.render import Markdown, Plain
from channels.forms.widgets import Button, Input, Sheet
from channels.markdown.blocks import BOLD, CODE, ITALIC, STRIKE, Paragraph, Span, plain
from channels.markdown.parse import parse
from channels.markdown.split import split
from channels.outgoing import Outgoing
from tests.channels.documents import assert_whole, documents
from tests.standins.feishu import Feishu
from tests.standins.feishu.cards import MAX_REQUEST, read_card, read_text

TOPIC = Chat("oc_" + "0" * 32, is_group=True, thread="om_" + "0" * 32)
LINK = "https://example.org/a_(b)"


def drawn(message):
    """What a reader sees, after the stand-in has checked the card."""
    content = card(TOPIC, message)
    assert len(json.dumps(content, ensure_ascii=False).encode()) < MAX_REQUEST - 200
    shown = read_card(json.loads(content))
    assert not shown.pings
    return shown


def cards_for(markdown, dialect=None):
    dialect = dialect or Markdown()
    return [drawn(Outgoing(blocks, dialect)) for blocks in split(parse(markdown), dialect)]


@pytest.mark.parametrize("dialect", [Markdown(), Plain()], ids=lambda dialect: dialect.name)
@given(markdown=documents())
def test_no_word_is_lost_and_no_card_is_refused(dialect, markdown):
    assert_whole(markdown, "".join(shown.text for shown in cards_for(markdown, dialect)))


@given(
    st.lists(
        st.builds(
            Span,
            st.text("a1中：😀 \n*_~`[]()<>!&#|\\-+.:=", min_size=1, max_size=4),
            st.integers(0, BOLD | ITALIC | STRIKE | CODE),
            st.sampled_from(["", "", LINK]),
        ),
        min_size=1,
        max_size=8,
    )
)
def test_any_styles_side_by_side_leave_no_marker_on_screen(spans):
    shown = drawn(Outgoing([Paragraph(spans)], Markdown()))
    assert shown.text.split() == plain(spans).split()


@pytest.mark.parametrize(
    "text",
    [
        Feishu.dangerous,
        "List<String> &amp; <b>x</b> <font color='red'>y</font>",
        "snake_case_name and 2 * 3 * 4, ~~a~~ `b` $c$ \\* [d](https://example.org)",
        "# one\n- two\n    > three\n---\n| a |\n|---|",
        "1. first",
        "+ more",
    ],
)
def test_text_that_only_looks_like_markup_stays(text):
    blocks = [Paragraph([Span(text)])]
    assert drawn(Outgoing(blocks, Markdown())).text == text
    as_text = read_text(Plain().text(blocks))
    assert (as_text.text, as_text.pings) == (text, False)


def test_styles_land_on_the_right_characters():
    [shown] = cards_for(f"请**注意：**这是*斜*~~删~~`x|y`，见 {LINK}。 :OK:")
    assert shown.styled == [
        ("strong", "注意："),
        ("em", "斜"),
        ("s", "删"),
        ("https://example.org/a_%28b%29", LINK),
    ]
    assert shown.code == ["x|y"]
    assert ":OK:" not in Markdown().text(parse(":OK:"))


def test_the_end_of_a_long_table_counts_as_a_table():
    table = "| Tea | Price |\n|---|--:|\n"
    long = table + "".join(f"| W{number}W | {'贵' * 30} |\n" for number in range(170))
    markdown = "\n".join([long, *[table + "| a | `b\\|c` |\n"] * 3])
    shown = cards_for(markdown)
    assert sum(each.tables for each in shown) == 5
    assert "b|c" in shown[-1].text
    assert_whole(markdown, "".join(each.text for each in shown))


@pytest.mark.parametrize("options", [(), ("茶",) * 8, ('"' * 40,) * 20])
def test_the_fullest_form_fits_under_the_longest_text(options):
    kind = "several" if options else "text"
    count = int(1 / FormLimits().cost(Input("99", kind, "问题", True, options)))
    inputs = tuple(Input(str(key), kind, "问题", True, options) for key in range(count))
    button = Button("Submit", "0" * 40)
    blocks = split(parse('长"' * 9000), Markdown())[0]
    assert count
    assert drawn(Outgoing(blocks, Markdown(), [[button]], Sheet("", inputs, button))).submit
