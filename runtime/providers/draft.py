"""A reply while it streams, and how it becomes one that is safe to store and replay."""

import json
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from runtime.entries import Call, Reply, Usage
from runtime.providers.errors import ModelError

_MAX_TEXT = 500_000
_THINKING = re.compile(r"\s*<(think|thinking)>.*?(?:</\1>|\Z)", re.DOTALL)
_USABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


@dataclass(slots=True)
class DraftCall:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    native: Any = None


class Draft(ABC):
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.calls: list[DraftCall] = []
        self.usage = Usage()
        self.finished = False
        self.cut_off = False
        self.refused = False

    @abstractmethod
    def take(self, event: dict[str, Any]) -> None: ...

    @abstractmethod
    def native(self) -> Any:
        """What the same model needs back besides the text and the calls."""

    def text(self) -> str:
        text = whole("".join(self.pieces))
        thinking = _THINKING.match(text)  # some servers leave reasoning in the text
        return text[thinking.end() :] if thinking else text

    def reply(self, model: str, used_ids: Container[str]) -> Reply:
        text = self.text()
        if self.refused:
            raise ModelError("refused")
        if not text.strip() and not self.calls:
            raise ModelError("empty", "it ran out of tokens while reasoning" * self.cut_off)
        calls: dict[str, Call] = {}
        for call in self.calls:
            usable = (
                _USABLE_ID.fullmatch(call.id) and call.id not in used_ids and call.id not in calls
            )
            call_id = call.id if usable else secrets.token_hex(5)[:9]  # a length that all accept
            name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name.strip().removeprefix("functions."))
            arguments, problem = self._arguments("".join(call.arguments))
            calls[call_id] = Call(
                call_id, name[:64] or "_", arguments, problem, _clean(call.native)
            )
        return Reply(
            text=text[:_MAX_TEXT] if text.strip() else "",
            calls=tuple(calls.values()),
            model=model,
            native=_clean(self.native()),
            usage=self.usage,
            cut_off=self.cut_off or len(text) > _MAX_TEXT,
        )

    def _arguments(self, written: str) -> tuple[str, str]:
        """A JSON object, and what was wrong if the model wrote something else."""
        try:
            value = json.loads(written.strip() or ("" if self.cut_off else "{}"), strict=False)
            if isinstance(value, str):  # encoded twice
                value = json.loads(value, strict=False)
            if not isinstance(value, dict | None):
                raise ValueError("not an object")
            return whole(json.dumps(value or {}, ensure_ascii=False, allow_nan=False)), ""
        except (ValueError, RecursionError) as error:
            if self.cut_off:
                return "{}", "The call was cut off at the output limit. Do it in smaller parts."
            return "{}", f"The arguments were not a JSON object ({error}): {whole(written[:200])}"


def whole(text: str) -> str:
    """Joins the halves of characters that were split between chunks, and replaces strays."""
    return (
        text
        if text.isascii()
        else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def count(value: object) -> int:
    return value if isinstance(value, int) and 0 <= value < 1 << 31 else 0


def _clean(native: Any) -> Any:
    return json.loads(whole(json.dumps(native, ensure_ascii=False))) if native else None
