"""Starlark: the operator's scripts, which can have secrets, and the model's code, which cannot."""

import asyncio
import json
import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from gateway.access import Seat
from gateway.kits.kit import ChatContext, Kit, Offer, Shop, permit
from runtime.roles import Role
from runtime.scripts import folder
from runtime.scripts.folder import Script
from runtime.scripts.runner import Job, Runner
from runtime.tools.tool import Plan, ToolError, in_thread, tool
from runtime.web.client import Route
from runtime.workspace import Workspace

# Code that this does not match is run with no network, so a miss cannot let anything out.
_USES_HTTP = re.compile(r"\bhttp\b(?!://)")
_WAIT = 120  # seconds, for a free process


def _unpacked(value: object) -> object:
    """Models often write an object as a string."""
    return json.loads(value or "{}") if isinstance(value, str) else value


class Scripts(Kit):
    names = ("script_list", "script_run", "script_exec")
    sections = ("scripts", "web")

    def __init__(self, shop: Shop) -> None:
        super().__init__(shop)
        self._settings = settings = shop.config.scripts
        self._folder = shop.home.path / "scripts"
        web = shop.config.web
        self._runner = Runner(
            route=Route(web.proxy, web.no_proxy),
            guard=web.guard,
            secrets=settings.secrets,
            seconds=settings.timeout,
            memory=settings.memory_mb << 20,
            max_requests=settings.max_requests,
            max_response=settings.max_response_mb << 20,
        )
        self._functions: dict[str, tuple[str, str]] = {}  # by file: its source, and their listing
        self._offer = Offer(
            [
                tool("read", repeatable=True, planner=self._plan_list)(self.script_list),
                tool("outside", repeatable=False, planner=self._plan_run)(self.script_run),
                tool("outside", repeatable=False, planner=self._plan_exec)(self.script_exec),
            ]
        )

    def offer(self, seat: Seat, role: Role | None, workspace: Workspace) -> Offer:
        enabled = self._settings.enabled
        if enabled is False or not seat.is_offered(self._settings.allow):
            return Offer()
        return self._offer if enabled or folder.files_in(self._folder) else Offer()

    async def script_list(self, context: ChatContext) -> str:
        """List the operator's scripts, which reach services and data that you otherwise cannot."""
        files = await in_thread(lambda: folder.files_in(self._folder))
        self._functions = {file: kept for file, kept in self._functions.items() if file in files}
        entries = await asyncio.gather(*(self._entry(context.seat, file) for file in files))
        return "\n".join(filter(None, entries)) or "There are no scripts."

    async def script_run(
        self,
        context: ChatContext,
        script: str,
        function: str,
        arguments: Annotated[dict[str, Any], BeforeValidator(_unpacked)] = {},  # noqa: B006
    ) -> str:
        """Call a listed script's function, with arguments by name."""
        found = await in_thread(lambda: self._find(context.seat, script))
        job = Job(
            mode="call",
            file=found.file,
            source=found.source,
            function=function,
            arguments=arguments,
            secrets=self._secrets_of(found),
            zone=str(context.seat.zone),
            online=True,
            only_reads=found.only_reads,
        )
        return await self._runner.run(job, context.seat.peer.id)

    async def script_exec(
        self, context: ChatContext, code: Annotated[str, Field(max_length=folder.MAX_SOURCE)]
    ) -> str:
        """Run Starlark (Python without import, while or try). Returns prints and the last value.
        Has json.encode/decode, time.now/format/parse, format("{:.2f}", x), and
        http.get/post(url, params=, headers=, json=), giving .status, .body, .json().
        """
        online = bool(_USES_HTTP.search(code))
        zone = str(context.seat.zone)
        job = Job(mode="evaluate", file="code", source=code, zone=zone, online=online)
        return await self._runner.run(job, context.seat.peer.id)

    def _plan_list(self, context: ChatContext, arguments: dict[str, Any]) -> Plan:
        permit(context.seat, self._settings.allow)
        return self._plan(only_reads=True)

    def _plan_run(self, context: ChatContext, arguments: dict[str, Any]) -> Plan:
        permit(context.seat, self._settings.allow)
        # One small file, read on the loop: an older header could let a script post unasked.
        script = self._find(context.seat, arguments["script"])
        self._secrets_of(script)
        if not re.fullmatch(r"\w{1,100}", arguments["function"]):
            raise ToolError("`function` must be a function's name alone.")
        return self._plan(script.only_reads, f"{script.file}: {arguments['function']}")

    def _plan_exec(self, context: ChatContext, arguments: dict[str, Any]) -> Plan:
        permit(context.seat, self._settings.allow)
        return self._plan(only_reads=not _USES_HTTP.search(arguments["code"]))

    def _plan(self, only_reads: bool, scope: str = "") -> Plan:
        seconds = 4 * self._settings.timeout + _WAIT  # eight calls at once share two processes
        return Plan("read" if only_reads else "outside", only_reads, scope=scope, seconds=seconds)

    def _find(self, seat: Seat, name: str) -> Script:
        script = folder.find(self._folder, name)
        if script is None or not _may_run(seat, script):
            raise ToolError("There is no such script. Call script_list.")
        return script

    def _secrets_of(self, script: Script) -> dict[str, str]:
        known = self._settings.secrets
        if missing := [name for name in script.secrets if name not in known]:
            raise ToolError(
                f"{script.file}: the operator has not set {missing[0]} under [scripts.secrets]."
            )
        return {name: known[name] for name in script.secrets}

    async def _entry(self, seat: Seat, file: str) -> str:
        """Each is checked in a child of its own, so that one which crashes it spoils no other."""
        try:
            script = await in_thread(lambda: folder.read(self._folder, file))
            if not _may_run(seat, script):
                return ""
            self._secrets_of(script)
            source, functions = self._functions.get(file, (None, ""))
            if source != script.source:
                job = Job(mode="describe", file=file, source=script.source)
                functions = await self._runner.run(job, seat.peer.id)
                self._functions[file] = (script.source, functions)
        except ToolError as error:
            return f"Broken: {error}"
        return f"{file}: {script.description}".removesuffix(": ") + f"\n{functions}".rstrip()


def _may_run(seat: Seat, script: Script) -> bool:
    return script.allow is None or seat.may_use(script.allow)
