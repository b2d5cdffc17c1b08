"""Redis Streams, read and written. An entry is acknowledged once its run is stored."""

import hashlib
from collections.abc import Callable
from typing import Any

from msgspec import json
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError, ResponseError

from channels.errors import Unavailable
from gateway.automation.workflows import payloads, places, runs, template
from gateway.automation.workflows.watching import Watchers
from gateway.config.workflow_triggers import RedisTrigger
from gateway.kits.kit import Shop
from gateway.waiting import nap

# The database drops repeats, so all processes can go by one name and share what is pending.
_CONSUMER = "peergate"
_BLOCK = 20  # seconds


def connect(url: str) -> Redis:
    """One try at each command: whoever calls owns the retries."""
    once = Retry(NoBackoff(), 0)
    return Redis.from_url(
        url, protocol=2, retry=once, socket_timeout=_BLOCK + 10, socket_connect_timeout=10
    )


async def append(client: Redis, stream: str, key: str, told: bytes, most: int | None) -> None:
    fields: dict[Any, Any] = {
        name: json.encode(value) if name in ("result", "payload") else template.as_text(value)
        for name, value in json.decode(told).items()
    }
    try:
        await client.xadd(stream, fields | {"idempotency_key": key}, maxlen=most)
    except (RedisError, OSError) as error:
        raise Unavailable(f"Redis: {error}") from None


async def consume(
    shop: Shop, watchers: Watchers, name: str, trigger: RedisTrigger, working: Callable[[], None]
) -> None:
    try:
        async with connect(trigger.url) as client:
            await _consume(shop, watchers, client, name, trigger, working)
    except (RedisError, OSError) as error:
        raise Unavailable(f"Redis: {error}") from None


async def _consume(
    shop: Shop,
    watchers: Watchers,
    client: Redis,
    name: str,
    trigger: RedisTrigger,
    working: Callable[[], None],
) -> None:
    stream, group = trigger.stream, trigger.group or f"peergate-{name}"
    try:
        start = "$" if trigger.start == "new" else "0"
        await client.xgroup_create(stream, group, start, mkstream=True)
    except ResponseError as error:
        if not str(error).startswith("BUSYGROUP"):
            raise
    working()
    after = "0"  # first what was read before a crash and never acknowledged
    with watchers.watch(runs.CHANGED) as news:
        while True:
            if (room := await shop.database.read(runs.room, shop.config, name)) <= 0:
                await nap(news, min(5, shop.node.look_every))
                continue
            read: Any = await client.xreadgroup(
                group, _CONSUMER, {stream: after}, count=room, block=_BLOCK * 1000
            )
            entries = read[0][1] if read else []
            # A node that has lost its lease may have been handed some since the last look.
            after = "0" if entries or after == ">" else ">"
            if not entries:
                continue
            for entry_id, fields in entries:
                if fields:  # or it has been deleted since it was first read
                    await _accept(shop, name, entry_id.decode(), fields)
            await client.xack(stream, group, *(entry_id for entry_id, _ in entries))


async def _accept(shop: Shop, name: str, entry_id: str, fields: dict[bytes, bytes]) -> None:
    config, flow, scope = shop.config, shop.config.workflows[name], places.scope(name)
    # With its content, since a stream that is made anew may use an id again.
    own = f"{entry_id} {hashlib.sha256(repr(fields).encode()).hexdigest()}"
    key = fields.pop(b"idempotency_key", b"").hex() or own
    try:
        if (
            sum(len(field) + len(value) for field, value in fields.items())
            > flow.max_payload_kb << 10
        ):
            raise payloads.BadPayload(f"the payload is over {flow.max_payload_kb} KB")
        if b"payload" in fields:
            payload = payloads.read(fields[b"payload"])
        else:
            payload = {field.decode(): value.decode() for field, value in fields.items()}
        await shop.database.within(scope, runs.trigger, config, name, runs.pack(flow, payload), key)
        return
    except UnicodeDecodeError:
        cause = "it is not UTF-8"
    except payloads.BadPayload as error:
        cause = str(error)
    except runs.KeyReused:
        cause = "its idempotency key was used with another payload"
    await shop.database.within(scope, runs.refuse, config, name, own, f"entry {entry_id}: {cause}")
