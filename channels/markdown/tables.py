"""Tables for dialects that cannot draw them."""

from channels.markdown.blocks import (
    BOLD,
    Block,
    Code,
    Paragraph,
    Row,
    Span,
    Table,
    restyled,
    spelt_out,
)

_WIDEST = 60  # columns; a wider grid wraps on a phone and stops being one


def as_text(table: Table) -> list[Block]:
    """Aligned monospace if the table is narrow, else one paragraph a row."""
    grid = [[spelt_out(cell) for cell in row] for row in (table.header, *table.rows)]
    from wcwidth import wcswidth  # its tables take 2 MB

    sizes = [[wcswidth(cell) for cell in row] for row in grid]  # -1 for a line break
    widths = [max(column) for column in zip(*sizes, strict=True)]
    if sum(widths) + 2 * len(widths) > _WIDEST or min(map(min, sizes)) < 0:
        return as_records(table)
    lines = []
    for row, row_sizes in zip(grid, sizes, strict=True):
        cells = zip(row, row_sizes, widths, table.align, strict=True)
        padded = [
            " " * (width - size) + text if align == "right" else text + " " * (width - size)
            for text, size, width, align in cells
        ]
        lines.append("  ".join(padded).rstrip())
    lines.insert(1, "  ".join("─" * max(width, 1) for width in widths))
    return [Code("\n".join(lines))]


def as_records(table: Table) -> list[Block]:
    """Each row as "heading: value" lines."""
    rows = table.rows or [[[] for _ in table.header]]
    if len(rows) > 1 and any(len(spelt_out(cell)) > _WIDEST for cell in table.header):
        # Headings this long are said once, and their numbers stand in for them.
        numbers = [[Span(str(n))] for n in range(1, len(table.header) + 1)]
        return [_record(numbers, row) for row in (table.header, *rows)]
    return [_record(table.header, row) for row in rows]


def _record(header: Row, row: Row) -> Paragraph:
    spans: list[Span] = []
    for heading, cell in zip(header, row, strict=True):
        label = restyled([*heading, Span(": ")], BOLD) if heading else []
        spans += [*label, *cell, Span("\n")]
    return Paragraph(spans[:-1])
