"""Buttons under a message, and sheets as modals."""

from collections.abc import Sequence
from typing import Any

from discord import (
    ButtonStyle,
    CheckboxGroupOption,
    RadioGroupOption,
    SelectOption,
    TextStyle,
    ui,
)

from channels.catalogue import shorten
from channels.discord.api import Json
from channels.events import clean
from channels.forms.widgets import ButtonLimits, Input, Keyboard, Sheet, Values
from channels.markdown.split import utf16_units

BUTTONS = ButtonLimits(rows=5, per_row=5, label=38)

_STYLES = {"plain": ButtonStyle.secondary, "yes": ButtonStyle.success, "no": ButtonStyle.danger}
_IN_VIEW = 10  # options that radio buttons and boxes can show; more go in a menu


class Modals:
    dialog = True

    def cost(self, item: Input) -> float:
        whole = all(option.strip() and utf16_units(option) <= 100 for option in item.options)
        fits = whole and len(item.options) <= 25 and utf16_units(item.text) <= 4000
        return 1 / 5 if fits else 2


def rows(buttons: Keyboard) -> list[Json]:
    return [
        {
            "type": 1,
            "components": [
                ui.Button(
                    label=cut(key.label, 80), custom_id=key.data, style=_STYLES[key.style]
                ).to_component_dict()
                for key in row
            ],
        }
        for row in buttons
    ]


def modal(sheet: Sheet) -> Json:
    labels: list[ui.Label[Any]] = [
        ui.Label(
            text=cut(item.label, 45) or item.key,
            description=cut(item.label, 100) if utf16_units(item.label) > 45 else None,
            component=_control(item),
        )
        for item in sheet.inputs
    ]
    return {
        "custom_id": sheet.submit.data,
        "title": cut(sheet.title, 45) or sheet.submit.label,
        "components": [label.to_component_dict() for label in labels],
    }


def values(labels: Sequence[Json]) -> Values:
    found: dict[str, str | list[int]] = {}
    for control in (label["component"] for label in labels):
        key, value = control["custom_id"], control.get("value")
        if control["type"] == 4:
            found[key] = clean(value or "")
        elif control["type"] == 23:
            found[key] = [0] if value else []
        else:
            found[key] = [int(index) for index in control.get("values") or [value] if index]
    return found


def cut(text: str, units: int) -> str:
    size = units
    while (over := utf16_units(short := shorten(text, size)) - units) > 0:
        size -= (over + 1) // 2
    return short


def _control(item: Input) -> ui.Item[Any]:
    if item.kind == "tick":
        return ui.Checkbox(custom_id=item.key, default=bool(item.chosen))
    if item.kind in ("line", "text", "date"):
        return ui.TextInput(
            custom_id=item.key,
            style=TextStyle.paragraph if item.kind == "text" else TextStyle.short,
            required=item.required,
            default=item.text or None,
            placeholder="YYYY-MM-DD" if item.kind == "date" else None,
        )
    options: list[Json] = [
        {"label": label, "value": str(index), "default": index in item.chosen}
        for index, label in enumerate(item.options)
    ]
    # Radio buttons offer no way to take a choice back, so an optional one gets a menu.
    if item.kind == "one" and item.required and 2 <= len(options) <= _IN_VIEW:
        return ui.RadioGroup(custom_id=item.key, options=[RadioGroupOption(**o) for o in options])
    shared: Json = {
        "custom_id": item.key,
        "required": item.required,
        "min_values": int(item.required),
        "max_values": len(options) if item.kind == "several" else 1,
    }
    if item.kind == "several" and len(options) <= _IN_VIEW:
        return ui.CheckboxGroup(options=[CheckboxGroupOption(**o) for o in options], **shared)
    return ui.Select(options=[SelectOption(**o) for o in options], **shared)
