"""The words and files in a message of each type."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from channels.events import Attachment, clean
from channels.feishu import wire
from channels.feishu.wire import Json

_ESCAPE = re.compile(r"&(?:#\d{1,6}|nbsp);")


class Content(NamedTuple):
    text: str = ""  # mentions are still placeholders
    attachments: tuple[Attachment, ...] = ()


def read_content(message_id: str, kind: str, encoded: str) -> Content:
    """Empty for a type that we do not know."""
    if kind == "merge_forward":  # its content is a fixed phrase, and not always JSON
        return Content("[forwarded]")
    content = wire.loads(encoded)
    match kind:
        case "text":
            return Content(content["text"])
        case "post":
            return _post(message_id, content)
        case "audio" if content.get("speech_to_text"):
            return Content(content["speech_to_text"])
        case "image" | "file" | "audio" | "media":
            return Content("", (_attachment(message_id, kind, content),))
        case "interactive":
            return Content("\n".join(_card_words(content)))
        case "location":
            return Content(f"[location] {encoded}")
        case "sticker":
            return Content("[sticker]")
    return Content()


def _attachment(message_id: str, kind: str, node: Json) -> Attachment:
    if kind in ("image", "img"):
        return Attachment(f"{message_id} image {node['image_key']}", "photo.jpg")
    name = node.get("file_name") or {"audio": "voice.ogg", "media": "video.mp4"}.get(kind, "file")
    return Attachment(f"{message_id} file {node['file_key']}", clean(name), voice=kind == "audio")


def _post(message_id: str, post: Json) -> Content:
    if "content" not in post:  # under a language
        post = next(iter(post.values()))
    lines = [post.get("title") or "", *("".join(map(_words, line)) for line in post["content"])]
    files = [
        _attachment(message_id, node["tag"], node)
        for line in post["content"]
        for node in line
        if node["tag"] in ("img", "media", "file")
    ]
    return Content("\n".join(lines), tuple(files))


def _words(node: Json) -> str:
    text: str = node.get("text") or ""
    match node["tag"]:
        case "a" if node.get("href", text) != text:
            return f"{text} ({node['href']})"
        case "at":
            key: str = node.get("user_id", "")
            return key if key.startswith("@_") else f"@{node.get('user_name') or key}"
        case "emotion":
            return f"[{node.get('emoji_type', '')}]"
        case "code_block":
            return f"```{(node.get('language') or '').lower()}\n{text.rstrip()}\n```"
        case "hr":
            return "---"
    return text


def _card_words(node: object) -> Iterator[str]:
    """From a card as it was sent, or as Feishu flattens it for an event."""
    if isinstance(node, list):
        for child in node:
            yield from _card_words(child)
    elif isinstance(node, dict):
        for key, value in node.items():
            if key in ("content", "text", "title") and isinstance(value, str):
                yield _unescaped(value) if node.get("tag") == "markdown" else value
            elif key not in ("config", "behaviors", "value"):
                yield from _card_words(value)


def _unescaped(markdown: str) -> str:
    text = _ESCAPE.sub(lambda found: html.unescape(found[0]), markdown.replace("<br>", "\n"))
    return text.replace("\u200b", "")
