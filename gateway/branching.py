"""Takes a chat back to an earlier point. The conversation that it leaves stays whole."""

from gateway.store import chats, conversations, inbox
from gateway.store.conversations import Conversation
from gateway.store.database import Tx
from runtime.entries import Call, Entry, Order, Result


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
