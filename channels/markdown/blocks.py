"""Formatted text as data. No markup is left in it, so no text can be mistaken for markup."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

# Bits of `Span.style`. OWN marks the bot's own words, in which a command may be tappable.
BOLD, ITALIC, STRIKE, CODE, OWN = 1, 2, 4, 8, 16


class Span(Struct, frozen=True, omit_defaults=True):
    text: str
    style: int = 0
    url: str = ""


class Paragraph(Struct, tag="paragraph", omit_defaults=True):
    """Lines of text. A list is a paragraph whose lines carry their own markers."""

    spans: list[Span]
    heading: int = 0
    quoted: bool = False


class Code(Struct, tag="code", omit_defaults=True):
    text: str
    language: str = ""


Row = list[list[Span]]
Align = Literal["left", "center", "right"]


class Table(Struct, tag="table"):
    header: Row
    rows: list[Row]
    align: list[Align]


class Rule(Struct, tag="rule"):
    pass


Block = Paragraph | Code | Table | Rule


def plain(spans: Iterable[Span]) -> str:
    return "".join([span.text for span in spans])


def spelt_out(spans: Iterable[Span]) -> str:
    """The text with each link's address after it, for places that cannot show a link."""
    return "".join(f"{s.text} ({s.url})" if s.url and s.url != s.text else s.text for s in spans)


def restyled(spans: Iterable[Span], style: int) -> list[Span]:
    return [Span(span.text, span.style | style, span.url) for span in spans]
