"""Typing and live text while a turn runs. Both are paced, and dropped when in the way."""

import asyncio
import contextlib
import logging
import math
import random
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping
from dataclasses import replace
from typing import Any

from channels.errors import ChannelError, MessageGone, RateLimited
from channels.markdown.parse import Growing
from channels.markdown.partial import preview, settled
from channels.outgoing import Attempt, Outgoing
from channels.protocol import Channel, Drafting, Editable, LastingTyping, Streaming, Typing
from gateway.delivery.lanes import Lanes
from gateway.delivery.parts import fit_markdown
from gateway.kits.kit import Shop
from gateway.store import outbox, tickets
from gateway.store.chats import ChatRow
from gateway.store.database import Scope, StoreError
from gateway.store.turns import Turn

log = logging.getLogger(__name__)

_TICK = 0.25  # seconds; a reply that is done sooner needs no preview
_PATIENCE = 2  # an answer waits behind a draft for at most this long
_REFRESH = 20  # drafts fade
_TAIL = 3000  # characters


class Previews:
    def __init__(self, shop: Shop, channels: Mapping[str, Channel], lanes: Lanes) -> None:
        self.database = shop.database
        self.redact = shop.config.redact
        self.node = shop.node
        self.channels = channels  # as a reload leaves them
        self._lanes = lanes
        self._free_at = defaultdict[str, float](float)  # by channel
        self._booked = defaultdict[str, deque[float]](deque)  # by channel: when calls may go
        self._shown_at: dict[tuple[str, str], float] = {}  # by chat, which its threads share

    @contextlib.contextmanager
    def following(self, chat: ChatRow, turn: Turn) -> Iterator["Preview"]:
        following = Preview(self, self.channels[chat.channel], chat, turn)
        try:
            yield following
        finally:
            following.close()

    def may_call(self, chat: ChatRow, per_second: float) -> bool:
        """Whether a call can go now. Saying yes uses up a share of the channel's rate."""
        now, lanes = time.monotonic(), self._lanes
        if chat.id in lanes.workers.tasks or chat.id in lanes.previews or not self.node.is_sure:
            return False
        if lanes.paces[chat.channel].is_slow(chat.address):  # answers need all that there is
            return False
        if now < max(self._free_at[chat.channel], lanes.limited_until[chat.channel]):
            return False
        if (booked := self._booked[chat.channel]) and now < booked[0]:
            return False
        self._free_at[chat.channel] = max(self._free_at[chat.channel], now - 1) + 1 / per_second
        return True

    async def our_turn(self, chat: ChatRow, per_second: float) -> bool:
        """After `may_call`. If other nodes have used the rate up, a later call is booked."""
        booked, now = self._booked[chat.channel], time.monotonic()
        while booked and booked[0] <= now:
            if booked.popleft() > now - 1:
                return True
        wait = await self.node.reserve(f"previews {chat.channel}", 1 / per_second, math.inf)
        if wait:
            booked.append(time.monotonic() + wait)
        return not wait

    def text_is_due(self, chat: ChatRow, every: float) -> bool:
        return time.monotonic() - self._shown_at.get((chat.channel, chat.address), -every) >= every

    def showed_text(self, chat: ChatRow, then_rest: float = 0) -> None:
        now, key = time.monotonic(), (chat.channel, chat.address)
        self._shown_at.pop(key, None)
        self._shown_at[key] = now + then_rest
        while now - self._shown_at[oldest := next(iter(self._shown_at))] > 60:
            del self._shown_at[oldest]

    def landed(self, chat: ChatRow, as_message: bool = False) -> None:
        """It counts towards the rate that answers can expect."""
        self._lanes.paces[chat.channel].took(chat.address if as_message else "")

    def launch(self, chat: ChatRow, call: Coroutine[Any, Any, None]) -> None:
        task = self._lanes.previews[chat.id] = asyncio.create_task(self._quietly(chat, call))
        task.add_done_callback(lambda _: self._lanes.previews.pop(chat.id))

    def tidy(self, chat: ChatRow, call: Callable[[], Awaitable[None]]) -> None:
        """After the preview that is in flight, and without holding up the answer."""
        before = self._lanes.previews.get(chat.id)

        async def afterwards() -> None:
            if before:
                await asyncio.wait([before])
            await call()

        self._lanes.tidying.add(task := asyncio.create_task(self._quietly(chat, afterwards())))
        task.add_done_callback(self._lanes.tidying.discard)

    async def _quietly(self, chat: ChatRow, call: Coroutine[Any, Any, None]) -> None:
        try:
            await call
        except RateLimited as error:
            self._lanes.hold_previews(chat, error)
            if error.everywhere:
                self.showed_text(chat, then_rest=error.seconds)
        except (ChannelError, StoreError, TimeoutError) as error:
            log.debug("A preview was dropped: %r", error)


class Preview:
    """Looks at one turn's text on a timer, so a token costs nothing when it arrives."""

    def __init__(self, previews: Previews, channel: Channel, chat: ChatRow, turn: Turn) -> None:
        self._previews = previews
        self._channel = self._typed_on = channel
        self._chat = chat
        self._turn = turn
        self._can = channel.capabilities(chat.on_platform)
        self._source: Callable[[], str] | None = None
        self._filled: Callable[[], str] | None = None  # a source whose stream can show no more
        self._parse = Growing().parse
        self._text = ""
        self._text_at = self._typing_at = -float("inf")
        self._timer = self._wind()

    def watch(self, source: Callable[[], str]) -> None:
        self._source = source

    def settle(self) -> None:
        """The text so far is about to be sent for real."""
        self._source, self._text = None, ""

    def close(self) -> None:
        self._timer.cancel()
        typed, channel = self._typing_at > -float("inf"), self._typed_on
        if not ((typed or self._turn.tries > 1) and isinstance(channel, LastingTyping)):
            return
        chat, about = self._chat.on_platform, self._turn.reply_to

        async def clear() -> None:
            if not typed and isinstance(channel, Typing):  # to take over a dead process's sign
                await channel.typing(chat, about)
            await channel.done_typing(chat, about)

        self._previews.tidy(self._chat, clear)

    def _wind(self) -> asyncio.TimerHandle:
        # Jittered, so that turns which began together take turns at the channel's rate.
        delay = min(_TICK, self._can.preview_every) * random.uniform(0.8, 1.2)
        return asyncio.get_running_loop().call_later(delay, self._tick)

    def _tick(self) -> None:
        self._timer = self._wind()
        previews, chat, can, now = self._previews, self._chat, self._can, time.monotonic()
        if (channel := previews.channels.get(chat.channel)) is None:
            return
        if channel is not self._channel:
            self._channel = channel
            self._can = can = channel.capabilities(chat.on_platform)
        due = can.previews and previews.text_is_due(chat, can.preview_every)
        source = None if self._source is self._filled else self._source
        text = source().strip() if source and due else ""
        fading = can.previews == "drafts" and now - self._text_at > _REFRESH
        if text and (text != self._text or fading):
            if previews.may_call(chat, can.previews_per_second):
                self._text, self._text_at = text, now
                previews.showed_text(chat)
                previews.launch(chat, self._show(text, source))
        elif (
            can.typing_every
            and now - max(self._typing_at, self._text_at) > can.typing_every
            and previews.may_call(chat, can.previews_per_second)
        ):
            self._typing_at, self._typed_on = now, channel
            previews.launch(chat, self._type())

    async def _type(self) -> None:
        assert isinstance(self._channel, Typing)
        if not await self._previews.our_turn(self._chat, self._can.previews_per_second):
            self._typing_at -= self._can.typing_every or 0  # so it is due again
            return
        async with asyncio.timeout(_PATIENCE):
            await self._channel.typing(self._chat.on_platform, self._turn.reply_to)
        self._previews.landed(self._chat)

    async def _show(self, text: str, source: Callable[[], str] | None) -> None:
        if not await self._previews.our_turn(self._chat, self._can.previews_per_second):
            self._text = ""  # so it is due again
            return
        can, text = self._can, self._previews.redact(text)
        if (
            can.previews == "streams"
        ):  # it becomes the answer's first message, so it shows the start
            dialects = can.dialects[:1]
            start = settled(text[: dialects[0].max_chars])
            parts = await fit_markdown(start, dialects, self._parse)
            is_full, parts = len(parts) > 1 or len(text) > dialects[0].max_chars, parts[:1]
        else:
            # The plainest dialect that has formatting: rich drafts garble some scripts.
            dialects, cursor = can.dialects[-2:], " …" * (can.previews == "edits")
            tail = min(_TAIL, dialects[0].max_chars * 3 // 4)
            parts = await fit_markdown(preview(text, tail) + cursor, dialects, self._parse)
            is_full, parts = False, parts[-1:]
        for part in parts:
            dialect = next(dialect for dialect in dialects if dialect.name == part.dialect)
            message = Outgoing(part.blocks, dialect)
            if can.previews == "drafts":
                await self._draft(message)
            elif await self._keep(message) and is_full:
                self._filled = source

    async def _draft(self, message: Outgoing) -> None:
        assert isinstance(self._channel, Drafting)
        async with asyncio.timeout(_PATIENCE):
            await self._channel.draft(
                self._chat.on_platform, self._turn.id % (2**31 - 1) + 1, message
            )
        self._previews.landed(self._chat)

    async def _keep(self, message: Outgoing) -> bool:
        """Whether it shows. Its id is stored, so the answer replaces it even after a restart."""
        channel, chat, turn, database = (
            self._channel,
            self._chat,
            self._turn,
            self._previews.database,
        )
        message = replace(message, reply_to=turn.reply_to if chat.is_group else None)
        before = await database.read(outbox.slot, chat.id, turn.slot)
        if self._can.tickets and not before:
            if not (stub := await database.within(Scope(chat.id), tickets.take, chat.id, keep=1)):
                return False
            message = replace(message, attempt=Attempt(stub=stub))
        if not self._previews.node.is_sure:  # after those waits, another may have answered
            return False
        after = before
        try:
            if self._can.previews == "streams" and isinstance(channel, Streaming):
                after = await channel.stream(chat.on_platform, before, message)
            elif before and isinstance(channel, Editable):
                await channel.edit(chat.on_platform, before, message)
            else:
                after = await channel.send(chat.on_platform, message)
            self._previews.landed(chat, as_message=True)
        except MessageGone:
            after = None
        if after != before:
            await database.within(Scope(chat.id), outbox.set_slot, chat.id, turn.slot, after)
        return after is not None
