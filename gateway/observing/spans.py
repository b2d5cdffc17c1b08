"""Events as OTLP spans, named by OpenTelemetry's conventions for generative AI.

Ids come from what is stored of a turn, so its trace holds across cards, children and restarts.
"""

import hashlib
from collections.abc import Mapping, Sequence

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from gateway.config.model import Config
from gateway.observing import events
from gateway.observing.tracer import Traced
from gateway.store.watching import Start

Attributes = dict[str, str | int | float | list[str] | None]

# The presets that the conventions know by another name.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "xai": "x_ai",
}


def encode(
    config: Config,
    batch: Sequence[tuple[Traced, dict[str, str]]],
    lineages: Mapping[int | None, Sequence[Start]],
) -> bytes:
    request = ExportTraceServiceRequest()
    resource = request.resource_spans.add()
    resource.resource.attributes.extend(_pairs({"service.name": config.observability.service_name}))
    scope = resource.scope_spans.add()
    scope.scope.name = "peergate"
    for event, said in batch:
        if lineages[event.turn] or event.turn is None:  # or its peer has been forgotten since
            scope.spans.append(_span(config, event, said, lineages[event.turn]))
    data: bytes = request.SerializeToString()
    return data


def _span(config: Config, event: Traced, said: dict[str, str], lineage: Sequence[Start]) -> Span:
    name, attributes = _describe(config, event)
    own, above, began = _id(event), lineage, event.at - getattr(event, "seconds", 0)
    if isinstance(event, events.TurnEnded):
        own, above, began = _id(lineage[0]), lineage[1:], lineage[0].at
    if lineage:
        session = str(lineage[-1].conversation)
        attributes |= {"gen_ai.conversation.id": session, "session.id": session}
    failure = event.error if isinstance(event, events.Dead) else getattr(event, "outcome", "ok")
    failed = failure not in ("ok", "stopped", "cancelled")
    attributes |= {"peergate.turn": event.turn, "error.type": failure if failed else None}
    asks = isinstance(event, events.ModelCalled)
    return Span(
        trace_id=(_id(lineage[-1]) if lineage else own)[:16],
        span_id=own[16:],
        parent_span_id=_id(above[0])[16:] if above else b"",
        name=name,
        kind=Span.SPAN_KIND_CLIENT if asks else Span.SPAN_KIND_INTERNAL,
        start_time_unix_nano=int(min(began, event.at) * 1e9),
        end_time_unix_nano=int(event.at * 1e9),
        attributes=_pairs({**attributes, **said}),
        status=Status(code=Status.STATUS_CODE_ERROR, message=failure) if failed else None,
    )


def _id(source: Start | Traced) -> bytes:
    """A trace's id and then a span's. The time keeps two gateways' turns apart."""
    known = (source.turn, source.at) if isinstance(source, Start) else source
    return hashlib.blake2b(repr(known).encode(), digest_size=24).digest()


def _describe(config: Config, event: Traced) -> tuple[str, Attributes]:
    match event:
        case events.TurnEnded():
            return f"invoke_agent {event.source}", {
                "gen_ai.operation.name": "invoke_agent",
                "gen_ai.agent.name": event.source,
                "peergate.channel": event.channel,
                "peergate.peer": event.peer,
                "peergate.outcome": event.outcome,
            }
        case events.ModelCalled():
            provider, _, model = event.model.partition("/")
            preset = next((p.provider for p in config.providers if p.id == provider), provider)
            return f"{event.operation} {model}", {
                "gen_ai.operation.name": event.operation,
                "gen_ai.provider.name": _PROVIDERS.get(preset, preset),
                "gen_ai.request.model": model,
                "gen_ai.response.finish_reasons": [event.finish] if event.finish else None,
                "gen_ai.usage.input_tokens": event.input_tokens,
                "gen_ai.usage.output_tokens": event.output_tokens,
                "gen_ai.usage.cache_read.input_tokens": event.cached_tokens or None,
                "gen_ai.usage.cache_write.input_tokens": event.cache_written_tokens or None,
                "gen_ai.usage.cost": event.dollars,  # not a convention, but Langfuse reads it
                "peergate.outcome": event.outcome,
            }
        case events.ToolCalled():
            return f"execute_tool {event.tool}", {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": event.tool,
                "gen_ai.tool.type": "function",
                "gen_ai.tool.call.id": event.call,
            }
        case events.CardOpened():
            return f"card {event.kind}", {"peergate.tool": event.tool}
    kind = event.kind if isinstance(event, events.Delivered) else None
    return f"deliver {event.channel}", {"peergate.channel": event.channel, "peergate.kind": kind}


def _pairs(attributes: Attributes) -> list[KeyValue]:
    return [KeyValue(key=k, value=_value(v)) for k, v in attributes.items() if v is not None]


def _value(value: str | int | float | list[str]) -> AnyValue:
    match value:
        case str():
            return AnyValue(string_value=value)
        case int():
            return AnyValue(int_value=value)
        case float():
            return AnyValue(double_value=value)
    return AnyValue(array_value=ArrayValue(values=[_value(each) for each in value]))
