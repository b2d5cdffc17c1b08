"""A shell command in the sandbox, and what it has printed since it was last asked."""

import asyncio
import codecs
import contextlib
import os
import re
import subprocess
import termios
import time
from collections import deque
from typing import Self

from runtime.sandbox.job import Ending
from runtime.sandbox.launch import Program, Sandbox
from runtime.workspace import Workspace

_LINES = re.compile(r"(?s:.{1,65536}).*\n?")  # a few at a time, so that other threads get a turn
_BREATH = 0.0002  # seconds; unasked, a busy thread gives the event loop a turn only every 5 ms
_QUIET = 0.5  # seconds without output, after which a program is taken to have had its say
_CONTROLS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b]*\a?|[\x00-\x08\x0b\x0c\x0e-\x1f]")


class Session:
    def __init__(self, program: Program, stream: int, max_output: int) -> None:
        self._program, self._stream, self._max_output = program, stream, max_output
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unread: deque[str] = deque()
        self._total = 0
        self._news = asyncio.Event()
        os.set_blocking(stream, False)
        asyncio.get_running_loop().add_reader(stream, self._hear)
        self.ended = asyncio.create_task(self._finish())

    @classmethod
    async def start(
        cls,
        sandbox: Sandbox,
        command: str,
        workspace: Workspace,
        *,
        network: bool,
        seconds: float,
        max_output: int,
        interactive: bool,
    ) -> Self:
        ours, theirs = os.openpty() if interactive else os.pipe()
        try:
            if interactive:
                termios.tcsetwinsize(theirs, (50, 200))
            program = await sandbox.start(
                ["bash" if os.access("/bin/bash", os.X_OK) else "sh", "-c", command],
                workspace,
                network=network,
                seconds=seconds,
                stdin=theirs if interactive else subprocess.DEVNULL,
                stdout=theirs,
                stderr=theirs,
            )
        except BaseException:
            os.close(ours)
            raise
        finally:
            os.close(theirs)
        return cls(program, ours, max_output)

    def stop(self) -> None:
        self._program.stop()

    async def wait(self) -> None:
        await asyncio.shield(self.ended)

    async def settle(self, seconds: float) -> None:
        """Until it ends, or has printed something and fallen quiet."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not self.ended.done():
                    self._news.clear()
                    await asyncio.wait_for(self._news.wait(), _QUIET if self._unread else None)

    async def write(self, data: bytes, seconds: float) -> int:
        """Returns how much of it the program did not take in that time."""
        with contextlib.suppress(OSError):  # a timeout is one
            async with asyncio.timeout(seconds):
                while data and not self.ended.done():
                    try:
                        data = data[os.write(self._stream, data) :]
                    except BlockingIOError:
                        await asyncio.sleep(0.02)
        return len(data)

    def take(self) -> str:
        """Blocks if there is much. More may be heard meanwhile."""
        text = "".join([self._unread.popleft() for _ in range(len(self._unread))])
        seen = []
        for lines in _LINES.finditer(text):
            seen.append(_as_seen(lines[0]))
            time.sleep(_BREATH)
        return "".join(seen)

    def _hear(self) -> bool:
        try:
            data = os.read(self._stream, 1 << 16)
        except BlockingIOError:
            return False
        except OSError:  # how a terminal ends
            data = b""
        self._total += len(data)
        if text := self._decoder.decode(data, final=not data):
            self._unread.append(text)
        self._news.set()
        if self._total > self._max_output:
            self.stop()
        elif data:
            return True
        asyncio.get_running_loop().remove_reader(self._stream)
        return False

    async def _finish(self) -> Ending:
        try:
            ending = await self._program.wait()
            while self._hear():
                pass
        finally:
            asyncio.get_running_loop().remove_reader(self._stream)
            os.close(self._stream)
            self._news.set()
        if self._total > self._max_output:
            return Ending(None, f"it printed more than {self._max_output >> 20} MB")
        return ending


def _as_seen(text: str) -> str:
    text = _CONTROLS.sub("", text).replace("\r\n", "\n")
    if "\r" not in text:
        return text
    # Of a line that was drawn again and again, as a progress bar is, the last state.
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
