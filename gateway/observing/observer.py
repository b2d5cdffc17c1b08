"""Starts and stops the long-lived parts that watch the gateway."""

import asyncio
import contextvars
import logging
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from gateway import logs
from gateway.config.load import TERMINAL
from gateway.config.model import Config
from gateway.observing import secrets
from gateway.observing.alerts import Alerts
from gateway.observing.events import ModelCalled
from gateway.observing.feed import Words, current_turn
from runtime.entries import Entry, Input
from runtime.messages import Heard
from runtime.providers.models import Tally

if TYPE_CHECKING:
    from gateway.app import Gateway
    from gateway.observing.tracer import Tracer

log = logging.getLogger(__name__)

Part = Callable[[], Awaitable[None]]  # runs until it is cancelled

# The other failures can be brought about by one person's request, and say nothing of a provider.
_TELLING = ("ok", "auth", "quota", "rate_limit", "unavailable", "timeout", "network")


class Observer:
    def __init__(self, gateway: "Gateway") -> None:
        self._gateway = gateway
        self._shop = gateway.shop
        self._parts: dict[str, tuple[object, asyncio.Task[None]]] = {}  # with their settings
        self._tasks: set[asyncio.Task[None]] = set()  # those on their way out too
        self.last_calls: dict[str, str] = {}  # how each provider's ended
        self.tracers: dict[str, Tracer] = {}
        self.news = asyncio.Event()  # that may call for an alert

    def start(self) -> None:
        self.refresh()

    def refresh(self) -> None:
        """After `shop.config` or `shop.models` has changed. It restarts only what must be."""
        shop, settings = self._shop, self._shop.config.observability
        logs.follow(settings, shop.config.redact)
        shop.models.on_call = self._called
        wanted: dict[str, tuple[object, Part]] = {}
        if keepers := secrets.keepers(shop.config):
            wanted["secrets"] = keepers, lambda: secrets.keep_up(shop.database, shop.config)
        if settings.alerts and TERMINAL not in shop.served:
            alerts = Alerts(shop, self._gateway.links, self.news)
            wanted["alerts"] = settings.alert_after, alerts.run
        if settings.log_events:
            wanted["events"] = None, self._log_events
        self.tracers = {name: t for name, t in self.tracers.items() if name in settings.collectors}
        for name, collector in settings.collectors.items():
            from gateway.observing.tracer import Tracer

            if name not in self.tracers or self.tracers[name].settings != collector:
                self.tracers[name] = Tracer(shop, name, collector)
            wanted[name] = collector, self.tracers[name].run
        for name, (former, task) in list(self._parts.items()):
            if name not in wanted or wanted[name][0] != former:
                task.cancel()
                del self._parts[name]
        for name, (key, part) in wanted.items():
            if name not in self._parts:
                self._parts[name] = key, self.keep(part)

    def keep(self, part: Part) -> asyncio.Task[None]:
        """Run this until the gateway stops."""

        async def persist() -> None:
            while True:
                try:
                    await part()
                except Exception:
                    log.exception("A part that watches the gateway failed, and will start again")
                await asyncio.sleep(10)

        task = asyncio.create_task(persist(), context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def _log_events(self) -> None:
        with self._shop.feed.listening(logs.log_event):
            await asyncio.Event().wait()

    def _called(self, call: Tally) -> None:
        shop = self._shop
        if call.outcome in _TELLING or (
            call.outcome == "no_model" and call.model in named_models(shop.config)
        ):
            self.last_calls[call.model.partition("/")[0]] = call.outcome
        if not shop.feed:
            return
        reply, finish = call.reply, ""
        if reply:
            finish = "length" if reply.cut_off else "tool_call" if reply.calls else "stop"
        usages, prices = [c.usage for c in call.charges], [c.dollars for c in call.charges]
        event = ModelCalled(
            turn=current_turn.get(),
            model=call.model,
            operation="chat" if call.history else "transcription",
            seconds=time.monotonic() - call.began,
            outcome=call.outcome,
            finish=finish,
            input_tokens=sum(usage.input for usage in usages),
            output_tokens=sum(usage.output for usage in usages),
            cached_tokens=sum(usage.cached for usage in usages),
            cache_written_tokens=sum(usage.cache_written for usage in usages),
            dollars=None if None in prices else sum(filter(None, prices), 0.0),
        )
        shop.feed.publish(event, Words(_newest(call), [reply] if reply else []))


def named_models(config: Config) -> set[str | None]:
    """Those that the operator wrote down, as against one typed in a chat."""
    defaults = config.defaults
    side = defaults.flash_model, defaults.transcription_model, *defaults.fallback_models
    return {*config.offered_models, *config.models, *side}


def _newest(call: Tally) -> list[Entry]:
    """What the request added to the one before it."""
    if not (call.history and call.history.messages):
        return []
    last = call.history.messages[-1]
    return [Input(last.text, "")] if isinstance(last, Heard) else list(last.results.values())
