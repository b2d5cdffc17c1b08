"""Blocks as the Markdown that WeChat draws.

It shows HTML entities as they are typed, and backslash escapes are undocumented. So a character
that would be read as markup is replaced by its full-width twin, except in code.
"""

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
    Row,
    Rule,
    Span,
    Table,
    plain,
    restyled,
)
from channels.markdown.lowering import backticks_around, fenced
from channels.markdown.split import utf16_units
from channels.markdown.tables import as_records

_GAP = "\n\n"
_BREAK = "  \n"  # Markdown joins lines that end without the spaces
_FIXED_SPACE = "\u00a0"
_RULES = {"left": "---", "center": ":-:", "right": "--:"}

_NEWLINE = re.compile(r"\r\n?|\n")
_CJK = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff]")
_WORDS = re.compile(r"[^\W_](?:.*[^\W_])?")
_MARKUP = re.compile(
    r"""
      [<`]                            # WeChat hides the rest of a line after any <
    | (?<![ ])\* | \*(?![ ])
    | (?<![^\W_])_ | _(?![^\W_])
    | (?<![^~])~ | ~(?![^~])
    | \\(?![\w ]) | \\(?=_)
    | (?<=\])[(:]
    """,
    re.VERBOSE,
)
_ADDRESS = re.compile(r"https?://[\w./?#%&=+~*:@!$,;'()-]+", re.ASCII)
_LIST_MARKER = re.compile(r"^([-+]|[0-9]+[.)])(?:[ \t]|$)")
_LINE_MARKUP = re.compile(r"^(?:[#>]|[-=|:](?=[-=|:\s]*$))")


class Markdown:
    name = "markdown"
    max_chars = 1800  # Tencent's client allows 4,000, but people report refusals from 2,000

    def suits(self, blocks: Sequence[Block]) -> bool:
        return True

    def lower(self, block: Block) -> Iterable[Block]:
        if isinstance(block, Paragraph):
            spans = _unlinked(block.spans)
            if block.heading > 4:
                return [Paragraph(restyled(spans, BOLD), 0, block.quoted)]
            return [Paragraph(spans, block.heading, block.quoted)]
        if isinstance(block, Table):
            header, *rows = ([*map(_unlinked, row)] for row in (block.header, *block.rows))
            table = Table(header, rows, block.align)
            spans = [span for row in (header, *rows) for cell in row for span in cell]
            # A cell cannot hold a line break, nor code with a pipe in it.
            if any(_NEWLINE.search(s.text) or (s.style & CODE and "|" in s.text) for s in spans):
                return as_records(table)
            return [table]
        return [block]

    def cost(self, block: Block) -> float:
        return (utf16_units(_block(block)) + len(_GAP)) / self.max_chars


def render(blocks: Sequence[Block]) -> str:
    return _GAP.join(map(_block, blocks))


def readable(blocks: Sequence[Block]) -> str:
    """The text for a later quote."""
    return _GAP.join(plain(b.spans) if isinstance(b, Paragraph) else _block(b) for b in blocks)


def _unlinked(spans: list[Span]) -> list[Span]:
    """Each address in sight after its label, where the app makes it a link."""
    result = []
    for url, group in itertools.groupby(spans, lambda span: span.url):
        result += (label := [Span(span.text, span.style) for span in group])
        if url and url != plain(label):
            result.append(Span(f" ({url})"))
    return result


def _block(block: Block) -> str:
    match block:
        case Rule():
            return "---"
        case Code():
            return fenced(block.text, block.language)
        case Table():
            header, *rows = map(_row, (block.header, *block.rows))
            rule = "|".join(_RULES[align] for align in block.align)
            return "\n".join([header, f"|{rule}|", *rows])
        case Paragraph():
            lines = [_line(line, block.heading) for line in _lines(block.spans)]
            return _BREAK.join(f"> {line}" if block.quoted else line for line in lines)


def _row(row: Row) -> str:
    return "| " + " | ".join(_inline(cell).replace("|", "｜") for cell in row) + " |"


def _lines(spans: list[Span]) -> list[list[Span]]:
    lines: list[list[Span]] = [[]]
    for span in spans:
        first, *rest = _NEWLINE.split(span.text)
        lines[-1].append(Span(first, span.style))
        lines += [[Span(text, span.style)] for text in rest]
    return lines


def _line(spans: list[Span], heading: int) -> str:
    text = _inline(spans).rstrip()
    if heading:  # which would lose a closing #
        return "#" * heading + " " + re.sub(r"(?<!\S)#(?=#*$)", _widened, text)
    if indent := len(text) - len(text.lstrip(" \t")):
        return _FIXED_SPACE * indent + text[indent:]
    # A list that the app drew itself would be renumbered.
    return _LIST_MARKER.sub(rf"\1{_FIXED_SPACE}", _LINE_MARKUP.sub(_widened, text))


def _inline(spans: list[Span]) -> str:
    drawn = []
    for mark, text in _joined(_trimmed(_joined((_mark(span), span.text) for span in spans))):
        if mark == "`":
            ticks, pad = backticks_around(text, 1), " " * (text[0] in "` " or text[-1] in "` ")
            drawn.append(f"{ticks}{pad}{text}{pad}{ticks}")
        else:
            drawn.append(f"{mark}{_defused(text)}{mark}")
    return "".join(drawn)


def _mark(span: Span) -> str:
    """One to a span, by what a reader would miss most. The app has no italics for Chinese."""
    if span.style & CODE and span.text.strip():
        return "`"
    if span.style & (STRIKE | BOLD):
        return "~~" if span.style & STRIKE else "**"
    return "*" if span.style & ITALIC and not _CJK.search(span.text) else ""


def _joined(runs: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    for mark, group in itertools.groupby((run for run in runs if run[1]), lambda run: run[0]):
        yield mark, "".join(text for _, text in group)


def _trimmed(runs: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Emphasis from letter to letter: beside punctuation, its marks may be shown instead."""
    for mark, text in runs:
        if mark in ("", "`"):
            yield mark, text
        elif words := _WORDS.search(text):
            yield from (("", text[: words.start()]), (mark, words[0]), ("", text[words.end() :]))
        else:
            yield "", text


def _defused(text: str) -> str:
    """A web address gets percent signs instead, so that it still leads to the same page."""
    if "://" not in text:
        return _MARKUP.sub(_widened, text)
    addresses = {n for found in _ADDRESS.finditer(text) for n in range(*found.span())}
    return _MARKUP.sub(
        lambda found: f"%{ord(found[0]):02X}" if found.start() in addresses else _widened(found),
        text,
    )


def _widened(found: re.Match[str]) -> str:
    return chr(ord(found[0]) + 0xFEE0)
