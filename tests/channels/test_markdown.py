"""Any Markdown arrives whole, and within Telegram's rules, in each of its dialects."""

import itertools

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from channels.markdown.parse import Growing, parse
from channels.markdown.partial import preview, settled
from channels.markdown.split import split
from channels.telegram.render import Classic, Plain, Rich
from tests.channels.documents import MARKUP, assert_whole, documents
from tests.standins.telegram.rules import check_text, covered, read_rich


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
    assert_whole(markdown, shown(markdown, dialect))


@given(markdown=documents(), share=st.floats(0, 1))
def test_any_beginning_of_a_reply_makes_a_short_valid_preview(markdown, share):
    text = preview(markdown[: int(len(markdown) * share)], 3000)
    assert len(shown(text, Classic())) < 40_000


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("List<String> & <b>x</b>", "List<String> & <b>x</b>"),
        ("snake_case_name and 2 * 3 * 4", "snake_case_name and 2 * 3 * 4"),
        *((text, text) for text in ("2*3*4 and 2**3**4", "__init__.py", r"\(x^2\) \d+\.\d+")),
        (r"**C:\Users\_x** \\server\share", r"C:\Users\_x \\server\share"),
        (r"\*a\* snake\_case", "*a* snake_case"),
        ("*a " * 6000 + "*", "*a " * 6000 + "*"),
        ("3. a\n7. b\n   - [x] c", "3. a\n7. b\n    • ☑ c"),
        ("1. a\n1. b", "1. a\n2. b"),
        ("[ref]: https://example.org", "[ref]: https://example.org"),
        ("[ping](tg://user?id=1)", "ping (tg://user?id=1)"),
        ("| a |\n|---|\n| b | lost |", "| a |\n|---|\n| b | lost |"),
        (">" * 200 + " deep", ">" * 200 + " deep"),
    ],
    ids=lambda text: text[:20],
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


@given(st.lists(st.sampled_from([*MARKUP, *["word", "\n\n"] * 8]), min_size=10, max_size=25))
@example(["1. one\n\n1", ". two\n\n-", "--\n\n```\n\nx", "\n```\n\n|a|\n|-|\n|b|c|", "\n\nend"])
def test_a_growing_text_reads_as_it_would_afresh(pieces):
    growing = Growing()
    for text in [*itertools.accumulate(pieces), "another\n\ntext"]:
        assert growing.parse(text) == parse(text)


def test_what_is_settled_of_a_reply_only_grows():
    reply = (
        "# Plan\n\nSee **the `a_b` docs** at [x](https://example.org), or snake_case!\n\n"
        "* one\n* two *soon*\n\n10. ten\n11. eleven\n\n```py\nx = 1\n\ny\n```\nafter\n\n"
        "| a | b |\n|---|---|\n| 1 | 22 |\n\n---\n\n> 好的。\n\nThe end"
    )
    texts = [shown(settled(reply[:end]), Classic()) for end in range(len(reply) + 1)]
    assert all(later.startswith(text) for text, later in itertools.pairwise(texts))
    assert texts[-1] == shown(reply, Classic())
    assert len(set(texts)) > 50
