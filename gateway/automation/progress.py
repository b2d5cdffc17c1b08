"""A turn's progress card: one message that is edited as its work goes on."""

from collections.abc import Sequence

from msgspec import json

from channels.markdown.blocks import Block
from gateway.store import outbox, turns
from gateway.store.database import Tx
from gateway.store.outbox import Post
from gateway.store.turns import Turn


def show(tx: Tx, turn: Turn, blocks: Sequence[Block]) -> None:
    if (shown := json.encode(blocks).decode()) != turns.progress(tx, turn):
        turns.set_progress(tx, turn, shown)
        post = Post(blocks=list(blocks), progress=True)
        outbox.add(tx, turn.chat_id, post, slot=f"progress {turn.id}", frees_slot=False)


def close(tx: Tx, turn: Turn, verdict: Sequence[Block]) -> None:
    """Leave it as it last stood, with these lines below."""
    if shown := turns.progress(tx, turn):
        turns.set_progress(tx, turn, None)
        post = Post(blocks=[*json.decode(shown, type=list[Block]), *verdict], progress=True)
        outbox.add(tx, turn.chat_id, post, slot=f"progress {turn.id}")


def open_in(tx: Tx, chat_id: int) -> list[Block]:
    """What a chat's cards would show by now, had the platform let them be edited."""
    shown = (json.decode(each, type=list[Block]) for each in turns.progress_in(tx, chat_id))
    return [block for blocks in shown for block in blocks]
