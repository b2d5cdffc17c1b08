"""Takes a chat back to an earlier point. The conversation that it leaves stays whole."""

from collections.abc import Sequence

from gateway.store import chats, conversations, inbox, turns
from gateway.store.conversations import Conversation
from gateway.store.database import Signal, Tx
from gateway.store.inbox import Letter, Queued
from gateway.store.turns import Turn
from runtime.entries import Call, Entry, Input, Order, Result


def go_back(tx: Tx, conversation: Conversation, turn_id: int, before: int, note: str = "") -> int:
    """To just before an entry number, by the order `turn_id`. Return the branch's id."""
    branch = conversations.branch(tx, conversation, before - 1)
    if note:
        call = Call(f"order-{turn_id}", "note")
        told: list[Entry] = [Order(call), Result(call.id, note)]
        conversations.append(tx, conversations.claim(tx, branch), turn_id, told)
    if chats.get(tx, conversation.chat_id).conversation_id == conversation.id:
        chats.set_conversation(tx, conversation.chat_id, branch)
    inbox.move(tx, conversation.id, branch)
    return branch


def run_again(tx: Tx, branch: int, order: Turn, inputs: Sequence[Input]) -> None:
    """A turn for the order's person. It does not queue, so what they sent since comes after it."""
    letter = Letter(order.reply_to or "", inputs[0])
    turn = turns.start(tx, branch, Queued(0, order.chat_id, order.person_id, order.account, letter))
    conversations.append(tx, conversations.claim(tx, branch), turn.id, inputs)
    turns.pause(tx, turn.id)  # no session has tried it yet
    tx.signals.append(Signal("work", branch))
