"""Puts one run of a turn on the feed. It is called only while someone listens."""

import time

from gateway.access import Seat
from gateway.automation.crew import Awaiting
from gateway.journal import Progress
from gateway.observing import events
from gateway.observing.feed import Feed, Words, contained
from runtime.entries import Call, Ended, Reply, Result
from runtime.history import History
from runtime.loop import Step
from runtime.tools.executor import Executor


class Narrator:
    def __init__(self, feed: Feed, history: History, claimed: Progress) -> None:
        self._feed, self._history, self._turn = feed, history, claimed.turn
        self._conversation = claimed.conversation
        self._began = time.monotonic()
        self.executor: Executor | None = None  # of the step under way

    @contained()
    def began(self, seat: Seat) -> None:
        turn, history = self._turn, self._history
        exchange = history.open.get(turn.id)
        answered = exchange and (exchange.answers or exchange.results)
        begun = history.unfinished.get(turn.id)  # not while its first message's files are fetched
        resumed = bool(turn.tries > 1 or (begun and begun.steps) or answered)
        self._feed.publish(events.TurnBegan(*self._place(seat.chat.channel), resumed))

    @contained()
    def stepped(self, seat: Seat, step: Step, seconds: float, after: Progress) -> None:
        """Once the step is stored, and before the history has it."""
        turn = self._turn
        for result in step.entries:
            if isinstance(result, Result):
                call = self._history.open[turn.id].call(result.call)
                name, short_id = self._name(call), call.id[:64]
                event = events.ToolCalled(turn.id, name, short_id, seconds, result.status)
                self._feed.publish(event, Words([call], [result]))
        if after.seat:
            return
        if step.ends_turn or (after.entries and isinstance(after.entries[-1].entry, Ended)):
            self.ended(seat.chat.channel, after)
        elif step.wait and not isinstance(step.wait.question, Awaiting):
            asks = step.wait.question is not None
            tool = self._name(step.wait.call)
            self._feed.publish(
                events.CardOpened(turn.id, turn.chat_id, "question" if asks else "approval", tool)
            )

    @contained()
    def ended(self, channel: str, after: Progress) -> None:
        last, begun = after.entries[-1].entry, self._history.unfinished.get(self._turn.id)
        outcome = last.reason if isinstance(last, Ended) else "ok"
        self._feed.publish(
            events.TurnEnded(*self._place(channel), time.monotonic() - self._began, outcome),
            Words(begun.inputs if begun else (), [last] if isinstance(last, Reply) else []),
        )

    def _place(self, channel: str) -> tuple[int, int, int, int, str, str]:
        turn, conversation = self._turn, self._conversation
        plain = "command" if turn.ordered else "chat"
        source = conversation.brief.source if conversation.brief else plain
        return turn.id, conversation.id, conversation.peer_id, turn.chat_id, channel, source

    def _name(self, call: Call) -> str:
        """A model can write anything where a tool's name goes."""
        offered = self._turn.ordered or (self.executor and call.name in self.executor.tools)
        return call.name if offered else "unknown"
