"""Random Markdown, for the property tests of every dialect."""

import itertools
import re

from hypothesis import strategies as st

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


def assert_whole(markdown, shown):
    """`shown` is all that a reader sees. A fence's language is carried beside the text."""
    beside = re.findall(r"(?:```|~~~)\s*([\w-]+)", markdown)
    expected = set(re.findall(r"W\d+W", markdown)) - set(re.findall(r"W\d+W", "".join(beside)))
    assert expected <= set(re.findall(r"(?=(W\d+W))", shown))
