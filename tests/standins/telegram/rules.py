"""Telegram's limits on text, entities, rich messages and keyboards."""

import itertools
import re

_QUOTES = {"blockquote", "expandable_blockquote"}
_CODE = {"code", "pre"}
_STYLES = {"bold", "italic", "underline", "strikethrough", "spoiler"}
_LINKS = {"text_link", "text_mention", "url", "email", "mention", "bot_command"}
_URL = re.compile(
    r"tg://\S+|(https?://)?([^\s/@:]+(:[^\s/@]*)?@(?=[^/]))?"
    r"([\w-]+(\.[\w-]+)+\.?|\[[\da-f:]+\])(:\d{1,5})?([/?#].*)?",
    re.IGNORECASE,
)


class ApiError(Exception):
    def __init__(self, description, status=400, **parameters):
        prefix = {400: "Bad Request: ", 403: "Forbidden: "}.get(status, "")
        super().__init__(prefix + description)
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": str(self)}
        if parameters:
            self.body["parameters"] = parameters


def require(condition, description):
    if not condition:
        raise ApiError(description)


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2


def covered(text, entity):
    start = 2 * entity["offset"]
    return text.encode("utf-16-le")[start : start + 2 * entity["length"]].decode("utf-16-le")


def check_text(text, entities, limit=4096):
    length = utf16_length(text)
    require(length <= limit, "message is too long")
    require(len(entities) <= 100, "ENTITIES_TOO_LONG")
    for entity in entities:
        problem = f"can't parse entities: {entity}"
        require(entity["type"] in _QUOTES | _CODE | _STYLES | _LINKS, f"{problem} is unsupported")
        require(entity["length"] > 0, f"{problem} is empty")
        require(0 <= entity["offset"] <= length - entity["length"], f"{problem} is out of bounds")
        try:
            covered(text, entity)
        except UnicodeDecodeError:
            raise ApiError(f"{problem} ends in a middle of a UTF-16 symbol") from None
        if entity["type"] == "text_link":
            _check_url(entity.get("url", ""))
    ordered = sorted(entities, key=lambda e: (e["offset"], -e["length"], e["type"] not in _QUOTES))
    for outer, inner in itertools.combinations(ordered, 2):
        end = outer["offset"] + outer["length"]
        if inner["offset"] < end:
            inside = inner["offset"] + inner["length"] <= end
            if not (inside and _may_hold(outer["type"], inner["type"])):
                raise ApiError(f"can't parse entities: {outer} overlaps {inner}")


def _may_hold(outer, inner):
    if outer in _QUOTES:
        return inner not in _QUOTES
    kinds = {outer, inner}
    return not kinds & _CODE and bool(kinds & _STYLES)


def _check_url(url):
    valid = _URL.fullmatch(url) and not url.lower().startswith("mailto:")
    require(valid, f"entity URL {url!r} is invalid: Wrong HTTP URL")


def check_keyboard(rows):
    require(all(len(row) <= 8 for row in rows), "too many buttons in a row")
    require(sum(map(len, rows)) <= 100, "reply markup is too long")
    for button in itertools.chain(*rows):
        require(button["text"].strip(), "inline keyboard button has no text")
        require(len(button.keys() - {"text", "style"}) == 1, "a button needs exactly one action")
        require(button.get("style") in (None, "danger", "success", "primary"), "bad button style")
        if "callback_data" in button:
            require(1 <= len(button["callback_data"].encode()) <= 64, "BUTTON_DATA_INVALID")
        if "url" in button:
            _check_url(button["url"])


def read_rich(blocks):
    """Check a rich message and give its text: a line a block or row, tabs between cells."""
    lines = list(_lines(blocks, depth=1))
    require(len(lines) <= 500, "rich message has too many blocks")
    length = sum(utf16_length(cell) for line in lines for cell in line)
    require(length <= 32768, "rich message is too long")
    return "\n".join("\t".join(line) for line in lines if line)


def _lines(blocks, depth):
    """One list of texts for everything that counts as a block, table rows included."""
    require(depth <= 16, "rich message is nested too deeply")
    for block in blocks:
        require(1 <= block.get("size", 1) <= 6, "heading size must be 1-6")
        match block["type"]:
            case "paragraph" | "heading" | "pre":
                yield [_plain(block["text"], depth)]
            case "divider":
                yield []
            case "blockquote":
                yield []
                yield from _lines(block["blocks"], depth + 1)
            case "table":
                yield []
                for row in block["cells"]:
                    require(len(row) <= 20, "table has too many columns")
                    yield [_cell(cell, depth) for cell in row]
            case other:
                raise ApiError(f"the stand-in does not know {other} blocks")


def _cell(cell, depth):
    require(cell["align"] in ("left", "center", "right"), "bad cell align")
    require(cell["valign"] in ("top", "middle", "bottom"), "bad cell valign")
    return _plain(cell.get("text", ""), depth)


def _plain(node, depth):
    require(depth <= 16, "rich message is nested too deeply")
    if isinstance(node, str):
        return node
    if isinstance(node, list):
        return "".join(_plain(child, depth) for child in node)
    if node["type"] == "url":
        _check_url(node["url"])
    return _plain(node.get("text", ""), depth + 1)


def rich_texts(node, kind):
    """The text under each block or span of one type."""
    if isinstance(node, dict):
        if node.get("type") == kind:
            yield _plain(node["text"], 0) if "text" in node else read_rich([node])
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from rich_texts(child, kind)
