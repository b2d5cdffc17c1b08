"""The listener for HTTP and webhook triggers. A request is answered only once its run is stored."""

import asyncio
import contextlib
import functools
import hashlib
import logging
import time
from collections.abc import AsyncGenerator
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec import json

from channels.events import clean
from gateway.automation.workflows import outcomes, payloads, places, runs, signatures, template
from gateway.automation.workflows.watching import Watchers
from gateway.config.model import Config
from gateway.config.workflow_triggers import HttpTrigger, WebhookTrigger
from gateway.config.workflows import Workflow
from gateway.doors import Door
from gateway.kits.kit import Shop
from gateway.store import workflows as store
from gateway.store.database import StoreError
from gateway.store.workflows import Run
from gateway.waiting import nap

log = logging.getLogger(__name__)

Routed = HttpTrigger | WebhookTrigger

_TO_SEND = 30  # seconds for a request's body
_LOOK_EVERY = 5
_ON_THE_LOOP = 32 << 10  # bytes; a longer payload is read in a thread
_UNKNOWN = "The token or signature is missing or wrong."


class Refused(Exception):
    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status


def routed(config: Config) -> dict[str, Routed]:
    triggers = {name: flow.trigger for name, flow in config.workflows.items()}
    return {name: trigger for name, trigger in triggers.items() if isinstance(trigger, Routed)}


class Listener:
    def __init__(self, shop: Shop, watchers: Watchers) -> None:
        self._database, self._watchers = shop.database, watchers
        self._look_every = min(_LOOK_EVERY, shop.node.look_every)
        self._closing = False
        application = web.Application(middlewares=[_errors_as_json])
        application.router.add_route("*", "/{path:.*}", self._route)
        quiet = logging.Logger("")
        quiet.disabled = True
        self._runner = web.AppRunner(
            application,
            access_log=None,
            logger=quiet,
            shutdown_timeout=1,
            keepalive_timeout=75,
            handler_cancellation=True,
            auto_decompress=False,
        )
        each = ', such as "${VAR}" for one on each node' if shop.config.cluster else ""
        self._door = Door(self._runner, f"Give `webhooks` under [server] another address{each}.")
        self._config, self._triggers = shop.config, dict[str, Routed]()
        self._routes = web.UrlDispatcher()

    def follow(self, config: Config) -> None:
        """An application's own routes cannot change, and a new one would drop every request."""
        self._config, self._triggers, self._routes = config, routed(config), web.UrlDispatcher()
        for name, trigger in self._triggers.items():
            handler = functools.partial(self._triggered, name, trigger)
            self._routes.add_route(trigger.method, trigger.path, handler)
        self._routes.add_get("/runs/{workflow}/{id}", self._status)

    async def listen(self, config: Config) -> None:
        if not self._runner.server:
            await self._runner.setup()
        await self._door.move(config.server.webhooks if routed(config) else "")

    async def close(self) -> None:
        self._closing = True
        self._watchers.tell()
        if self._runner.server:
            await self._runner.cleanup()

    async def _route(self, request: web.Request) -> web.StreamResponse:
        found = await self._routes.resolve(request)
        request.match_info.clear()
        request.match_info.update(found)
        return await found.handler(request)

    async def _triggered(
        self, name: str, trigger: Routed, request: web.Request
    ) -> web.StreamResponse:
        config, headers = self._config, request.headers
        flow = config.workflows[name]
        if isinstance(trigger, HttpTrigger) and not signatures.has_token(headers, trigger.token):
            raise Refused(401, _UNKNOWN)
        body = await _body(request, flow.max_payload_kb)
        key = headers.get("Idempotency-Key", "")
        if isinstance(trigger, WebhookTrigger):
            if not signatures.is_signed(trigger, headers, body):
                raise Refused(401, _UNKNOWN)
            # GitHub signs the body alone, so anyone could give a copy a new delivery id.
            is_github = trigger.scheme == "github"
            key = hashlib.sha256(body).hexdigest() if is_github else headers["webhook-id"]
        reading = functools.partial(self._read, flow, trigger, request, body)
        given = reading() if len(body) <= _ON_THE_LOOP else await asyncio.to_thread(reading)
        if given is None:
            return web.json_response({"status": "ignored"})
        run = await self._database.within(
            places.scope(name), runs.trigger, config, name, given, key
        )
        if trigger.reply == "sse":
            return await self._stream(request, run)
        if trigger.reply == "json":
            async for newest in self._following(run, trigger.wait):
                run = newest
        status = {"done": 200, "failed": 500 if trigger.reply == "json" else 200}.get(
            run.state, 202
        )
        return self._answer(run, status)

    def _read(
        self, flow: Workflow, trigger: Routed, request: web.Request, body: bytes
    ) -> str | None:
        """None for an event that the workflow is not for."""
        payload = payloads.read(body, request.content_type)
        if isinstance(trigger, HttpTrigger):
            if not body:
                payload = {clean(key): clean(value) for key, value in request.query.items()}
            return runs.pack(flow, payload, {k: clean(v) for k, v in request.match_info.items()})
        if trigger.scheme == "github":
            event = request.headers.get("X-GitHub-Event", "")
            if event not in trigger.events and (trigger.events or event == "ping"):
                return None
        for path, wanted in trigger.when.items():
            found = template.field(path)._replace(optional=True).find({"payload": payload})
            if _as_id(found) not in map(_as_id, wanted if isinstance(wanted, list) else [wanted]):
                return None
        return runs.pack(flow, payload)

    async def _status(self, request: web.Request) -> web.StreamResponse:
        trigger = self._triggers.get(name := request.match_info["workflow"])
        if not (trigger and signatures.has_token(request.headers, trigger.token)):
            raise Refused(401, _UNKNOWN)
        run = await self._database.read(store.find, clean(request.match_info["id"]))
        if run is None or run.workflow != name:
            raise Refused(404, "There is no such run, or it is no longer kept.")
        if "text/event-stream" in request.headers.get("Accept", ""):
            return await self._stream(request, run)
        return self._answer(run, 200)

    async def _following(self, run: Run, seconds: float) -> AsyncGenerator[Run, None]:
        """The run as it changes, until it is over or the time is."""
        until = time.monotonic() + seconds
        with self._watchers.watch(run.number) as news:
            while True:
                yield (run := await self._database.read(store.get, run.number))
                if run.is_over or self._closing or (left := until - time.monotonic()) <= 0:
                    return
                await nap(news, min(left, self._look_every))

    async def _stream(self, request: web.Request, run: Run) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Cache-Control": "no-store"})
        response.headers.update({"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
        await response.prepare(request)

        async def send(event: str, data: object) -> None:
            await response.write(f"event: {event}\ndata: {self._encoded(data)}\n\n".encode())

        sent: set[str] = set()
        # The stream just ends if the store fails, and the run is still at its status URL.
        with contextlib.suppress(ConnectionError, StoreError):
            await send("accepted", {"id": run.id} | self._address(run))
            async with contextlib.aclosing(self._following(run, float("inf"))) as changes:
                async for now in changes:
                    for name, value in json.decode(now.steps or "{}").items():
                        if name not in sent:
                            sent.add(name)
                            await send("step", {"name": name, "result": value})
                    if now.is_over:
                        await send(now.state, outcomes.describe(now))
                    else:
                        await response.write(b": working\n\n")
        return response

    def _answer(self, run: Run, status: int) -> web.Response:
        address = self._address(run)
        headers = {"Location": address["status_url"]} if address and status == 202 else {}
        text = self._encoded(outcomes.describe(run) | address)
        headers["Cache-Control"] = "no-store"
        return web.json_response(text=text, status=status, headers=headers)

    def _address(self, run: Run) -> dict[str, str]:
        has_one = (trigger := self._triggers.get(run.workflow)) and trigger.token
        return {"status_url": f"/runs/{run.workflow}/{run.id}"} if has_one else {}

    def _encoded(self, data: Any) -> str:
        return self._config.redact(json.encode(data).decode())


def _as_id(value: object) -> object:
    """So that 42 and "42" are the same."""
    return str(value) if type(value) is int else value


async def _body(request: web.Request, most_kb: int) -> bytes:
    body, too_long = bytearray(), Refused(413, f"The payload is over {most_kb} KB.")
    if (request.content_length or 0) > most_kb << 10:
        raise too_long
    try:
        async with asyncio.timeout(_TO_SEND):
            async for chunk in request.content.iter_any():
                body += chunk
                if len(body) > most_kb << 10:
                    raise too_long
    except (TimeoutError, ConnectionError, web.RequestPayloadError):
        raise Refused(400, "The payload did not arrive whole.") from None
    return bytes(body)


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refused as error:
        status, text = error.status, str(error)
    except payloads.BadPayload as error:
        status, text = 400, f"Refused: {error}."
    except runs.KeyReused:
        status, text = 422, "This idempotency key was used with another payload."
    except runs.Full:
        status, text = 429, "Too many runs are waiting. Try again later."
    except StoreError as error:
        log.error("The database failed: %s", error)
        status, text = 503, "The database cannot be used just now. Try again later."
    except web.HTTPException as error:
        status, text = error.status, error.reason
    except Exception:
        log.exception("A workflow's request failed")
        status, text = 500, "A fault in the gateway. Its log has the details."
    headers = {"Retry-After": "10"} if status in (429, 503) else {}
    return web.json_response({"error": text}, status=status, headers=headers)
