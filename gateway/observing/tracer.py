"""Sends the feed to one OTLP collector, in the background. What cannot be sent is dropped.

OpenTelemetry's own exporter would add whatever headers the environment holds for another one.
"""

import asyncio
import contextlib
import importlib
import logging
from collections import deque

import aiohttp

from channels.http import Http
from gateway.config.observing import OtlpSettings
from gateway.kits.kit import Shop
from gateway.observing import events, transcript
from gateway.observing.feed import Words
from gateway.store import watching
from gateway.store.database import StoreError, Tx

log = logging.getLogger(__name__)

Traced = (
    events.ModelCalled
    | events.ToolCalled
    | events.CardOpened
    | events.TurnEnded
    | events.Delivered
    | events.Dead
)

_MAX_WAITING = 2048  # spans
_BATCH = 64  # few enough to look up and encode in a few milliseconds
_LINGER = 0.5  # seconds, for a batch to fill
_FAREWELL = 1  # seconds, for what is left when it stops
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_PASSING = (429, 502, 503, 504)  # as OTLP has it


class Tracer:
    def __init__(self, shop: Shop, name: str, settings: OtlpSettings) -> None:
        self.settings = settings
        self.trouble = ""  # with the last request
        self.dropped = 0
        self._shop, self._name = shop, name
        self._waiting = deque[tuple[Traced, dict[str, str]]]()
        self._news = asyncio.Event()

    async def run(self) -> None:
        async with contextlib.AsyncExitStack() as stack:
            http, failures = Http(self.settings.proxy), 0
            stack.push_async_callback(http.close)
            stack.push_async_callback(self._flush, http)
            self._shop.feed.recorders.append(self._record)
            stack.callback(self._shop.feed.recorders.remove, self._record)
            while True:
                if not self._waiting:
                    self._news.clear()
                    await self._news.wait()
                    await asyncio.sleep(_LINGER)
                failures = 0 if await self._send(http) else min(failures + 1, 6)
                await asyncio.sleep(failures and 2**failures / 2)

    async def _flush(self, http: Http) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_FAREWELL):
                while self._waiting and await self._send(http):
                    pass

    def _record(self, event: events.Event, words: Words) -> None:
        if not isinstance(event, Traced):
            return
        if event.turn is None and not isinstance(event, events.ModelCalled):
            return
        if len(self._waiting) >= _MAX_WAITING:
            self.dropped += 1
            return
        redact = self._shop.config.redact
        said = transcript.attributes(event, words, redact) if self.settings.content else {}
        self._waiting.append((event, said))
        self._news.set()

    async def _send(self, http: Http) -> bool:
        """One batch. False if it is worth another try, and so is still waiting."""
        shop, settings = self._shop, self.settings
        await asyncio.to_thread(importlib.import_module, "gateway.observing.spans")
        from gateway.observing import spans

        batch = [self._waiting.popleft() for _ in range(min(_BATCH, len(self._waiting)))]
        again = True
        try:
            lineages = await shop.database.read(_lineages, {event.turn for event, _ in batch})
            async with http.session.post(
                settings.url,
                data=spans.encode(shop.config, batch, lineages),
                headers=settings.headers | {"Content-Type": "application/x-protobuf"},
                timeout=_TIMEOUT,
                allow_redirects=False,
            ) as response:
                again, taken = response.status in _PASSING, response.status < 300
                self._note("" if taken else f"it answered HTTP {response.status}")
                self.dropped += 0 if taken or again else len(batch)
        except (aiohttp.ClientError, OSError, StoreError) as error:
            self._note(type(error).__name__)  # its words could hold the address's password
        except Exception:
            again = False
            self.dropped += len(batch)
            raise
        finally:
            if again:
                self._waiting.extendleft(reversed(batch))
        return not again

    def _note(self, trouble: str) -> None:
        if trouble and not self.trouble:
            log.warning("Traces do not reach [observability.%s]: %s", self._name, trouble)
        elif self.trouble and not trouble:
            log.info("Traces reach [observability.%s] again", self._name)
        self.trouble = trouble


def _lineages(tx: Tx, turns: set[int | None]) -> dict[int | None, list[watching.Start]]:
    return {turn: watching.lineage(tx, turn) for turn in turns}
