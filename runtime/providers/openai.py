"""The chat-completions format, as OpenAI speaks it and as compatible servers bend it."""

import functools
import hashlib
import json
import logging
import re
from collections.abc import Callable
from typing import Any

import httpx2
import openai
from msgspec.json import encode

from runtime.entries import Reply, Usage
from runtime.history import History
from runtime.messages import Exchange, Heard, Message
from runtime.providers.draft import Draft, DraftCall, count, whole
from runtime.providers.endpoint import Endpoint
from runtime.providers.errors import ModelError
from runtime.providers.presets import Preset
from runtime.providers.schemas import plain
from runtime.providers.wire import Prompt, Transcript, Watcher, Wire, joined

log = logging.getLogger(__name__)

Json = dict[str, Any]

_NOTED = encode({"role": "assistant", "content": "(I have the results.)"})


class ChatCompletions(Wire):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint, openai, openai.AsyncOpenAI)
        preset = endpoint.preset
        self._unreasoning: set[str] = set()  # models that take tools only with reasoning off
        if preset.asks_for_usage:
            self.options["stream_options"] = {"include_usage": True}
        if endpoint.reasoning:
            effort = preset.efforts.get(str(endpoint.reasoning), endpoint.reasoning)
            self.options |= effort if isinstance(effort, dict) else {"reasoning_effort": effort}
        if endpoint.max_tokens:
            self.options[preset.limit_field] = endpoint.max_tokens

    def request(self, ref: str, prompt: Prompt, history: History) -> Json:
        preset = self.endpoint.preset.for_model(ref.partition("/")[2])
        system = encode({"role": "system", "content": prompt.system})
        messages = history.encoded(ref, functools.partial(_encode, preset))
        if preset.answers_results:
            messages = _with_results_answered(history.messages, messages)
        body = preset.body | self.options | {"messages": joined([system, *messages])}
        if prompt.tools:
            functions = (
                {
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": plain(tool.schema) if preset.plain_schemas else tool.schema,
                }
                for tool in prompt.tools
            )
            body["tools"] = [{"type": "function", "function": function} for function in functions]
            if ref in self._unreasoning:
                body["reasoning_effort"] = "none"
        return body

    async def reply(
        self,
        ref: str,
        prompt: Prompt,
        history: History,
        watch: Watcher,
        used: Callable[[Usage], None],
    ) -> Reply:
        settled = self.endpoint.reasoning or ref in self._unreasoning or not prompt.tools
        try:
            return await super().reply(ref, prompt, history, watch, used)
        except ModelError as error:
            said = str(error)
            if settled or not ("reasoning_effort" in said and "/v1/responses" in said):
                raise
        log.warning("%s takes tools only with reasoning off, so it is turned off.", ref)
        self._unreasoning.add(ref)
        return await super().reply(ref, prompt, history, watch, used)

    def draft(self) -> Draft:
        return _Draft()

    async def transcribe(self, model: str, name: str, data: bytes) -> Transcript:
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
            return _transcript(response.json())
        except (ValueError, LookupError, TypeError):
            raise ModelError("garbled", "the answer holds no transcript") from None

    def adapt(self, error: ModelError) -> None:
        if "max_completion_tokens" in str(error) and "max_tokens" in self.options:
            self.options["max_completion_tokens"] = self.options.pop("max_tokens")
        elif "stream_options" in str(error):
            self.options.pop("stream_options", None)


def _with_results_answered(messages: list[Message], encoded: list[bytes]) -> list[bytes]:
    answered, after_results = [], False
    for message, data in zip(messages, encoded, strict=True):
        answered += [_NOTED, data] if after_results and isinstance(message, Heard) else [data]
        after_results = isinstance(message, Exchange) and bool(message.reply.calls)
    return answered


def _transcript(answer: Json) -> Transcript:
    text = whole(str(answer["text"])).replace("\0", "")
    billed = answer["usage"] if isinstance(answer.get("usage"), dict) else {}
    usage = Usage(count(billed.get("input_tokens")), count(billed.get("output_tokens")))
    seconds = billed.get("seconds") or billed.get("prompt_audio_seconds")
    length = seconds if isinstance(seconds, int | float) and 0 < seconds < 1e6 else 0
    return Transcript(text, usage if usage.input else None, length)


def _encode(preset: Preset, message: Message, native: bool) -> bytes:
    if isinstance(message, Heard) and native:
        urls = (f"data:{picture.media_type};base64,{picture.data}" for picture in message.pictures)
        parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        return encode({"role": "user", "content": [*parts, {"type": "text", "text": message.text}]})
    if isinstance(message, Heard):
        return encode({"role": "user", "content": message.text_alone})
    reply = message.reply
    said: Json = {"role": "assistant", "content": reply.text or None} | preset.reply_defaults
    if native and reply.native:
        said |= reply.native
    if thinking := said.pop("thinking", None):  # Mistral's goes back as it came, in the content
        thought = {"type": "thinking", "thinking": [{"type": "text", "text": thinking}]}
        said["content"] = [thought, *[{"type": "text", "text": reply.text}] * bool(reply.text)]
    results: list[Json] = []
    for call in reply.calls:
        call_id = _short(call.id) if preset.short_call_ids else call.id
        function = {"name": call.name, "arguments": call.arguments}
        extra = call.native if native and call.native else {} if results else preset.call_defaults
        said.setdefault("tool_calls", []).append(
            {"id": call_id, "type": "function", "function": function} | extra
        )
        text = message.results[call.id].text
        results.append({"role": "tool", "tool_call_id": call_id, "content": text})
    return encode([said, *results])[1:-1]


def _short(call_id: str) -> str:
    fits = re.fullmatch(r"[A-Za-z0-9]{9}", call_id)
    return call_id if fits else hashlib.sha256(call_id.encode()).hexdigest()[:9]


def _usage(usage: Json) -> Usage:
    details = usage.get("prompt_tokens_details") or {}
    read, written = count(usage.get("prompt_tokens")), count(usage.get("completion_tokens"))
    # Gemini bills reasoning as output, but counts it only in the total.
    beyond = count(usage.get("total_tokens")) - read if read else 0
    return Usage(
        input=read,
        output=max(written, beyond),
        cached=count(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")),
        cache_written=count(details.get("cache_write_tokens")),
    )


class _Draft(Draft):
    def __init__(self) -> None:
        super().__init__()
        self._reasoning: dict[str, list[str]] = {}
        self._details: list[Json] = []
        self._by_index: dict[object, DraftCall] = {}

    def take(self, event: Json) -> None:
        groq = event.get("x_groq") or {}
        if usage := event.get("usage") or groq.get("usage"):
            self.usage = _usage(usage)
        if groq.get("error"):
            raise ModelError("unavailable", f"the provider broke off the reply: {groq['error']}")
        if not event.get("choices"):
            return
        choice = event["choices"][0]
        if delta := choice.get("delta"):
            self._delta(delta)
        elif (message := choice.get("message")) and not (self.pieces or self.calls):
            self._delta(message)  # the server ignored `stream`
            self.finished |= "delta" not in choice
        if reason := choice.get("finish_reason"):
            if reason in ("error", "insufficient_system_resource"):
                raise ModelError("unavailable", "the provider broke off the reply")
            self.finished = True
            self.cut_off = reason in ("length", "model_length")
            self.refused = reason == "content_filter"

    def _delta(self, delta: Json) -> None:
        content = delta.get("content") or delta.get("refusal")
        if isinstance(content, str):
            self.pieces.append(content)
        elif content:
            self.pieces += [str(part["text"]) for part in content if part.get("type") == "text"]
            for part in content:
                if isinstance(thoughts := part.get("thinking"), list):
                    texts = [str(thought.get("text") or "") for thought in thoughts]
                    self._reasoning.setdefault("thinking", []).extend(texts)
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
