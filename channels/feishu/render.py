"""Blocks as a card's Markdown, or as bare text."""

import itertools
import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from channels.feishu.wire import Json, dumps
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
)
from channels.markdown.lowering import as_plain, backticks_around, fenced
from channels.markdown.tables import as_text

_BYTES = 16_000  # of a request's 30 KB; the rest is for a form or buttons
_TABLE = 0.26  # a card takes three
_GAP = "\n\n"
_HAIR = "&#8203;"  # a space of no width
_RULERS = {"left": "---", "center": ":-:", "right": "--:"}

# Feishu documents entities, not backslashes, as the way to escape. `:OK:` is an emoji there.
_MARKUP = re.compile(r"[&<>*_~`\\\[\]|#$]|:(?=\w+:)|!\Z")
_BLOCK_START = re.compile(r"\A(\d{1,9}(?=[.)])|(?=[-+]))(.)")
_BREAK = re.compile(r"(?:\r\n?|\n)( *)")
_ADDRESS = re.compile(
    r"(https?://[\w-]+\.(?:[\w.~:/?#@!$&+,;=%-]|\(\w+\)){1,2000}(?<![.:?!,;]))", re.ASCII
)
_MENTION = re.compile(r"<(?=\s*at\b)", re.IGNORECASE)
_LIVE_IN_TEXT = re.compile(r"<(?=\s*/?(?:at|[bius])\b)|\](?=\()|@(?=_all|_user_)", re.IGNORECASE)


def wire_size(value: object) -> int:
    """A card travels as a JSON string inside JSON, so it is escaped twice."""
    return len(dumps(dumps(value)).encode())


def plain_text(text: str) -> Json:
    return {"tag": "plain_text", "content": defused(text)}


def defused(text: str) -> str:
    """For places that have no escapes: a space of no width breaks each mention, tag and link."""
    return _LIVE_IN_TEXT.sub("\\g<0>\u200b", text)


class Markdown:
    """CommonMark with tables, in a schema 2.0 card."""

    name = "markdown"
    max_chars = _BYTES

    def suits(self, blocks: Sequence[Block]) -> bool:
        return True

    def lower(self, block: Block) -> Iterable[Block]:
        return as_text(block) if isinstance(block, Table) and not block.rows else [block]

    def cost(self, block: Block) -> float:
        share = wire_size(self.text([block])) / _BYTES  # the quotes pay for the gap
        return max(share, _TABLE) if isinstance(block, Table) and block.rows else share

    def text(self, blocks: Sequence[Block]) -> str:
        return _GAP.join(map(_block, blocks))

    def element(self, blocks: Sequence[Block]) -> Json:
        return {"tag": "markdown", "content": self.text(blocks)}


class Plain(Markdown):
    """The last resort, when Feishu refuses a card."""

    name = "plain"

    def lower(self, block: Block) -> Iterable[Block]:
        return as_plain(block)

    def text(self, blocks: Sequence[Block]) -> str:
        return defused(_GAP.join(plain(b.spans) for b in blocks if isinstance(b, Paragraph)))

    def element(self, blocks: Sequence[Block]) -> Json:
        return {"tag": "div", "text": plain_text(self.text(blocks))}


def _block(block: Block) -> str:
    match block:
        case Rule():
            return "---"
        case Code():
            return fenced(_literal(block.text), block.language)
        case Table():
            ruler = "|".join(_RULERS[align] for align in block.align)
            return "\n".join([_row(block.header), f"|{ruler}|", *map(_row, block.rows)])
        case Paragraph():
            line = _BLOCK_START.sub(lambda m: m[1] + _entity(m[2]), _inline(block.spans))
            heading = "#" * block.heading + " " if block.heading else ""
            return "> " * block.quoted + heading + line


def _row(row: Row) -> str:
    def cell(spans: list[Span]) -> str:
        # Code has no escapes, and a bar in it would end the cell.
        return _inline(
            [Span(s.text, s.style & ~CODE, s.url) if "|" in s.text else s for s in spans]
        )

    return f"| {' | '.join(map(cell, row))} |"


def _inline(spans: list[Span]) -> str:
    """All on one line, since Feishu may ignore a soft break."""
    runs = [
        Span(plain(group), *look)
        for look, group in itertools.groupby(
            (span for span in spans if span.text), lambda span: (span.style & ~OWN, span.url)
        )
    ]
    line = ""
    for run, following in itertools.zip_longest(runs, runs[1:]):
        core = run.text.strip()
        if not (core and (run.style or run.url)):
            line += _prose(run.text)
            continue
        before, _, after = run.text.partition(core)
        line += before
        drawn = _styled(core, run)
        # A marker between a letter and punctuation is no marker, which Chinese text often meets.
        if drawn[0] in "*~" and line and not line[-1].isspace():
            letters = drawn.lstrip(drawn[0])[0].isalnum() and line[-1] not in "*~"
            line += "" if letters else _HAIR
        line += drawn + after
        if drawn[-1] in "*~" and following and not (after or following.text[0].isspace()):
            line += "" if drawn.rstrip(drawn[-1])[-1].isalnum() else _HAIR
    return _BREAK.sub(lambda found: "<br>" + "&nbsp;" * len(found[1]), line.strip())


def _styled(text: str, run: Span) -> str:
    if run.style & CODE:
        fence, pad = backticks_around(text, 1), " " * ("`" in text)
        text = f"{fence}{pad}{_BREAK.sub(' ', _literal(text))}{pad}{fence}"
    else:
        text = _escaped(text) if run.url else _prose(text)
    if run.url:
        text = _link(text, run.url)
    stars = "**" * bool(run.style & BOLD) + "*" * bool(run.style & ITALIC)
    tildes = "~~" * bool(run.style & STRIKE)
    return f"{tildes}{stars}{text}{stars}{tildes}"


def _prose(text: str) -> str:
    """A bare address becomes a link, since the entities in it could break Feishu's own guess."""
    return "".join(
        _link(_escaped(piece), piece) if index % 2 else _escaped(piece)
        for index, piece in enumerate(_ADDRESS.split(text))
    )


def _link(label: str, url: str) -> str:
    return f"[{label}]({quote(url, safe='%/:?#@!$&+,;=')})"


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: _entity(found[0]), text)


def _entity(character: str) -> str:
    return f"&#{ord(character)};"


def _literal(code: str) -> str:
    """Feishu does not promise that a mention in code is inert."""
    return _MENTION.sub("<\u200b", code)
