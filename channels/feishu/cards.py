"""Schema 2.0 cards with their buttons and forms, and what a press on one says."""

import math
from collections.abc import Iterator, Sequence

from channels.catalogue import shorten
from channels.events import Chat, clean
from channels.feishu import wire
from channels.feishu.render import Markdown, defused, plain_text, wire_size
from channels.feishu.wire import Json
from channels.forms.widgets import Button, Input, Sheet, Values
from channels.markdown.blocks import Paragraph, plain
from channels.outgoing import Outgoing

STREAMED = "reply"  # the id of the element that grows

_MAX_TEXT = 1000  # characters in an input
_MAX_BOXES = 8  # more options than this go in a drop-down list
_STYLES = {"plain": "default", "yes": "primary", "no": "danger"}


class FormLimits:
    """What is left of a card's 30 KB and 200 elements, beside its text and buttons."""

    dialog = False

    def cost(self, item: Input) -> float:
        if len(item.text) > _MAX_TEXT:
            return math.inf
        elements = list(_field(item))
        tags = wire.dumps(elements).count('"tag":')
        return max(wire_size(elements) / 11_000, tags / 180)


def card(chat: Chat, message: Outgoing, streaming: bool = False) -> str:
    assert isinstance(message.dialect, Markdown)
    elements = [message.dialect.element(message.blocks) | {"element_id": STREAMED}]
    if message.sheet:
        elements.append(_form(chat, message.sheet))
    elements += [_row(chat, row) for row in message.buttons]
    config: Json = {"update_multi": True}
    if streaming:
        config["streaming_mode"] = True
    elif first := next((block for block in message.blocks if isinstance(block, Paragraph)), None):
        # For the chat list and notifications, which would say no more than "[Card]".
        config["summary"] = {"content": defused(shorten(plain(first.spans), 60))}
    if len(elements) > 1:
        config["enable_forward"] = False  # a copy's buttons would speak for another chat
    return wire.dumps({"schema": "2.0", "config": config, "body": {"elements": elements}})


def _row(chat: Chat, buttons: Sequence[Button]) -> Json:
    columns = [
        {"tag": "column", "width": "auto", "elements": [_button(chat, button)]}
        for button in buttons
    ]
    return {"tag": "column_set", "flex_mode": "flow", "columns": columns}


def _button(chat: Chat, button: Button) -> Json:
    return {
        "tag": "button",
        "text": plain_text(button.label),
        "type": _STYLES[button.style],
        "behaviors": [{"type": "callback", "value": {"press": _press(chat, button)}}],
    }


def _press(chat: Chat, button: Button) -> str:
    """A callback names neither the topic nor the kind of chat, so the button carries them."""
    return f"{'g' if chat.is_group else 'p'}-{chat.thread}-{button.data}"


def read_button(action: wire.Action) -> tuple[str, bool, str]:
    """Our data, whether the chat is a group, and the topic."""
    kind, thread, data = ((action.value or {}).get("press") or action.name or "").split("-", 2)
    return clean(data), kind == "g", clean(thread)


def _form(chat: Chat, sheet: Sheet) -> Json:
    # It takes no behaviors, and some clients leave its value out of the callback.
    submit = _button(chat, sheet.submit)
    value = submit.pop("behaviors")[0]["value"]
    submit |= {"name": value["press"], "value": value, "form_action_type": "submit"}
    fields = [element for item in sheet.inputs for element in _field(item)]
    return {"tag": "form", "name": "form", "elements": [*fields, submit]}


def _field(item: Input) -> Iterator[Json]:
    name = f"{item.kind}_{item.key}"
    if item.kind == "tick":
        yield _box(item, 0, item.label)
        return
    yield {"tag": "div", "text": plain_text(item.label + " *" * item.required)}
    control: Json = {"name": name, "required": item.required, "width": "fill"}
    options = [{"text": plain_text(text), "value": str(n)} for n, text in enumerate(item.options)]
    match item.kind:
        case "line" | "text":
            lines = {"input_type": "multiline_text", "rows": 3} if item.kind == "text" else {}
            yield control | lines | {"tag": "input", "default_value": item.text}
        case "date":
            yield (
                control
                | {"tag": "date_picker"}
                | ({"initial_date": item.text} if item.text else {})
            )
        case "one":
            first = {"initial_option": str(item.chosen[0])} if item.chosen else {}
            yield control | first | {"tag": "select_static", "options": options}
        case "several" if len(options) <= _MAX_BOXES:
            yield from (_box(item, index, text) for index, text in enumerate(item.options))
        case "several":
            chosen = {"selected_values": [str(index) for index in item.chosen]}
            yield control | chosen | {"tag": "multi_select_static", "options": options}


def _box(item: Input, index: int, label: str) -> Json:
    return {
        "tag": "checker",
        "name": f"box_{item.key}_{index}",
        "text": plain_text(label),
        "checked": index in item.chosen,
        "value": {"box": index},  # without one, some clients fail the tick with error 200340
    }


def read_values(form: Json) -> Values:
    texts: dict[str, str] = {}
    picks: dict[str, list[int]] = {}
    for name, value in form.items():
        match name.split("_"):
            case ["line" | "text", key] if value:
                texts[key] = clean(value)
            case ["date", key] if value:
                texts[key] = clean(value).partition(" ")[0]  # "2027-01-31 +0800"
            case ["one", key] if value:
                picks[key] = [int(value)]
            case ["several", key] if value:
                picks[key] = [int(index) for index in value]
            case ["box", key, index] if value in (True, "true"):
                picks.setdefault(key, []).append(int(index))
    return {**texts, **picks}
