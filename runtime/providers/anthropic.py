"""Anthropic's Messages format."""

import json
from typing import Any

import anthropic
from msgspec import Raw
from msgspec.json import encode

from runtime.entries import Usage
from runtime.history import History
from runtime.messages import Heard, Message
from runtime.providers.draft import Draft, DraftCall, count
from runtime.providers.endpoint import Endpoint
from runtime.providers.wire import Prompt, Wire, joined

Json = dict[str, Any]

_CACHED = {"cache_control": {"type": "ephemeral"}}
_MAX_TOKENS = 16_000


class Messages(Wire):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint, anthropic, anthropic.AsyncAnthropic, open_telemetry=False)
        reasoning = endpoint.reasoning
        budget = reasoning if isinstance(reasoning, int) else 0
        self.options = {"max_tokens": endpoint.max_tokens or budget + _MAX_TOKENS}
        if budget:
            self.options["thinking"] = {"type": "enabled", "budget_tokens": budget}
        elif reasoning == "none":
            self.options["thinking"] = {"type": "disabled"}
        elif reasoning:
            self.options["thinking"] = {"type": "adaptive"}
            self.options["output_config"] = {
                "effort": "low" if reasoning == "minimal" else reasoning
            }

    def request(self, ref: str, prompt: Prompt, history: History) -> Json:
        # Two cache marks: after the system prompt, which peers share, and at the very end.
        last = history.messages[-1]
        marked = _encode(last, history.replays_native(last, ref), _CACHED)
        body = self.options | {
            "system": [{"type": "text", "text": prompt.system} | _CACHED],
            "messages": joined([*history.encoded(ref, _encode)[:-1], marked]),
        }
        if prompt.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
                for tool in prompt.tools
            ]
        return body

    def draft(self) -> Draft:
        return _Draft()


def _encode(message: Message, native: bool, mark: Json | None = None) -> bytes:
    if isinstance(message, Heard):
        sources = [
            {"type": "base64", "media_type": p.media_type, "data": p.data} for p in message.pictures
        ]
        images = [{"type": "image", "source": source} for source in sources if native]
        text = _text(message.text if native else message.text_alone) | (mark or {})
        return encode({"role": "user", "content": [*images, text]})
    reply = message.reply
    uses: list[Json] = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": Raw(call.arguments)}
        for call in reply.calls
    ]
    if native and isinstance(reply.native, list):  # signed reasoning keeps its place
        unplaced = iter(uses)
        blocks = [next(unplaced) if b["type"] == "tool_use" else b for b in reply.native]
    else:
        blocks = [_text(reply.text), *uses] if reply.text else uses
    said = encode({"role": "assistant", "content": blocks})
    if not reply.calls:
        return said
    results: list[Json] = []
    for call in reply.calls:
        result = message.results[call.id]
        failed = {} if result.status == "ok" else {"is_error": True}
        results.append(
            {"type": "tool_result", "tool_use_id": call.id, "content": result.text} | failed
        )
    results[-1] |= mark or {}
    return said + b"," + encode({"role": "user", "content": results})


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


class _Draft(Draft):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: list[tuple[Json, list[str]]] = []  # each as it began, and its later pieces
        self._by_index: dict[object, tuple[Json, list[str]]] = {}
        self._tokens: Json = {}

    def take(self, event: Json) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._delta(event.get("index"), event["delta"])
            case "content_block_start":
                self._start(event.get("index"), event["content_block"])
            case "message_start":
                self._count(event["message"].get("usage"))
            case "message_delta":
                self._count(event.get("usage"))
                self._stop((event.get("delta") or {}).get("stop_reason"))
            case "message_stop":
                self._stop("end_turn")
            case "message":  # the server ignored `stream`
                for index, block in enumerate(event["content"]):
                    self._start(index, block)
                self._count(event.get("usage"))
                self._stop(event.get("stop_reason") or "end_turn")

    def _start(self, index: object, block: Json) -> None:
        pieces: list[str] = []
        if block["type"] == "tool_use":
            call = DraftCall(str(block.get("id") or ""), str(block.get("name") or ""), pieces)
            self.calls.append(call)
        elif block["type"] == "text" and block.get("text"):
            self.pieces.append(str(block["text"]))
        self._by_index[index] = (block, pieces)
        self._blocks.append((block, pieces))

    def _delta(self, index: object, delta: Json) -> None:
        if index not in self._by_index:
            self._start(index, {"type": "text" if "text" in delta else "unknown"})
        block, pieces = self._by_index[index]
        if "signature" in delta:
            block["signature"] = (block.get("signature") or "") + delta["signature"]
        elif piece := delta.get("text") or delta.get("partial_json") or delta.get("thinking"):
            pieces.append(str(piece))
            if block["type"] == "text":
                self.pieces.append(str(piece))

    def _stop(self, reason: object) -> None:
        if not reason or self.finished:
            return
        self.finished = True
        self.cut_off = reason in ("max_tokens", "model_context_window_exceeded")
        self.refused = reason == "refusal"
        for block, pieces in self._blocks:
            if block["type"] == "tool_use" and not pieces and block.get("input"):
                pieces.append(json.dumps(block["input"]))

    def _count(self, usage: Json | None) -> None:
        self._tokens |= {name: number for name, number in (usage or {}).items() if number}
        read = count(self._tokens.get("cache_read_input_tokens"))
        written = count(self._tokens.get("cache_creation_input_tokens"))
        fresh = count(self._tokens.get("input_tokens"))
        output = count(self._tokens.get("output_tokens"))
        self.usage = Usage(fresh + read + written, output, read, written)

    def native(self) -> list[Json]:
        kept: list[Json] = []
        for block, pieces in self._blocks:
            kind = block["type"]
            text = f"{block.get(kind) or ''}{''.join(pieces)}"
            if kind == "thinking" and block.get("signature"):
                kept.append({"type": kind, "thinking": text, "signature": block["signature"]})
            elif kind == "redacted_thinking" and block.get("data"):
                kept.append({"type": kind, "data": block["data"]})
            elif kind == "text" and text.strip():
                kept.append(_text(text))
            elif kind == "tool_use":
                kept.append({"type": kind})
        return kept if any("thinking" in block["type"] for block in kept) else []
