"""An OTLP/HTTP receiver, which also answers where Langfuse does."""

import asyncio
import base64
from typing import NamedTuple

from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from .serving import Server, until


class Span(NamedTuple):
    name: str
    trace: bytes
    id: bytes
    parent: bytes
    start: int
    end: int
    failed: bool
    attributes: dict


class Collector(Server):
    public_key, secret_key = "pk-lf-1234567890", "sk-lf-0987654321abcdef"

    def __init__(self):
        super().__init__()
        self.spans, self.headers, self.bodies = [], [], b""
        self.statuses = []  # for the next requests
        self.hangs = False
        self.app.router.add_post("/v1/traces", self._take)
        self.app.router.add_post("/api/public/otel/v1/traces", self._langfuse)

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    async def gets(self, name, count=1):
        await until(lambda: len(self.named(name)) >= count)
        return self.named(name)[count - 1]

    async def _langfuse(self, request):
        pair = base64.b64encode(f"{self.public_key}:{self.secret_key}".encode()).decode()
        assert request.headers["Authorization"] == f"Basic {pair}"
        assert request.headers["x-langfuse-ingestion-version"] == "4"
        return await self._take(request)

    async def _take(self, request):
        assert request.content_type == "application/x-protobuf"
        self.headers.append(request.headers)
        if self.hangs:
            await asyncio.Event().wait()
        if self.statuses:
            return web.Response(status=self.statuses.pop(0))
        self.bodies += (body := await request.read())
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            assert _values(resource.resource.attributes)["service.name"]
            self.spans += [_span(span) for scope in resource.scope_spans for span in scope.spans]
        return web.Response(content_type="application/x-protobuf")


def _span(span):
    assert (len(span.trace_id), len(span.span_id)) == (16, 8)
    assert 0 < span.start_time_unix_nano <= span.end_time_unix_nano
    ids = span.trace_id, span.span_id, span.parent_span_id
    times = span.start_time_unix_nano, span.end_time_unix_nano
    return Span(span.name, *ids, *times, span.status.code == 2, _values(span.attributes))


def _values(pairs):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in pairs}
