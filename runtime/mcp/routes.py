"""How a server is reached."""

import asyncio
import contextlib
import logging
import os
import signal
from collections.abc import AsyncIterator, Callable, Hashable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from runtime.mcp.catalogue import Catalogue
from runtime.sandbox.launch import Sandbox
from runtime.workspace import Workspace

log = logging.getLogger(__name__)

MAX_MESSAGE = 8 << 20  # bytes


class Pipes(Protocol):
    stdin: asyncio.StreamWriter | None
    stdout: asyncio.StreamReader | None
    stderr: asyncio.StreamReader | None


# Starts a process with three pipes. Leaving the block ends it, and all that it started.
Launch = Callable[[], AbstractAsyncContextManager[Pipes]]


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    proxy: str = field(default="", repr=False)


@dataclass(frozen=True)
class Route:
    target: Launch | Address
    catalogue: Catalogue
    place: Hashable = None  # routes to different places never share a session


@contextlib.asynccontextmanager
async def in_sandbox(
    sandbox: Sandbox,
    command: Sequence[str],
    environment: Mapping[str, str],
    readable: Sequence[Path],
    workspace: Workspace,
    network: bool,
) -> AsyncIterator[Pipes]:
    program = await sandbox.start(
        command,
        workspace,
        network=network,
        env=environment,
        readable=readable,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        yield program
    finally:
        program.stop()
        status, reason = await program.wait()
        if status is None:
            log.info("The sandbox of %s ended: %s", command[0], reason)


@contextlib.asynccontextmanager
async def on_host(
    command: Sequence[str], environment: Mapping[str, str], folder: Path | None
) -> AsyncIterator[Pipes]:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *command,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env=dict(environment),
        cwd=folder,
        start_new_session=True,
    )
    assert process.stdin
    try:
        yield process
    finally:
        try:
            process.stdin.close()  # which tells a server to finish
            await _exit_of(process)
            _signal(process, signal.SIGTERM)
            await _exit_of(process)
        finally:
            _signal(process, signal.SIGKILL)
        await _exit_of(process)


async def _exit_of(process: asyncio.subprocess.Process) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), 1)


def _signal(process: asyncio.subprocess.Process, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)
