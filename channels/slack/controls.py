"""Buttons and sheets as Block Kit, and a sheet's values as they come back."""

from msgspec import json

from channels.forms.widgets import Button, ButtonLimits, Input, Keyboard, Sheet, Values
from channels.slack.render import fits, label
from channels.slack.wire import Json, States

BUTTONS = ButtonLimits(rows=12, per_row=8, label=30)

_OPTION = 75  # characters
_IN_SIGHT = 10  # options; more go in a menu
_STYLES = {"plain": {}, "yes": {"style": "primary"}, "no": {"style": "danger"}}


class InMessage:
    """What a sheet can hold. It shares its message's blocks and bytes with some text."""

    dialog = False

    def cost(self, item: Input) -> float:
        whole = fits(item.label, 2000) and all(fits(option, _OPTION) for option in item.options)
        if not whole or len(item.options) > 100 or len(item.text) > 1500:
            return 2
        return max(1 / 20, len(json.encode(_input(item))) / 10_000)


def draw(sheet: Sheet | None, buttons: Keyboard) -> list[Json]:
    rows = [list(row) for row in buttons if row]
    if sheet is None:
        return list(map(_row, rows))
    rows[:1] = [[sheet.submit, *(rows[0] if rows else ())]]
    return [*map(_input, sheet.inputs), *map(_row, rows)]


def values_of(states: States) -> Values:
    values: dict[str, str | list[int]] = {}
    for block in states.values.values():
        for key, state in block.items():
            chosen = [state.selected_option] if state.selected_option else state.selected_options
            text = state.value or state.selected_date or ""
            values[key] = [int(option.value) for option in chosen] if chosen else text
    return values


def _row(buttons: list[Button]) -> Json:
    elements = [
        {"type": "button", "action_id": f"button{place}", "value": button.data}
        | {"text": label(button.label), **_STYLES[button.style]}
        for place, button in enumerate(buttons)
    ]
    return {"type": "actions", "elements": elements}


def _input(item: Input) -> Json:
    # Slack keeps what has been typed through a redraw, as long as both ids stay the same.
    block_id, element = f"input{item.key}", _element(item) | {"action_id": item.key}
    if item.kind == "tick" and fits(item.label, _OPTION):  # the box carries the label itself
        return {"type": "actions", "block_id": block_id, "elements": [element]}
    asked = {"label": label(item.label), "optional": not item.required}
    return {"type": "input", "block_id": block_id, "element": element, **asked}


def _element(item: Input) -> Json:
    if item.kind == "date":
        return {"type": "datepicker"} | ({"initial_date": item.text} if item.text else {})
    if item.kind in ("line", "text"):
        box: Json = {"type": "plain_text_input", "multiline": item.kind == "text"}
        return box | ({"initial_value": item.text} if item.text else {})
    texts = item.options or (item.label if fits(item.label, _OPTION) else "✓",)
    options = [{"text": label(text), "value": str(index)} for index, text in enumerate(texts)]
    chosen = [options[index] for index in item.chosen]
    few = len(options) <= _IN_SIGHT
    if item.kind == "one":
        one: Json = {"type": "radio_buttons" if few else "static_select", "options": options}
        return one | ({"initial_option": chosen[0]} if chosen else {})
    several: Json = {"type": "checkboxes" if few else "multi_static_select", "options": options}
    return several | ({"initial_options": chosen} if chosen else {})
