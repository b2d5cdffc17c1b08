"""A configured MCP server: who has it, and where it runs for them."""

import functools
import os
import shutil
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from weakref import WeakValueDictionary

from channels.recent import Recent
from gateway.access import Seat
from gateway.config.mcp import McpServer
from gateway.config.model import Config
from gateway.home import Fatal, Home
from gateway.kits.kit import ChatContext
from gateway.kits.terminal import sandbox_of
from runtime.mcp.catalogue import Catalogue, prefix
from runtime.mcp.routes import Address, Launch, Route, in_sandbox, on_host
from runtime.mcp.server import Server
from runtime.roles import Role
from runtime.workspace import Workspace

_INHERITED = ("HOME", "LANG", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "USER")
_RIGHTS = {"allow", "effect", "effects", "trust_hints"}
_CATALOGUES = 256  # that stay in memory with no session


class Source:
    def __init__(self, home: Home, config: Config, name: str) -> None:
        self.name, self.settings = name, (settings := config.mcp[name])
        self.server = Server(name, settings.forms, settings.timeout, settings.max_sessions)
        self.sandbox = sandbox_of(home, config) if settings.sandbox else None
        self._home, self._redact = home, config.redact
        self._readable = [self._path(folder) for folder in settings.read]
        if any(folder.is_relative_to(home.path / "peers") for folder in self._readable):
            raise Fatal(f"mcp.{name}.read: that would expose a peer's files to the others.")
        # In a sandbox, what a server lists depends on one peer's files, so no other may see it.
        # A session updates the one that it was opened with, so that one is found while it lasts.
        self._catalogues = WeakValueDictionary[int, Catalogue]()
        self._recent, self._finding = Recent[int, Catalogue](_CATALOGUES), threading.Lock()
        self.shared = None if settings.sandbox else self._shared_route()

    def runs_as(self, settings: McpServer) -> bool:
        """Whether they differ in nothing that its process or its connection depends on."""
        return settings.model_dump(exclude=_RIGHTS) == self.settings.model_dump(exclude=_RIGHTS)

    def is_offered(self, seat: Seat, role: Role | None) -> bool:
        """Blocks."""
        selected = role is None or role.mcp is None or self.name in role.mcp
        allowed = selected and seat.is_offered(self.settings.allow)
        return allowed and not (self.sandbox and self.sandbox.problem())

    def catalogue(self, peer: int) -> Catalogue:
        """Blocks, unless it has been asked for lately."""
        if self.shared:
            return self.shared.catalogue
        found = self._catalogues.get(peer) or self._catalogue_in(self._home.peer(peer))
        with self._finding:
            self._recent[peer] = found = self._catalogues.setdefault(peer, found)
        return found

    def route(self, context: ChatContext) -> Route:
        if self.shared:
            return self.shared
        peer, network = context.seat.peer.id, context.seat.profile.network
        launch = self.sandboxed(context.workspace, network)
        # A process keeps the rights that it started with, so other rights take another.
        return Route(launch, self.catalogue(peer), (peer, context.workspace, network))

    def sandboxed(self, workspace: Workspace, network: bool) -> Launch:
        assert self.sandbox
        command, readable = self._confined
        return functools.partial(
            in_sandbox, self.sandbox, command, self.settings.env, readable, workspace, network
        )

    async def release(self, peer: int) -> None:
        """Its own servers end, and what they listed is forgotten."""
        self._recent.discard(peer)
        if catalogue := self._catalogues.pop(peer, None):
            await self.server.close(lambda route: route.catalogue is catalogue)

    def _shared_route(self) -> Route:
        settings, catalogue = self.settings, self._catalogue_in(self._home.path)
        if settings.url:
            headers = {name: value.strip() for name, value in settings.headers.items()}
            return Route(Address(settings.url, headers, settings.proxy), catalogue)
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment |= {"PATH": _search_path()} | settings.env
        folder = self._path(settings.cwd) if settings.cwd else None
        command = [os.path.expanduser(settings.command), *settings.args]  # noqa: PTH111
        return Route(functools.partial(on_host, command, environment, folder), catalogue)

    @functools.cached_property
    def _confined(self) -> tuple[Sequence[str], Sequence[Path]]:
        given = os.path.expanduser(self.settings.command)  # noqa: PTH111
        found = shutil.which(given, path=self.settings.env.get("PATH", _search_path()))
        if found is None:
            return [given, *self.settings.args], self._readable
        # Not the file itself: a virtual environment's Python is a link out of it.
        program = Path(found).parent.resolve() / Path(found).name
        ours = [Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve()]
        readable = [*self._readable, *(ours if program.is_relative_to(ours[0]) else ())]
        return [str(program), *self.settings.args], readable

    def _catalogue_in(self, folder: Path) -> Catalogue:
        identity = self.settings.model_dump_json(include={"command", "args", "url", "cwd"})
        return Catalogue(
            self.name, identity, folder / "mcp" / f"{prefix(self.name)}.json", self._redact
        )

    def _path(self, given: str) -> Path:
        return (self._home.path / os.path.expanduser(given)).resolve()  # noqa: PTH111


def _search_path() -> str:
    """Last comes our own environment, where `pip install` may have put a server."""
    return os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])
