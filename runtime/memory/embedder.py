"""The embedding model, in a child process that starts on first use and ends when it is idle."""

import asyncio
import contextlib
import logging
import os
import sys
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, Literal

import msgspec

log = logging.getLogger(__name__)

State = Literal["idle", "loading", "downloading", "ready", "failed"]

_SECONDS, _LOAD_SECONDS = 60, 3600
_FIRST_RETRY, _LAST_RETRY = 30, 3600
# What a download needs. None of the gateway's own secrets is passed.
_PASSED = ("HOME", "HF_", "XDG_CACHE_HOME", "SSL_CERT_", "REQUESTS_CA_BUNDLE")
_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_SET = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}


class Unavailable(Exception):
    """The model cannot be had just now."""


class Child:
    """One run of `worker.py`."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.process = process
        self.loaded: dict[int, int] = {}  # by shelf: the serial of the last vector that it has
        self.size = 0  # how many vectors it has
        self.loading = asyncio.Lock()
        self._talking = asyncio.Lock()

    async def ask(self, *request: object) -> Any:
        """Calls a method of `Searcher`. It is carried out even if the caller has given up."""
        problem, answer = await asyncio.shield(self._exchange(msgspec.msgpack.encode(request)))
        if problem:
            raise Unavailable(problem)
        return answer

    async def clear(self) -> None:
        self.loaded, self.size = {}, 0
        await self.ask("clear")

    async def receive(self, seconds: float) -> tuple[str, Any]:
        """What went wrong, or else the answer."""
        assert self.process.stdout
        try:
            async with asyncio.timeout(seconds):
                size = int.from_bytes(await self.process.stdout.readexactly(4))
                data = await self.process.stdout.readexactly(size)
        except (TimeoutError, EOFError):
            self.kill()
            return "its process stopped answering", None
        return msgspec.msgpack.decode(data, type=tuple[str, Any])

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self.process.kill()

    async def _exchange(self, data: bytes) -> tuple[str, Any]:
        assert self.process.stdin
        async with self._talking:
            if not self.process.stdin.is_closing():
                self.process.stdin.write(len(data).to_bytes(4) + data)
            return await self.receive(_SECONDS)


class Embedder:
    def __init__(self, model: str, cache: Path, idle_seconds: float) -> None:
        self.state: State = "idle"
        self._model, self._cache, self._idle_seconds = model, cache, idle_seconds
        self._task: asyncio.Task[None] | None = None
        self._child: Child | None = None
        self._changed = asyncio.Event()
        self._users = 0
        self._used_at = self._retry_at = 0.0
        self._pause = _FIRST_RETRY

    @property
    def retry_in(self) -> float:
        return max(0, self._retry_at - time.monotonic())

    @contextlib.asynccontextmanager
    async def using(self, patient: bool = False) -> AsyncIterator[Child]:
        """Waits for the model to be read from disk, and if `patient` for a download too."""
        if self.state in ("idle", "failed") and not self.retry_in:
            self.state, self._task = "loading", asyncio.create_task(self._run())
        self._users += 1
        try:
            while self.state == "loading" or (patient and self.state == "downloading"):
                await self._changed.wait()
            if self.state != "ready" or self._child is None:
                raise Unavailable(self.state)
            yield self._child
        finally:
            self._users -= 1
            self._used_at = time.monotonic()

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        if self._child:  # it is killed, but the cancellation may have cut the wait for it short
            await self._child.process.wait()

    async def _run(self) -> None:
        child = None
        try:
            child = self._child = await self._spawn()
            while self.state != "ready":
                problem, state = await child.receive(_LOAD_SECONDS)
                if problem:
                    raise Unavailable(problem)
                self._become(state)
            await self._until_idle(child)
            self._pause = _FIRST_RETRY
            self._become("idle")
        except (Unavailable, OSError) as error:
            log.warning(
                "Memory is searched by keyword alone. The embedding model %s cannot be had: %s",
                self._model,
                error,
            )
            self._retry_at = time.monotonic() + self._pause
            self._pause = min(2 * self._pause, _LAST_RETRY)
            self._become("failed")
        finally:
            if child:
                child.kill()
                await child.process.wait()

    async def _spawn(self) -> Child:
        environment = {
            name: value
            for name, value in os.environ.items()
            if name.startswith(_PASSED) or name.lower() in _PROXIES
        }
        environment |= _SET | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        command = (sys.executable, "-P", "-m", "runtime.memory.worker", self._model, self._cache)
        pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
        return Child(
            await asyncio.create_subprocess_exec(
                *command, stdin=pipe, stdout=pipe, stderr=nowhere, env=environment
            )
        )

    async def _until_idle(self, child: Child) -> None:
        self._used_at = time.monotonic()
        while self._users or time.monotonic() < self._used_at + self._idle_seconds:
            left = self._used_at + self._idle_seconds - time.monotonic()
            with contextlib.suppress(TimeoutError):
                status = await asyncio.wait_for(child.process.wait(), max(left, 0.1))
                raise Unavailable(f"its process ended with status {status}")

    def _become(self, state: State) -> None:
        self.state = state
        self._changed.set()
        self._changed.clear()
