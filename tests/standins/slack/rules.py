"""What Slack takes in a message, and what a reader then sees."""

import json
import re
from dataclasses import dataclass, field
from datetime import date

from markdown_it import MarkdownIt

PING = re.compile(r"<[!@][^<>]+>")
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_MOST_OPTIONS = {
    "radio_buttons": 10,
    "checkboxes": 10,
    "static_select": 100,
    "multi_static_select": 100,
}


class Refused(Exception):
    """`routine` is for answers that a correct client gets too."""

    def __init__(self, code, detail="", routine=False):
        super().__init__(f"{code} {detail}".strip())
        self.code, self.routine = code, routine


def need(condition, detail, code="invalid_blocks"):
    if not condition:
        raise Refused(code, detail)


def units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def escape(text):
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescape(text):
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


@dataclass
class Seen:
    text: str = ""
    code: list = field(default_factory=list)
    links: list = field(default_factory=list)
    pings: bool = False
    buttons: dict = field(default_factory=dict)  # elements by label
    fields: dict = field(default_factory=dict)  # block ids and elements by label


def read_markdown(markdown):
    """A stream's text. Mentions and addresses are taken to be live even in code."""
    need(units(markdown) <= 12_000, "markdown_text", "msg_too_long")
    seen, lines = Seen(), []
    for token in _PARSER.parse(markdown):
        if token.type in ("fence", "code_block"):
            seen.code.append(token.content.rstrip("\n"))
            lines.append(seen.code[-1])
        elif token.children:
            lines.append("".join("\n" if "break" in c.type else c.content for c in token.children))
    seen.pings = bool(PING.search(markdown) or re.search(r"@(here|channel|everyone)", markdown))
    seen.links = re.findall(r"https?://\S+|\w\.(?:com|org)\b", markdown)
    seen.text = "\n\n".join(lines).replace("\u200b", "")
    return seen


def read_blocks(blocks, text="", validate=True):
    need(1 <= len(blocks) <= 50, f"{len(blocks)} blocks")
    if validate:
        size = len(json.dumps(blocks, ensure_ascii=False, separators=(",", ":")))
        need(size <= 13_200, size, "msg_blocks_too_long")
        need(units(text) <= 4000, "text", "msg_too_long")
        _unique([block["block_id"] for block in blocks if "block_id" in block])
    seen = Seen(pings=bool(PING.search(text)))
    seen.text = "\n\n".join(filter(None, [_block(block, seen) for block in blocks]))
    return seen


def _unique(names):
    need(len(set(names)) == len(names), f"repeated among {names}")


def _block(block, seen):
    match block["type"]:
        case "rich_text":
            need(block["elements"], "empty rich text")
            return "\n".join(_part(part, seen) for part in block["elements"])
        case "section" | "header":
            return _label(block["text"], 150 if block["type"] == "header" else 3000, seen)
        case "divider":
            return "―"
        case "table":
            return _table(block, seen)
        case "actions":
            need(1 <= len(block["elements"]) <= 25, "elements in a row")
            _unique([element["action_id"] for element in block["elements"]])
            for element in block["elements"]:
                _control(block, element, seen)
            return ""
        case "input":
            _control(block, block["element"], seen)
            return ""
    raise Refused("invalid_blocks", block["type"])


def _table(block, seen):
    rows = block["rows"]
    need(1 <= len(rows) <= 100 and len(block["column_settings"]) <= 20, "a table's size")
    need({len(row) for row in rows} == {len(block["column_settings"])}, "ragged rows")

    def cell(given):
        need(given["type"] == "rich_text" or given["text"], "an empty cell")
        return given["text"] if given["type"] == "raw_text" else _block(given, seen)

    return "\n".join("\t".join(map(cell, row)) for row in rows)


def _part(part, seen):
    kinds = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
    need(part["type"] in kinds and part["elements"], part["type"])
    for element in part["elements"]:
        seen.pings |= element["type"] in ("user", "usergroup", "broadcast")
        need(element.get("text"), "empty text")
        need(set(element.get("style", ())) <= {"bold", "italic", "strike", "code"}, "a style")
        if element["type"] == "link":
            need(len(element["url"]) <= 3000, "a link's address")
            seen.links.append(element["url"])
    text = "".join(element["text"] for element in part["elements"])
    if part["type"] == "rich_text_preformatted":
        seen.code.append(text)
    return text


def _label(given, limit, seen):
    need(given["type"] == "plain_text" and 1 <= units(given["text"]) <= limit, given)
    seen.pings |= bool(re.search("<[!@]", given["text"]))
    return shown(given)


def shown(label):
    return label["text"].replace("<\u200b", "<")


def _control(block, element, seen):
    kind = element["type"]
    if kind == "button":
        need(1 <= len(element["value"]) <= 2000, "a button's value")
        need(element.get("style") in (None, "primary", "danger"), "a button's style")
        seen.buttons[_label(element["text"], 75, seen)] = element
        return
    names = [_label(option["text"], 75, seen) for option in element.get("options", ())]
    if kind in _MOST_OPTIONS:
        need(1 <= len(names) <= _MOST_OPTIONS[kind], f"{len(names)} options in {kind}")
        _unique([option["value"] for option in element["options"]])
        preset = element.get("initial_options", [element.get("initial_option")])
        need(preset and all(o is None or o in element["options"] for o in preset), "a preset")
    elif kind == "datepicker":
        date.fromisoformat(element.get("initial_date", "2000-01-01"))
    else:
        need(kind == "plain_text_input" and block["type"] == "input", kind)
        need(1 <= units(element.get("initial_value", " ")) <= 3000, "an initial value")
    name = _label(block["label"], 2000, seen) if "label" in block else names[0]
    seen.fields[name] = block["block_id"], element
