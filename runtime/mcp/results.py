"""A call's result as text, pictures for the model and files for the chat."""

import base64
import mimetypes
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from msgspec import json

from runtime.entries import Handout, Picture
from runtime.tools.tool import Output, ToolError

_MAX_FILES = 8


@dataclass
class Reader:
    """For one result. It blocks."""

    name: str  # that its files are called by
    max_upload: int
    hand_out: Callable[[str, bytes], Handout]
    _count: int = 0
    _files: list[Handout] = field(default_factory=list)
    _pictures: list[Picture] = field(default_factory=list)

    def read(self, result: dict[str, Any]) -> Output:
        blocks = result["content"]
        texts = [block["text"] for block in blocks if block["type"] == "text"]
        if result.get("isError"):
            raise ToolError("\n".join(texts) or "The tool failed, and did not say why.")
        lines = [self._block(block) for block in blocks]
        if "structuredContent" in result and not texts:
            lines.append(json.encode(result["structuredContent"]).decode())
        return Output("\n".join(lines), tuple(self._files), tuple(self._pictures))

    def _block(self, block: dict[str, Any]) -> str:
        if block["type"] == "resource_link":
            return f"[{block['name']}: {block['uri']}] {block.get('description', '')}".strip()
        block = block.get("resource", block)
        if "text" in block:
            return f"[{block['uri']}]\n{block['text']}" if "uri" in block else str(block["text"])
        return f"[{self._file(block.get('data') or block.get('blob', ''), block.get('mimeType'))}]"

    def _file(self, encoded: str, media_type: str | None) -> str:
        from runtime.media.pictures import read_picture

        self._count += 1
        if self._count > _MAX_FILES:
            return f"A file was left out: a result carries at most {_MAX_FILES}."
        try:
            data = base64.b64decode(encoded)
            picture = read_picture(data)
        except ValueError as error:
            return f"A file was left out: {error}."
        if not data or (not picture and (media_type or "").endswith(("/png", "/jpeg"))):
            return "A file was left out: it is damaged."
        suffix = mimetypes.guess_extension(media_type or "") or ".bin"
        name = f"{self.name}{f'-{self._count}' if self._count > 1 else ''}{suffix}"
        if picture:
            self._pictures.append(picture)
        if len(data) > self.max_upload:
            return f"{name} was not sent: this chat does not take it."
        self._files.append(self.hand_out(name, data))
        return f"{name} was sent to the chat."
