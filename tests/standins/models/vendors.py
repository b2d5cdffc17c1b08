"""Each vendor's path, credentials, refusals and stream, written apart from the presets."""

import copy
import json
import re
from functools import partial

from aiohttp import web

from . import anthropic_wire, openai_wire
from .request import Refusal, require
from .server import Model

_FULL = "This model's maximum context length is {limit} tokens. However, you requested {tokens}."


class Chat:
    """A wire for `Model`: OpenAI's, and a base for those who bend it."""

    path = "/v1/chat/completions"
    full = _FULL
    refused = ()  # fields of a request
    extra = frozenset()  # its own fields
    efforts = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
    reasoning = None  # the field that carries it, both ways
    usage_unasked = False

    authorize = staticmethod(openai_wire.authorize)
    read = staticmethod(openai_wire.read)
    error_body = staticmethod(openai_wire.error_body)
    error_event = staticmethod(openai_wire.error_event)

    def overflow(self, tokens, limit):
        return Refusal(self.full.format(tokens=tokens, limit=limit))

    def check(self, body, thoughts, extra_fields):
        for name in body.keys() & set(self.refused):
            raise Refusal(f"{name}: Extra inputs are not permitted")
        require(body.get("reasoning_effort", "high") in self.efforts, "Invalid reasoning_effort")
        body = copy.deepcopy(body)
        self.rules(body, thoughts)
        for message in body["messages"]:
            thought = message.pop(self.reasoning, "")
            require(not thought or thought in thoughts, "That is another model's reasoning.")
            require("reasoning_content" not in message, "'reasoning_content' is unsupported")
        openai_wire.check(body, thoughts, extra_fields | self.extra)

    def rules(self, body, thoughts):
        """Check what is the vendor's own, and take it out if OpenAI would refuse it."""

    def events(self, request, reply):
        if self.usage_unasked:
            request = copy.copy(request)
            request.body = request.body | {"stream_options": {"include_usage": True}}
        for is_chunk, event in openai_wire.events(request, reply):
            if b"[DONE]" not in event:
                data = json.loads(event.removeprefix(b"data: "))
                for choice in data["choices"]:
                    self.bend(choice["delta"])
                if "usage" in data:
                    self.count(data, reply)
                event = f"data: {json.dumps(data)}\n\n".encode()
            yield is_chunk, event

    def bend(self, delta):
        if (thought := delta.pop("reasoning_content", None)) and self.reasoning:
            delta[self.reasoning] = thought

    def count(self, event, reply):
        """Move the usage to where the vendor has it."""


class OpenAI(Chat):
    def rules(self, body, thoughts):
        require(
            "max_tokens" not in body,
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        )
        if body["model"].startswith("gpt-6") and body.get("tools"):
            require(
                body.get("reasoning_effort") == "none",
                "Function tools with reasoning_effort are not supported in /v1/chat/completions. "
                "Use /v1/responses or set reasoning_effort to 'none'.",
            )


class Azure(OpenAI):
    path = "/openai/v1/chat/completions"

    def events(self, request, reply):
        yield False, b'data: {"choices": [], "prompt_filter_results": [{"prompt_index": 0}]}\n\n'
        yield from super().events(request, reply)


class Gemini(Chat):
    path = "/v1beta/openai/chat/completions"
    full = (
        "The input token count ({tokens}) exceeds the maximum number of tokens allowed ({limit})."
    )
    efforts = ("none", "minimal", "low", "medium", "high")
    keywords = frozenset(
        "type description nullable enum properties required items anyOf default pattern minimum "  # noqa: SIM905
        "maximum minLength maxLength minItems maxItems".split()
    )

    def error_body(self, failure):
        return [{"error": {"code": failure.status, "message": failure.message}}]

    def rules(self, body, thoughts):
        for tool in body.get("tools", ()):
            self._schema(tool["function"]["parameters"])
        for message in body["messages"]:
            for call in message.get("tool_calls", ())[:1]:
                signature = call.pop("extra_content", {}).get("google", {}).get("thought_signature")
                valid = signature in (f"signed {call['id']}", "skip_thought_signature_validator")
                require(valid, "Function call is missing a thought_signature")

    def _schema(self, node):
        require(node.keys() <= self.keywords, f"Unknown name {node.keys() - self.keywords}")
        require(node.get("type") != "null" and isinstance(node.get("type", ""), str), "Bad type")
        require(all(isinstance(choice, str) for choice in node.get("enum", ())), "Bad enum")
        require(node.get("type") != "array" or "items" in node, "items: missing field")
        inner = [*node.get("properties", {}).values(), *node.get("anyOf", ())]
        for each in [*inner, node["items"]] if "items" in node else inner:
            self._schema(each)

    def bend(self, delta):
        super().bend(delta)
        for call in delta.get("tool_calls", ()):
            if call.pop("index") == 0 and "id" in call:
                call["extra_content"] = {"google": {"thought_signature": f"signed {call['id']}"}}

    def count(self, event, reply):
        event["usage"]["completion_tokens"] -= len("".join(reply.reasoning)) // 4


class DeepSeek(Chat):
    path = "/chat/completions"
    refused = ("max_completion_tokens",)
    extra = frozenset({"thinking"})
    efforts = ("low", "medium", "high", "xhigh", "max")
    reasoning = "reasoning_content"

    def rules(self, body, thoughts):
        for message in body["messages"]:
            missing = "tool_calls" in message and "reasoning_content" not in message
            require(not missing, "Missing `reasoning_content` field in the assistant message")

    def count(self, event, reply):
        usage = event["usage"]
        usage["prompt_cache_hit_tokens"] = usage.pop("prompt_tokens_details")["cached_tokens"]


def _mistral_models_rules(body):
    roles = " ".join(message["role"] for message in body["messages"])
    require("tool user" not in roles, "Unexpected role 'user' after role 'tool'")
    for message in body["messages"]:
        for call in message.get("tool_calls", ()):
            valid = re.fullmatch("[a-zA-Z0-9]{9}", call["id"])
            require(valid, "Tool call id must be a-z, A-Z, 0-9, with a length of 9.")


class Mistral(Chat):
    full = (
        "Prompt contains {tokens} tokens, too large for model with {limit} maximum context length"
    )
    refused = ("stream_options", "max_completion_tokens")
    usage_unasked = True

    def error_body(self, failure):
        return {"object": "error", "message": failure.message, "type": "invalid_request_error"}

    def rules(self, body, thoughts):
        _mistral_models_rules(body)
        for message in body["messages"]:
            if message["role"] == "assistant" and isinstance(message["content"], list):
                thought, *said = message["content"]
                require(thought["thinking"][0]["text"] in thoughts, "Another model's reasoning.")
                message["content"] = said or None

    def bend(self, delta):
        if thought := delta.pop("reasoning_content", None):
            delta["content"] = [
                {"type": "thinking", "thinking": [{"type": "text", "text": thought}]}
            ]


class Groq(Chat):
    path = "/openai/v1/chat/completions"
    full = "Please reduce the length of the messages or completion."
    refused = ("stream_options",)
    efforts = ("none", "default", "low", "medium", "high")
    reasoning = "reasoning"
    usage_unasked = True

    def count(self, event, reply):
        event["x_groq"] = {"usage": event.pop("usage")}


class OpenRouter(Chat):
    path = "/api/v1/chat/completions"
    full = _FULL.replace("model", "endpoint")
    extra = frozenset({"cache_control"})
    reasoning = "reasoning"
    usage_unasked = True

    def read(self, body):
        request = openai_wire.read(body)
        if body["model"].startswith("anthropic/") and "cache_control" not in body:
            request.cacheable = 0
        return request

    def events(self, request, reply):
        yield False, b": OPENROUTER PROCESSING\n\n"
        yield from super().events(request, reply)

    def count(self, event, reply):
        details = event["usage"]["prompt_tokens_details"]
        details["cache_write_tokens"] = event["usage"]["prompt_tokens"] - details["cached_tokens"]


class Ollama(Chat):
    full = "prompt too long; exceeded max context length by {tokens} tokens"
    refused = ("max_completion_tokens",)  # the real one ignores it, which is worse
    efforts = ("none", "low", "medium", "high")
    reasoning = "reasoning"

    def authorize(self, headers, key):
        pass


class Vllm(Chat):
    full = (
        "The decoder prompt (length {tokens}) is longer than the maximum model length of {limit}."
    )
    reasoning = "reasoning"

    def rules(self, body, thoughts):
        if body["model"].startswith("mistralai/"):
            _mistral_models_rules(body)


class BedrockChat(Chat):
    path = "/openai/v1/chat/completions"
    full = "Input is too long for requested model."


class Anthropic:
    path = "/v1/messages"

    def __getattr__(self, name):
        return getattr(anthropic_wire, name)


class Bedrock(Anthropic):
    path = "/anthropic/v1/messages"

    def authorize(self, headers, key):
        if headers.get("x-api-key") != key:
            raise Refusal("Authentication failed: Please make sure your API Key is valid.", 403)
        require(headers.get("anthropic-version") == "2023-06-01", "Unsupported anthropic-version")

    def overflow(self, tokens, limit):
        return Refusal(BedrockChat.full)


WIRES = {
    "anthropic": Anthropic,
    "openai": OpenAI,
    "gemini": Gemini,
    "deepseek": DeepSeek,
    "mistral": Mistral,
    "groq": Groq,
    "openrouter": OpenRouter,
    "ollama": Ollama,
    "vllm": Vllm,
    "azure": Azure,
    "bedrock": Bedrock,
    "bedrock-openai": BedrockChat,
}


class Vendor(Model):
    """Answers at one vendor's path and nowhere else."""

    def __init__(self, name):
        self.name, self._wire = name, WIRES[name]()
        self.headers = {}  # of the last request
        self.context_length, self.loaded = 32_768, []  # Ollama's; an old one gives no length
        super().__init__()

    def _route(self):
        self.app.router.add_post(self._wire.path, partial(self._serve, self._wire))
        if self.name == "ollama":
            self.app.router.add_get("/api/ps", self._list_loaded)
            self.app.router.add_post("/api/generate", self._load)

    async def _list_loaded(self, http):
        size = {"context_length": self.context_length} if self.context_length else {}
        return web.json_response({"models": [{"name": name} | size for name in self.loaded]})

    async def _load(self, http):
        name = (await http.json())["model"]
        self.loaded.append(name if ":" in name else f"{name}:latest")
        return web.json_response({"model": name, "response": "", "done": True})

    async def _accept(self, wire, http):
        self.headers = http.headers.copy()
        return await super()._accept(wire, http)
