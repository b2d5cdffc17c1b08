"""How far each channel has been read, and so what a new session must fetch from history.

A new session opens a gap. No cursor passes it: a channel's own moves only once that channel has
been read, and the mark that covers all channels only once they all have.
"""

import time

from discord.utils import DISCORD_EPOCH

from channels.protocol import Note, Notes
from channels.recent import Recent, newest

_SECOND = 1000 << 22  # in ids, which count time
_DISORDER = 60 * _SECOND  # events of different channels do not come strictly in order
_SERVER_HISTORY = 2 * 86400  # seconds; a busy channel takes a call for each 100 messages


def id_at(seconds: float) -> int:
    return max(0, int(seconds * 1000) - DISCORD_EPOCH) << 22


class Cursors:
    def __init__(self, notes: Notes, prefix: str) -> None:
        self._notes = notes
        self._prefix = f"{prefix}cursor:"
        self.forget()

    def forget(self) -> None:
        self._last = Recent[str, int]()  # the last message that was taken, by channel
        self._mark = 0  # everything before this has been seen, in every channel
        self._newest = 0

    async def load(self) -> bool:
        """Return whether the bot has been connected before."""
        self._mark = max(self._mark, await self._stored("all"))
        if self._mark:
            return True
        await self._notes.put(Note(f"{self._prefix}all", str(now := id_at(time.time()))))
        self._mark = now
        return False

    async def _stored(self, name: str) -> int:
        return int(await self._notes.get(self._prefix + name) or 0)

    async def liveliest(self) -> list[str]:
        return await newest(self._notes, self._prefix, int)

    async def recall(self, channel: str) -> None:
        """Before its history is read."""
        if stored := await self._stored(channel):
            self._last[channel] = max(stored, self._last.get(channel, 0))

    def after(self, channel: str, in_server: bool) -> int:
        """It may be too early, unless the channel has just been recalled."""
        last = self._last.get(channel, 0)
        if in_server:  # most of what is said there is not for the bot, and moves only the mark
            return max(last, self._mark, id_at(time.time() - _SERVER_HISTORY))
        return last or self._mark

    def saw(self, message: str) -> None:
        """On the socket. History can be ahead of a link that has died unnoticed."""
        self._newest = max(self._newest, int(message))

    def took(self, channel: str, message: str, in_server: bool) -> list[Note]:
        if int(message) <= self._last.get(channel, 0):
            return []
        self._last[channel] = int(message)
        # Every thread has a cursor, and one that is older than the history read is of no use.
        seconds = _SERVER_HISTORY if in_server else None
        return [Note(self._prefix + channel, message, seconds=seconds)]

    def advance(self) -> list[Note]:
        """For when no gap is open. It costs a write a minute at most."""
        if self._newest - self._mark < 2 * _DISORDER:
            return []
        self._mark = self._newest - _DISORDER
        return [Note(f"{self._prefix}all", str(self._mark))]
