"""What follows when an errand's turn ends: whoever started it is told."""

from collections.abc import Callable, Iterator

from channels.markdown.blocks import OWN, Paragraph, Span
from gateway import queueing
from gateway.access import Seat
from gateway.automation.schedules import runs as schedule_runs
from gateway.automation.workflows import runs as workflow_runs
from gateway.config.model import Config
from gateway.store import chats, conversations, doubts, errands, outbox, turns
from gateway.store.conversations import Brief
from gateway.store.database import Tx
from gateway.store.errands import Errand
from gateway.store.outbox import Post
from gateway.store.turns import Turn
from runtime.entries import Reason
from runtime.history import History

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
        _pass_up_doubts(tx, errand)


def _pass_up_doubts(tx: Tx, errand: Errand) -> None:
    """Whoever could try a child's work again must ask first, as the child itself would have to."""
    if heirs := list(_worked_for(tx, errand)):
        entries = conversations.load(tx, conversations.get(tx, errand.conversation_id))
        if lost := History(entries).unknown:
            for heir in heirs:
                doubts.add(tx, heir, lost)


def _worked_for(tx: Tx, errand: Errand) -> Iterator[int]:
    """All its ancestors, since after `/stop` its parent may have ended before it."""
    while errand.parent_turn:
        above = conversations.get(tx, turns.get(tx, errand.parent_turn).conversation_id)
        source = above.brief and above.brief.source
        if source == "workflow":  # its steps are the operator's, and none makes up for another
            return
        yield above.id
        if source == "command" and (current := chats.get(tx, above.chat_id).conversation_id):
            yield current
        if source != "parent":
            return
        errand = errands.get(tx, above.id)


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
            outbox.add(tx, seat.chat.id, Post(blocks=[Paragraph([Span(errand.answer, OWN)])]))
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
