"""Blocks as text for a terminal."""

import re
import shutil
from collections.abc import Sequence

from rich import box, table
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.rule import Rule as Line
from rich.style import Style
from rich.syntax import Syntax
from rich.text import Text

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
from channels.markdown.split import Whole

# An escape sequence in a model's text could rewrite the screen, an approval included.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Screen(Whole):
    """The dialect of a terminal, which draws everything and has no limit."""

    name = "screen"

    def __init__(self, colour: bool) -> None:
        self._colour = colour

    def draw(self, blocks: Sequence[Block]) -> str:
        width = shutil.get_terminal_size().columns
        console = Console(force_terminal=self._colour, width=width)
        with console.capture() as capture:
            for block in blocks:
                # In a pipe, lines stay whole for whatever reads them.
                if not self._colour and isinstance(block, Code):
                    block = Paragraph([Span(block.text)])
                unwrapped = not self._colour and isinstance(block, Paragraph)
                console.print(_renderable(block), soft_wrap=unwrapped)
                console.print()
        return capture.get()


def _renderable(block: Block) -> RenderableType:
    match block:
        case Rule():
            return Line(style="dim")
        case Code():
            code = _CONTROL.sub("�", block.text)
            return Syntax(code, block.language or "text", theme="ansi_dark", word_wrap=True)
        case Table():
            grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False)
            for heading, align in zip(block.header, block.align, strict=True):
                grid.add_column(_text(heading), justify=align, overflow="fold")
            for row in block.rows:
                grid.add_row(*map(_text, row))
            return grid
        case Paragraph():
            text = _text(block.spans)
            text.style = "bold underline" if block.heading else "dim" if block.quoted else ""
            return Padding(text, (0, 0, 0, 2), expand=False) if block.quoted else text


def _text(spans: list[Span]) -> Text:
    text = Text()
    for span in spans:
        style = Style(
            bold=bool(span.style & BOLD) or None,
            italic=bool(span.style & ITALIC) or None,
            strike=bool(span.style & STRIKE) or None,
            color="cyan" if span.style & CODE else "blue" if span.url else None,
        )
        text.append(_CONTROL.sub("�", spelt_out([span])), style)
    return text
