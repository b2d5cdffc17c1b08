"""Takes a chat to one of its peer's earlier conversations."""

from collections.abc import Sequence
from datetime import datetime

from channels.catalogue import Problem, shorten
from channels.markdown.blocks import Block
from gateway import queueing
from gateway.access import Seat
from gateway.cards.view import visible
from gateway.desk import Desk
from gateway.scope import DEFAULT
from gateway.store import chats, conversations, listing
from gateway.store.conversations import Conversation
from gateway.store.listing import Listed


def choices(seat: Seat, listed: Sequence[Listed]) -> list[tuple[str, str]]:
    """For a menu of `/history`."""
    return [(_label(seat, each), f"open {each.id}") for each in listed]


def resume(desk: Desk, conversation_id: int) -> None:
    tx, seat = desk.tx, desk.seat
    if not (listed := listing.get(tx, seat.peer.id, conversation_id)):
        raise Problem("history.gone")
    conversation = conversations.get(tx, conversation_id)
    if conversation.workspace is not None and conversation.workspace not in seat.workspaces:
        raise Problem("history.lost_workspace", name=conversation.workspace)
    if conversation_id != seat.chat.conversation_id:
        queueing.start_afresh(tx, seat.chat.id, seat.person.id)
        if conversation.chat_id != seat.chat.id:  # or two chats' messages would join one turn
            here = conversation._replace(chat_id=seat.chat.id)
            conversation_id = conversations.branch(tx, here, conversation.head)
        chats.set_conversation(tx, seat.chat.id, conversation_id)
    resumed = seat.voice.line("history.resumed", title=_title(seat, listed))
    desk.show([resumed, *own_scope(seat, conversation)])


def own_scope(seat: Seat, conversation: Conversation) -> list[Block]:
    """A conversation keeps the role and the workspace that it began with."""
    role, workspace = conversation.role, conversation.workspace
    if (role, workspace) == (seat.peer.role, seat.peer.workspace):
        return []
    return [seat.voice.line("history.scope", role=role or DEFAULT, workspace=workspace or DEFAULT)]


def _title(seat: Seat, listed: Listed) -> str:
    return visible(shorten(seat.config.redact(listed.title), 40))


def _label(seat: Seat, listed: Listed) -> str:
    marks = "✓ " * (listed.id == seat.chat.conversation_id) + "↳ " * listed.is_branch
    at = datetime.fromtimestamp(listed.at, seat.zone)
    return f"{marks}{_title(seat, listed)} · {at:%Y-%m-%d %H:%M}"
