"""`/health`. It needs no token, so it holds states and counts, and no error's words."""

import asyncio
import shutil
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Literal, NamedTuple

from aiohttp import web
from msgspec import Struct, json

from channels.protocol import Composite
from gateway.app import Gateway
from gateway.kits.mcp import Mcp
from gateway.kits.memory import Memory
from gateway.server import Handler
from gateway.store import watching
from gateway.store.database import StoreError
from gateway.store.watching import Census

Status = Literal["ok", "degraded", "down"]

_FULL, _LOW = 16, 500  # MB left
_LATE = 300  # seconds in the outbox
_PATIENCE = 3  # seconds
_FRESH = 0.5  # seconds for which one look serves all who ask


class Component(Struct, frozen=True, omit_defaults=True):
    status: Status
    reason: str = ""
    figures: dict[str, int] = {}


class Report(Struct, frozen=True):
    status: Status
    components: dict[str, Component]


class Look(NamedTuple):
    report: Report
    census: Census | None


def handler(gateway: Gateway) -> Handler:
    look = looking(gateway)

    async def serve(request: web.Request) -> web.Response:
        expect(request, "/health")
        found = (await look()).report
        return web.Response(
            body=json.encode(found),
            status=503 if found.status == "down" else 200,
            content_type="application/json",
            headers={"Cache-Control": "no-store"},
        )

    return serve


def expect(request: web.Request, path: str) -> None:
    if request.path.rstrip("/") != path:
        raise web.HTTPNotFound
    if request.method not in ("GET", "HEAD"):
        raise web.HTTPMethodNotAllowed(request.method, ["GET", "HEAD"])


async def report(gateway: Gateway) -> Report:
    return (await _look(gateway)).report


def looking(gateway: Gateway) -> Callable[[], Awaitable[Look]]:
    """However often it is called, the database is seldom asked."""
    task: asyncio.Task[Look] | None = None
    stale_at = 0.0

    async def look() -> Look:
        nonlocal task, stale_at
        if task is None or (task.done() and time.monotonic() > stale_at):
            task, stale_at = asyncio.create_task(_look(gateway)), time.monotonic() + _FRESH
        return await asyncio.shield(task)

    return look


async def _look(gateway: Gateway) -> Look:
    census = None
    try:
        census = await asyncio.wait_for(gateway.shop.database.read(watching.census), _PATIENCE)
        database = _either(gateway.parts()["database"], "failing")
    except StoreError:
        database = Component("down", "failing")
    except TimeoutError:
        database = Component("down", "slow")
    parts = {"database": database, "disk": await _disk(gateway)}
    if census:
        parts["outbox"] = _outbox(census)
    parts |= {**dict(_channels(gateway)), **dict(_services(gateway))}
    troubles = gateway.shop.node.troubles()
    parts |= {name: _either(not why, why) for name, why in troubles.items()}
    parts["configuration"] = (
        Component("degraded", "invalid") if gateway.config_problem else Component("ok")
    )
    status: Status = "ok" if all(part.status == "ok" for part in parts.values()) else "degraded"
    connected = any(link.works for link in gateway.links.values())
    if troubles.get("node") or not connected or "down" in (database.status, parts["disk"].status):
        status = "down"
    return Look(Report(status, parts), census)


def _either(works: bool, reason: str) -> Component:
    return Component("ok") if works else Component("down", reason)


async def _disk(gateway: Gateway) -> Component:
    try:
        async with asyncio.timeout(_PATIENCE):
            free = (await asyncio.to_thread(shutil.disk_usage, gateway.shop.home.path)).free >> 20
    except OSError:
        return Component("down", "unreadable")
    figures = {"free_mb": free}
    if free < _FULL:
        return Component("down", "full", figures)
    return Component("degraded", "low", figures) if free < _LOW else Component("ok", "", figures)


def _outbox(census: Census) -> Component:
    reason = "backlog" if census.oldest > _LATE else "dead_letters" if census.outbox["dead"] else ""
    figures = census.outbox | {"oldest_seconds": round(census.oldest)}
    return Component("degraded" if reason else "ok", reason, figures)


def _channels(gateway: Gateway) -> Iterator[tuple[str, Component]]:
    for name, link in gateway.links.items():
        figures = {"for_seconds": round(time.time() - link.since)}
        yield f"channel {name}", Component("ok" if link.works else "down", link.trouble, figures)
        if isinstance(link.channel, Composite):
            for part, works in link.channel.parts.items():
                yield part, _either(works, "unreachable")


def _services(gateway: Gateway) -> Iterator[tuple[str, Component]]:
    shop, observer = gateway.shop, gateway.observer
    for provider in shop.config.providers:
        last = observer.last_calls.get(provider.id)
        state = _either(last == "ok", last) if last else Component("ok", "unused")
        yield f"provider {provider.id}", state
    for kit in shop.kits:
        if isinstance(kit, Memory):
            yield (
                "embeddings",
                Component("down" if kit.embedding == "failed" else "ok", kit.embedding),
            )
        elif isinstance(kit, Mcp):
            for name, up in kit.connected.items():
                state = Component("ok", "on_demand") if up is None else _either(up, "unreachable")
                yield f"mcp {name}", state
    for name, tracer in observer.tracers.items():
        yield f"traces {name}", _either(not tracer.trouble, "unreachable")
