"""The gateway socket. discord.py frames it, beats its heart, identifies and resumes.

Its `Client` is left out: that reconnects by itself, stops at one payload that it cannot model, and
dials one address for the whole process.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

import aiohttp
from discord import ConnectionClosed, Intents, utils
from discord.gateway import DiscordWebSocket, ReconnectWebSocket
from yarl import URL

from channels.discord import DiscordSettings
from channels.discord.api import BAD_TOKEN, USER_AGENT, Json
from channels.errors import MISSHAPEN, BadCredentials, RateLimited, Unavailable
from channels.http import Http, reaching
from channels.protocol import Note, Notes

log = logging.getLogger(__name__)

Handlers = Mapping[str, Callable[[Json], None]]

_GREETING = 30  # seconds
# Discord resets a token that starts 1,000 sessions in a day. These allow 820.
_BURST, _SESSION_EVERY = 100, 120
_SESSION_OVER = (4003, 4007, 4009)
_FIXES = {
    4004: BAD_TOKEN,
    4011: "the bot is in too many servers for one connection; use several bots",
    4014: "switch on Message Content Intent on the Bot page of the Developer Portal",
}


class _Session(NamedTuple):
    id: str
    sequence: int | None
    url: URL


class _Connection(DiscordWebSocket):
    """Sets what `DiscordWebSocket.from_client` takes from a `Client`."""

    def __init__(self, socket: Any, token: str, intents: Intents, handlers: Handlers) -> None:
        super().__init__(socket, loop=asyncio.get_running_loop())
        self.token = token
        self.shard_id = self.shard_count = None
        self.call_hooks = lambda *_, **__: asyncio.sleep(0)
        self._connection = cast(
            Any, SimpleNamespace(_activity=None, _status=None, _intents=intents)
        )
        self._discord_parsers = dict(handlers)
        self._initial_identify = True
        self._max_heartbeat_timeout = 3600

    async def greeted(self) -> None:
        while not self._keep_alive:
            await self.poll_event()
        # Each beat is answered, so a link that is silent for longer is dead.
        self._max_heartbeat_timeout = 1.5 * (self._keep_alive.interval or _GREETING)

    async def received_message(self, msg: Any, /) -> None:
        try:
            await super().received_message(msg)
        except MISSHAPEN as error:
            log.warning("A frame from Discord could not be read: %r", error)


class Socket:
    """Remembers its session, so that the next connection is sent what this one missed."""

    def __init__(self, settings: DiscordSettings, http: Http, notes: Notes, prefix: str) -> None:
        self._token = settings.token
        self._url = URL(settings.gateway_url or "wss://gateway.discord.gg")
        self._http = http
        self._notes = notes
        self._key = f"{prefix}identify"
        self._session: _Session | None = None

    @property
    def resumable(self) -> bool:
        return self._session is not None

    def forget(self) -> None:
        self._session = None

    @contextlib.asynccontextmanager
    async def open(self, intents: Intents, handlers: Handlers) -> AsyncIterator[DiscordWebSocket]:
        """Identified or resumed. Each `poll_event` then passes one event to its handler."""
        session = self._session
        spent = None if session else await self._allowance()
        url = session.url if session else self._url
        link = _Connection(await self._dial(url), self._token, intents, handlers)
        link.gateway, code = url, 4000
        if session:
            link.session_id, link.sequence = session.id, session.sequence
        try:
            with reaching():
                await asyncio.wait_for(link.greeted(), _GREETING)
                if spent:
                    await self._notes.put(spent)
                await (link.resume() if session else link.identify())
                yield link
        except ReconnectWebSocket:
            raise Unavailable(f"the socket closed (code {link.socket.close_code})") from None
        except ConnectionClosed as closed:
            if closed.code < 4000:
                raise Unavailable(f"the socket closed (code {closed.code})") from None
            fix = _FIXES.get(closed.code, f"Discord refused the connection (code {closed.code})")
            raise BadCredentials(fix) from None
        except asyncio.CancelledError:
            code, link.session_id = 1000, None  # ends the session, so the bot shows as offline
            raise
        finally:
            self._remember(link)
            await link.close(code)

    async def _dial(self, url: URL) -> Any:
        compression = utils._ActiveDecompressionContext.COMPRESSION_TYPE
        try:
            with reaching():
                return await self._http.session.ws_connect(
                    url.with_query(v=10, encoding="json", compress=compression),
                    headers={"User-Agent": USER_AGENT},
                    timeout=aiohttp.ClientWSTimeout(ws_close=1),
                    max_msg_size=0,
                    autoclose=False,
                )
        except Unavailable:
            if self._session:  # its own host may be gone for good
                self._session = self._session._replace(url=self._url)
            raise

    async def _allowance(self) -> Note:
        """What to store before a new session. On disk, it also holds back a crash loop."""
        now = time.time()
        full_at = max(now, float(await self._notes.get(self._key) or 0))
        # A clock that was set back must not lock the bot out.
        if (wait := full_at - now - (_BURST - 1) * _SESSION_EVERY) > _SESSION_EVERY:
            wait = _SESSION_EVERY
            await self._notes.put(Note(self._key, str(now + _BURST * _SESSION_EVERY)))
        if wait > 0:
            log.warning("Waiting %.0f s: more connections could make Discord reset the token", wait)
            raise RateLimited(wait)
        return Note(self._key, str(full_at + _SESSION_EVERY))

    def _remember(self, link: _Connection) -> None:
        self._session = None
        if link.session_id and link.socket.close_code not in _SESSION_OVER:
            self._session = _Session(link.session_id, link.sequence, self._trusted(link.gateway))

    def _trusted(self, named: URL) -> URL:
        """The token goes to the host that Discord names for resuming only if it is Discord's."""
        ours = (url.scheme == "wss" and _at_discord(url) for url in (named, self._url))
        return named if all(ours) else self._url


def _at_discord(url: URL) -> bool:
    return (url.host or "").endswith(".discord.gg")
