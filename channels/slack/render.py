"""Blocks as Block Kit.

Rich text and tables are data beside the text rather than markup in it, so no text can ping.
"""

import itertools
import re
from collections.abc import Iterable, Sequence

from msgspec import json

from channels.catalogue import shorten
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
    plain,
    restyled,
)
from channels.markdown.lowering import RULE, as_plain
from channels.markdown.split import utf16_units
from channels.markdown.tables import as_text
from channels.slack.wire import Json

# Slack documents no limit on a message's blocks in all, and refuses them at about 13,000.
_BYTES = 12_000
# Headers, dividers and tables. With rich text between them and a sheet below, 50 blocks suffice.
_APART = 12
_STYLES = {BOLD: "bold", ITALIC: "italic", STRIKE: "strike", CODE: "code"}
_GAP = "\n\n"
_TOKEN = re.compile(r"<(?=[!@#])")


class RichText:
    """What a person could type in Slack: styles, links, quotes and code."""

    name = "text"
    max_chars = _BYTES

    def suits(self, blocks: Sequence[Block]) -> bool:
        return True

    def lower(self, block: Block) -> Iterable[Block]:
        match block:
            case Table():
                return as_text(block)
            case Rule():
                return [Paragraph([Span(RULE)])]
            case Paragraph() if block.heading:
                return [Paragraph(restyled(block.spans, BOLD), quoted=block.quoted)]
        return [block]

    def cost(self, block: Block) -> float:
        return len(json.encode(self.draw([block]))) / _BYTES

    def draw(self, blocks: Sequence[Block]) -> list[Json]:
        elements: list[Json] = []
        for block in blocks:
            element = _element(block)
            if elements and elements[-1]["type"] == element["type"] == "rich_text_section":
                # Slack leaves no space between two sections.
                elements[-1]["elements"] += [*_inline([Span(_GAP)]), *element["elements"]]
            else:
                elements.append(element)
        return [{"type": "rich_text", "elements": elements}]


class Layout(RichText):
    """Rich text among native tables, headers and dividers."""

    name = "layout"

    def lower(self, block: Block) -> Iterable[Block]:
        match block:
            case Table():
                native = bool(block.rows) and len(block.header) <= 20
            case Paragraph():  # a header is one line of plain text
                bare = block.heading in (1, 2) and not any(span.url for span in block.spans)
                native = bare and not block.quoted and fits(plain(block.spans), 150)
            case _:
                native = True
        return [block] if native else super().lower(block)

    def cost(self, block: Block) -> float:
        size = super().cost(block)
        if isinstance(block, Table):  # the splitter prices a row as a table with no body
            return max(size, (len(block.rows) + 1) / 100, bool(block.rows) / _APART)
        return max(size, _stands_apart(block) / _APART)

    def draw(self, blocks: Sequence[Block]) -> list[Json]:
        drawn: list[Json] = []
        for apart, run in itertools.groupby(blocks, _stands_apart):
            together = list(run)
            drawn += map(_own_block, together) if apart else super().draw(together)
        return drawn


class Plain(RichText):
    """The last resort, when Slack refuses the formatting."""

    name = "plain"
    max_chars = 3000

    def lower(self, block: Block) -> Iterable[Block]:
        return as_plain(block)

    def cost(self, block: Block) -> float:
        return (utf16_units(label(_words(block))["text"]) + len(_GAP)) / self.max_chars

    def draw(self, blocks: Sequence[Block]) -> list[Json]:
        return [{"type": "section", "text": label(_GAP.join(map(_words, blocks)))}]


def label(text: str) -> Json:
    """Plain text. Slack does not say that it ignores mentions there, so they are broken up."""
    return {"type": "plain_text", "text": _TOKEN.sub("<\u200b", text), "emoji": False}


def fits(text: str, limit: int) -> bool:
    """Whether a label can show it whole."""
    return bool(text.strip()) and utf16_units(label(text)["text"]) <= limit


def escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def notification(blocks: Sequence[Block]) -> str:
    """The `text` beside the blocks. Slack reads it as markup."""
    return escaped(shorten(" ".join(map(_words, blocks)), 500))


def _words(block: Block) -> str:
    match block:
        case Paragraph():
            return plain(block.spans)
        case Code():
            return block.text
        case Table():
            return " ".join(plain(cell) for row in (block.header, *block.rows) for cell in row)
    return "—"


def _stands_apart(block: Block) -> bool:
    return bool(block.heading) if isinstance(block, Paragraph) else not isinstance(block, Code)


def _own_block(block: Block) -> Json:
    if isinstance(block, Rule):
        return {"type": "divider"}
    if not isinstance(block, Table):
        return {"type": "header", "text": label(_words(block))}
    header = [restyled(cell, BOLD) for cell in block.header]
    return {
        "type": "table",
        "column_settings": [{"align": align, "is_wrapped": True} for align in block.align],
        "rows": [list(map(_cell, row)) for row in (header, *block.rows)],
    }


def _cell(spans: list[Span]) -> Json:
    if plain(spans) and any(span.style or span.url for span in spans):
        return {"type": "rich_text", "elements": [_element(Paragraph(spans))]}
    return {"type": "raw_text", "text": plain(spans) or " "}  # an empty one is refused


def _element(block: Block) -> Json:
    if isinstance(block, Code):
        language = {"language": block.language} if block.language else {}
        text = _inline([Span(block.text)])
        return {"type": "rich_text_preformatted", "elements": text, **language}
    assert isinstance(block, Paragraph), "`lower` leaves nothing else"
    kind = "rich_text_quote" if block.quoted else "rich_text_section"
    return {"type": kind, "elements": _inline(block.spans)}


def _inline(spans: list[Span]) -> list[Json]:
    elements = []
    for (style, url), run in itertools.groupby(spans, lambda span: (span.style, span.url)):
        if text := plain(run):
            element: Json = {"type": "link", "url": url} if url else {"type": "text"}
            if styles := {name: True for bit, name in _STYLES.items() if style & bit}:
                element["style"] = styles
            elements.append(element | {"text": text})
    return elements
