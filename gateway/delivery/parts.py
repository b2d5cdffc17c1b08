"""Turns a post into the platform messages that it takes."""

import asyncio
import re
from collections.abc import Callable, Sequence

from msgspec import Struct, structs

from channels.markdown.blocks import OWN, Block, Paragraph, Span
from channels.markdown.parse import parse
from channels.markdown.split import Dialect, split
from channels.protocol import Capabilities

_ON_THE_LOOP = 1000  # characters; more can take long enough to hold up other chats
_SLASH = re.compile(r"(?<![\w/])/(?=[a-z])")


class Part(Struct):
    dialect: str
    blocks: list[Block]


def fit(blocks: Sequence[Block], dialects: Sequence[Dialect]) -> list[Part]:
    dialect = next(dialect for dialect in dialects if dialect.suits(blocks))
    return [Part(dialect.name, message) for message in split(blocks, dialect)]


async def fit_markdown(
    markdown: str, dialects: Sequence[Dialect], parse: Callable[[str], list[Block]] = parse
) -> list[Part]:
    if len(markdown) <= _ON_THE_LOOP:
        return fit(parse(markdown), dialects)
    return await asyncio.to_thread(lambda: fit(parse(markdown), dialects))


def with_prefix(blocks: Sequence[Block], can: Capabilities) -> Sequence[Block]:
    """The bot's own words name commands as they are typed on this platform."""

    def spelt(span: Span) -> Span:
        return Span(_SLASH.sub(can.prefix, span.text), span.style) if span.style & OWN else span

    if can.prefix == "/":
        return blocks
    return [
        structs.replace(block, spans=list(map(spelt, block.spans)))
        if isinstance(block, Paragraph)
        else block
        for block in blocks
    ]


def plainer(part: Part, dialects: Sequence[Dialect]) -> list[Part]:
    """The same content in the next dialect down, if there is one."""
    names = [dialect.name for dialect in dialects]
    rest = dialects[names.index(part.dialect) + 1 :] if part.dialect in names else dialects
    return fit(part.blocks, rest) if rest else []
