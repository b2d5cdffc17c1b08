"""Markdown that is still being written."""

import re

_FENCE = re.compile(r"^ {0,3}(?:`{3,}[^`\n]*|~{3,}.*)$", re.MULTILINE)
_MARKER = re.compile(r"`[^`\n]*`|`|\*\*|~~")


def preview(markdown: str, size: int) -> str:
    """About the last `size` characters, well formed, so a preview costs the same at any length."""
    start = max(0, len(markdown) - size)
    if start:
        start = markdown.find("\n", start, start + size // 2) + 1 or start
    fence = reopened = ""
    for found in _FENCE.finditer(markdown):
        line = found[0].strip()
        if not fence:
            fence = line
        elif set(line) == {fence[0]} and len(line) >= len(fence) - len(fence.lstrip(fence[0])):
            fence = ""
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
