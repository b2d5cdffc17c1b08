"""The two sides of a conversation, as a model is sent them."""

import json
from dataclasses import dataclass, field
from typing import Any

from runtime.entries import Call, Decision, Input, Picture, Reply, Result

_PICTURE_TOKENS = 1600


@dataclass(slots=True)
class Heard:
    """The people's side."""

    number: int
    turn: int
    text: str
    pictures: tuple[Picture, ...] = ()
    given: str = ""  # the part of it that a person stands behind
    composed: bool = False  # part of it stands for work that a model did out of sight

    @property
    def text_alone(self) -> str:
        note = "[This model cannot view the picture that came with this message.]\n"
        return note + self.text if self.pictures else self.text

    @property
    def tokens(self) -> int:
        return tokens_in(self.text) + _PICTURE_TOKENS * len(self.pictures)


@dataclass(slots=True)
class Exchange:
    """The model's side: a reply and what became of its calls."""

    number: int
    turn: int
    reply: Reply
    ordered: bool = False  # by a command, so the model never sees it
    answers: dict[str, list[dict[str, Any] | None]] = field(default_factory=dict)
    results: dict[str, Result] = field(default_factory=dict)
    started: set[str] = field(default_factory=set)
    decisions: dict[str, Decision] = field(default_factory=dict)
    said_since: list[Input] = field(default_factory=list)  # heard once the results are in

    @property
    def pending(self) -> list[Call]:
        return [call for call in self.reply.calls if call.id not in self.results]

    @property
    def tokens(self) -> int:
        written = sum(tokens_in(call.arguments) for call in self.reply.calls)
        return tokens_in(self.reply.text) + written + self.result_tokens

    @property
    def result_tokens(self) -> int:
        return sum(tokens_in(result.text) for result in self.results.values())

    def call(self, call_id: str) -> Call:
        return next(call for call in self.reply.calls if call.id == call_id)


Message = Heard | Exchange


def tokens_in(text: str) -> int:
    """A guess on the high side: a token for three letters, or for one Chinese character."""
    return len(text if text.isascii() else text.encode(errors="replace")) // 3 + 4


def spoken(entry: Input) -> str:
    """What varies from turn to turn rides here, and not in the cached system prompt."""
    speaker = f", from {quoted(entry.speaker)}" if entry.speaker else ""
    lines = [f"[{entry.time}{speaker}]"]
    if entry.quote:
        author = quoted(entry.quote_author) if entry.quote_author else "a message"
        lines += [f"[In reply to {author}:]", *(f"> {line}" for line in entry.quote.splitlines())]
    lines += [f"[{note}]" for note in entry.notes]
    for file in entry.enclosures:
        lines += [f"[Start of {file.name}]", file.text, f"[End of {file.name}]"]
    return "\n".join([*lines, entry.text]).rstrip()


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
