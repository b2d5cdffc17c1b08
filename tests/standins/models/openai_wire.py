"""The chat-completions format: what it refuses and how it streams."""

import json
import time
import uuid

from .request import Refusal, Request, require, require_names, segment, text_of

_FIELDS = {
    *("model", "messages", "stream", "stream_options", "tools", "tool_choice", "response_format"),
    *("parallel_tool_calls", "max_tokens", "max_completion_tokens", "reasoning_effort", "stop"),
    *("temperature", "top_p", "frequency_penalty", "presence_penalty", "seed", "n", "verbosity"),
    *("user", "safety_identifier", "metadata", "store", "service_tier", "prompt_cache_key"),
    *("prompt_cache_retention", "prompt_cache_options"),
}
_MESSAGE_FIELDS = {
    "system": {"name"},
    "developer": {"name"},
    "user": {"name"},
    "assistant": {"name", "refusal", "tool_calls", "reasoning_content"},
    "tool": {"tool_call_id"},
}


def authorize(headers, key):
    if headers.get("Authorization") != f"Bearer {key}":
        raise Refusal("Incorrect API key provided.", 401, "invalid_api_key")


def overflow(tokens, limit):
    message = f"This model's maximum context length is {limit} tokens. However, your messages "
    message += f"resulted in {tokens} tokens. Please reduce the length of the messages."
    return Refusal(message, code="context_length_exceeded")


def error_body(failure):
    kind = {429: "rate_limit_error"}.get(failure.status, "invalid_request_error")
    kind = failure.type or ("server_error" if failure.status >= 500 else kind)
    details = {"message": failure.message, "type": kind, "param": None, "code": failure.code}
    return {"error": details}


def error_event(failure):
    return _event(error_body(failure))


def check(body, thoughts, extra_fields):
    """`thoughts` holds the reasoning that this model has produced."""
    _only(body, _FIELDS | extra_fields)
    require(body["messages"], "Invalid 'messages': empty array.")
    require(body.get("tools") != [], "Invalid 'tools': empty array.")
    for name in body.keys() & {"tool_choice", "parallel_tool_calls"}:
        require(body.get("tools"), f"'{name}' is only allowed when 'tools' are specified.")
    for tool in body.get("tools") or ():
        _only(tool, {"type", "function"})
        _only(tool["function"], {"name", "description", "parameters", "strict"})
        require(tool["type"] == "function", "Invalid tool 'type'.")
        require_names([tool["function"]["name"]], 64)
        schema = tool["function"].get("parameters", {"type": "object"})
        require(schema.get("type") == "object", "Invalid schema: it must be of type 'object'.")
    seen, unanswered = set(), set()
    for message in body["messages"]:
        _check_message(message, thoughts, extra_fields)
        if message["role"] == "tool":
            require(
                message["tool_call_id"] in unanswered,
                "Messages with role 'tool' must be a response to a preceeding message with "
                "'tool_calls'.",
            )
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            break
        for call in message.get("tool_calls") or ():
            _check_call(call, extra_fields)
            require(call["id"] not in seen, f"Duplicate value for 'tool_call_id': {call['id']}")
            seen.add(call["id"])
            unanswered.add(call["id"])
    require(
        not unanswered,
        "An assistant message with 'tool_calls' must be followed by tool messages responding to "
        f"each 'tool_call_id'. These did not have response messages: {sorted(unanswered)}",
    )


def _check_message(message, thoughts, extra_fields):
    _only(message, {"role", "content"} | _MESSAGE_FIELDS[message["role"]] | extra_fields)
    content, calls = message.get("content"), message.get("tool_calls")
    require(calls != [], "Invalid 'tool_calls': empty array.")
    if message["role"] == "assistant":
        require(content or calls, "Invalid assistant message: content or tool_calls must be set.")
    else:
        require(content is not None, "Invalid value for 'content': expected a string, got null.")
    if content is not None and not isinstance(content, str):
        require(content, "Invalid 'content': empty array.")
        kinds = ("text", "image_url", "file") if message["role"] == "user" else ("text",)
        for part in content:
            require(part["type"] in kinds, f"Invalid content type {part['type']!r} for this role.")
            _only(part, {"type", part["type"]} | extra_fields)
    if "reasoning_content" in message:
        own = any(thought.startswith(message["reasoning_content"]) for thought in thoughts)
        require(own, "Unknown parameter: 'reasoning_content'.")


def _check_call(call, extra_fields):
    _only(call, {"id", "type", "function"} | extra_fields)
    _only(call["function"], {"name", "arguments"})
    require(call["type"] == "function", "Invalid tool call 'type'.")
    require(1 <= len(call["id"]) <= 40, "Invalid tool call 'id': expected 1 to 40 characters.")
    require_names([call["function"]["name"]], 64)
    try:
        arguments = json.loads(call["function"]["arguments"])
    except (TypeError, ValueError):
        arguments = None
    require(isinstance(arguments, dict), "Invalid 'arguments': expected a JSON object string.")


def _only(value, known):
    for name in value.keys() - known:
        raise Refusal(f"Unknown parameter: '{name}'.", code="unknown_parameter")


def read(body):
    system, turns, tools = [], [], body.get("tools") or []
    for message in body["messages"]:
        role, text = message["role"], text_of(message.get("content"))
        if role in ("system", "developer"):
            system.append(text)
        elif text or role == "tool":
            turns.append(("result" if role == "tool" else role, text))
        for call in message.get("tool_calls") or ():
            turns.append(("call", "{name} {arguments}".format_map(call["function"])))
    segments = [segment(part) for part in tools + body["messages"]]
    names = [tool["function"]["name"] for tool in tools]
    return Request("openai", body, "\n".join(system), names, turns, segments, len(segments))


def events(request, reply):
    """Each event, after whether it counts as a chunk of content."""
    envelope = {"id": f"chatcmpl-{uuid.uuid4().hex}", "object": "chat.completion.chunk"}
    envelope |= {"created": int(time.time()), "model": request.model}

    def delta(finish=None, **change):
        choice = {"index": 0, "delta": change, "finish_reason": finish}
        return _event(envelope | {"choices": [choice]})

    yield False, delta(role="assistant", content="")
    for piece in reply.reasoning:
        yield True, delta(reasoning_content=piece)
    for piece in reply.text:
        yield True, delta(content=piece)
    for index, call in enumerate(reply.calls):
        call_id = f"call_{uuid.uuid4().hex[:24]}" if call.id is None else call.id
        opening = {"index": index, "id": call_id, "type": "function"}
        opening["function"] = {"name": call.name, "arguments": ""}
        yield False, delta(tool_calls=[opening])
        for piece in call.pieces:
            yield True, delta(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    yield False, delta(reply.finish or ("tool_calls" if reply.calls else "stop"))
    if (request.body.get("stream_options") or {}).get("include_usage"):
        usage = {"prompt_tokens": request.tokens, "completion_tokens": reply.tokens}
        usage["total_tokens"] = request.tokens + reply.tokens
        usage["prompt_tokens_details"] = {"cached_tokens": request.cached_tokens}
        yield False, _event(envelope | {"choices": [], "usage": usage})
    yield False, b"data: [DONE]\n\n"


def _event(data):
    return f"data: {json.dumps(data)}\n\n".encode()
