"""Runs a script in a child process, answers what it asks for, and redacts what comes back."""

import asyncio
import contextlib
import functools
import importlib.resources
import signal
import sys
import weakref
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from runtime.redact import SHORTEST, redact_named
from runtime.scripts.requests import Request, Requester
from runtime.tools.tool import OutcomeUnknown, ToolError, in_thread
from runtime.web.client import Route
from runtime.web.guard import Guard

_START = "import sys; sys.path[:] = sys.argv[1:]; from runtime.scripts.child import main; main()"
_MAX_LINE = 2 << 20  # more than the child will send
_MAX_SHOWN = 10_000  # characters of what was printed, so that the result has room


@dataclass(frozen=True, kw_only=True)
class Job:
    mode: Literal["describe", "call", "evaluate"]
    file: str
    source: str
    function: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    zone: str = "UTC"
    online: bool = False
    only_reads: bool = False  # whatever it posts


class _Message(msgspec.Struct):
    """From the child, with one of these."""

    result: str | None = None
    error: str | None = None
    printed: str | None = None
    zone: str | None = None
    request: msgspec.Raw = msgspec.Raw()


@dataclass(kw_only=True)
class Runner:
    route: Route
    guard: Guard
    secrets: Mapping[str, str] = field(repr=False)  # all of the operator's
    seconds: float
    memory: int
    max_requests: int
    max_response: int

    def __post_init__(self) -> None:
        # Apart from `in_child`'s, since a script can hold its place while it waits for a site.
        self._places = asyncio.Semaphore(8)
        self._shares = weakref.WeakValueDictionary[Hashable, asyncio.Semaphore]()

    async def run(self, job: Job, whose: Hashable) -> str:
        """Cancelling it ends the child. One `whose` gets two processes at most."""
        web = Requester(self.route, self.guard, self.max_requests, self.max_response, job.secrets)
        printed: list[str] = []
        async with self._shares.setdefault(whose, asyncio.Semaphore(2)), self._places:
            last = await self._in_child(job, web, printed)
        text = await in_thread(lambda: self._shown(job, printed, last.error or last.result or ""))
        if last.error is None:
            return text
        if web.posted and not job.only_reads:
            raise OutcomeUnknown(f"{text}\nIt had sent {web.posted} POST request(s) by then.")
        raise ToolError(text)

    async def _in_child(self, job: Job, web: Requester, printed: list[str]) -> _Message:
        limits = {"seconds": self.seconds, "memory": self.memory}
        try:
            opening = msgspec.json.encode(vars(job) | limits)
        except UnicodeEncodeError:
            raise ToolError("Its code or its arguments are not valid Unicode.") from None
        pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
        command = (sys.executable, "-I", "-c", _START, *filter(None, sys.path))
        child = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=nowhere, env={}, limit=_MAX_LINE
        )
        assert child.stdin
        assert child.stdout
        try:
            async with asyncio.timeout(self.seconds):
                child.stdin.write(opening + b"\n")
                while (line := await child.stdout.readline()).endswith(b"\n"):
                    message = msgspec.json.decode(line, type=_Message)
                    if message.printed is not None:
                        printed.append(message.printed)
                    elif message.result is not None or message.error is not None:
                        return message
                    else:
                        answer = await _answer(message, job, web)
                        if not child.stdin.is_closing():
                            child.stdin.write(answer + b"\n")
                if await child.wait() == -signal.SIGALRM:
                    raise TimeoutError
            cause = f"it needs more than {self.memory >> 20} MB of memory, or is nested too deeply"
        except TimeoutError:
            cause = f"it took longer than {self.seconds:g} s"
        finally:
            with contextlib.suppress(ProcessLookupError):
                child.kill()
            await child.communicate()  # its place is free only once it is gone
        return _Message(error=f"{job.file} was stopped: {cause}.")

    def _shown(self, job: Job, printed: list[str], outcome: str) -> str:
        # Hiding a short secret that it was not given would tell code which of its guesses is right.
        hidden = {
            name: secret
            for name, secret in self.secrets.items()
            if name in job.secrets or len(secret) >= SHORTEST
        }
        log, outcome = (redact_named(text, hidden) for text in ("\n".join(printed), outcome))
        if outcome and len(log) > _MAX_SHOWN:
            log = f"{log[:_MAX_SHOWN]}\n[{len(log) - _MAX_SHOWN:,} more characters were printed]"
        return "\n".join(filter(None, [log, outcome]))


async def _answer(message: _Message, job: Job, web: Requester) -> bytes:
    """A problem, or what was asked for."""
    try:
        if (zone := message.zone) is not None:
            return msgspec.json.encode(["", await in_thread(lambda: _zone_rules(zone))])
        if not job.online:
            raise ToolError("This code has no network.")
        response = await web.send(msgspec.json.decode(message.request, type=Request))
        return msgspec.json.encode(["", response])
    except msgspec.ValidationError as error:
        return msgspec.json.encode([f"Invalid request: {error}", None])
    except ToolError as error:
        return msgspec.json.encode([str(error), None])


@functools.cache
def _zone_names() -> dict[str, str]:
    names = importlib.resources.files("tzdata").joinpath("zones").read_text().split()
    return {name.lower(): name for name in names}


def _zone_rules(name: str) -> bytes:
    if name not in _zone_names():
        raise ToolError("That is not a time zone's name, such as Europe/Paris.")
    return importlib.resources.files("tzdata.zoneinfo").joinpath(_zone_names()[name]).read_bytes()
