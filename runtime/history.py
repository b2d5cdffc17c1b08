"""Folds entries into each turn's state, and into messages that any model accepts.

Messages are only ever appended, so a provider's cache keeps hitting. Every call is followed by
its result, and the two sides take turns, whatever order things happened in.
"""

import itertools
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from runtime.entries import (
    Answer,
    Call,
    Cut,
    Decision,
    Ended,
    Entry,
    Input,
    Order,
    Picture,
    Reply,
    Result,
    Started,
)

UNKNOWN = "Interrupted: this call may or may not have taken effect. Check before repeating it."

# What a provider would not take once, it would refuse in every later request too.
_WITHHELD = ("refused", "rejected", "too_long")


@dataclass(slots=True)
class Heard:
    """The people's side of the conversation."""

    number: int
    turn: int
    text: str
    pictures: tuple[Picture, ...] = ()

    @property
    def text_alone(self) -> str:
        note = "[This model cannot view the picture that came with this message.]\n"
        return note + self.text if self.pictures else self.text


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

    def call(self, call_id: str) -> Call:
        return next(call for call in self.reply.calls if call.id == call_id)


Message = Heard | Exchange


class History:
    def __init__(self) -> None:
        self.head = 0  # the number of the last entry
        self.messages: list[Message] = []
        self.open: dict[int, Exchange] = {}  # by turn: a reply whose calls lack results
        self.steps: Counter[int] = Counter()  # model replies, by unfinished turn
        self.said: dict[int, str] = {}  # by turn: what its person wrote, without any file
        self.call_ids: set[str] = set()
        self.allowed: set[tuple[int, str, str]] = set()  # person, tool and scope
        self.unknown: set[str] = set()  # tools with a call whose outcome was lost
        self.native_from = 0  # reasoning up to this entry is no longer valid
        self.pictures_from: dict[str, int] = {}  # by model: it refused those up to this entry
        self._turn = 0
        self._uncut: list[Message] | None = None  # until a reply shows that a cut helped
        self._encoding: tuple[str, int, int] | None = None
        self._encoded: list[bytes] = []

    def add(self, turn: int, entry: Entry) -> None:
        self.head += 1
        if turn != self._turn:
            self._switch_to(turn)
        if isinstance(entry, Reply):
            self._uncut = None
        if isinstance(entry, Input):
            self.said[turn] = f"{self.said.get(turn, '')}\n{entry.text}".strip()
        match entry:
            case Input() if turn in self.open:
                self.open[turn].said_since.append(entry)
            case Input():
                self._hear(_spoken(entry), entry.pictures)
            case Reply() if entry.calls:
                self.steps[turn] += 1
                self.call_ids.update(call.id for call in entry.calls)
                self.open[turn] = Exchange(self.head, turn, entry)
            case Reply():
                del self.steps[turn]
                self.messages.append(Exchange(self.head, turn, entry))
            case Order():
                self.open[turn] = Exchange(self.head, turn, Reply("", (entry.call,)), ordered=True)
            case Answer():
                self.open[turn].answers.setdefault(entry.call, []).append(entry.values)
            case Result() if self.open[turn].ordered:
                self._carry_out(entry)
            case Ended() if turn in self.open and self.open[turn].ordered:
                del self.open[turn]
            case Decision():
                self._decide(entry)
            case Started():
                self.open[turn].started.add(entry.call)
            case Result():
                self._resolve(entry)
            case Cut():
                self._cut(entry)
            case Ended():
                self._end(entry)

    @property
    def just_cut(self) -> bool:
        return self._uncut is not None

    @property
    def size(self) -> int:
        """Roughly the bytes that this holds in memory."""
        return 1000 + 300 * self.head + 2 * sum(map(len, self._encoded))

    def encoded(self, model: str, encode: Callable[[Message, bool], bytes]) -> list[bytes]:
        """Each message in `model`'s wire format. Only the new ones are encoded."""
        encoding = (model, self.native_from, self.pictures_from.get(model, 0))
        if self._encoding != encoding:
            self._encoding, self._encoded = encoding, []
        for message in self.messages[len(self._encoded) :]:
            self._encoded.append(encode(message, self.replays_native(message, model)))
        return self._encoded

    def replays_native(self, message: Message, model: str) -> bool:
        """Whether this model is sent the message's pictures, or its reasoning."""
        if isinstance(message, Heard):
            return bool(message.pictures) and message.number > self.pictures_from.get(model, 0)
        return (
            message.reply.model == model
            and message.number > self.native_from
            and bool(message.reply.native or any(call.native for call in message.reply.calls))
        )

    def shorter(self, turn: int) -> Cut | None:
        """A cut that drops the older half of the turns before this one, if there are any."""
        starts: dict[int, int] = {}
        for message in self.messages:
            if message.turn not in (0, turn) and isinstance(message, Heard):
                starts.setdefault(message.turn, message.number)
        later = [*starts.values(), self.head + 1][1:]
        return Cut(later[(len(later) - 1) // 2]) if later else None

    def _switch_to(self, turn: int) -> None:
        """A waiting turn's call stays out of other turns' requests, and rejoins with its result."""
        if self._turn in self.open and not self.open[self._turn].ordered:
            self._aside("(On hold until the person answers. Other requests go on meanwhile.)")
        self._turn = turn
        if turn in self.open and not self.open[turn].ordered:
            self._hear("[Back to the request that was on hold.]")

    def _decide(self, decision: Decision) -> None:
        exchange = self.open[self._turn]
        exchange.decisions[decision.call] = decision
        if decision.lasting:
            self.allowed.add((decision.person, exchange.call(decision.call).name, decision.scope))

    def _resolve(self, result: Result) -> None:
        exchange = self.open[self._turn]
        exchange.results[result.call] = result
        if result.status == "unknown":
            self.unknown.add(name := exchange.call(result.call).name)
            self.allowed = {grant for grant in self.allowed if grant[1] != name}
        if len(exchange.results) == len(exchange.reply.calls):
            exchange.number = self.head
            self.messages.append(self.open.pop(self._turn))
            if shown := tuple(p for each in exchange.results.values() for p in each.pictures):
                self._hear("[The pictures from those results.]", shown)
            for said in exchange.said_since:
                self._hear(_spoken(said), said.pictures)

    def _carry_out(self, result: Result) -> None:
        del self.open[self._turn]
        if result.rewind_to:
            self._keep(
                list(itertools.takewhile(lambda m: m.turn < result.rewind_to, self.messages))
            )
            self.said = {turn: text for turn, text in self.said.items() if turn < result.rewind_to}
        if result.status == "ok" and result.text:
            self._hear(f"[{result.text}]")

    def _cut(self, cut: Cut) -> None:
        self._uncut = self._uncut or self.messages
        self._keep([m for m in self.messages if m.number >= cut.before or m.turn == self._turn])
        note = Heard(0, 0, "[Earlier messages are left out for length.]")
        self.messages[:0] = [note, Exchange(0, 0, Reply("(Noted.)"))]

    def _end(self, ended: Ended) -> None:
        if exchange := self.open.get(self._turn):
            for call in exchange.pending:
                lost = call.id in exchange.started
                text = UNKNOWN if lost else "Not run: the turn ended first."
                self._resolve(Result(call.id, text, "unknown" if lost else "error"))
        acted = self.steps.pop(self._turn, 0)
        uncut, self._uncut = self._uncut, None
        if ended.reason in _WITHHELD:
            self.messages = uncut or self.messages  # cutting did not help, so it is undone
            own = [n for n, message in enumerate(self.messages) if message.turn == self._turn]
            replies = [n for n in own if isinstance(self.messages[n], Exchange)]
            # All before its last reply was in a request that the provider took.
            self._keep(self.messages[: (replies[-1:] or own or [len(self.messages)])[0]])
            what = "Tool calls and their results are" if acted and replies else "A request is"
            self._hear(f"[{what} left out here: the provider would not take it.]")
        stopped = ended.reason == "stopped"
        self._aside("(Stopped by the person.)" if stopped else "(No answer: the turn failed.)")

    def _keep(self, messages: list[Message]) -> None:
        if messages and not isinstance(messages[0], Heard):
            messages.insert(0, Heard(0, 0, "[…]"))
        self.messages, self._encoding, self.native_from = messages, None, self.head

    def _hear(self, text: str, pictures: tuple[Picture, ...] = ()) -> None:
        if self.messages and isinstance(last := self.messages[-1], Heard):
            last.text += f"\n\n{text}"
            last.pictures, last.turn = last.pictures + pictures, self._turn
            del self._encoded[len(self.messages) - 1 :]
        else:
            self.messages.append(Heard(self.head, self._turn, text, pictures))

    def _aside(self, text: str) -> None:
        """Stand in for a reply that the model never gave."""
        last = self.messages[-1] if self.messages else None
        if isinstance(last, Heard) or (last and last.reply.calls):
            self.messages.append(Exchange(self.head, self._turn, Reply(text)))


def _spoken(entry: Input) -> str:
    """What varies from turn to turn rides here, and not in the cached system prompt."""
    speaker = f", from {_quoted(entry.speaker)}" if entry.speaker else ""
    lines = [f"[{entry.time}{speaker}]"]
    if entry.quote:
        author = _quoted(entry.quote_author) if entry.quote_author else "a message"
        lines += [f"[In reply to {author}:]", *(f"> {line}" for line in entry.quote.splitlines())]
    lines += [f"[{note}]" for note in entry.notes]
    for file in entry.enclosures:
        lines += [f"[Start of {file.name}]", file.text, f"[End of {file.name}]"]
    return "\n".join([*lines, entry.text]).rstrip()


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
