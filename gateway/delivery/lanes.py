"""Empties the outbox: each chat in order, chats side by side. All retries happen here."""

import asyncio
import contextlib
import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping

from msgspec import json

from channels import errors
from channels.catalogue import voice
from channels.protocol import Channel
from gateway.delivery import quota
from gateway.delivery.courier import Courier
from gateway.delivery.pace import NotYet, Pace
from gateway.kits.kit import Shop
from gateway.link import Link
from gateway.observing.events import Dead, Delivered
from gateway.observing.feed import current_turn
from gateway.router import move_group
from gateway.store import leases, outbox
from gateway.store.chats import ChatRow
from gateway.store.database import Fenced, Scope, Signal, StoreError, Tx
from gateway.store.outbox import Mail, Post
from gateway.waiting import backoff
from gateway.workers import Workers

log = logging.getLogger(__name__)

_AT_ONCE = 64  # sends in flight on one channel
_MAX_FAILURES = 100  # while the channel is otherwise up: about an hour and a half
ALERT = "alert"  # the slot of an alert to an owner
_decode = json.Decoder(Post).decode


class Lanes:
    def __init__(self, shop: Shop, links: Mapping[str, Link]) -> None:
        """`links` may change while it runs."""
        self._shop = shop
        self._database = shop.database
        self._home = shop.home
        self._links = links
        self._sends = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(_AT_ONCE))
        self._doubted_until = time.time()  # another process may have been sending what is older
        self._resting: set[int] = set()
        self.paces = defaultdict[str, Pace](Pace)  # by channel
        self.limited_until = defaultdict[str, float](float)  # by channel, on the monotonic clock
        self.previews: dict[int, asyncio.Task[None]] = {}  # in flight, by chat
        self.tidying: set[asyncio.Task[None]] = set()  # typing signs on their way out
        self.workers = Workers(self._drain)

    @property
    def is_sending(self) -> bool:
        return not self._resting.issuperset(self.workers.tasks)

    async def close(self, grace: float) -> None:
        """Let sends that are in flight finish, so that none is repeated at the next start."""
        self.workers.closing = True
        for chat_id in self._resting:
            self.workers.cancel(chat_id)
        await self.workers.close(grace)
        if unfinished := [*self.previews.values(), *self.tidying]:
            await asyncio.wait(unfinished, timeout=1)

    async def sends_ended(self) -> None:
        """Wait for those that are in flight now, previews included."""
        if unfinished := [*self.previews.values(), *self.tidying]:
            await asyncio.wait(unfinished)
        for chat_id, task in list(self.workers.tasks.items()):
            while not task.done() and chat_id not in self._resting:
                await asyncio.wait([task], timeout=0.1)

    def hold_previews(self, chat: ChatRow, error: errors.RateLimited) -> None:
        """On the whole channel, unless the limit is likely to be this chat's own."""
        if error.everywhere and not self.paces[chat.channel].is_busy(chat.address):
            self.limited_until[chat.channel] = time.monotonic() + error.seconds
            self._shop.node.hold_back(f"previews {chat.channel}", error.seconds)

    async def _drain(self, chat_id: int) -> None:
        if preview := self.previews.get(chat_id):  # or it could land on top of the answer
            await asyncio.wait([preview])
        failures = refusals = strikes = 0
        scope, has_waited = Scope(chat_id), False
        mail = await self._database.within(scope, self._first, chat_id)
        while mail and mail.chat.channel in self._links and not self.workers.closing:
            link = self._links[mail.chat.channel]
            post = _decode(self._shop.config.redact(mail.body))
            current_turn.set(post.turn or None)
            pace, its_turn, has_waited = self.paces[mail.chat.channel], has_waited, False
            try:
                following = await self._try(link.channel, mail, post, failures, its_turn)
            except NotYet:  # it waits here, where it holds no place and can be cancelled
                with self._at_rest(chat_id):
                    await pace.turn(mail.chat.address)
                has_waited = True
            except errors.RateLimited as error:
                self.hold_previews(mail.chat, error)
                if error.everywhere:
                    pace.refused(mail.chat.address, error.seconds)
                await self._rest(chat_id, error.seconds)
            except errors.WindowClosed as error:
                refusals += 1
                # Some platforms say the same for a passing rate limit.
                stub = await self._database.read(outbox.stub, mail)
                if stub and refusals <= 2:
                    await self._rest(chat_id, refusals)
                elif not await self._database.within(scope, quota.refused, mail):
                    await self._bury(mail, post, error)
            except errors.ChatMoved as error:
                await self._database.run(
                    move_group, mail.chat.channel, mail.chat.address, error.new_id
                )
            except (errors.Unavailable, errors.BadCredentials) as error:
                failures += 1
                strikes += link.works
                if strikes > _MAX_FAILURES:
                    await self._bury(mail, post, error)
                else:
                    log.warning("A send on %s failed, and will be retried: %s", link.name, error)
                    await self._rest(chat_id, backoff(failures, 0.25, 60))
            except errors.ChannelError as error:
                await self._bury(mail, post, error)
            except StoreError:
                raise
            except Exception as error:  # one post must not block its chat for ever
                log.exception("Could not deliver outbox row %s", mail.id)
                await self._bury(mail, post, error)
            else:
                mail, failures, refusals, strikes = following, 0, 0, 0
                continue
            before, mail = mail, await self._database.read(outbox.next_for, chat_id)
            if mail and (mail.id, mail.parts_sent) != (before.id, before.parts_sent):
                refusals = strikes = 0

    def _first(self, tx: Tx, chat_id: int) -> Mail | None:
        mail = outbox.next_for(tx, chat_id)
        if mail is None or not (lease := leases.take_chat(tx, mail.chat, Signal("mail", chat_id))):
            return None
        self._doubted_until = max(self._doubted_until, lease.doubted_until)
        return mail

    async def _try(
        self, channel: Channel, mail: Mail, post: Post, failures: int, its_turn: bool
    ) -> Mail | None:
        """Deliver, and return the chat's next row."""
        async with self._sends[mail.chat.channel]:
            if self.workers.closing:
                return None
            pace = self.paces[mail.chat.channel]
            if not its_turn and pace.is_slow(mail.chat.address):
                raise NotYet
            in_doubt = failures > 0 or mail.created_at < self._doubted_until
            courier = Courier(self._shop, channel, mail, in_doubt, pace)
            message_id = await courier.deliver(post)
        while True:
            try:
                following = await self._database.within(
                    Scope(mail.chat.id), _sent, mail, message_id
                )
                break
            except Fenced:
                raise
            except StoreError as error:  # giving up now would send it again and again
                log.error("The database failed: %s", error)
                await self._rest(mail.chat.id, 2)
        if feed := self._shop.feed:
            feed.publish(_delivered(mail, post))
        if post.file and post.file.ref:
            await asyncio.to_thread((self._home.path / post.file.ref).unlink, missing_ok=True)
        return following

    async def _rest(self, chat_id: int, seconds: float) -> None:
        with self._at_rest(chat_id):
            await asyncio.sleep(seconds)

    @contextlib.contextmanager
    def _at_rest(self, chat_id: int) -> Iterator[None]:
        if self.workers.closing:
            raise asyncio.CancelledError
        self._resting.add(chat_id)
        try:
            yield
        finally:
            self._resting.discard(chat_id)

    async def _bury(self, mail: Mail, post: Post, error: Exception) -> None:
        cause = self._shop.config.redact(str(error) or type(error).__name__)
        where, kind = f"{mail.chat.channel}:{mail.chat.address}", type(error).__name__
        # A platform that refuses a message may quote it.
        why = kind if isinstance(error, errors.Rejected) else error
        log.error(
            "Message %s to %s is undeliverable (see `peergate outbox`): %s", mail.id, where, why
        )

        def bury(tx: Tx) -> None:
            outbox.bury(tx, mail, cause)
            if post.file and not isinstance(error, errors.Unreachable):
                notice = voice(post.file.language).line("file.not_sent", name=post.file.name)
                outbox.add(tx, mail.chat.id, Post(blocks=[notice]))

        await self._database.insist(bury)
        chat, turn, alert = mail.chat, post.turn or None, mail.slot == ALERT
        self._shop.feed.publish(Dead(mail.id, turn, chat.id, chat.channel, kind, alert))


def _delivered(mail: Mail, post: Post) -> Delivered:
    return Delivered(
        mail.id,
        post.turn or None,
        mail.chat.id,
        mail.chat.channel,
        "card" if post.card else "file" if post.file else "text",
        max(time.time() - mail.created_at, 0),
    )


def _sent(tx: Tx, mail: Mail, message_id: str | None) -> Mail | None:
    outbox.sent(tx, mail, message_id)
    return outbox.next_for(tx, mail.chat.id)
