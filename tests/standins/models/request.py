"""A request as tests read it, whichever format it came in, and the means to refuse one."""

import base64
import json
import re
from dataclasses import dataclass, field

from .script import Failure


class Refusal(Exception):
    def __init__(self, message, status=400, code=None):
        super().__init__(message)
        self.failure = Failure(status, message, code=code)


def require(condition, message):
    if not condition:
        raise Refusal(message)


def require_names(names, limit):
    for name in names:
        pattern = f"^[a-zA-Z0-9_-]{{1,{limit}}}$"
        require(re.fullmatch(pattern, name), f"Tool name {name!r} should match '{pattern}'")


def text_of(content):
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if part["type"] == "text")
    return content or ""


def _decoded(part):
    if source := part.get("source"):
        media_type, data = source["media_type"], source["data"]
    else:
        media_type, data = part["image_url"]["url"].removeprefix("data:").split(";base64,")
    image = base64.b64decode(data, validate=True)
    require(len(data) <= 5 << 20, "image exceeds 5 MB maximum")
    signs = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8"}
    require(image.startswith(signs[media_type]), "Image does not match the provided media type")
    return image


def segment(part):
    """One cacheable piece of a prompt. Moving a cache mark does not change it."""
    kept = {key: part[key] for key in sorted(part) if key != "cache_control"}
    return json.dumps(kept, ensure_ascii=False)


@dataclass
class Request:
    wire: str
    body: dict = field(repr=False)
    system: str = field(repr=False)
    tools: list
    turns: list  # (role, text); the roles are user, assistant, call and result
    segments: list = field(repr=False)  # in the order that a provider caches them
    cacheable: int = field(repr=False)  # how many of them may be cached
    cached_tokens: int = 0

    @property
    def model(self):
        return self.body["model"]

    @property
    def user_text(self):
        return next((text for role, text in reversed(self.turns) if role == "user"), "")

    @property
    def results(self):
        results = []
        for role, text in reversed(self.turns):
            if role in ("assistant", "call"):
                break
            if role == "result":
                results.insert(0, text)
        return results

    @property
    def text(self):
        return "\n".join([self.system, *(text for _, text in self.turns)])

    @property
    def images(self):
        contents = (m["content"] for m in self.body["messages"] if isinstance(m["content"], list))
        parts = [part for content in contents for part in content if "image" in part["type"]]
        return [_decoded(part) for part in parts]

    @property
    def size(self):
        """Characters of JSON, tools included: what `Model.window` limits."""
        return sum(map(len, self.segments))

    @property
    def tokens(self):
        return self.size // 4

    def extends(self, earlier):
        """Whether this request only appends to an earlier one."""
        return self.segments[: len(earlier.segments)] == earlier.segments
