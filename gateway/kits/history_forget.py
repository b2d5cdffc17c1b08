"""`/forget`. One transaction cuts a peer off from its past, and the rest goes on after a crash."""

import asyncio
import functools
import logging
import subprocess
import time
from pathlib import Path

from channels.catalogue import voice
from gateway import queueing
from gateway.cards.kinds import Choice, Menu
from gateway.desk import Desk
from gateway.kits.kit import Shop
from gateway.store import cards, chats, erasures, outbox
from gateway.store.chats import ChatRow
from gateway.store.database import Signal, StoreError, Tx
from gateway.store.erasures import Erasure
from gateway.store.outbox import Post
from gateway.workers import Workers

log = logging.getLogger(__name__)

_STRAGGLERS = 0.3  # seconds for a thread that a stopped call left in the middle of a write
_AGAIN = 5  # seconds after a failure, and twice as many after the next
_REST = 20  # times as long as a scrub took, since every chat waits for one


def begin(desk: Desk) -> None:
    tx, seat, peer = desk.tx, desk.seat, desk.seat.peer
    erasures.drop_cards(tx, erasures.cards_of_turns(tx, peer.id))
    for chat in chats.of_peer(tx, peer.id):
        _empty(tx, chat)
        queueing.stop(tx, chat.id, None, seat.voice)
        erasures.drop_traces(
            tx, chat.id, chat.channel, chats.addresses(tx, chat.channel, chat.address)
        )
    for kit in desk.shop.kits:
        kit.erase(tx, peer.id)
    erasures.begin(tx, peer.id, seat.chat.id, seat.language)
    tx.signals.append(Signal("erasing", peer.id))


def _empty(tx: Tx, chat: ChatRow) -> None:
    """Cards stay that ask an owner about somebody else, who would otherwise wait for ever."""
    here = cards.in_chat(tx, chat.id)
    own = {c.face.id for c in here if isinstance(c.face.body, Choice) and not c.subject}
    others = {card.face.id for card in here} - own
    erasures.drop_cards(tx, own)

    def is_unwanted(post: Post) -> bool:
        if post.card and isinstance(body := post.card.body, Menu) and body.command == "forget":
            return False  # the confirmation, which is about to lose its buttons
        return not (post.card and post.card.id in others)

    outbox.drop(tx, chat.id, is_unwanted)


class Eraser:
    """Holds a task only while there is something to erase."""

    def __init__(self, shop: Shop) -> None:
        self._shop, self._database = shop, shop.database
        self._scrub_at = 0.0
        self._stuck: dict[int, float] = {}  # by erasure: when to try its folder again
        self.workers = Workers(self._work)

    async def _work(self, _: int) -> None:
        pause = _AGAIN
        while True:
            try:
                if not await self._step():
                    return
            except (OSError, StoreError) as error:
                log.error("/forget is not finished, and will be tried again: %s", error)
                self._scrub_at, pause = time.monotonic() + pause, min(2 * pause, 3600)
                await asyncio.sleep(_AGAIN)

    async def _step(self) -> bool:
        """False if nothing is left. Files come first, since messages wait for them."""
        if not (pending := await self._database.run(erasures.pending)):
            return False
        now = time.monotonic()
        due = [e for e in pending if e.has_files and self._stuck.get(e.id, 0) <= now]
        await asyncio.gather(*map(self._clear, due))
        purging = await self._database.run(erasures.purge_some)
        if due or purging:
            return True
        pending = [each for each in pending if not each.has_files]
        if (began := time.monotonic()) < self._scrub_at or not pending:
            await asyncio.sleep(0.5)
        else:
            await asyncio.to_thread(self._database.scrub)
            self._scrub_at = time.monotonic() + _REST * (time.monotonic() - began)
            await self._database.run(_finish, pending)
        return True

    async def _clear(self, erasure: Erasure) -> None:
        kits = (*self._shop.kits, *self._shop.retiring)
        await asyncio.gather(*(kit.release(erasure.peer_id) for kit in kits))
        await asyncio.sleep(_STRAGGLERS)
        if erasure not in await self._database.run(erasures.pending):  # another process has done it
            return
        if problem := await asyncio.to_thread(_remove, self._shop.home.peer(erasure.peer_id)):
            log.error("/forget cannot remove a folder, and its chats wait: %s", problem)
            self._stuck[erasure.id] = time.monotonic() + 60
        else:
            await self._database.run(erasures.set_cleared, erasure)


def _finish(tx: Tx, done: list[Erasure]) -> None:
    for erasure in done:
        if erasures.finish(tx, erasure):
            outbox.add(
                tx, erasure.chat_id, Post(blocks=[voice(erasure.language).line("forget.done")])
            )


def _remove(folder: Path) -> str:
    """Return why it could not be. Not `rmtree`: a command can nest folders too deep for that."""
    run = functools.partial(subprocess.run, capture_output=True, text=True, errors="replace")
    if run(["rm", "-rf", folder]).returncode:
        run(["chmod", "-R", "u+rwX", folder])  # or close them to their owner
        if (second := run(["rm", "-rf", folder])).returncode:
            return second.stderr[:500] or str(folder)
    return ""
