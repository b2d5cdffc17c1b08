"""Reads from history what was said while the link was down. Slack repeats it for minutes only.

One cursor says up to when everything has been stored. Each scan starts well before the link was
lost, and the inbox drops what it already holds.
"""

import asyncio
import io
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from weakref import WeakValueDictionary

from channels.errors import BadCredentials, ChannelError, RateLimited, Unavailable
from channels.patience import patiently
from channels.protocol import Note, Notes
from channels.recent import each_note
from channels.slack.api import Api
from channels.slack.reading import THREADS, Heard, Reader

log = logging.getLogger(__name__)

Place = tuple[str, str]  # a channel, and a thread in it or ""

_CURSOR = "heard until"
_MARGIN = 360  # seconds; for events still to be repeated, a link found dead late, and clock skew
_FURTHEST = 2 * 86400  # the inbox would not know a repeat from much further back
_OPENERS = 86400  # history lists no replies, so this much more is read for threads that have some
_PATIENCE = 1.5  # seconds, of the three that Slack waits for an acknowledgement
# Seconds between chats once Slack has refused one. Of its 50 reads a minute, that leaves some for
# threads' openers, sends in doubt and chats where someone writes.
_PACE = 1.5
_SAVE_EVERY = 60  # seconds; a dead link is noticed well within this
_AT_HAND = 500  # places that wait unpacked
_EVERYWHERE: Place = ("", "")


class CatchUp:
    def __init__(
        self,
        api: Api,
        notes: Notes,
        reader: Reader,
        accept: Callable[[Sequence[Heard]], Awaitable[object]],
    ) -> None:
        self._api = api
        self._notes = notes
        self._reader = reader
        self._accept = accept
        self._since = 0.0
        self._waiting: deque[Place] = deque()
        # The rest, a line each. Slack's list cannot be read as they are needed: its pages expire.
        self._packed = io.BytesIO()
        # Only places where something was said, and only while a scan lasts.
        self._done: set[Place] = set()
        self._hurried: set[Place] = set()
        self._turns = WeakValueDictionary[Place, asyncio.Lock]()

    async def prepare(self) -> None:
        """Before connecting. A bot's first start has no past to catch up with."""
        if cursor := await self._notes.get(_CURSOR):
            self._since = max(float(cursor), time.time() - _FURTHEST)
            self._waiting.append(_EVERYWHERE)
        else:
            self._since = time.time()
            await self._notes.put(Note(_CURSOR, str(self._since)))

    async def run(self) -> None:
        """Scan, and only then keep the cursor moving."""
        while True:
            await self._scan_waiting()
            # Read before the wait: a machine that slept wakes with a link that only looks alive.
            heard_until = max(self._since, time.time() - _MARGIN)
            await asyncio.sleep(_SAVE_EVERY)
            await self._notes.put(Note(_CURSOR, str(heard_until)))

    async def make_way_for(self, place: Place) -> None:
        """Store first what a new message follows. Callers return in the order that they came."""
        if not (self._waiting or place in self._turns):
            return
        async with self._turns.setdefault(place, asyncio.Lock()):
            if self._waiting and place not in self._hurried:
                self._hurried.add(place)
                try:
                    async with asyncio.timeout(_PATIENCE):
                        await self._scan(place)
                except (ChannelError, TimeoutError):
                    self._waiting.appendleft(place)

    async def _scan_waiting(self) -> None:
        pace = 0.0

        async def scan_first() -> float:
            """Return how long to pause. A place that cannot be read just now goes to the back."""
            nonlocal pace
            place = self._waiting[0]
            pause = 0 if place in self._done else pace
            try:
                await (self._list() if place == _EVERYWHERE else self._scan(place))
            except (RateLimited, Unavailable) as error:
                self._waiting.remove(place)
                self._waiting.append(place)
                pace = _PACE if isinstance(error, RateLimited) else pace
                raise
            except BadCredentials:
                raise
            except ChannelError as error:
                log.info("Could not catch up with %s: %s", place[0] or "Slack", error)
            self._waiting.remove(place)
            self._unpack()
            return pause

        while self._waiting:
            pause = await patiently(scan_first)
            await asyncio.sleep(pause or 0)
        if not self._turns:  # or one that is being hurried may yet add to the scan
            self._done, self._hurried, self._packed = set(), set(), io.BytesIO()

    def _unpack(self) -> None:
        while len(self._waiting) < _AT_HAND and (line := self._packed.readline()):
            channel, _, thread = line.decode().strip().partition(":")
            self._waiting.append((channel, thread))

    async def _list(self) -> None:
        kinds = "im,mpim,private_channel,public_channel"
        chats = self._api.listed(
            "users.conversations", "channels", types=kinds, exclude_archived=True
        )
        packed = io.BytesIO()
        async for chat in chats:
            packed.write(f"{chat['id']}\n".encode())
        async for key, _ in each_note(self._notes, THREADS):
            packed.write(f"{key}\n".encode())
        packed.seek(0)
        self._packed = packed

    async def _scan(self, place: Place) -> None:
        if place in self._done:
            return
        channel, thread = place
        found = await self._api.history(channel, thread, self._since - (0 if thread else _OPENERS))
        missed = [raw for raw in found if float(raw["ts"]) > self._since]
        missed.sort(key=lambda raw: str(raw["ts"]))
        await self._accept([each for raw in missed if (each := self._reader.message(channel, raw))])
        if found or place in self._hurried:
            self._done.add(place)
        for raw in () if thread else found:
            if float(raw.get("latest_reply", 0)) > self._since:
                self._waiting.append((channel, raw["ts"]))
            elif raw.get("reply_count"):
                self._done.add((channel, raw["ts"]))
