"""What a step did before it failed, which its next try must not do again."""

from typing import NamedTuple

from channels.catalogue import shorten
from gateway.automation.workflows import template
from gateway.store import conversations
from gateway.store import workflows as store
from gateway.store.database import Tx
from gateway.store.workflows import Run
from runtime.entries import Call, Reply, Result, Started
from runtime.history import UNKNOWN

_TOLD = 50  # calls, the newest
_LONGEST = 1000  # characters of a call's arguments, and of its result


class Deed(NamedTuple):
    """A call that is unsafe to repeat."""

    call: Call
    result: str = UNKNOWN
    failed: bool = False  # as far as the tool could tell


def of_step(tx: Tx, run: Run, key: str) -> list[Deed]:
    deeds: list[Deed] = []
    for conversation_id in store.earlier_tries(tx, run, key):
        calls: dict[str, Call] = {}
        head = conversations.get(tx, conversation_id).head
        for _, _, entry in conversations.read(tx, conversation_id, 0, head):
            if isinstance(entry, Reply):
                calls = {call.id: call for call in entry.calls}
            elif isinstance(entry, Started):
                deeds.append(Deed(calls[entry.call]))
            elif isinstance(entry, Result) and deeds and deeds[-1].call is calls.get(entry.call):
                deeds[-1] = deeds[-1]._replace(result=entry.text, failed=entry.status == "error")
    return deeds


def in_words(deeds: list[Deed]) -> str:
    if not deeds:
        return ""
    lines = (
        f"{call.name} {shorten(call.arguments, _LONGEST)} → {shorten(result, _LONGEST)}"
        for call, result, _ in deeds[-_TOLD:]
    )
    listed = template.fenced("\n".join(lines))
    return f"\n\n[An earlier try failed after these calls. Do not redo what they did: {listed}]"
