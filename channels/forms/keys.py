"""The buttons for a form's current field, and what each one does."""

import calendar
from datetime import date
from enum import IntEnum

from msgspec import structs

from channels.catalogue import Problem, Voice, shorten
from channels.forms.answers import numbered, several
from channels.forms.fields import Field, Form, Value
from channels.forms.widgets import Button, ButtonLimits, Style

PAGE = 8  # options on one page of buttons
_MONTHS = range(12, 10000 * 12)


class Action(IntEnum):
    NOTHING = 0
    PICK = 1  # an option's index, 1 or 0 for yes or no, or a date's ordinal
    TICK = 2
    DONE = 3
    SKIP = 4
    PAGE = 5
    CANCEL = 6
    OPEN = 7  # a sheet, as a dialog
    SUBMIT = 8


def data_for(card_id: str, form: Form, action: Action, number: int = 0) -> str:
    return f"{card_id}:{form.position}:{action.value}:{number}"


def label_for(voice: Voice, name: str, limits: ButtonLimits) -> str:
    label = voice.text(f"button.{name}")
    return label if len(label) <= limits.label else voice.text(f"button.{name}_short")


def pressed(form: Form, action: int, number: int) -> Form:
    field = form.current
    value: Value
    match action, field.type:
        case Action.NOTHING, _:
            return form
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


class Keys:
    """Pages, ticks and a calendar need `redraws`: a message that a press can change."""

    def __init__(
        self, card_id: str, form: Form, voice: Voice, limits: ButtonLimits, redraws: bool
    ) -> None:
        self._card_id = card_id
        self._form = form
        self._field = form.current
        self._voice = voice
        self._limits = limits
        self._redraws = redraws

    @property
    def listed(self) -> range:
        """The options that the text must spell out, because the buttons do not."""
        options, offered = self._field.options, self._offered
        if offered and all(len(options[index]) + 3 <= self._limits.label for index in offered):
            return range(0)
        return offered or range(len(options))

    def rows(self, today: date, numbers: bool = False) -> list[list[Button]]:
        field = self._field
        rows: list[list[Button]] = []
        last = [self.named("cancel", Action.CANCEL)]
        if field.type in ("checkbox", "confirm"):
            rows = [
                [self.named("yes", Action.PICK, 1, "yes"), self.named("no", Action.PICK, 0, "no")]
            ]
        elif field.type == "date" and self._redraws and self._limits.per_row >= 7:
            rows = self._month(today)
        elif field.type == "date":
            days = enumerate(("today", "tomorrow"), today.toordinal())
            rows = [[self.named(name, Action.PICK, day) for day, name in days]]
        elif self._offered:
            rows = self._options(numbers)
        if field.type == "checkbox_group" and self._offered:
            rows.append([self.named("done", Action.DONE, style="yes")])
        elif field.skippable:
            last.insert(0, self.named("skip" if field.default is None else "default", Action.SKIP))
        return [*rows, last]

    def named(self, name: str, action: Action, number: int = 0, style: Style = "plain") -> Button:
        label = label_for(self._voice, name, self._limits)
        return Button(label, data_for(self._card_id, self._form, action, number), style)

    def _button(self, label: str, action: Action, number: int) -> Button:
        return Button(label, data_for(self._card_id, self._form, action, number))

    @property
    def _offered(self) -> range:
        everything, page, limits = range(len(self._field.options)), self._form.page, self._limits
        if self._redraws:
            return everything[page * PAGE : (page + 1) * PAGE]
        fits = len(everything) <= (limits.rows - 1) * limits.per_row
        return everything if fits and self._field.type == "select" else range(0)

    def _options(self, numbers: bool) -> list[list[Button]]:
        options, page, limits = self._field.options, self._form.page, self._limits
        by_number = (numbers or self.listed) and numbered(options)
        buttons = []
        for index in self._offered:
            label = (f"{index + 1}. " if by_number else "") + options[index]
            if self._field.type == "select":
                buttons.append(self._button(shorten(label, limits.label), Action.PICK, index))
            else:
                box = "☑" if index in _ticked(self._form) else "☐"
                buttons.append(
                    self._button(f"{box} {shorten(label, limits.label)}", Action.TICK, index)
                )
        room = limits.rows - (3 if self._redraws else 1)  # the rest is for pages, Done and Cancel
        width = -(-len(buttons) // room)
        rows = [buttons[start : start + width] for start in range(0, len(buttons), width)]
        if self._redraws and len(pages := _pages(self._field)) > 1:
            rows.append(self._pager(f"{page + 1}/{len(pages)}", page, pages))
        return rows

    def _month(self, today: date) -> list[list[Button]]:
        default = self._field.default
        start = date.fromisoformat(default) if isinstance(default, str) else today
        page = self._form.page or start.year * 12 + start.month - 1
        year, month = page // 12, page % 12 + 1
        name = self._voice.text("form.months").split("|")[month - 1]
        rows = [self._pager(self._voice.text("form.month", month=name, year=year), page, _MONTHS)]
        weekdays = self._voice.text("form.weekdays").split("|")
        rows.append([self._button(day, Action.NOTHING, 0) for day in weekdays])
        before = date(year, month, 1).toordinal() - 1
        for week in calendar.Calendar().monthdayscalendar(year, month):
            days = (
                (str(d), Action.PICK, before + d) if d else ("·", Action.NOTHING, 0) for d in week
            )
            rows.append([self._button(*day) for day in days])
        return rows

    def _pager(self, label: str, page: int, pages: range) -> list[Button]:
        at, middle = pages.index(page), self._button(label, Action.NOTHING, 0)
        on = self._button("›", Action.PAGE, pages[(at + 1) % len(pages)])
        # With two pages both arrows would carry the same data, which some platforms refuse.
        back = [self._button("‹", Action.PAGE, pages[at - 1])] if len(pages) > 2 else []
        return [*back, middle, on]


def _pages(field: Field) -> range:
    return range(-(-len(field.options) // PAGE))


def _ticked(form: Form) -> tuple[int, ...]:
    if form.ticked is not None:
        return form.ticked
    default = form.current.default
    return tuple(map(form.current.options.index, default)) if isinstance(default, list) else ()
