"""Reads a message as Discord's app does: at each place, by the first rule that matches."""

import re
from dataclasses import dataclass, field

_RULES = {
    "escape": r"\\([^0-9A-Za-z\s])",
    "fence": r"```(?:[A-Za-z0-9_+.#-]+?\n)?\n*([^\n].*?)\n*```",
    "code": r"(`+)(.*?[^`])\1(?!`)",
    "quote": r"(?<![^\n]) *(?:>>> (.*)|> ([^\n]*))",
    "heading": r"(?<![^\n]) *#{1,3} +([^\n]*?)#* *(?=\n|\Z)",
    "subtext": r"(?<![^\n])-# +([^\n]*)",
    "list": r"(?<![^\n]) *(?:[*-]|\d+\.) +([^\n]*)",
    "link": r"\[([^\[\]\n]*)\]\(<?(https?://[^\s<>()]+)>?\)",
    "address": r"<([^: >]+:/[^ >]+)>",
    "bare": r"""(https?://[^\s<]+[^<.,:;"')\]\s])""",
    "control": r"(<(?:@[!&]?|#|/[\w ]+:|a?:\w+:|t:)\d+(?::\w)?>|@everyone|@here)",
    "bold": r"\*\*((?:\\.|[^\\])+?)\*\*(?!\*)",
    "underline": r"__((?:\\.|[^\\])+?)__(?!_)",
    "italic": r"\*(?=\S)((?:\*\*|\\.|\s+(?:\\.|[^\s*\\]|\*\*)|[^\s*\\])+?)\*(?!\*)",
    "slanted": r"\b_((?:__|\\.|[^\\_])+?)_\b",
    "strike": r"~~(.+?)~~(?!_)",
    "spoiler": r"\|\|(.+?)\|\|",
}
_PATTERNS = {name: re.compile(rule, re.DOTALL) for name, rule in _RULES.items()}
_PLAIN = re.compile(r"(?:(?!https?://)[^\n\\`*_~|<\[@])+|.", re.DOTALL)
_ANY_MARKUP = re.compile(r"[\\`*_~|<>\[@#]|https?://|^ *(-|\d+\.) ", re.MULTILINE)


@dataclass
class Seen:
    text: str = ""
    marks: list = field(default_factory=list)  # (rule, the text that it covers)

    def covered(self, *rules):
        return [text for rule, text in self.marks if rule in rules]


def read(content):
    seen = Seen()
    text = _read(content, seen.marks) if _ANY_MARKUP.search(content) else content
    seen.text = text.replace("\u200b", "")
    return seen


def _read(source, marks):
    shown, at = [], 0
    while at < len(source):
        matches = ((rule, pattern.match(source, at)) for rule, pattern in _PATTERNS.items())
        rule, found = next((pair for pair in matches if pair[1]), (None, None))
        if rule == "bold":  # of the two readings of "***", the longer wins, and then italics
            other = _PATTERNS["italic"].match(source, at)
            rule, found = (
                ("italic", other) if other and other.end() >= found.end() else (rule, found)
            )
        found = found or _PLAIN.match(source, at)
        shown.append(_shown(rule, found, marks) if rule else found[0])
        at = found.end()
    return "".join(shown)


def _shown(rule, found, marks):
    text = found[found.lastindex]
    if rule == "escape":
        return text
    if rule == "code":
        text = re.sub(r"^ (?=`)|(?<=`) $", "", text)
    elif rule == "link":  # a backslash in a label shows; the address shows on hover
        text = f"{found[1]} ({found[2]})"
    elif rule not in ("fence", "address", "bare", "control"):
        text = _read(text, marks)
    marks.append((rule, text.replace("\u200b", "")))
    return text
