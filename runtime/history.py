"""Folds entries into each turn's state, and into messages that any model accepts.

Messages are only ever appended, so a provider's cache keeps hitting. Every call is followed by
its result, and the two sides take turns, whatever order things happened in.
"""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from runtime.entries import (
    Answer,
    Decision,
    Doubt,
    Ended,
    Entry,
    Input,
    Order,
    Picture,
    Recalled,
    Recorded,
    Reply,
    Result,
    Started,
    Summary,
)
from runtime.messages import Exchange, Heard, Message, spoken, tokens_in

UNKNOWN = "Interrupted: this call may or may not have taken effect. Check before repeating it."

# What a provider would not take once, it would refuse in every later request too.
_WITHHELD = ("refused", "rejected", "too_long")
_SUMMARISE = "[The conversation so far is left out for length. What do you need to keep of it?]"


@dataclass(slots=True)
class Unfinished:
    """A turn that has begun and not ended."""

    first: int  # the number of its first entry
    inputs: list[Input] = field(default_factory=list)
    steps: int = 0  # model replies


class History:
    def __init__(self, recorded: Iterable[Recorded] = ()) -> None:
        self.head = 0  # the number of the last entry
        self.messages: list[Message] = []
        self.tokens = 0  # in the next request: as the provider last counted, plus a guess
        self.unfinished: dict[int, Unfinished] = {}
        self.open: dict[int, Exchange] = {}  # by turn: a reply whose calls lack results
        self.call_ids: set[str] = set()
        self.recalled: set[str] = set()  # the keys of what the model has been told
        self.allowed: set[tuple[int, str, str]] = set()  # person, tool and scope
        self.unknown: set[str] = set()  # tools with a call whose outcome was lost
        self.summarised = 0  # the number of the last summary
        self.native_from = 0  # reasoning up to this entry is no longer valid
        self.pictures_from: dict[str, int] = {}  # by model: it refused those up to this entry
        self._turn = 0
        self._encoding: tuple[str, int, int] | None = None
        self._encoded: list[bytes] = []
        self.extend(recorded)

    def extend(self, recorded: Iterable[Recorded]) -> None:
        for number, turn, entry in recorded:
            self.head = number - 1  # what a summary stands for is not loaded
            self.add(turn, entry)

    def add(self, turn: int, entry: Entry) -> None:
        self.head += 1
        if turn != self._turn:
            self._switch_to(turn)
        if isinstance(entry, Input | Order):
            begun = self.unfinished.setdefault(turn, Unfinished(self.head))
            begun.inputs += [entry] if isinstance(entry, Input) else []
        match entry:
            case Input() if turn in self.open:
                self.open[turn].said_since.append(entry)
            case Input():
                self._hear_input(entry)
            case Recalled():
                self._recall(entry)
            case Reply():
                self._reply(entry)
            case Order():
                self.open[turn] = Exchange(self.head, turn, Reply("", (entry.call,)), ordered=True)
            case Answer():
                self.open[turn].answers.setdefault(entry.call, []).append(entry.values)
            case Result() if self.open[turn].ordered:
                self._carry_out(entry)
            case Ended() if turn in self.open and self.open[turn].ordered:
                del self.open[turn], self.unfinished[turn]
            case Decision():
                self._decide(entry)
            case Started():
                self.open[turn].started.add(entry.call)
            case Doubt():
                self._doubt(*entry.tools)
            case Result():
                self._resolve(entry)
            case Summary():
                self._start_from(entry)
            case Ended():
                self._end(entry)

    @property
    def size(self) -> int:
        """Roughly the bytes that this holds in memory."""
        return 1000 + 600 * len(self.messages) + 2 * sum(map(len, self._encoded))

    def request_of(self, turn: int) -> str:
        """What an unfinished turn's person wrote, without any file."""
        return "\n".join(said.text for said in self.unfinished[turn].inputs).strip()

    def summary(self, text: str) -> Summary:
        since = min((begun.first for begun in self.unfinished.values()), default=0)
        grants, lost = tuple(sorted(self.allowed)), tuple(sorted(self.unknown))
        return Summary(text, tuple(self.unfinished), since, grants, lost)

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

    def _switch_to(self, turn: int) -> None:
        """A waiting turn's call stays out of other turns' requests, and rejoins with its result."""
        if self._turn in self.open and not self.open[self._turn].ordered:
            self._aside("(On hold until the person answers. Other requests go on meanwhile.)")
        self._turn = turn
        if turn in self.open and not self.open[turn].ordered:
            self._note("[Back to the request that was on hold.]")

    def _reply(self, reply: Reply) -> None:
        exchange, usage = Exchange(self.head, self._turn, reply), reply.usage
        # Some servers count only what they had not cached.
        counted = usage.input + usage.output if 2 * usage.input > self.tokens else 0
        self.tokens = counted or self.tokens + exchange.tokens
        if reply.calls:
            self.unfinished[self._turn].steps += 1
            self.call_ids.update(call.id for call in reply.calls)
            self.open[self._turn] = exchange
        else:
            self.unfinished.pop(self._turn, None)
            self.messages.append(exchange)

    def _decide(self, decision: Decision) -> None:
        exchange = self.open[self._turn]
        exchange.decisions[decision.call] = decision
        if decision.lasting:
            self.allowed.add((decision.person, exchange.call(decision.call).name, decision.scope))

    def _doubt(self, *tools: str) -> None:
        self.unknown.update(tools)
        self.allowed = {grant for grant in self.allowed if grant[1] not in tools}

    def _resolve(self, result: Result) -> None:
        exchange = self.open[self._turn]
        exchange.results[result.call] = result
        if result.status == "unknown":
            self._doubt(exchange.call(result.call).name)
        if len(exchange.results) == len(exchange.reply.calls):
            exchange.number = self.head
            self.messages.append(self.open.pop(self._turn))
            self.tokens += exchange.result_tokens
            if shown := tuple(p for each in exchange.results.values() for p in each.pictures):
                self._note("[The pictures from those results.]", shown)
            for said in exchange.said_since:
                self._hear_input(said)

    def _carry_out(self, result: Result) -> None:
        del self.open[self._turn], self.unfinished[self._turn]
        if result.rewind_to:
            self._keep(
                list(itertools.takewhile(lambda m: m.turn < result.rewind_to, self.messages))
            )
        if result.status == "ok" and result.text:
            self._hear(Heard(self.head, self._turn, f"[{result.text}]", composed=True))

    def _start_from(self, summary: Summary) -> None:
        # As the model's words and not a person's, since a page that it read may have shaped them.
        asked = Heard(0, 0, _SUMMARISE, composed=True)
        self._keep([asked, Exchange(0, 0, Reply(summary.text))])
        self.summarised, self.recalled, self.pictures_from = self.head, set(), {}
        self.allowed, self.unknown = set(summary.allowed), set(summary.unknown)
        self.call_ids = {call.id for each in self.open.values() for call in each.reply.calls}
        if begun := self.unfinished.get(self._turn):
            if begun.steps:
                self._note("[You have begun on this request, as your summary says. Go on.]")
            for said in begun.inputs:
                self._hear_input(said)

    def _end(self, ended: Ended) -> None:
        if exchange := self.open.get(self._turn):
            for call in exchange.pending:
                lost = call.id in exchange.started
                text = UNKNOWN if lost else "Not run: the turn ended first."
                self._resolve(Result(call.id, text, "unknown" if lost else "error"))
        begun = self.unfinished.pop(self._turn, None)
        if ended.reason in _WITHHELD:
            own = [n for n, message in enumerate(self.messages) if message.turn == self._turn]
            replies = [n for n in own if isinstance(self.messages[n], Exchange)]
            # All before its last reply was in a request that the provider took.
            self._keep(self.messages[: (replies[-1:] or own or [len(self.messages)])[0]])
            self.recalled = set()
            acted = begun and begun.steps and replies
            what = "Tool calls and their results are" if acted else "A request is"
            self._note(f"[{what} left out here: the provider would not take it.]")
        stopped = ended.reason == "stopped"
        self._aside("(Stopped by the person.)" if stopped else "(No answer: the turn failed.)")

    def _keep(self, messages: list[Message]) -> None:
        if messages and not isinstance(messages[0], Heard):
            messages.insert(0, Heard(0, 0, "[…]"))
        self.messages, self._encoding, self.native_from = messages, None, self.head
        self.tokens = sum(message.tokens for message in messages)

    def _recall(self, recalled: Recalled) -> None:
        self.recalled.update(recalled.keys)
        if not (self.messages and isinstance(last := self.messages[-1], Heard)):
            self._note(recalled.text)
            return
        # It goes first, so that the request has the last word. The message keeps its number, or
        # what is recalled after a summary would be news that calls for another.
        last.text = f"{recalled.text}\n\n{last.text}"
        self.tokens += tokens_in(recalled.text)
        del self._encoded[len(self.messages) - 1 :]

    def _hear_input(self, said: Input) -> None:
        text = spoken(said)
        given = "\n".join(said.links) if said.composed else text
        self._hear(Heard(self.head, self._turn, text, said.pictures, given, said.composed))

    def _note(self, text: str, pictures: tuple[Picture, ...] = ()) -> None:
        self._hear(Heard(self.head, self._turn, text, pictures))

    def _hear(self, heard: Heard) -> None:
        self.tokens += heard.tokens
        if self.messages and isinstance(last := self.messages[-1], Heard):
            last.text += f"\n\n{heard.text}"
            last.given += f"\n\n{heard.given}"
            last.pictures, last.turn = last.pictures + heard.pictures, self._turn
            last.composed |= heard.composed
            del self._encoded[len(self.messages) - 1 :]
        else:
            self.messages.append(heard)

    def _aside(self, text: str) -> None:
        """Stand in for a reply that the model never gave."""
        last = self.messages[-1] if self.messages else None
        if isinstance(last, Heard) or (last and last.reply.calls):
            self.messages.append(Exchange(self.head, self._turn, Reply(text)))
