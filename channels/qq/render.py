"""Blocks as QQ's Markdown, or as plain text.

QQ documents no escapes, so most text that looks like markup is broken with a zero-width space,
which reads the same whatever the app makes of it. More text only ever adds to the end of the
result, as a stream demands.
"""

import html
import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from channels.markdown.blocks import (
    BOLD,
    CODE,
    ITALIC,
    OWN,
    STRIKE,
    Block,
    Code,
    Paragraph,
    Rule,
    Span,
    Table,
    plain,
    spelt_out,
)
from channels.markdown.lowering import RULE, backticks_around, fenced
from channels.markdown.tables import as_records, as_text

_MAX_BYTES = 3600  # QQ states no limit; messages a little over 4,000 bytes are known to fail
_GAP = "\n\n"
_BREAK = "\u200b"
# Pings, and links that make whoever taps them send a command. They work even inside code.
_LIVE = re.compile(r"<(?=[@#]|qqbot-|emoji:|faceType)|@everyon(?=e)|@全体成(?=员)", re.IGNORECASE)
_ESCAPED = re.compile(r"[\\*`~$]|(?<![^\W_])_|_(?![^\W_])")  # $ starts a formula
_BROKEN = re.compile(r"<(?!\s)|&(?=#?\w+;)|\](?=\(|$)")
_OPENS_BLOCK = re.compile(r"[\s#>+=|:\[-]|\d+[.)](?!\S)|$")
_CLOSES_HEADING = re.compile(r"(?<!\S)#")  # it would, if the line ended there
_NEWLINE = re.compile(r"\r\n?|\n")
_IN_URL = str.maketrans({character: f"%{ord(character):02X}" for character in "()<>\\`"})
_DOT = re.compile(r"(?<=[A-Za-z0-9])\.(?=[A-Za-z]{2})|(?<=\d)\.(?=\d+\.\d)")


class Markdown:
    """For private chats and groups. Only this carries buttons, and streams."""

    name = "markdown"
    max_chars = _MAX_BYTES

    def suits(self, blocks: Sequence[Block]) -> bool:
        return True

    def lower(self, block: Block) -> Iterable[Block]:
        for lowered in as_text(block) if isinstance(block, Table) else [block]:
            if isinstance(lowered, Paragraph):
                yield Paragraph(
                    list(map(_linkable, lowered.spans)), lowered.heading, lowered.quoted
                )
            else:
                yield lowered

    def cost(self, block: Block) -> float:
        return (len(self.text([block]).encode()) + len(_GAP)) / _MAX_BYTES

    def text(self, blocks: Sequence[Block]) -> str:
        return _defused(_GAP.join(map(_block, blocks)))


@dataclass
class Plain:
    name: str
    entities: bool = False  # guilds read &, < and > as markup
    links: bool = True  # without, nothing looks like an address: some chats take only listed ones
    max_chars: int = 2000

    def suits(self, blocks: Sequence[Block]) -> bool:
        return True

    def lower(self, block: Block) -> Iterable[Block]:
        for lowered in as_records(block) if isinstance(block, Table) else [block]:
            if isinstance(lowered, Paragraph):
                yield Paragraph([Span(spelt_out(lowered.spans))], quoted=lowered.quoted)
            else:
                yield Paragraph([Span(lowered.text if isinstance(lowered, Code) else RULE)])

    def cost(self, block: Block) -> float:
        text = self.text([block]) + _GAP
        return max(len(text) / self.max_chars, len(text.encode()) / _MAX_BYTES)

    def text(self, blocks: Sequence[Block]) -> str:
        text = _GAP.join(
            "> " * block.quoted + plain(block.spans)
            for block in blocks
            if isinstance(block, Paragraph)  # `lower` leaves nothing else
        )
        text = _defused(text if self.links else _DOT.sub("．", text).replace("://", "：//"))
        return html.escape(text, quote=False) if self.entities else text


def _defused(text: str) -> str:
    return _LIVE.sub(rf"\g<0>{_BREAK}", text)


def _linkable(span: Span) -> Span:
    """A link that Markdown cannot hold is spelt out."""
    awkward = len(span.url.translate(_IN_URL)) > 1000 or "[" in span.text or "]" in span.text
    return Span(spelt_out([span]), span.style) if span.url and awkward else span


def _block(block: Block) -> str:
    if isinstance(block, Rule):
        return "***"
    if isinstance(block, Code):
        return fenced(block.text, block.language)
    assert isinstance(block, Paragraph), "`lower` leaves nothing else"
    lines, margin = _lines(block.spans), "> " * block.quoted
    if block.heading:
        title = _CLOSES_HEADING.sub(f"{_BREAK}#", " ".join(lines))
        return f"{margin}{'#' * block.heading} {title}"
    return "  \n".join(margin + _BREAK * bool(_OPENS_BLOCK.match(line)) + line for line in lines)


def _lines(spans: Sequence[Span]) -> list[str]:
    lines: list[list[str]] = [[]]
    for (style, url), run in itertools.groupby(spans, lambda span: (span.style & ~OWN, span.url)):
        for number, text in enumerate(_NEWLINE.split(plain(run))):
            if number:
                lines.append([])
            if text:
                line, marked = lines[-1], _marked(text, style, url)
                # Markers that touch run together, and "!" makes a link a picture.
                touching = line and line[-1][-1] in "*~`!" and marked[0] in "*~`["
                line += [_BREAK, marked] if touching else [marked]
    return "\n".join(map("".join, lines)).strip("\n").split("\n")


def _marked(text: str, style: int, url: str) -> str:
    if not (core := text.strip()):
        return text
    if core != text and style and not style & CODE:
        return text.replace(core, _marked(core, style, url), 1)
    if style & CODE:
        fence, pad = backticks_around(text, 1), " " * (text[0] in "` " or text[-1] == "`")
        text = fence + pad + text + pad + fence
    else:
        text = _BROKEN.sub(rf"\g<0>{_BREAK}", _ESCAPED.sub(r"\\\g<0>", text))
    for marker in (
        "**" * bool(style & BOLD) + "*" * bool(style & ITALIC),
        "~~" * bool(style & STRIKE),
    ):
        if marker:  # which counts only if it touches neither a space nor punctuation
            before, after = (_BREAK * (not edge.isalnum()) for edge in (text[0], text[-1]))
            text = marker + before + text + after + marker
    return f"[{text}]({url.translate(_IN_URL)})" if url else text
