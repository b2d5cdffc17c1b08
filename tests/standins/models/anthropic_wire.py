"""The Messages format: what it refuses and how it streams."""

import hashlib
import json
import re
import uuid

from .request import Refusal, Request, require, require_names, segment, text_of

_FIELDS = {
    *("model", "messages", "max_tokens", "stream", "system", "tools", "tool_choice", "thinking"),
    *("cache_control", "metadata", "output_config", "service_tier", "stop_sequences"),
}
_TOOL_FIELDS = {"name", "description", "input_schema", "type", "strict", "eager_input_streaming"}
_BLOCK_FIELDS = {
    "text": {"text", "citations", "cache_control"},
    "image": {"source", "cache_control"},
    "document": {"source", "title", "context", "citations", "cache_control"},
    "tool_use": {"id", "name", "input", "caller", "cache_control"},
    "tool_result": {"tool_use_id", "content", "is_error", "cache_control"},
    "thinking": {"thinking", "signature"},
    "redacted_thinking": {"data"},
}
_BLOCKS_OF = {
    "system": {"text"},
    "user": {"text", "image", "document", "tool_result"},
    "assistant": {"text", "tool_use", "thinking", "redacted_thinking"},
    "tool_result": {"text", "image", "document"},
}
_ERRORS = {401: "authentication", 403: "permission", 404: "not_found", 429: "rate_limit"}
_ERRORS |= {400: "invalid_request", 402: "billing", 529: "overloaded"}
_FINISHES = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}
_FINISHES |= {"tool_calls": "tool_use"}


def authorize(headers, key):
    if headers.get("x-api-key") != key and headers.get("Authorization") != f"Bearer {key}":
        raise Refusal("invalid x-api-key", 401)
    require("anthropic-version" in headers, "anthropic-version: header is required")


def overflow(tokens, limit):
    return Refusal(f"prompt is too long: {tokens} tokens > {limit} maximum")


def error_body(failure):
    kind = failure.type or f"{_ERRORS.get(failure.status, 'api')}_error"
    return {"type": "error", "error": {"type": kind, "message": failure.message}}


def error_event(failure):
    return _event(**error_body(failure))


def check(body, thoughts, extra_fields):
    """`thoughts` holds the reasoning that this model has produced."""
    _only(body, _FIELDS | extra_fields)
    require(body.get("max_tokens", 0) > 0, "max_tokens: Field required")
    if budget := body.get("thinking", {}).get("budget_tokens"):
        require(1024 <= budget < body["max_tokens"], "budget_tokens: must be 1024 to max_tokens")
    messages, tools = body["messages"], body.get("tools", [])
    require(messages, "messages: at least one message is required")
    require(messages[0]["role"] == "user", 'messages: first message must use the "user" role')
    require(messages[-1]["role"] != "assistant", "The conversation must end with a user message.")
    for tool in tools:
        _only(tool, _TOOL_FIELDS | {"cache_control"})
        require(tool["input_schema"].get("type") == "object", "input_schema.type: must be 'object'")
    require_names(names := [tool["name"] for tool in tools], 128)
    require(len(set(names)) == len(names), "tools: Tool names must be unique.")
    blocks = list(_checked(body.get("system") or [], "system"))
    for message in messages:
        _only(message, {"role", "content"})
        require(message["content"], "messages: all messages must have non-empty content")
        blocks += _checked(message["content"], message["role"])
    marks = sum(bool(part.get("cache_control")) for part in [body, *tools, *blocks])
    require(marks <= 4, f"A maximum of 4 blocks with cache_control may be provided. Found {marks}.")
    for block in _of_type(blocks, "thinking"):
        text = block["thinking"]
        signed = text in thoughts and block["signature"] == sign(body["model"], text)
        require(signed, "Invalid `signature` in `thinking` block")
    ids = [block["id"] for block in _of_type(blocks, "tool_use")]
    require(len(set(ids)) == len(ids), "`tool_use` ids must be unique")
    _check_pairs(messages)


def _checked(content, holder):
    """Check the blocks of some content and yield them, nested ones too."""
    for block in _blocks(content):
        kind = block["type"]
        require(kind in _BLOCKS_OF[holder], f"`{kind}` blocks are not allowed in `{holder}`")
        _only(block, {"type"} | _BLOCK_FIELDS[kind])
        if kind == "text":
            require(block["text"].strip(), "text content blocks must contain non-whitespace text")
        elif kind == "tool_use":
            valid = re.fullmatch("[a-zA-Z0-9_-]+", block["id"])
            require(valid, "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'")
            require(isinstance(block["input"], dict), "tool_use.input: should be a dictionary")
            require_names([block["name"]], 128)
        elif kind == "tool_result":
            inner = block.get("content") or []
            require(inner or not block.get("is_error"), "content cannot be empty if `is_error`")
            if not isinstance(inner, str):
                yield from _checked(inner, kind)
        yield block


def _check_pairs(messages):
    asked = []
    for message in messages:
        blocks = _blocks(message["content"])
        for block in blocks[: len(asked)]:
            if block.get("tool_use_id") in asked:
                asked.remove(block["tool_use_id"])
                blocks = blocks[1:]
        require(
            not asked,
            f"`tool_use` ids were found without `tool_result` blocks immediately after: {asked}",
        )
        for block in _of_type(blocks, "tool_result"):
            raise Refusal(f"unexpected `tool_use_id` found in `tool_result` blocks: {block}")
        asked = [block["id"] for block in _of_type(blocks, "tool_use")]


def _only(value, known):
    for name in value.keys() - known:
        raise Refusal(f"{name}: Extra inputs are not permitted")


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _of_type(blocks, kind):
    return [block for block in blocks if block["type"] == kind]


def sign(model, text):
    return hashlib.sha256(json.dumps([model, text]).encode()).hexdigest()


def read(body):
    tools, system = body.get("tools", []), _blocks(body.get("system") or [])
    turns, parts = [], tools + system
    for message in body["messages"]:
        blocks = _blocks(message["content"])
        parts += [block | {"role": message["role"]} for block in blocks]
        turns += [("result", text_of(b.get("content"))) for b in _of_type(blocks, "tool_result")]
        if text := text_of(blocks):
            turns.append((message["role"], text))
        for block in _of_type(blocks, "tool_use"):
            arguments = json.dumps(block["input"], ensure_ascii=False)
            turns.append(("call", f"{block['name']} {arguments}"))
    # Nothing past the last mark is cached; a mark on the request stands for one at its end.
    marked = [count for count, part in enumerate(parts, 1) if part.get("cache_control")]
    cacheable = len(parts) if body.get("cache_control") else max(marked, default=0)
    names, segments = [tool["name"] for tool in tools], [segment(part) for part in parts]
    return Request("anthropic", body, text_of(system), names, turns, segments, cacheable)


def events(request, reply):
    """Each event, after whether it counts as a chunk of content."""
    stored = sum(map(len, request.segments[: request.cacheable])) // 4
    usage = {"input_tokens": request.tokens - stored, "output_tokens": 1}
    usage["cache_read_input_tokens"] = request.cached_tokens
    usage["cache_creation_input_tokens"] = stored - request.cached_tokens
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
    message |= {"model": request.model, "content": [], "stop_reason": None, "usage": usage}
    yield False, _event(type="message_start", message=message)
    yield False, _event(type="ping")
    for index, (block, deltas) in enumerate(_content(request.model, reply)):
        yield False, _event(type="content_block_start", index=index, content_block=block)
        for delta in deltas:
            event = _event(type="content_block_delta", index=index, delta=delta)
            yield "signature" not in delta, event
        yield False, _event(type="content_block_stop", index=index)
    finish = reply.finish or ("tool_calls" if reply.calls else "stop")
    delta = {"stop_reason": _FINISHES.get(finish, finish), "stop_sequence": None}
    yield False, _event(type="message_delta", delta=delta, usage={"output_tokens": reply.tokens})
    yield False, _event(type="message_stop")


def _content(model, reply):
    if reply.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in reply.reasoning]
        signature = {"type": "signature_delta", "signature": sign(model, "".join(reply.reasoning))}
        yield {"type": "thinking", "thinking": "", "signature": ""}, [*deltas, signature]
    if reply.text:
        yield {"type": "text", "text": ""}, [{"type": "text_delta", "text": t} for t in reply.text]
    for call in reply.calls:
        call_id = f"toolu_{uuid.uuid4().hex[:24]}" if call.id is None else call.id
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in call.pieces]
        yield {"type": "tool_use", "id": call_id, "name": call.name, "input": {}}, deltas


def _event(**data):
    return f"event: {data['type']}\ndata: {json.dumps(data)}\n\n".encode()
