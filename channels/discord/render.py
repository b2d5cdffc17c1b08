"""Blocks as Discord's Markdown, in which any text that looks like markup is escaped."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from channels.markdown.blocks import (
    BOLD,
    CODE,
    ITALIC,
    STRIKE,
    Block,
    Code,
    Paragraph,
    Rule,
    Span,
    Table,
    spelt_out,
)
from channels.markdown.lowering import RULE
from channels.markdown.split import utf16_units
from channels.markdown.tables import as_text

_APART = "\u200b"  # shows as nothing, and keeps two marks from being read as one
_MARKS = {ITALIC: "*", BOLD: "**", STRIKE: "~~"}  # from the inside out
_LONGEST_LINK = 500  # a longer address is spelt out, so that it can be split
_MARKUP = re.compile(
    r"[\\*_~|`\[<]|@(?=everyone|here)|:(?=/|[\w+-]+:)|^\s*[>#+-]|^\s*\d+\.(?=\s|$)"
)
# A backslash inside an address would show, so addresses are set apart instead of escaped.
_ADDRESS = re.compile(r"(https?://(?:[\w.~:/?#@!$&'*+,;=%-]|\([\w.,%-]*\))*(?:[\w/=#]|\(\w*\)))")
# A link's label cannot be escaped, and one with an emoji or an address is not drawn as a link.
_LABEL = re.compile(r"(?!\d+\. )[^\W_](?:[^\W_]|[ ,.'’!?&+/()–—，。、：（）-]|: )*")
_IN_ADDRESS = str.maketrans({mark: f"%{ord(mark):02X}" for mark in "()<>\\"})


class Markdown:
    """The only dialect: Discord refuses no markup, so a plainer one would gain nothing."""

    name = "markdown"
    max_chars = 2000

    def suits(self, blocks: Sequence[Block]) -> bool:
        return True

    def lower(self, block: Block) -> Iterable[Block]:
        if isinstance(block, Rule):
            return [Paragraph([Span(RULE)])]
        return map(_short_links, as_text(block) if isinstance(block, Table) else [block])

    def cost(self, block: Block) -> float:
        return (utf16_units(_block(block)) + 2) / self.max_chars


def content(blocks: Sequence[Block]) -> str:
    texts = [_block(block) for block in blocks[:1]]
    for above, block in itertools.pairwise(blocks):
        # Code and headings come with margins of their own.
        close = isinstance(block, Code) or not isinstance(above, Paragraph) or above.heading
        texts += ["\n" if close else "\n\n", _block(block)]
    return "".join(texts)


def _short_links(block: Block) -> Block:
    if not isinstance(block, Paragraph):
        return block
    spans = [
        Span(spelt_out([span]), span.style) if len(span.url) > _LONGEST_LINK else span
        for span in block.spans
    ]
    return Paragraph(spans, block.heading, block.quoted)


def _block(block: Block) -> str:
    if isinstance(block, Code):
        text = re.sub(r"(?<=``)`", f"{_APART}`", block.text)
        return f"```{block.language}\n{text}\n```"
    assert isinstance(block, Paragraph), "`lower` leaves nothing else"
    lines = [_line(spans) for spans in _lines(block.spans, BOLD if block.heading > 3 else 0)]
    lines = "\n".join(line.rstrip() for line in lines).strip("\n").split("\n")
    if 0 < block.heading <= 3:  # Discord drops a heading's last "#"
        lines = [
            f"{'#' * block.heading} {line}{_APART * line.endswith('#')}" for line in lines if line
        ]
    return "\n".join(f"> {line}" if block.quoted else line for line in lines)


def _lines(spans: Sequence[Span], style: int) -> list[list[Span]]:
    """Neighbours of one style are joined, since markup could lie across them."""
    lines: list[list[Span]] = [[]]
    for (bits, url), alike in itertools.groupby(
        spans, lambda span: ((span.style | style) & (BOLD | ITALIC | STRIKE | CODE), span.url)
    ):
        first, *rest = re.split(r"\r\n?|\n", "".join(span.text for span in alike))
        lines[-1].append(Span(first, bits, url))
        lines += [[Span(text, bits, url)] for text in rest]
    return lines


def _line(spans: list[Span]) -> str:
    pieces = [piece for span in spans for piece in _pieces(span) if piece[1]]
    return _joined(
        _styled(_joined(markup for _, markup in alike), style)
        for style, alike in itertools.groupby(pieces, lambda piece: piece[0])
    )


def _pieces(span: Span) -> Iterator[tuple[int, str]]:
    """Markup, each with the style to put around it."""
    text, style = span.text, span.style & ~CODE

    def verbatim(markup: str) -> tuple[int, str]:
        # Discord looks for the end of a style before it looks for code and links.
        return 0 if re.search(r"[*~\\]", markup) else style, markup

    address = f"<{span.url.translate(_IN_ADDRESS)}>"
    if not text.strip():
        yield 0, text
    elif span.url == text:
        yield verbatim(address)
    elif span.url and _LABEL.fullmatch(text):
        yield verbatim(f"[{text}]({address})")
    elif span.url:
        yield from _pieces(Span(text, span.style))
        yield verbatim(f" ({address})")
    elif span.style & CODE:
        yield verbatim(_code(text))
    else:
        for index, part in enumerate(_ADDRESS.split(text)):
            yield verbatim(f"<{part}>") if index % 2 else (style, _MARKUP.sub(_escape, part))


def _escape(found: re.Match[str]) -> str:
    return f"{found[0][:-1]}\\{found[0][-1]}"


def _code(text: str) -> str:
    if "`" not in text:
        return f"`{text}`"
    text = re.sub(r"(?<=`)`", f"{_APART}`", text)
    return f"``{' ' * text.startswith('`')}{text}{' ' * text.endswith('`')}``"


def _styled(markup: str, style: int) -> str:
    inner = markup.strip()
    if not (style and inner):
        return markup
    before, _, after = markup.partition(inner)
    inner += _APART * inner.endswith("~")
    marks = [mark for bit, mark in _MARKS.items() if style & bit]
    return before + functools.reduce(lambda text, mark: mark + text + mark, marks, inner) + after


def _joined(pieces: Iterable[str]) -> str:
    joined = [" "]
    for piece in pieces:
        touching = joined[-1][-1] in "*~`" and piece[0] in "*~`"
        joined.append(_APART + piece if touching else piece)
    return "".join(joined[1:])
