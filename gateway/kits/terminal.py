"""Shell commands in the sandbox, and the sessions that outlive a call."""

import asyncio
import logging
import secrets
import weakref
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from gateway.access import Seat, resume_seat
from gateway.config.model import Config
from gateway.home import Home
from gateway.kits.kit import ChatContext, Kit, Offer, Shop
from runtime.roles import Role
from runtime.sandbox.job import Kind, Limits
from runtime.sandbox.launch import Sandbox
from runtime.sandbox.session import Session
from runtime.tools.tool import FunctionTool, Plan, ToolError, in_thread
from runtime.workspace import Workspace

log = logging.getLogger(__name__)

_KINDS: tuple[Kind, ...] = ("bubblewrap", "landlock")
_SANDBOXES: weakref.WeakValueDictionary[Home, Sandbox] = weakref.WeakValueDictionary()
_MAX_COMMAND = 100_000  # bytes; Linux takes no argument over 128 KB
_MAX_LINE = 4000  # bytes; a terminal drops the rest of a longer one
_FIRST_WORDS = 3  # seconds that a new session has to say them
_KEPT = 3600  # seconds for which an ended session's output can be read
_LOST = (
    "A session and its unread output are lost when the server that runs it stops: tell them if "
    "that may have happened. One that began in a linked chat may be reachable only from there."
)


def sandbox_of(home: Home, config: Config) -> Sandbox:
    """Kits share one, so the machine is probed once."""
    return _SANDBOXES.setdefault(home, _sandbox_for(home, config))


def _walls(config: Config) -> object:
    return config.sandbox, config.web.allow, [workspace.path for workspace in config.workspaces]


def _sandbox_for(home: Home, config: Config) -> Sandbox:
    settings = config.sandbox
    return Sandbox(
        [kind for kind in _KINDS if settings.kind in ("auto", kind)],
        Limits(settings.memory_mb << 20, settings.processes, settings.workspace_mb << 20),
        config.web.guard,
        [home.path, *(workspace.path for workspace in config.workspaces)],
    )


@dataclass(frozen=True, slots=True)
class _Held:
    session: Session
    context: ChatContext  # of the call that started it
    background: bool

    def belongs_to(self, seat: Seat) -> bool:
        mine = self.context.seat
        return (mine.peer.id, mine.person.id) == (seat.peer.id, seat.person.id)

    def runs_for(self, chat_id: int, person_id: int | None) -> bool:
        seat = self.context.seat
        named = seat.chat.id == chat_id and person_id in (None, seat.person.id)
        return named and not self.session.ended.done()


def _still_holds(then: Seat, now: Seat, workspace: str | None) -> bool:
    if workspace is not None:
        shared = now.workspaces.get(workspace)
        if not shared or shared.path != then.workspaces[workspace].path:
            return False
    demoted = now.trust != then.trust and (then.trust == "owner" or now.trust == "guest")
    return not demoted and then.profile & now.profile == then.profile & then.profile


class Terminal(Kit):
    names = ("terminal", "terminal_session")

    def __init__(self, shop: Shop) -> None:
        super().__init__(shop)
        self._sandbox = self._next = sandbox_of(shop.home, shop.config)
        self._reviews: set[asyncio.Task[None]] = set()
        self._held: dict[str, _Held] = {}
        self._tools = [
            FunctionTool(
                function=function,
                name=function.__name__,
                effect="workspace",
                repeatable=False,
                planner=planner,
            )
            for function, planner in (
                (self.terminal, self._plan_command),
                (self.terminal_session, self._plan_action),
            )
        ]

    def start(self) -> None:
        if self.config.sandbox.kind != "off":
            asyncio.get_running_loop().run_in_executor(None, self._announce)

    def renewed(self, before: Config) -> Self:
        """It stays itself, since it holds people's sessions."""
        if _walls(before) != _walls(self.config):
            self._sandbox.problem()  # or a first probe could end after the change, and undo it
            self._next = _sandbox_for(self.home, self.config)
            self._next.problem()
        return self

    def take_over(self, former: Self, before: Config) -> None:
        if _walls(before) != _walls(self.config):
            self._sandbox.adopt(self._next)
            self.start()
        if self._held:
            self._reviews.add(task := asyncio.create_task(self._review(before)))
            task.add_done_callback(self._reviews.discard)

    async def _review(self, before: Config) -> None:
        """A session keeps the rights that it began with, so it ends when those are gone."""
        config = self.config
        for held in [held for held in self._held.values() if held.background]:
            then, name = held.context.seat, held.context.conversation.workspace
            now = None
            if self._sandbox.kind and then.chat.channel in config.channels:
                account = held.context.turn.account
                now = await self.shop.database.read(resume_seat, config, then.chat, account)
            narrowed = then.profile.network and not before.web.allow <= config.web.allow
            if narrowed or not (now and _still_holds(then, now, name)):
                held.session.stop()

    def _announce(self) -> None:
        if problem := self._sandbox.problem():
            log.warning("There is no terminal tool, because no sandbox works here: %s.", problem)
        else:
            log.info("The terminal's sandbox is %s.", self._sandbox.kind)

    def offer(self, seat: Seat, role: Role | None, workspace: Workspace) -> Offer:
        if self._sandbox.problem():
            return Offer()
        network = seat.peer_profile.network
        reach = "reaches the public web through $HTTPS_PROXY" if network else "has no network"
        closed = " Use $TMPDIR: /tmp is closed." if self._sandbox.kind == "landlock" else ""
        return Offer(self._tools, f"The terminal {reach}.{closed}")

    def is_busy(self, chat_id: int, person_id: int | None) -> bool:
        return any(held.runs_for(chat_id, person_id) for held in list(self._held.values()))

    def attached(self) -> set[int]:
        """One that has ended too, until its output is read."""
        return {held.context.seat.chat.id for held in self._held.values()}

    def halt(self, chat_id: int, person_id: int | None) -> None:
        for held in self._held.values():
            if held.runs_for(chat_id, person_id):
                held.session.stop()

    async def release(self, peer_id: int) -> None:
        await self._end([n for n, h in self._held.items() if h.context.seat.peer.id == peer_id])

    async def close(self) -> None:
        await self._end(list(self._held))

    async def _end(self, names: list[str]) -> None:
        sessions = [self._held.pop(name).session for name in names]
        for session in sessions:
            session.stop()
        if sessions:
            await asyncio.wait([session.ended for session in sessions], timeout=4)

    async def terminal(self, context: ChatContext, command: str, background: bool = False) -> str:
        """Run a bash command in the workspace. Its processes and $TMPDIR end with it.

        For long or interactive work, `background` starts a session.
        """
        async with self.shop.node.running(context, lasting=background):
            return await self._run(context, command, background)

    async def _run(self, context: ChatContext, command: str, background: bool) -> str:
        settings = self.config.sandbox
        session = await Session.start(
            self._sandbox,
            command,
            context.workspace,
            network=context.seat.profile.network,
            seconds=settings.session_timeout if background else settings.timeout,
            max_output=settings.output_mb << 20,
            interactive=background,
        )
        name, loop = secrets.token_hex(4), asyncio.get_running_loop()
        self._held[name] = _Held(session, context, background)
        session.ended.add_done_callback(
            lambda _: loop.call_later(_KEPT if background else 0, self._held.pop, name, None)
        )
        try:
            await (session.settle(_FIRST_WORDS) if background else session.wait())
        except asyncio.CancelledError:
            session.stop()
            await asyncio.wait([session.ended], timeout=2)  # so that it changes nothing later
            raise
        return await self._report(name, session, background)

    async def terminal_session(
        self,
        context: ChatContext,
        session: str,
        action: Literal["read", "write", "stop"],
        text: str = "",
        wait: Annotated[float, Field(ge=0, le=60)] = 5,
    ) -> str:
        """Get a session's new output, type `text` (end lines with \\n), or stop it."""
        running, note = self._find(context, session).session, ""
        if action == "stop":
            running.stop()
            await running.wait()
        elif action == "write" and (left := await running.write(text.encode(), 10)):
            note = f"\n[It did not take the last {left:,} bytes]"
        await running.settle(wait)
        return await self._report(session, running, True) + note

    def _plan_command(self, context: ChatContext, arguments: dict[str, Any]) -> Plan:
        command, seat = arguments["command"], context.seat
        if "\0" in command or not command.strip():
            raise ToolError("`command` is empty, or holds a NUL character.")
        if len(command.encode()) > _MAX_COMMAND:
            raise ToolError(f"`command` is over {_MAX_COMMAND:,} bytes. Put it in a file.")
        if arguments["background"] and len(self._running(seat)) >= self.config.sandbox.sessions:
            raise ToolError(f"Too many sessions. Stop one of: {', '.join(self._running(seat))}.")
        effect: Literal["outside", "workspace"] = "outside" if seat.profile.network else "workspace"
        return Plan(effect, repeatable=False, writes=True, seconds=self.config.sandbox.timeout + 60)

    def _plan_action(self, context: ChatContext, arguments: dict[str, Any]) -> Plan:
        began = self._find(context, arguments["session"]).context
        if arguments["action"] != "write":
            return Plan("read", repeatable=False)
        now, then = context.workspace, began.workspace
        network = began.seat.profile.network
        if now != then or network > context.seat.profile.network:
            raise ToolError("The workspace or rights changed since it began. Start a new session.")
        if any(len(line) > _MAX_LINE for line in arguments["text"].encode().splitlines()):
            raise ToolError(f"A line of `text` is over {_MAX_LINE:,} bytes. Put it in a file.")
        return Plan("outside" if network else "workspace", repeatable=False, writes=True)

    def _running(self, seat: Seat) -> list[str]:
        return [
            name
            for name, held in self._held.items()
            if held.background and held.belongs_to(seat) and not held.session.ended.done()
        ]

    def _find(self, context: ChatContext, name: str) -> _Held:
        held = self._held.get(name)
        if held is None or not held.belongs_to(context.seat):
            running = ", ".join(self._running(context.seat)) or "none"
            raise ToolError(f"This person has no such session. Theirs: {running}. {_LOST}")
        return held

    async def _report(self, name: str, session: Session, background: bool) -> str:
        if session.ended.done():
            self._held.pop(name, None)
            status, reason = session.ended.result()
            state = "Stopped" if status is None else f"Exit status {status}" if status else ""
            state = ": ".join(filter(None, (state, reason)))
        else:
            state = f"Session {name} is running"
        output = (await in_thread(session.take)).rstrip()
        if not state and (background or not output):  # or it would seem to be running
            state = "Exit status 0"
        return "\n".join(filter(None, (output, state and f"[{state}]")))
