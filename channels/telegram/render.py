"""Blocks as Telegram entities or rich blocks.

Both are data beside the text rather than markup in it, so no text can draw a button.
"""

import bisect
import re
from collections.abc import Iterable, Sequence
from typing import Any

from channels.markdown.blocks import (
    BOLD,
    CODE,
    ITALIC,
    OWN,
    STRIKE,
    Block,
    Code,
    Paragraph,
    Row,
    Rule,
    Span,
    Table,
    plain,
    spelt_out,
)
from channels.markdown.lowering import RULE, as_plain
from channels.markdown.split import utf16_units
from channels.markdown.tables import as_text

Json = dict[str, Any]

_STYLES = {BOLD: "bold", ITALIC: "italic", STRIKE: "strikethrough"}
_GAP = "\n\n"
# Telegram would make these a ping, or a command that one tap sends.
_LIVE = re.compile(r"(?<![\w/<>])(?:@[A-Za-z]\w{2,}|/[A-Za-z0-9_]+(?:@\w+)?(?![\w/<>]))")


class Classic:
    """Text with entities, which every client shows."""

    name = "classic"
    max_chars = 4096

    def suits(self, blocks: Sequence[Block]) -> bool:
        return True

    def lower(self, block: Block) -> Iterable[Block]:
        if isinstance(block, Table):
            return as_text(block)
        return [Paragraph([Span(RULE)]) if isinstance(block, Rule) else block]

    def cost(self, block: Block) -> float:
        text, entities = self._render(block, 0)
        addresses = sum(len(entity.get("url", "")) for entity in entities)
        return max((utf16_units(text) + len(_GAP)) / 4096, len(entities) / 100, addresses / 8000)

    def content(self, blocks: Sequence[Block]) -> Json:
        texts, entities, offset = [], [], 0
        for block in blocks:
            text, marks = self._render(block, offset)
            texts.append(text)
            entities += marks
            offset += utf16_units(text) + len(_GAP)
        return {"text": _GAP.join(texts), "entities": entities or None}

    def _render(self, block: Block, offset: int) -> tuple[str, list[Json]]:
        if isinstance(block, Code):
            language = {"language": block.language} if block.language else {}
            return block.text, [_entity("pre", offset, block.text) | language]
        assert isinstance(block, Paragraph), "`lower` leaves nothing else"
        text = plain(block.spans)
        entities = [_entity("blockquote", offset, text)] if block.quoted else []
        for span in _defused(block.spans):
            if span.text.strip():
                style = span.style | (BOLD if block.heading else 0)
                kinds = _kinds(style, span.url)
                entities += [_entity(kind, offset, span.text) for kind in kinds]
                if span.url:
                    entities.append(_entity("text_link", offset, span.text) | {"url": span.url})
            offset += utf16_units(span.text)
        return text, entities


class Plain(Classic):
    """The last resort, when Telegram refuses the formatting."""

    name = "plain"

    def lower(self, block: Block) -> Iterable[Block]:
        return as_plain(block)


class Rich:
    """Rich messages, for the tables and headings that entities cannot draw."""

    name = "rich"
    max_chars = 32768

    def suits(self, blocks: Sequence[Block]) -> bool:
        return any(
            isinstance(block, Table) or (isinstance(block, Paragraph) and block.heading)
            for block in blocks
        )

    def lower(self, block: Block) -> Iterable[Block]:
        return as_text(block) if isinstance(block, Table) and len(block.header) > 20 else [block]

    def cost(self, block: Block) -> float:
        match block:
            case Table():
                rows = (block.header, *block.rows)
                text = "".join(spelt_out(cell) + " " for row in rows for cell in row)
                count = 1 + len(rows)
            case Paragraph():
                text, count = spelt_out(block.spans), 1 + block.quoted
            case _:
                text, count = block.text if isinstance(block, Code) else "", 1
        return max((utf16_units(text) + len(_GAP)) / 32768, count / 500)

    def content(self, blocks: Sequence[Block]) -> Json:
        return {"rich_message": {"blocks": [_rich_block(block) for block in blocks]}}


def _entity(kind: str, offset: int, text: str) -> Json:
    return {"type": kind, "offset": offset, "length": utf16_units(text)}


def _kinds(style: int, url: str) -> list[str]:
    if style & CODE and not url:
        return ["code"]  # which Telegram combines with nothing
    return [kind for bit, kind in _STYLES.items() if style & bit]


def _defused(spans: list[Span]) -> list[Span]:
    """Handles and commands as code, except in the bot's own words.

    The search runs over the joined text, since Telegram's does.
    """
    text = plain(spans)
    if "/" not in text and "@" not in text:
        return spans
    edges = [edge for found in _LIVE.finditer(text) for edge in found.span()]
    result, start = [], 0
    for span in spans:
        end = start + len(span.text)
        while start < end:
            index = bisect.bisect_right(edges, start)
            stop = min(end, edges[index]) if index < len(edges) else end
            live = index % 2 and not span.style & OWN
            result.append(Span(text[start:stop], span.style | (CODE if live else 0), span.url))
            start = stop
    return result


def _rich_block(block: Block) -> Json:
    match block:
        case Rule():
            return {"type": "divider"}
        case Code():
            language = {"language": block.language} if block.language else {}
            return {"type": "pre", "text": block.text} | language
        case Table():
            rows = [_rich_row(block, row) for row in (block.header, *block.rows)]
            rows[0] = [cell | {"is_header": True} for cell in rows[0]]
            return {"type": "table", "cells": rows, "is_bordered": True}
        case Paragraph():
            kind = {"type": "heading", "size": block.heading} if block.heading else {}
            drawn = {"type": "paragraph", "text": _rich_text(block.spans)} | kind
            return {"type": "blockquote", "blocks": [drawn]} if block.quoted else drawn


def _rich_row(table: Table, row: Row) -> list[Json]:
    return [
        {"text": _rich_text(cell) or " ", "align": align, "valign": "top"}
        for cell, align in zip(row, table.align, strict=True)
    ]


def _rich_text(spans: list[Span]) -> object:
    nodes: list[object] = []
    for span in _defused(spans):
        node: object = span.text
        for kind in _kinds(span.style, span.url):
            node = {"type": kind, "text": node}
        if span.url:
            node = {"type": "url", "text": node, "url": span.url}
        if isinstance(node, str) and nodes and isinstance(nodes[-1], str):
            nodes[-1] += node
        elif span.text:
            nodes.append(node)
    return nodes[0] if len(nodes) == 1 else nodes
