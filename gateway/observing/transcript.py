"""What was said, as the `gen_ai` conventions write it. Only where `content` is switched on."""

from collections.abc import Callable

from msgspec import json

from gateway.observing.events import Event, ModelCalled, ToolCalled
from gateway.observing.feed import Words
from runtime.entries import Call, Entry, Input, Reply, Result

_LONGEST = 8000  # characters of one text
_MOST = 16  # texts on each side of a span


def attributes(event: Event, words: Words, redact: Callable[[str], str]) -> dict[str, str]:
    def text(raw: str) -> str:
        # Redacted first, or the cut could leave half of a secret.
        kept = redact(raw)
        kept = kept if len(kept) <= _LONGEST else kept[:_LONGEST] + "…"
        return kept.encode(errors="replace").decode()

    def message(entry: Entry | Call) -> dict[str, object]:
        match entry:
            case Input():
                return {"role": "user", "parts": [{"type": "text", "content": text(entry.text)}]}
            case Result():
                part = {
                    "type": "tool_call_response",
                    "id": entry.call,
                    "response": text(entry.text),
                }
                return {"role": "tool", "parts": [part]}
            case Reply():
                parts = [{"type": "text", "content": text(entry.text)}] * bool(entry.text) + [
                    {"type": "tool_call", "id": c.id, "name": text(c.name)}
                    | {"arguments": text(c.arguments)}
                    for c in entry.calls[:_MOST]
                ]
                finish = event.finish if isinstance(event, ModelCalled) else "stop"
                return {"role": "assistant", "parts": parts, "finish_reason": finish}
        return {}

    match event, words:
        case ToolCalled(), Words([Call() as call], [Result() as result]):
            return {
                "gen_ai.tool.call.arguments": text(call.arguments),
                "gen_ai.tool.call.result": text(result.text),
            }
    sides = {"gen_ai.input.messages": words.heard, "gen_ai.output.messages": words.said}
    return {
        name: json.encode(messages).decode()
        for name, entries in sides.items()
        if (messages := list(filter(None, map(message, entries[-_MOST:]))))
    }
