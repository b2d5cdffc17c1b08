"""A form asked several fields at a time, with the platform's own inputs."""

from datetime import date

from channels.catalogue import Problem, Voice, shorten
from channels.forms.answers import read_answer, several
from channels.forms.fields import Field, Form, Value
from channels.forms.keys import PAGE, Action, data_for
from channels.forms.widgets import Button, Input, Sheet, SheetLimits, Values


def sheet_for(card_id: str, form: Form, voice: Voice, limits: SheetLimits | None) -> Sheet | None:
    """The next open fields, as many as fit. None where buttons or typing serve better."""
    fields = [(n, field) for n, field in enumerate(form.fields) if field.name not in form.answers]
    if limits is None or (len(fields) == 1 and _takes_one_tap(form.current)):
        return None
    inputs, room = [], 1.000001  # five fifths must fit
    for index, field in fields:
        item = _input(str(index), field, voice)
        if (room := room - limits.cost(item)) < 0:
            break
        inputs.append(item)
    # The count of answers tells a sheet that was drawn before some were typed.
    data = data_for(card_id, form, Action.SUBMIT, len(form.answers))
    submit = Button(voice.text("button.submit"), data, "yes")
    return Sheet(form.title, tuple(inputs), submit) if inputs else None


def submitted(
    form: Form, sheet: Sheet, values: Values, today: date, voice: Voice
) -> tuple[Form, list[str]]:
    """The form with each value that is valid, and what is wrong with the others."""
    answers, problems = {}, []
    for item in sheet.inputs:
        field = form.fields[int(item.key)]
        try:
            answers[field.name] = _value(field, item, values.get(item.key), today)
        except Problem as problem:
            label = "" if "label" in problem.values else f"{shorten(field.label, 40)}: "
            problems.append(label + voice.text(problem.key, **problem.values))
    return form.answered(answers), problems


def _takes_one_tap(field: Field) -> bool:
    few = field.type == "select" and len(field.options) <= PAGE
    return few or field.type in ("checkbox", "confirm")


def _input(key: str, field: Field, voice: Voice) -> Input:
    label, required, default = field.label, field.required, field.default
    text = default if isinstance(default, str) else ""
    match field.type:
        case "text":
            return Input(key, "line", label, required, text=text)
        case "textarea":
            return Input(key, "text", label, required, text=text)
        case "date":
            return Input(key, "date", label, required, text=text)
        case "checkbox":
            return Input(key, "tick", label, required=False, chosen=(0,) if default else ())
        case "confirm":
            options = (voice.text("button.yes"), voice.text("button.no"))
            chosen = () if default is None else (0 if default else 1,)
            return Input(key, "one", label, required, options, chosen=chosen)
    picked = default if isinstance(default, list) else [text]
    preset = tuple(n for n, option in enumerate(field.options) if option in picked)
    many = field.type == "checkbox_group"
    return Input(key, "several" if many else "one", label, required, field.options, chosen=preset)


def _value(field: Field, item: Input, given: object, today: date) -> Value:
    if item.kind == "tick":
        return bool(given)
    if not (given.strip() if isinstance(given, str) else given):
        if field.required:
            raise Problem("answer.required", label=shorten(field.label, 80))
        return [] if item.kind == "several" else None
    if isinstance(given, str):
        return given.strip() if item.kind in ("line", "text") else read_answer(field, given, today)
    if not isinstance(given, list | tuple) or not set(given) <= set(range(len(item.options))):
        raise Problem("card.outdated")
    if item.kind == "several":
        return several(field, given)
    return given[0] == 0 if field.type == "confirm" else field.options[given[0]]
