"""`/metrics`. Counting begins with the first scrape, so it costs nothing until there is one.

Every label's values come from the code or the configuration, and none from a person or a model.
"""

import asyncio
import hmac
import logging
import time
from collections.abc import Iterator, Mapping

from aiohttp import web
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from gateway.app import Gateway
from gateway.observing import events, health
from gateway.observing.observer import named_models
from gateway.server import Handler

_SLOW = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320)  # seconds
_QUICK = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 5)
_BEAT = 0.25
_TEXT = "text/plain; version=0.0.4; charset=utf-8"


def handler(gateway: Gateway) -> Handler:
    meters: _Meters | None = None
    look = health.looking(gateway)

    async def serve(request: web.Request) -> web.Response:
        nonlocal meters
        health.expect(request, "/metrics")
        token = gateway.shop.config.observability.metrics_token
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if token and not hmac.compare_digest(given, f"Bearer {token}".encode()):
            raise web.HTTPUnauthorized(headers={"WWW-Authenticate": "Bearer"})
        if meters is None:
            meters = _Meters(gateway)
            gateway.observer.keep(meters.run)
        meters.look = await look()
        return web.Response(body=generate_latest(meters.registry), headers={"Content-Type": _TEXT})

    return serve


class _LogCounter(logging.Handler):
    def __init__(self, counter: Counter) -> None:
        super().__init__(logging.WARNING)
        self._warnings, self._errors = counter.labels("warning"), counter.labels("error")

    def emit(self, record: logging.LogRecord) -> None:
        (self._errors if record.levelno >= logging.ERROR else self._warnings).inc()


class _Meters:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self.look: health.Look | None = None
        self.registry = registry = CollectorRegistry()
        disable_created_metrics()  # type: ignore[no-untyped-call]
        ProcessCollector(registry=registry)
        registry.register(self)

        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(name, about, labels, "peergate", registry=registry)

        def timer(name: str, about: str, *labels: str) -> Histogram:
            buckets = _SLOW if labels else _QUICK
            return Histogram(name, about, labels, "peergate", registry=registry, buckets=buckets)

        self._accepted = counter("accepted", "Messages and presses stored.", "channel", "kind")
        self._turns = counter("turns", "Turns that ended.", "channel", "source", "outcome")
        self._turn_time = timer("turn_seconds", "A turn, from its start or last wait.", "source")
        self._calls = counter("model_calls", "Model calls, retries included.", "model", "outcome")
        self._call_time = timer("model_seconds", "A model call that was answered.", "model")
        self._tokens = counter("tokens", "Tokens billed, each under one type.", "model", "type")
        self._dollars = counter("cost_dollars", "What model calls cost.", "model")
        self._unpriced = counter("unpriced_calls", "Calls that the cost leaves out.", "model")
        self._tools = counter("tool_calls", "Tool calls.", "tool", "outcome")
        self._tool_time = timer("tool_seconds", "A tool call.", "tool")
        self._cards = counter("cards_opened", "Cards that a turn waited for.", "kind")
        self._delivery = timer("delivery_seconds", "From the outbox to the platform.", "channel")
        self._dead = counter("dead_letters", "Messages given up on.", "channel")
        self._outages = counter("channel_failures", "Lost connections.", "channel", "cause")
        self._lag = timer("event_loop_lag_seconds", "How late a timer fires.")
        self._logged = _LogCounter(counter("log_lines", "Warnings and errors logged.", "level"))
        for name in gateway.links:  # a series that starts at 1 shows no increase
            self._dead.labels(name)

    async def run(self) -> None:
        logging.root.addHandler(self._logged)
        try:
            with self._gateway.shop.feed.listening(self._count):
                while True:
                    due = time.monotonic() + _BEAT
                    await asyncio.sleep(_BEAT)
                    self._lag.observe(max(time.monotonic() - due, 0))
        finally:
            logging.root.removeHandler(self._logged)

    def collect(self) -> Iterator[Metric]:
        if self.look is None:
            return
        report, census = self.look
        up = {name: part.status != "down" for name, part in report.components.items()}
        yield _gauge("component_up", "0 while /health calls it down.", "component", up)
        if (free := report.components["disk"].figures.get("free_mb")) is not None:
            yield GaugeMetricFamily("peergate_disk_free_bytes", "Under the home.", free << 20)
        yield GaugeMetricFamily("peergate_tasks", "Of asyncio.", len(asyncio.all_tasks()))
        yield GaugeMetricFamily(
            "peergate_history_cache_ratio", "1 when full.", self._gateway.sessions.cache_ratio
        )
        if census and self._gateway.shop.node.leads:  # or a sum over nodes would multiply it
            yield GaugeMetricFamily("peergate_inbox_messages", "Awaiting a turn.", census.queued)
            yield _gauge("live_turns", "Turns that have not ended.", "state", census.turns)
            yield GaugeMetricFamily("peergate_open_cards", "Awaiting an answer.", census.cards)
            yield _gauge("outbox_messages", "Not delivered.", "state", census.outbox)
            yield GaugeMetricFamily(
                "peergate_outbox_oldest_seconds", "The longest wait to be sent.", census.oldest
            )
        lost = CounterMetricFamily("peergate_spans_dropped", "Spans lost.", labels=["collector"])
        for name, tracer in self._gateway.observer.tracers.items():
            lost.add_metric([name], tracer.dropped)
        yield lost

    def _count(self, event: events.Event) -> None:
        match event:
            case events.Accepted():
                self._accepted.labels(event.channel, event.kind).inc()
            case events.ModelCalled():
                self._count_call(event)
            case events.ToolCalled():
                toolbox, tool = self._gateway.toolbox, event.tool
                if tool not in toolbox.shop.tool_names and tool not in toolbox.orders:
                    tool = "other"  # what a server in a sandbox lists is a peer's to choose
                self._tools.labels(tool, event.outcome).inc()
                self._tool_time.labels(tool).observe(event.seconds)
            case events.CardOpened():
                self._cards.labels(event.kind).inc()
            case events.TurnEnded():
                self._turns.labels(event.channel, event.source, event.outcome).inc()
                if event.outcome != "stopped":
                    self._turn_time.labels(event.source).observe(event.seconds)
            case events.Delivered():
                self._delivery.labels(event.channel).observe(event.seconds)
            case events.Dead():
                self._dead.labels(event.channel).inc()
            case events.ChannelChanged(up=False) if event.cause != "stopped":
                self._outages.labels(event.channel, event.cause).inc()

    def _count_call(self, call: events.ModelCalled) -> None:
        model = call.model
        if model not in named_models(self._gateway.shop.config):
            model = f"{model.partition('/')[0]}/(other)"
        self._calls.labels(model, call.outcome).inc()
        if call.outcome == "ok":
            self._call_time.labels(model).observe(call.seconds)
        for kind, count in (
            ("input", call.input_tokens - call.cached_tokens - call.cache_written_tokens),
            ("cache_read", call.cached_tokens),
            ("cache_write", call.cache_written_tokens),
            ("output", call.output_tokens),
        ):
            self._tokens.labels(model, kind).inc(max(count, 0))
        if call.dollars is None:
            self._unpriced.labels(model).inc()
        else:
            self._dollars.labels(model).inc(call.dollars)


def _gauge(name: str, about: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"peergate_{name}", about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
