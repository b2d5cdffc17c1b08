"""What `/undo` and `/rewind` ask the person, and what they have answered."""

from collections import Counter
from collections.abc import Mapping, Sequence

from channels.catalogue import Problem, shorten
from channels.forms.fields import Field, Form
from gateway.kits.kit import ChatContext
from gateway.kits.undo_words import some_of
from runtime.entries import Input, Recorded
from runtime.tools.tool import Suspend

_TURNS = 30  # to choose from


def about_conflicts(
    context: ChatContext, subject: str, names: list[str], at_risk: list[str]
) -> Form:
    voice, later = context.seat.voice, sorted(set(names) - set(at_risk))
    key = "undo.conflict_again" if asked_about(context) else "undo.conflict"
    causes = [(key, later), ("undo.last_copy", at_risk)]
    title = "\n".join(voice.text(k, files=some_of(context, files)) for k, files in causes if files)
    label, yes = ("question_loss", "anyway") if at_risk else ("question", "overwrite")
    options = voice.text(f"undo.{yes}"), voice.text("undo.keep")
    return Form(title, (Field(subject, voice.text(f"undo.{label}"), "select", options),))


def last_answer(context: ChatContext) -> dict[str, str]:
    return (context.answers[-1] if context.answers else None) or {}


def asked_about(context: ChatContext) -> int:
    """The turn that the last question about conflicts was for. Others may have run since."""
    turn = next(iter(last_answer(context)), "").partition("-")[0]
    return int(turn) if turn.isdecimal() else 0


def chosen_turn(
    context: ChatContext, requests: Mapping[int, Sequence[Recorded]], words: str
) -> tuple[int, str]:
    voice, labels, seen = context.seat.voice, dict[str, int](), Counter[str]()
    # Repeats are counted from the oldest, so that a label keeps its meaning as turns are added.
    for turn, recorded in sorted(requests.items()):
        said = "\n".join(each.text for *_, each in recorded if isinstance(each, Input)).strip()
        label = text = shorten(context.seat.config.redact(said[:1000]), 60) or "📎"
        while label in labels:
            seen[text] += 1
            label = f"{text} ({seen[text] + 1})"
        labels[label] = turn
    newest = list(labels)[::-1]
    if not newest:
        raise Problem("undo.no_turns")
    if asked := asked_about(context):
        label = next((label for label in newest if labels[label] == asked), "")
    elif context.answers:
        label = last_answer(context)["turn"]
    elif not words:
        title = voice.text("undo.which_turn")
        field = Field("turn", title, "select", tuple(newest[:_TURNS]))
        raise Suspend(Form(title, (field,)), resumes=True)
    elif words.isdecimal() and len(words) < 9 and 1 <= int(words) <= len(newest):
        label = newest[int(words) - 1]
    else:
        raise Problem("undo.rewind_usage", most=len(newest))
    if label not in labels:
        raise Problem("undo.turn_gone")
    return labels[label], label
