"""Markdown that is still being written."""

import re

_FENCE = re.compile(r"^ {0,3}(?:`{3,}[^`\n]*|~{3,}.*)$", re.MULTILINE)
_MARKER = re.compile(r"`[^`\n]*`|`|\*\*|~~")
# Text whose meaning no later text can change: whole spans, and characters that are not markup.
_SETTLED = re.compile(
    r"(?:^ *\* |\*\*[^*\n]+\*\*|`[^`\n]+`|\[[^\]\n]*\]\([^)\n]*\)"
    r"|(?<=[^\W_])_+(?=[^\W_])|[^*_~`\[<&\\|])*+",
    re.MULTILINE,
)
# Matched on the reversed text. A search would try again from every line of a column of numbers.
_UNSURE_END = re.compile(r"[\s\d.)#>+*=-]*\n|!")


def settled(markdown: str) -> str:
    """As much of the start as will look the same however it goes on, for streams that only grow."""
    fence, start = "", 0
    for found in _FENCE.finditer(markdown):
        fence, start = _after(fence, found[0].strip()), start if fence else found.start()
        start = start if fence else found.end()
    if fence:
        return markdown[:start].rstrip()
    start = max(start, markdown.rfind("\n\n") + 1)
    sure = _SETTLED.match(markdown, start)
    text = "\n" + markdown[: sure.end() if sure else start]
    unsure = _UNSURE_END.match(text[::-1])
    return (text[: -unsure.end()] if unsure else text).strip()


def _after(fence: str, line: str) -> str:
    """The fence that is open after this fence line."""
    if not fence:
        return line
    closes = set(line) == {fence[0]} and len(line) >= len(fence) - len(fence.lstrip(fence[0]))
    return "" if closes else fence


def preview(markdown: str, size: int) -> str:
    """About the last `size` characters, well formed, so a preview costs the same at any length."""
    start = max(0, len(markdown) - size)
    start += -start % (size // 4 + 1)  # it moves in steps, so most of one preview starts the next
    if start:
        start = markdown.find("\n", start, start + size // 2) + 1 or start
    fence = reopened = ""
    for found in _FENCE.finditer(markdown):
        fence = _after(fence, found[0].strip())
        if found.start() < start:
            reopened = fence
    text = markdown[start:] if fence else _closed(markdown[start:])
    return (f"…\n\n{reopened}\n" if start else "") + text


def _closed(text: str) -> str:
    """Hold back a half-written table row, and close the markers left open."""
    done, _, last = text.rpartition("\n")
    if last.lstrip().startswith("|"):
        return done
    opened: list[str] = []
    text = text.rstrip()
    for found in _MARKER.finditer(text, text.rfind("\n\n") + 1):
        marker = found[0]
        if marker in opened:
            opened.remove(marker)
        elif found.end() == len(text) and marker in ("`", "**", "~~"):
            text = text[: found.start()].rstrip()
        elif marker in ("`", "**", "~~"):
            opened.append(marker)
    return text + "".join(reversed(opened))
