"""Where the steps of a goal or a graph stand, as its card and its report say it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from channels.catalogue import Voice, shorten
from channels.markdown.blocks import BOLD, Block, Paragraph, Span, plain, restyled

State = Literal["waiting", "working", "done", "failed", "skipped"]

_SIGNS: dict[State, str] = {
    "waiting": "○",
    "working": "▸",
    "done": "✓",
    "failed": "✗",
    "skipped": "–",
}
_ON_CARD = 20  # steps, so that it is one message on any platform


class Row(NamedTuple):
    name: str
    state: State = "waiting"
    cause: str = ""  # of a failure


@dataclass
class Board:
    kind: str  # goal or graph
    request: str
    rows: list[Row] = field(default_factory=list)

    def card(self, words: Voice, phase: str, values: Mapping[str, object]) -> list[Block]:
        # Of a long list, the part where the work is.
        unsettled = (n for n, row in enumerate(self.rows) if row.state in ("waiting", "working"))
        first = max(0, min(next(unsettled, len(self.rows)), len(self.rows) - _ON_CARD))
        lines = [_line(words, row) for row in self.rows[first : first + _ON_CARD]]
        if hidden := len(self.rows) - len(lines):
            lines.append(words.text("delegation.more", count=hidden))
        return list(self._framed(words, lines, phase, values))

    def report(self, words: Voice, verdict: str, values: Mapping[str, object]) -> list[Block]:
        return list(self._framed(words, self._with_causes(words), verdict, values))

    def in_words(self, words: Voice, verdict: str, values: Mapping[str, object]) -> str:
        paragraphs = self._framed(words, self._with_causes(words), verdict, values)
        return "\n".join(plain(paragraph.spans) for paragraph in paragraphs)

    def _with_causes(self, words: Voice) -> list[str]:
        return [
            _line(words, row) + f": {shorten(row.cause, 200)}" * bool(row.cause)
            for row in self.rows
        ]

    def _framed(
        self, words: Voice, lines: list[str], phase: str, values: Mapping[str, object]
    ) -> list[Paragraph]:
        heading = words.spans(f"delegation.{self.kind}", request=shorten(self.request, 100))
        done = sum(row.state == "done" for row in self.rows)
        return [
            Paragraph(restyled(heading, BOLD)),
            *[Paragraph([Span("\n".join(lines))])] * bool(lines),
            words.line(f"phase.{phase}", done=done, steps=len(self.rows), **values),
        ]


def _line(words: Voice, row: Row) -> str:
    name = row.name
    if row.state in ("failed", "skipped"):
        name = words.text(f"delegation.{row.state}", step=name)
    return f"{_SIGNS[row.state]} {name}"
