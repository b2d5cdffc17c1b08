"""Each node's part in `/forget`. No folder is removed until every node has done it."""

import asyncio
import logging
from typing import TYPE_CHECKING

from gateway.store import erasures, leases
from gateway.store.database import Scope, Signal, StoreError

if TYPE_CHECKING:
    from gateway.app import Gateway
    from gateway.cluster.member import Member

log = logging.getLogger(__name__)

_PAGE = 1000


async def let_go(node: "Member", gateway: "Gateway", news: asyncio.Event) -> None:
    """Of each peer that is being erased. It goes by the database, since a signal may be lost."""
    shop, known_as, done = gateway.shop, node.id, 0
    while await news.wait():
        news.clear()
        try:
            if known_as != (now := node.id):  # while it was dismissed, nobody waited for it
                await _drop_erased(node, gateway)
                known_as, done = now, 0
            pending = await shop.database.read(erasures.pending)
            if fresh := [each for each in pending if each.has_files and each.id > done]:
                await _drop_erased(node, gateway)
                kits = (*shop.kits, *shop.retiring)
                await asyncio.gather(*(kit.release(e.peer_id) for e in fresh for kit in kits))
                await shop.database.within(Scope(), leases.set_let_go, fresh[-1].id)
                done = fresh[-1].id
            if any(each.told_at is None for each in pending):  # the node that began may be dead
                node.on_signal(Signal(erasures.BEGUN, 0))
        except (StoreError, OSError) as error:
            log.debug("Erasures were not looked for: %s", error)


async def _drop_erased(node: "Member", gateway: "Gateway") -> None:
    crews = gateway.sessions.workers, gateway.lulls.workers
    held = list({*gateway.sessions.cached, *(key for crew in crews for key in crew.tasks)})
    for start in range(0, len(held), _PAGE):
        gone = await gateway.shop.database.read(erasures.erased_among, held[start : start + _PAGE])
        for conversation_id in gone:
            node.on_signal(Signal("erased", conversation_id))
        if tasks := [crew.tasks[key] for crew in crews for key in gone if key in crew.tasks]:
            await asyncio.wait(tasks)
