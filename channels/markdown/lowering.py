"""What several dialects do alike."""

import re
from collections.abc import Iterator

from channels.markdown.blocks import Block, Code, Paragraph, Span, Table, spelt_out
from channels.markdown.tables import as_text

RULE = "──────────"


def backticks_around(code: str, least: int) -> str:
    """A run that nothing in the code can close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def fenced(code: str, language: str) -> str:
    fence = backticks_around(code, 3)
    return f"{fence}{language}\n{code}\n{fence}"


def as_plain(block: Block) -> Iterator[Paragraph]:
    """Paragraphs with no formatting at all."""
    for each in as_text(block) if isinstance(block, Table) else [block]:
        if isinstance(each, Paragraph):
            yield Paragraph([Span(spelt_out(each.spans))])
        else:
            yield Paragraph([Span(each.text if isinstance(each, Code) else RULE)])
