"""One configured server, and the sessions that it takes to serve everyone."""

import asyncio
import contextlib
import functools
import gc
import importlib
import logging
import time
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any

from runtime.mcp.calls import Call, NotSent
from runtime.mcp.routes import Route
from runtime.tools.tool import OutcomeUnknown, ToolError, in_thread

if TYPE_CHECKING:
    from runtime.mcp.session import Session

log = logging.getLogger(__name__)

_IDLE = 600  # seconds, after which any session but the standing one ends
_LONGEST_PAUSE = 300


class Unavailable(ToolError):
    def __init__(self, server: str, why: str) -> None:
        # The cause may name the operator's files and hosts, so it goes to the log alone.
        super().__init__(f"The server {server} is unavailable. The operator's log says why.")
        self.why = why


@functools.cache
def _load_sdk() -> None:
    importlib.import_module("jsonschema")
    importlib.import_module("runtime.mcp.session")
    gc.freeze()  # or every full collection would walk the SDK's models


class Server:
    def __init__(self, name: str, forms: bool, seconds: float, most: int) -> None:
        self.name = name
        self._forms, self._seconds, self._most = forms, seconds, most
        self._sessions: set[Session] = set()  # until their processes are gone
        self._first: dict[Hashable, Session] = {}  # of each place; it lists the tools
        self._standing: Session | None = None
        self._loaded = False

    @property
    def connected(self) -> bool:
        """Of one that `keep` holds open."""
        return bool(self._standing and not self._standing.ended.is_set())

    async def keep(self, route: Route) -> None:
        """Hold a session open, for ever. A call does not wait for the pause to be over."""
        pause = 1.0
        while True:
            began = time.monotonic()
            with contextlib.suppress(ToolError):
                session = self._standing = await self.connect(route)
                log.info("MCP server %s: %d tools", self.name, len(route.catalogue.tools or ()))
                await session.ended.wait()
                if not session.why:
                    pause = 1
            pause = 1 if time.monotonic() - began > _LONGEST_PAUSE else pause
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def prepare(self) -> None:
        if not self._loaded:
            await in_thread(_load_sdk)
            self._loaded = True

    async def connect(self, route: Route) -> "Session":
        await self.prepare()
        session = self._first.get(route.place)
        if session is None or session.ended.is_set():
            session = self._first[route.place] = self._open(route, lists=True)
        return await self._ready(session)

    def call(
        self, route: Route, who: Hashable, origin: Hashable, tool: str, arguments: dict[str, Any]
    ) -> Call:
        """Only calls with the same `who` can ever see each other's forms."""
        return Call(tool, arguments, origin, functools.partial(self._make, route, who))

    async def _make(self, route: Route, who: Hashable, call: Call) -> dict[str, Any]:
        for _ in range(2):
            session = await self._session_of(route, who)
            try:
                with self._using(session):
                    return await call.within(self._seconds, session.call(call))
            except TimeoutError:
                session.suspect()
                raise OutcomeUnknown("The server gave no result in time.") from None
            except NotSent as error:
                if call.has_asked:
                    raise OutcomeUnknown("The connection to the server was lost.") from None
                why = str(error)
        raise Unavailable(self.name, why)

    async def _session_of(self, route: Route, who: Hashable) -> "Session":
        def own() -> "Session | None":
            mine = (s for s in self._live() if (s.route.place, s.owner) == (route.place, who))
            return next(mine, None)

        if not own():
            first = await self.connect(route)
            if not first.personal:
                return first
            if first.owner is None and not own():
                first.owner = who
        session = own() or self._open(route, lists=False)
        session.owner = who
        return await self._ready(session)

    def _live(self) -> list["Session"]:
        return [session for session in list(self._sessions) if not session.ended.is_set()]

    def _open(self, route: Route, lists: bool) -> "Session":
        from runtime.mcp.session import Session

        if len(live := self._live()) >= self._most:
            idle = [session for session in live if not session.users]
            if not idle:
                raise ToolError(f"Not run: the server {self.name} is busy. Try again later.")
            min(idle, key=lambda session: (session is self._standing, session.used)).end()
        session = Session(route, self._forms, lists, self._seconds)
        self._sessions.add(session)
        session.task.add_done_callback(lambda _: self._forget(session))
        self._expire(session)
        return session

    async def _ready(self, session: "Session") -> "Session":
        with self._using(session):
            await session.settled.wait()
        if session.ended.is_set():
            raise Unavailable(self.name, session.why)
        return session

    @contextlib.contextmanager
    def _using(self, session: "Session") -> Iterator[None]:
        session.users += 1
        try:
            yield
        finally:
            session.users -= 1
            session.used = time.monotonic()

    def _expire(self, session: "Session") -> None:
        idle = time.monotonic() - session.used
        if idle > _IDLE and not session.users and session is not self._standing:
            session.end()
        elif not session.ended.is_set():
            asyncio.get_running_loop().call_later(60, self._expire, session)

    def _forget(self, session: "Session") -> None:
        self._sessions.discard(session)
        if self._first.get(session.route.place) is session:
            del self._first[session.route.place]
        if session.why:
            log.warning("MCP server %s: %s", self.name, session.why)

    def left_by(self, matches: Callable[[Any], bool]) -> list["Session"]:
        """Those in a place of their own whose latest call came from such an origin."""
        return [s for s in self._live() if s.route.place and s.last and matches(s.last)]

    async def close(self, matches: Callable[[Route], bool] = lambda route: True) -> None:
        sessions = [session for session in self._sessions if matches(session.route)]
        for session in sessions:
            session.end()
        if sessions:
            await asyncio.wait([session.task for session in sessions], timeout=4)
