"""Any Markdown arrives whole, and within QQ's rules, in each of its dialects."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels.markdown.blocks import BOLD, CODE, ITALIC, STRIKE, Paragraph, Span, plain
from channels.markdown.parse import parse
from channels.markdown.partial import settled
from channels.markdown.split import split
from channels.qq.render import Markdown, Plain
from tests.channels.documents import MARKUP, assert_whole, documents
from tests.standins.qq import QQ
from tests.standins.qq.rules import check_text, read_markdown, read_plain

DIALECTS = [
    Markdown(),
    Plain("plain"),
    Plain("unlinked", links=False),
    Plain("guild", entities=True),
    Plain("guild-unlinked", entities=True, links=False),
]
LOOKALIKES = [*MARKUP, *QQ.dangerous.split(), "a", "!", "$", "&lt;", "=", "+ ", "<b>", "2) ", "#"]

every_dialect = pytest.mark.parametrize("dialect", DIALECTS, ids=lambda dialect: dialect.name)


def shown(blocks, dialect):
    """What a reader can see or open, after the stand-in has checked each message."""
    texts = []
    for message in split(blocks, dialect):
        source = dialect.text(message)
        check_text(source, getattr(dialect, "links", True))
        is_plain = isinstance(dialect, Plain)
        seen = read_plain(source, dialect.entities) if is_plain else read_markdown(source)
        assert not seen["pings"]
        texts.append(seen["text"])
    return "".join(texts)


def source_of(markdown):
    return "".join(map(Markdown().text, split(parse(markdown), Markdown())))


@every_dialect
@given(markdown=documents())
def test_no_word_is_lost_and_no_message_is_refused(dialect, markdown):
    assert_whole(markdown, shown(parse(markdown), dialect))


@pytest.mark.parametrize("dialect", [d for d in DIALECTS if "unlinked" not in d.name])
@given(
    pieces=st.lists(
        st.tuples(st.lists(st.sampled_from(LOOKALIKES), max_size=6), st.integers(0, 15)), max_size=8
    ),
    heading=st.sampled_from([0, 0, 2]),
)
def test_text_that_looks_like_markup_stays_text_in_any_style(dialect, pieces, heading):
    spans = [Span("".join(text), style) for text, style in pieces]
    seen = shown([Paragraph(spans, heading)], dialect)
    assert "".join(seen.split()) == "".join(plain(spans).replace("\u200b", "").split())


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("List<String> & <b>x</b>", "List<String> & <b>x</b>"),
        ("snake_case and 2 * 3 * 4 for $5 or $6", "snake_case and 2 * 3 * 4 for $5 or $6"),
        ("3. a\n7. b\n   - [x] c", "3. a\n7. b\n    • ☑ c"),
        ("[ref]: https://example.org", "[ref]: https://example.org"),
        (r"## Press \#", "Press #"),
        ("[tap](mqqapi://x)", "tap (mqqapi://x)"),
        (r"\![a](https://example.org)", "!a"),
        ("[a [1]](https://example.org)", "a [1] (https://example.org)"),
        ("````\n```\nx\n````", "```\nx"),
    ],
)
def test_a_reader_sees_what_was_meant(markdown, text):
    assert shown(parse(markdown), Markdown()) == text


def test_styles_land_on_the_right_characters():
    spans = [Span("注意：", BOLD), Span("这"), Span("是", ITALIC | STRIKE), Span("x", CODE)]
    spans.append(Span("here", 0, "https://example.org/a_(b)"))
    assert read_markdown(Markdown().text([Paragraph(spans)]))["styled"] == [
        *[("strong", "注意："), ("s", "是"), ("em", "是"), ("code", "x")],
        ("https://example.org/a_%28b%29", "here"),
    ]


def test_code_can_be_copied_as_it_was_written():
    code = "if (a<b && c[0](d)) List<String> $x = `y`;"
    assert code in source_of(f"```\n{code}\n```")


def test_what_a_stream_shows_only_grows():
    reply = (
        "# Plan\n\nSee **the `a_b` docs** at [x](https://example.org), or snake_case!\n"
        "It is $5 & <b>up</b>, 3.5 at most.\n\n* one\n* two *soon*\n\n10. ten\n11. eleven\n\n"
        "```py\nx = 1\n\ny\n```\nafter\n\n| a | b |\n|---|---|\n| 1 | 22 |\n\n---\n\n"
        "> **好的：**行。\n\nTell @everyone, THE END"
    )
    sources = [source_of(settled(reply[:end])) for end in range(len(reply) + 1)]
    for source, later in itertools.pairwise(sources):
        assert later.startswith(source)
    assert len(set(sources)) > 50
