"""The chat-completions format, as OpenAI speaks it and as compatible servers bend it."""

import json
from typing import Any

import httpx2
import openai
from msgspec.json import encode

from runtime.entries import Usage
from runtime.history import History
from runtime.messages import Heard, Message
from runtime.providers.draft import Draft, DraftCall, count, whole
from runtime.providers.endpoint import Endpoint
from runtime.providers.errors import ModelError
from runtime.providers.wire import Prompt, Wire, joined

Json = dict[str, Any]


class ChatCompletions(Wire):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint, openai, openai.AsyncOpenAI)
        self.options = {"stream_options": {"include_usage": True}}
        if endpoint.reasoning:
            self.options["reasoning_effort"] = endpoint.reasoning
        if endpoint.max_tokens:
            self.options["max_tokens"] = endpoint.max_tokens

    def request(self, ref: str, prompt: Prompt, history: History) -> Json:
        system = encode({"role": "system", "content": prompt.system})
        body = self.options | {"messages": joined([system, *history.encoded(ref, _encode)])}
        if prompt.tools:
            functions = (
                {"name": tool.name, "description": tool.description, "parameters": tool.schema}
                for tool in prompt.tools
            )
            body["tools"] = [{"type": "function", "function": function} for function in functions]
        return body

    def draft(self) -> Draft:
        return _Draft()

    async def transcribe(self, model: str, name: str, data: bytes) -> str:
        url = self.endpoint.url.replace("/chat/completions", "/audio/transcriptions")
        form = {"headers": {"Content-Type": "multipart/form-data"}}
        with self.classified():
            response = await self._client.post(
                url,
                cast_to=httpx2.Response,
                body={"model": model},
                files=[("file", (name, data))],
                options=form,
            )
        try:
            return whole(str(response.json()["text"])).replace("\0", "")
        except (ValueError, LookupError, TypeError):
            raise ModelError("garbled", "the answer holds no transcript") from None

    def adapt(self, error: ModelError) -> None:
        if "max_completion_tokens" in str(error) and "max_tokens" in self.options:
            self.options["max_completion_tokens"] = self.options.pop("max_tokens")
        elif "stream_options" in str(error):
            self.options.pop("stream_options", None)


def _encode(message: Message, native: bool) -> bytes:
    if isinstance(message, Heard) and native:
        urls = (f"data:{picture.media_type};base64,{picture.data}" for picture in message.pictures)
        parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        return encode({"role": "user", "content": [*parts, {"type": "text", "text": message.text}]})
    if isinstance(message, Heard):
        return encode({"role": "user", "content": message.text_alone})
    reply = message.reply
    said: Json = {"role": "assistant", "content": reply.text or None}
    if native and reply.native:
        said |= reply.native
    results = []
    for call in reply.calls:
        function = {"name": call.name, "arguments": call.arguments}
        extra = call.native if native and call.native else {}
        said.setdefault("tool_calls", []).append(
            {"id": call.id, "type": "function", "function": function} | extra
        )
        text = message.results[call.id].text
        results.append({"role": "tool", "tool_call_id": call.id, "content": text})
    return encode([said, *results])[1:-1]


class _Draft(Draft):
    def __init__(self) -> None:
        super().__init__()
        self._reasoning: dict[str, list[str]] = {}
        self._details: list[Json] = []
        self._by_index: dict[object, DraftCall] = {}

    def take(self, event: Json) -> None:
        if usage := event.get("usage"):
            cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
            self.usage = Usage(
                input=count(usage.get("prompt_tokens")),
                output=count(usage.get("completion_tokens")),
                cached=count(cached or usage.get("prompt_cache_hit_tokens")),
            )
        if not event.get("choices"):
            return
        choice = event["choices"][0]
        if delta := choice.get("delta"):
            self._delta(delta)
        elif (message := choice.get("message")) and not (self.pieces or self.calls):
            self._delta(message)  # the server ignored `stream`
            self.finished |= "delta" not in choice
        if reason := choice.get("finish_reason"):
            if reason == "error":
                raise ModelError("unavailable", "the provider broke off the reply")
            self.finished = True
            self.cut_off = reason == "length"
            self.refused = reason == "content_filter"

    def _delta(self, delta: Json) -> None:
        content = delta.get("content") or delta.get("refusal")
        if isinstance(content, str):
            self.pieces.append(content)
        elif content:
            self.pieces += [str(part["text"]) for part in content if part.get("type") == "text"]
        if len(delta) == 1 and content:
            return
        for key in ("reasoning_content", "reasoning"):
            if isinstance(delta.get(key), str):
                self._reasoning.setdefault(key, []).append(delta[key])
        for detail in delta.get("reasoning_details") or ():
            self._detail(detail)
        for call in delta.get("tool_calls") or ():
            self._call(call)
        if function := delta.get("function_call"):
            self._call({"function": function})

    def _detail(self, detail: Json) -> None:
        """One block of reasoning comes in many pieces, with its signature in the last."""
        last = self._details[-1] if self._details else {}
        key = next((key for key in ("text", "summary") if key in last), None)
        if key and all(last.get(same) == detail.get(same) for same in ("type", "index")):
            text = (last[key] or "") + (detail.get(key) or "")
            last |= {name: value for name, value in detail.items() if value} | {key: text}
        else:
            self._details.append(dict(detail))

    def _call(self, piece: Json) -> None:
        function = piece.get("function") or {}
        call_id, name = str(piece.get("id") or ""), str(function.get("name") or "")
        arguments = function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments)
        # Servers leave out the index, give every call index 0, or repeat the id and the name.
        call = self._by_index.get(piece.get("index"))
        if call is None and not name and piece.get("index") is None and self.calls:
            call = self.calls[-1]
        if call is None or (name and _is_another(call, call_id, arguments)):
            call = self._by_index[piece.get("index")] = DraftCall()
            self.calls.append(call)
        call.id = call.id or call_id
        call.name = name if name.startswith(call.name) else call.name + name
        if arguments.strip() and call.arguments == ["{}"]:  # a placeholder, sent with the name
            call.arguments.clear()
        if arguments:
            call.arguments.append(arguments)
        if extra := piece.get("extra_content"):  # Gemini's thought signature
            call.native = {"extra_content": extra}

    def native(self) -> Json:
        native: Json = {key: "".join(pieces) for key, pieces in self._reasoning.items()}
        if self._details:
            return {"reasoning_details": self._details}
        return {key: text for key, text in native.items() if text or self.calls}


def _is_another(call: DraftCall, call_id: str, arguments: str) -> bool:
    if call_id and call.id and call_id != call.id:
        return bool(call.name)
    if not call.arguments or not call.arguments[-1].rstrip().endswith("}"):
        return False
    if call_id and not arguments.lstrip().startswith("{"):
        return False
    try:
        return bool(json.loads("".join(call.arguments))) or not call_id
    except (ValueError, RecursionError):
        return False
