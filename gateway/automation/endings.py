"""What follows when an errand's turn ends: whoever started it is told."""

from collections.abc import Callable

from channels.markdown.blocks import Paragraph, Span
from gateway import queueing
from gateway.access import Seat
from gateway.automation.schedules import runs as schedule_runs
from gateway.automation.workflows import runs as workflow_runs
from gateway.config.model import Config
from gateway.store import conversations, errands, outbox, turns
from gateway.store.conversations import Brief
from gateway.store.database import Tx
from gateway.store.errands import Errand
from gateway.store.outbox import Post
from gateway.store.turns import Turn
from runtime.entries import Reason

# The seat is none if the person has lost their access.
Ending = Callable[[Tx, Config, Seat | None, Errand], None]


def finish(
    tx: Tx,
    config: Config,
    seat: Seat | None,
    turn: Turn,
    brief: Brief,
    answer: str,
    failure: Reason | None,
) -> None:
    errand = errands.get(tx, turn.conversation_id)
    if errand.state == "working":
        errand = errand._replace(
            state="failed" if failure else "answered", answer=answer, failure=failure
        )
        errands.put(tx, errand)
        _ENDINGS[brief.source](tx, config, seat, errand)


def stop_children(tx: Tx, turn: Turn) -> None:
    for conversation_id in errands.working(tx, turn.id).values():
        queueing.stop_errand(tx, conversation_id)


def _wake_parent(tx: Tx, config: Config, seat: Seat | None, errand: Errand) -> None:
    assert errand.parent_turn
    turns.unpark(tx, errand.parent_turn)


def _tell_chat(tx: Tx, config: Config, seat: Seat | None, errand: Errand) -> None:
    """An order has posted its own outcome. The chat's model is yet to learn of it."""
    if seat and errand.failure:
        if errand.answer:
            outbox.add(tx, seat.chat.id, Post(blocks=[Paragraph([Span(errand.answer)])]))
        brief = conversations.get(tx, errand.conversation_id).brief
        assert brief
        queueing.note(tx, seat, f"{brief.label} ended unfinished ({errand.failure}).")
    elif seat and errand.answer:
        queueing.note(tx, seat, errand.answer)


_ENDINGS: dict[str, Ending] = {
    "parent": _wake_parent,
    "command": _tell_chat,
    "schedule": schedule_runs.ended,
    "workflow": workflow_runs.ended,
}
