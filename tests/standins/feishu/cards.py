"""Checks a card against the documented rules, and works out what a reader sees on it."""

import html
import json
import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

MAX_REQUEST = 30_000

_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("html_block")
_MENTION = re.compile(r"<at\b", re.IGNORECASE)
_CONTROL = {"name", "required", "width", "placeholder"}
_PROPERTIES = {
    "markdown": {"content"},
    "div": {"text"},
    "form": {"name", "elements"},
    "column_set": {"flex_mode", "columns"},
    "column": {"width", "elements"},
    "button": {"text", "type", "behaviors", "name", "value", "form_action_type"},
    "checker": {"name", "text", "checked", "value"},
    "input": _CONTROL | {"default_value", "input_type", "rows"},
    "date_picker": _CONTROL | {"initial_date"},
    "select_static": _CONTROL | {"options", "initial_option"},
    "multi_select_static": _CONTROL | {"options", "selected_values"},
}


class ApiError(Exception):
    def __init__(self, code, text, status=400, headers=None):
        super().__init__(f"{code} {text}")
        self.body, self.status, self.headers = {"code": code, "msg": text}, status, headers


def require(condition, code, text):
    if not condition:
        raise ApiError(code, text)


def _check(condition, text, cause=200621):
    require(condition, 230099, f"Failed to create card content, ext=ErrCode: {cause}; {text}")


@dataclass
class Shown:
    text: str = ""
    code: list = field(default_factory=list)
    styled: list = field(default_factory=list)  # (HTML tag or link address, text)
    tables: int = 0
    buttons: dict = field(default_factory=dict)  # by label
    controls: dict = field(default_factory=dict)  # by label: its elements
    submit: dict | None = None
    pings: bool = False
    streaming: bool = False


def read_text(text):
    """A text message draws mentions, links and a few tags."""
    live = _MENTION.search(text) or re.search(r"@_all|\]\(\w+:", text)
    return Shown(re.sub("</?[bius]>", "", text).replace("\u200b", ""), pings=bool(live))


def read_card(card, validate=True):
    config, shown = card.get("config", {}), Shown()
    shown.streaming = config.get("streaming_mode", False)
    if validate:
        _check(card.get("schema") == "2.0", "the stand-in draws only schema 2.0")
        _check(config.get("update_multi", True), "update_multi must be true")
        _check(json.dumps(card).count('"tag":') <= 200, "element exceeds the limit", 11310)
        shown.pings = bool(_MENTION.search(config.get("summary", {}).get("content", "")))
    for element in card["body"]["elements"]:
        _draw(element, shown, validate)
    _check(shown.tables <= 3, "card table number over limit", 11310)
    shown.text = shown.text.replace("\u200b", "").replace("\xa0", " ").strip()
    shown.code = [code.replace("\u200b", "") for code in shown.code]
    return shown


def _draw(element, shown, validate):
    _check_properties(element)
    match element["tag"]:
        case "markdown" if validate:
            _markdown(element["content"], shown)
        case "markdown":
            shown.text += html.unescape(element["content"].replace("<br>", "\n"))
        case "div":
            shown.text += _words(element["text"]) + "\n"
        case "column_set" | "column":
            for child in element.get("columns") or element["elements"]:
                _check(child["tag"] != "form", "a form must be at the top level")
                _draw(child, shown, validate)
        case "button":
            _check(element.get("behaviors"), "a button needs behaviors")
            shown.buttons[_words(element["text"])] = element
        case "form":
            _form(element, shown)
        case tag:
            _check(False, f"{tag} outside a form")


def _check_properties(element):
    unknown = element.keys() - _PROPERTIES[element["tag"]] - {"tag", "element_id"}
    _check(not unknown, f"unknown property {unknown} of {element['tag']}")


def _words(text):
    _check(text["tag"] == "plain_text" and text["content"], "a label must be plain text")
    return text["content"].replace("\u200b", "")


def _form(form, shown):
    names = [each["name"] for each in (form, *form["elements"]) if each["tag"] != "div"]
    _check(len(names) == len(set(names)), "duplicate name in form", 11310)
    heading = key = None
    for element in form["elements"]:
        _check_properties(element)
        if element["tag"] == "div":
            heading, key = _words(element["text"]).removesuffix(" *"), None
        elif element["tag"] == "button":
            _check("behaviors" not in element, "a button in a form takes no behaviors")
            shown.submit = element if element.get("form_action_type") == "submit" else None
        else:
            # Boxes in a row belong to the heading above them; any other box is its own label.
            before, key = key, element["name"].split("_")[1]
            label = heading if heading and before in (None, key) else _words(element["text"])
            heading = heading if label == heading else None
            shown.controls.setdefault(label, []).append(element)
            values = [option["value"] for option in element.get("options", ())]
            _check(len(values) == len(set(values)), "duplicate option value")
            _check(len(element.get("default_value", "")) <= 1000, "default_value is too long")
    _check(shown.submit, "there is no submit button in the form container", 300123)


def _markdown(source, shown):
    for token in _PARSER.parse(source):
        if token.type in ("fence", "code_block"):
            shown.code.append(token.content.removesuffix("\n"))
            shown.text += token.content + "\n"
            shown.pings |= bool(_MENTION.search(token.content))
        elif token.type == "inline":
            _inline(token.children, shown)
        elif token.type == "list_item_open":
            shown.text += "◦ "
        shown.tables += token.type == "table_open"
        if token.nesting < 0:
            shown.text += {"p": "\n\n", "td": "\t", "th": "\t"}.get(token.tag, "\n")


def _inline(tokens, shown):
    opened = []
    for token in tokens:
        _check(token.type != "image", "card contains invalid image keys", 200570)
        if token.nesting > 0:
            opened.append((token.attrs.get("href", token.tag), len(shown.text)))
        elif token.nesting < 0:
            style, start = opened.pop()
            shown.styled.append((style, shown.text[start:]))
        elif token.type == "html_inline":
            shown.text += "\n" * (token.content == "<br>")
            shown.pings |= token.content != "<br>"
        elif token.type == "code_inline":
            shown.code.append(token.content)
            shown.text += token.content
            shown.pings |= bool(_MENTION.search(token.content))
        else:  # a soft break has no content: Feishu may ignore it
            shown.text += token.content
