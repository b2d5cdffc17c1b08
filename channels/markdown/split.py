"""Cuts blocks into messages that fit a dialect, in time linear in the text."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from channels.markdown.blocks import Block, Code, Paragraph, Span, Table, plain
from channels.markdown.tables import as_records

_BOUNDARIES = ("\n\n", "\n", "。", ". ", "，", " ")


def utf16_units(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


class Dialect(Protocol):
    name: str
    max_chars: int  # no message holds more characters than this

    def suits(self, blocks: Sequence[Block]) -> bool:
        """Whether these blocks gain from this dialect over the next plainer one."""

    def lower(self, block: Block) -> Iterable[Block]:
        """The block in terms that this dialect can draw."""

    def cost(self, block: Block) -> float:
        """The share of one message that a lowered block uses, by the tightest of the limits."""


class Whole:
    """The dialect of a place that takes any blocks, at any length."""

    name = "whole"
    max_chars = 1 << 30

    def suits(self, blocks: Sequence[Block]) -> bool:
        return True

    def lower(self, block: Block) -> Iterable[Block]:
        return [block]

    def cost(self, block: Block) -> float:
        return 0


def split(blocks: Iterable[Block], dialect: Dialect) -> list[list[Block]]:
    messages: list[list[Block]] = []
    room = 0.0
    for block in blocks:
        for piece, cost in _pieces(block, dialect):
            if cost > room or not messages:
                messages.append([])
                room = 1.0
            messages[-1].append(piece)
            room -= cost
    return messages


def _pieces(whole: Block, dialect: Dialect) -> Iterator[tuple[Block, float]]:
    for block in dialect.lower(whole):
        if isinstance(block, Paragraph | Code) and _blank(block):
            continue
        if (cost := dialect.cost(block)) <= 1:
            yield block, cost
        elif isinstance(block, Table):
            yield from _cut_table(block, dialect)
        elif isinstance(block, Paragraph | Code):
            yield from _cut_text(block, dialect)


def _blank(block: Paragraph | Code) -> bool:
    return not (block.text if isinstance(block, Code) else plain(block.spans)).strip()


def _cut_table(table: Table, dialect: Dialect) -> Iterator[tuple[Block, float]]:
    """Whole rows under a repeated header; records if even one row is too much."""

    def under_header(start: int, end: int) -> Table:
        return Table(table.header, table.rows[start:end], table.align)

    header = dialect.cost(under_header(0, 0))
    rows = [dialect.cost(Table(row, [], table.align)) for row in table.rows]
    if header > 0.5 or header + max(rows, default=1) > 1:
        for record in as_records(table):
            yield from _pieces(record, dialect)
        return
    start, used = 0, header
    for index, cost in enumerate(rows):
        if used + cost > 1:
            yield (piece := under_header(start, index)), dialect.cost(piece)
            start, used = index, header
        used += cost
    yield (piece := under_header(start, len(rows))), dialect.cost(piece)


def _cut_text(block: Paragraph | Code, dialect: Dialect) -> Iterator[tuple[Block, float]]:
    def piece(spans: Sequence[Span]) -> Paragraph | Code:
        if isinstance(block, Code):
            return Code(plain(spans), block.language)
        return Paragraph(list(spans), block.heading, block.quoted)

    step = dialect.max_chars
    rest = deque(
        Span(span.text[start : start + step], span.style, span.url)
        for span in ([Span(block.text)] if isinstance(block, Code) else block.spans)
        for start in range(0, len(span.text), step)
    )
    while rest:
        size = step
        head = _take(rest, size)
        while (cost := dialect.cost(piece(head))) > 1 and size > 1:
            size = max(1, int(len(plain(head)) / cost * 0.98))
            rest.extendleft(reversed(head))
            head = _take(rest, size)
        if rest:
            rest.extendleft(reversed(head))
            tidy = _take(rest, _boundary(plain(head)))
            # Half of a word can need markup that the whole did not.
            if dialect.cost(piece(tidy)) > 1:
                rest.extendleft(reversed(tidy))
                tidy = _take(rest, len(plain(head)))
            head = tidy
        if not _blank(cut := piece(head)):
            yield cut, dialect.cost(cut)


def _take(spans: deque[Span], size: int) -> list[Span]:
    """Remove and return the first `size` characters."""
    head = []
    while spans and size > 0:
        span = spans.popleft()
        if len(span.text) > size:
            spans.appendleft(Span(span.text[size:], span.style, span.url))
            span = Span(span.text[:size], span.style, span.url)
        head.append(span)
        size -= len(span.text)
    return head


def _boundary(text: str) -> int:
    """Where a reader would least mind a break, in the second half of the text."""
    for mark in _BOUNDARIES:
        if (found := text.rfind(mark, len(text) // 2)) >= 0:
            return found + len(mark)
    return len(text)
