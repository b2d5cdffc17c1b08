"""What a form's message says."""

from channels.catalogue import Voice, shorten
from channels.forms.answers import numbered
from channels.forms.fields import Form, Value
from channels.markdown.blocks import BOLD, ITALIC, Block, Paragraph, Span, restyled


def shown(value: Value, voice: Voice) -> str:
    if isinstance(value, bool):
        return voice.text("button.yes" if value else "button.no")
    return (", ".join(value) if isinstance(value, list) else value) or "—"


def summary(form: Form, voice: Voice, labelled: bool = True) -> list[Block]:
    """The title and the answers so far, shortened so that any form fits one message."""
    size = min(300, 600 // len(form.fields))
    lines = [
        f"{shorten(field.label, size)}: " * labelled
        + shorten(shown(form.answers[field.name], voice), size)
        for field in form.fields
        if field.name in form.answers
    ]
    return [Paragraph([Span(form.title, BOLD)]), *lines_of(lines)]


def question(form: Form, voice: Voice, listed: range) -> list[Block]:
    """The current field, with all that is needed to answer it by typing."""
    field = form.current
    step = f"({form.position + 1}/{len(form.fields)}) " if len(form.fields) > 1 else ""
    blocks = lines_of([step + field.label] if step or field.label != form.title else [])
    hint = voice.spans(f"hint.{field.type}")
    if field.default is not None:
        hint += voice.spans("hint.default", value=shorten(shown(field.default, voice), 80))
    elif not field.required:
        hint += voice.spans("hint.optional")
    return [*blocks, *option_list(form, listed), Paragraph(restyled(hint, ITALIC))]


def option_list(form: Form, listed: range) -> list[Block]:
    options = form.current.options
    by_number = numbered(options)
    return lines_of([f"{f'{n + 1}.' if by_number else '•'} {options[n]}" for n in listed])


def lines_of(lines: list[str]) -> list[Block]:
    return [Paragraph([Span("\n".join(lines))])] if lines else []
