"""Starts errands: conversations that no chat shows, run by the same sessions as any other.

An errand acts for a person in a chat, with the rights that they hold at each of its steps.
"""

from msgspec import structs

from gateway.access import Seat
from gateway.queueing import stamp
from gateway.store import conversations, errands, inbox
from gateway.store.conversations import Brief, Conversation
from gateway.store.database import Tx
from gateway.store.errands import Errand
from gateway.store.inbox import Letter
from runtime.entries import Input


def start(
    tx: Tx,
    seat: Seat,
    brief: Brief,
    key: str,
    text: str,
    *,
    role: str | None,
    workspace: str | None,
    order: str = "",
    links: tuple[str, ...] = (),
    parent: tuple[Conversation, int] | None = None,
    root: int | None = None,
    reply_to: str | None = None,
) -> int:
    """Return its conversation's id.

    With an `order`, that runs in place of a model, and `text` is its words. `links` are the URLs
    in the text that a person stands behind. `parent` is a conversation and its waiting turn.
    Without one, `root` is the conversation whose `/rewind` takes back its changes to files.
    """
    peer = seat.peer._replace(role=role, workspace=workspace)
    root, parent_turn = (parent[0].root, parent[1]) if parent else (root, None)
    conversation_id = conversations.start_errand(tx, seat.chat.id, peer, brief, root)
    errands.add(tx, Errand(conversation_id, parent_turn, key))
    _send(tx, seat, conversation_id, text, order, links, reply_to or "")
    return conversation_id


def follow_up(tx: Tx, seat: Seat, errand: Errand, text: str) -> None:
    """One more message to an errand that has answered."""
    errands.put(tx, errand._replace(asked=errand.asked + 1, state="working", answer=""))
    _send(tx, seat, errand.conversation_id, text)


def brief_under(parent: Conversation, label: str, tools: tuple[str, ...] | None = None) -> Brief:
    """For a child, which has no more than its parent."""
    above = parent.brief or Brief("", background=False)
    if above.tools is not None:
        tools = above.tools if tools is None else tuple(t for t in tools if t in above.tools)
    return structs.replace(
        above,
        source="parent",
        label=label,
        instructions="",
        roles=tuple(dict.fromkeys(filter(None, [*above.roles, parent.role]))),
        tools=tools,
        depth=above.depth + 1,
    )


def _send(
    tx: Tx,
    seat: Seat,
    conversation_id: int,
    text: str,
    order: str = "",
    links: tuple[str, ...] = (),
    message_id: str = "",
) -> None:
    said = Input(text, stamp(tx.now, seat), guest=seat.trust == "guest", composed=True, links=links)
    letter = Letter(message_id, said, order=order)
    inbox.add(tx, conversation_id, seat.chat.id, seat.person, letter, "errand")
