"""A form asked one field at a time: what its message shows, and what each button does."""

import calendar
from datetime import date
from enum import IntEnum
from typing import Literal

from msgspec import structs

from channels.catalogue import Problem, Voice, shorten
from channels.forms.answers import numbered, several
from channels.forms.fields import Field, Form, Value
from channels.markdown.blocks import BOLD, ITALIC, Block, Paragraph, Span, restyled
from channels.protocol import Button

_PAGE = 8  # options on one page of buttons
_LABEL = 32  # characters that a button shows whole on a phone
_MONTHS = range(12, 10000 * 12)


class Action(IntEnum):
    """A button's data is `card:field:action:number`."""

    NOTHING = 0
    PICK = 1  # an option's index, 1 or 0 for yes or no, or a date's ordinal
    TICK = 2
    DONE = 3
    SKIP = 4
    PAGE = 5
    CANCEL = 6


def pressed(form: Form, indexes: list[int]) -> Form | None:
    """The form after a press, or None if the press cancels it."""
    if len(indexes) != 3 or indexes[0] != form.position:
        raise Problem("card.outdated")  # such as the second half of a double tap
    _, action, number = indexes
    field = form.current
    value: Value
    match action, field.type:
        case Action.NOTHING, _:
            return form
        case Action.CANCEL, _:
            return None
        case Action.PAGE, _ if number in (_MONTHS if field.type == "date" else _pages(field)):
            return structs.replace(form, page=number)
        case Action.TICK, "checkbox_group" if number < len(field.options):
            return structs.replace(form, ticked=tuple(sorted({*_ticked(form)} ^ {number})))
        case Action.DONE, "checkbox_group":
            value = several(field, _ticked(form))
        case Action.SKIP, _ if field.skippable:
            value = field.default
        case Action.PICK, "select" if number < len(field.options):
            value = field.options[number]
        case Action.PICK, "checkbox" | "confirm" if number in (0, 1):
            value = bool(number)
        case Action.PICK, "date" if 1 <= number <= date.max.toordinal():
            value = date.fromordinal(number).isoformat()
        case _:
            raise Problem("card.outdated")
    return form.answered({field.name: value})


def shown(value: Value, voice: Voice) -> str:
    if isinstance(value, bool):
        return voice.text("button.yes" if value else "button.no")
    return (", ".join(value) if isinstance(value, list) else value) or "—"


def summary(form: Form, voice: Voice) -> list[Block]:
    """The title and the answers so far, shortened so that any form fits one message."""
    size = min(300, 900 // len(form.fields))
    lines = [
        f"{shorten(field.label, size)}: {shorten(shown(form.answers[field.name], voice), size)}"
        for field in form.fields
        if field.name in form.answers
    ]
    title = Paragraph([Span(form.title, BOLD)])
    return [title, Paragraph([Span("\n".join(lines))])] if lines else [title]


def question(form: Form, voice: Voice, buttons: bool) -> list[Block]:
    """The current field, with all that is needed to answer it by typing."""
    field = form.current
    step = f"({form.position + 1}/{len(form.fields)}) " if len(form.fields) > 1 else ""
    blocks: list[Block] = []
    if step or field.label != form.title:
        blocks.append(Paragraph([Span(step + field.label)]))
    if lines := option_lines(form, buttons):
        blocks.append(Paragraph([Span("\n".join(lines))]))
    hint = voice.spans(f"hint.{field.type}")
    if field.default is not None:
        hint += voice.spans("hint.default", value=shorten(shown(field.default, voice), 80))
    elif not field.required:
        hint += voice.spans("hint.optional")
    return [*blocks, Paragraph(restyled(hint, ITALIC))]


def option_lines(form: Form, buttons: bool) -> list[str]:
    """The options in words, unless the buttons show each in full."""
    options = form.current.options
    visible = _visible(form) if buttons else range(len(options))
    if buttons and all(len(options[index]) <= _LABEL for index in visible):
        return []
    by_number = numbered(options)
    return [f"{f'{index + 1}.' if by_number else '•'} {options[index]}" for index in visible]


class Keys:
    """The buttons for the current field of a form."""

    def __init__(self, card_id: str, form: Form, voice: Voice) -> None:
        self._prefix = f"{card_id}:{form.position}"
        self._form = form
        self._field = form.current
        self._voice = voice

    def rows(self, today: date) -> list[list[Button]]:
        field, say = self._field, self._voice.text
        rows: list[list[Button]] = []
        last = [self._button(say("button.cancel"), Action.CANCEL)]
        if field.type in ("checkbox", "confirm"):
            yes = self._button(say("button.yes"), Action.PICK, 1, "yes")
            rows = [[yes, self._button(say("button.no"), Action.PICK, 0, "no")]]
        elif field.type == "date":
            rows = self._month(today)
        elif field.options:
            rows = self._options()
        if field.type == "checkbox_group":
            rows.append([self._button(say("button.done"), Action.DONE, style="yes")])
        elif field.skippable:
            label = say("button.skip" if field.default is None else "button.default")
            last.insert(0, self._button(label, Action.SKIP))
        return [*rows, last]

    def _button(
        self,
        label: str,
        action: Action = Action.NOTHING,
        number: int = 0,
        style: Literal["plain", "yes", "no"] = "plain",
    ) -> Button:
        return Button(label, f"{self._prefix}:{action.value}:{number}", style)

    def _options(self) -> list[list[Button]]:
        options, page = self._field.options, self._form.page
        listed = option_lines(self._form, buttons=True) and numbered(options)
        rows = []
        for index in _visible(self._form):
            label = (f"{index + 1}. " if listed else "") + shorten(options[index], _LABEL)
            if self._field.type == "select":
                rows.append([self._button(label, Action.PICK, index)])
            else:
                box = "☑" if index in _ticked(self._form) else "☐"
                rows.append([self._button(f"{box} {label}", Action.TICK, index)])
        if len(pages := _pages(self._field)) > 1:
            rows.append(self._pager(f"{page + 1}/{len(pages)}", page, pages))
        return rows

    def _month(self, today: date) -> list[list[Button]]:
        default = self._field.default
        start = date.fromisoformat(default) if isinstance(default, str) else today
        page = self._form.page or start.year * 12 + start.month - 1
        year, month = page // 12, page % 12 + 1
        name = self._voice.text("form.months").split("|")[month - 1]
        rows = [self._pager(self._voice.text("form.month", month=name, year=year), page, _MONTHS)]
        rows.append([self._button(day) for day in self._voice.text("form.weekdays").split("|")])
        before = date(year, month, 1).toordinal() - 1
        rows += [
            [
                self._button(str(d), Action.PICK, before + d) if d else self._button("·")
                for d in week
            ]
            for week in calendar.Calendar().monthdayscalendar(year, month)
        ]
        return rows

    def _pager(self, label: str, page: int, pages: range) -> list[Button]:
        at = pages.index(page)
        back = self._button("‹", Action.PAGE, pages[at - 1])
        on = self._button("›", Action.PAGE, pages[(at + 1) % len(pages)])
        return [back, self._button(label), on]


def _pages(field: Field) -> range:
    return range(-(-len(field.options) // _PAGE))


def _visible(form: Form) -> range:
    return range(len(form.current.options))[form.page * _PAGE : (form.page + 1) * _PAGE]


def _ticked(form: Form) -> tuple[int, ...]:
    if form.ticked is not None:
        return form.ticked
    default = form.current.default
    return tuple(map(form.current.options.index, default)) if isinstance(default, list) else ()
