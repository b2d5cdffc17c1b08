"""What iLink refuses, and how the app draws what it takes.

Where Tencent documents nothing, these are the strictest limits that its users report.
"""

import base64
import re

from markdown_it import MarkdownIt

WINDOW = 24 * 3600
QUOTA = 10
MAX_TEXT = 2000

_CJK = re.compile("[\u4e00-\u9fff]")
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_MARKDOWN.disable("entity")


class Refusal(Exception):
    def __init__(self, code, reason):
        super().__init__(reason)
        self.code = code


def require(condition, reason, code=-3):
    if not condition:
        raise Refusal(code, reason)


def check_headers(request):
    headers = request.headers
    require(headers.get("iLink-App-Id") == "bot", "no app id")
    require(headers.get("iLink-App-ClientVersion", "").isdecimal(), "no client version")
    if request.method == "POST":
        require(request.content_type == "application/json", "not JSON")
        require(headers.get("AuthorizationType") == "ilink_bot_token", "no authorization type")
        uin = base64.b64decode(headers.get("X-WECHAT-UIN", ""))
        require(uin.isdigit() and int(uin) < 2**32, "a bad X-WECHAT-UIN")


def read_text(markdown):
    """What a reader sees, the pieces of it that are code, and whether it drew a link or image."""
    require(markdown.strip(), "an empty text")
    require(len(markdown.encode("utf-16-le")) // 2 <= MAX_TEXT, "too long a text", -2)
    lines, code, live = [], [], False
    for token in _MARKDOWN.parse(markdown):
        require(token.tag not in ("h5", "h6"), "a heading that the app does not draw")
        if token.type in ("fence", "code_block"):
            code.append(token.content.removesuffix("\n"))
            lines.append(code[-1])
        elif token.type == "inline":
            lines.append(_read_inline(token.children))
            code += [child.content for child in token.children if child.type == "code_inline"]
            live |= any(child.type in ("link_open", "image") for child in token.children)
    return "\n".join(lines), code, live


def _read_inline(tokens):
    shown, hidden, italic = [], False, 0
    for token in tokens:
        italic += token.nesting if token.tag == "em" else 0
        require(not (italic and _CJK.search(token.content)), "italics that the app does not draw")
        if token.type == "hardbreak":
            shown.append("\n")
            hidden = False
        elif token.type == "softbreak":
            shown.append(" ")
        elif token.type == "code_inline" and not hidden:
            shown.append(token.content)
        elif not hidden:  # the app takes any < for a tag that runs to the end of the line
            text, hidden, _ = token.content.partition("<")
            shown.append(text.replace("\u00a0", " "))
    return "".join(shown)
