"""What `/retry` would say again, and what the last try did that cannot be taken back."""

from collections.abc import Sequence
from typing import NamedTuple

from channels.catalogue import Problem, shorten
from channels.forms.fields import Field, Form
from channels.markdown.blocks import Block
from gateway.kits.basics import Basics
from gateway.kits.kit import ChatContext
from gateway.kits.pictures import Pictures
from gateway.kits.terminal import Terminal
from gateway.kits.undo_words import quoted, some_of
from gateway.kits.web import Web
from gateway.store import conversations, turns
from runtime.entries import Input, Recorded, Reply, Result, Started
from runtime.tools.tool import Suspend

_MESSAGES = 100  # in one turn
# Any other tool may have acted on the world.
_HARMLESS = {*Basics.names, *Web.names, *Pictures.names, "use_skill", "find_skills", "find_roles"}
_HARMLESS |= {"history_search", "memory_search", "memory_write"}


class LastTry(NamedTuple):
    turn: int
    first: int  # the number of its first entry
    inputs: list[Input]  # with their pictures and documents
    blocks: list[Block]  # for the person
    note: str  # for the model


async def last_try(context: ChatContext, wish: str) -> LastTry:
    """The person is asked first if something could then happen twice."""
    read, conversation, voice = context.shop.database.read, context.conversation, context.seat.voice
    said = await read(conversations.requests, conversation, _MESSAGES)
    if not said:
        raise Problem("retry.nothing")
    turn = max(said)
    # Or someone else's words would run with this person's rights.
    if (await read(turns.get, turn)).person_id != context.seat.person.id:
        raise Problem("retry.not_yours")
    first = said[turn][0].number
    recorded = await read(conversations.read, conversation.id, first - 1, conversation.head, [turn])
    inputs = [entry for *_, entry in recorded if isinstance(entry, Input)]
    label = shorten(context.seat.config.redact(inputs[0].text[:1000]), 60) or "📎"
    if wish.strip():
        inputs.append(Input(wish, inputs[-1].time, inputs[-1].speaker))
    blocks: list[Block] = [voice.line("retry.again", text=label)]
    if not (tools := _lasting(context, recorded)):
        return LastTry(turn, first, inputs, blocks, "")
    answers = [answer["again"] for answer in context.answers if answer and "again" in answer]
    if not answers:
        field = Field("again", voice.text("retry.question"), "confirm")
        title = voice.text("retry.lasting", tools=some_of(context, tools))
        raise Suspend(Form(title, (field,)), resumes=True)
    if not answers[0]:
        raise Problem("undo.cancelled")
    note = (
        f"This is a second try. The first called {quoted(tools)}, and what they did outside the "
        "files stands."
    )
    return LastTry(turn, first, inputs, blocks, note)


def _lasting(context: ChatContext, recorded: Sequence[Recorded]) -> list[str]:
    harmless = _HARMLESS if context.seat.profile.network else _HARMLESS | {*Terminal.names}
    entries = [each.entry for each in recorded]
    ran = {e.call for e in entries if isinstance(e, Result) and e.status != "error"}
    ran |= {e.call for e in entries if isinstance(e, Started)}
    calls = (call for entry in entries if isinstance(entry, Reply) for call in entry.calls)
    return sorted({call.name for call in calls if call.id in ran} - harmless)
