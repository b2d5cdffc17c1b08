"""What QQ refuses in a message, and what a reader sees of the rest."""

import html
import re

from markdown_it import MarkdownIt

MAX_BYTES = 4000

_MARKDOWN = MarkdownIt("commonmark").enable(["strikethrough", "table"])
_LIVE = re.compile(r"<qqbot-|<@!?\w+>|<#\d+>|@everyone")
_ADDRESS = re.compile(r"://|[a-z0-9]\.[a-z]{2}", re.IGNORECASE)


class Refused(Exception):
    def __init__(self, code, message, status=400):
        super().__init__(f"{code} {message}")
        self.code, self.message, self.status = code, message, status


def require(condition, code, message, status=400):
    if not condition:
        raise Refused(code, message, status)


def check_text(text, links=True):
    require(text.strip(), 50006, "the message is empty")
    require(len(text.encode()) <= MAX_BYTES, 40054007, "the message is too long")
    require(links or not _ADDRESS.search(text), 40054010, "URLs are not allowed")


def read_plain(text, in_guild=False):
    shown = html.unescape(re.sub("<[^>]*>", "", text)) if in_guild else text
    return {"text": shown.replace("\u200b", ""), "pings": bool(_LIVE.search(text))}


def skim_markdown(source):
    """Near enough for a benchmark, at a hundredth of the cost."""
    return {"text": re.sub(r"\\(.)|[*`\u200b]", r"\1", source)}


def read_markdown(source):
    """HTML shows as nothing. A picture or a formula counts as a control that text drew."""
    lines, code, styled, live = [], [], [], bool(_LIVE.search(source))
    for block in _MARKDOWN.parse(source):
        if block.type in ("fence", "code_block"):
            code.append(block.content.removesuffix("\n"))
            lines.append(code[-1])
        elif block.type == "inline":
            line, within = "", []
            for token in block.children:
                live |= token.type == "image"
                if token.nesting:
                    within = [*within, token] if token.nesting > 0 else within[:-1]
                elif token.type in ("text", "code_inline"):
                    line += token.content
                    tags = [each.attrs.get("href", each.tag) for each in [*within, token]]
                    text = token.content.replace("\u200b", "")
                    styled += [(tag, text) for tag in tags if tag and text]
                else:
                    line += {"hardbreak": "\n", "softbreak": " "}.get(token.type, "")
            live |= "$" in re.sub(r"\\.|(`+).*?\1|\]\(\S*\)", "", block.content)
            lines.append(line)
    text = "\n\n".join(lines).replace("\u200b", "")
    return {"text": text, "code": code, "styled": styled, "pings": live}


def read_keyboard(keyboard):
    """Each button's data by its label."""
    rows = [row["buttons"] for row in keyboard["content"]["rows"]]
    require(0 < len(rows) <= 5 and all(0 < len(row) <= 5 for row in rows), 40034029, "too many")
    buttons = [button for row in rows for button in row]
    require(len({button["id"] for button in buttons}) == len(buttons), 305007, "repeated ids")
    for button in buttons:
        face, action = button["render_data"], button["action"]
        require(0 < len(face["label"]) <= 10, 305007, f"the label {face['label']!r}")
        require(face["style"] in (0, 1, 3, 4), 305007, "the style")
        require(action["type"] == 1 and action["data"], 305007, "it does not call back")
        require(action.get("unsupport_tips"), 305007, "no words for an app that cannot draw it")
        require(action["permission"] == {"type": 2}, 305007, "not everyone can press it")
    return {button["render_data"]["label"]: button["action"]["data"] for button in buttons}
