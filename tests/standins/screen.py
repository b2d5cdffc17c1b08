"""A terminal window around a program."""

import asyncio
import contextlib
import os

import pexpect
import pyte

from .serving import until

_ROWS, _COLUMNS = 60, 100
_PATIENCE = 90


class Screen:
    def __init__(self, command, **place):
        self._screen = pyte.Screen(_COLUMNS, _ROWS)
        self._screen.write_process_input = self.types  # answers "where is the cursor?"
        self._stream = pyte.ByteStream(self._screen)
        program, *arguments = map(str, command)
        self._child = pexpect.spawn(program, arguments, dimensions=(_ROWS, _COLUMNS), **place)
        self._child.delaybeforesend = None
        asyncio.get_running_loop().add_reader(self._child.child_fd, self._read)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        asyncio.get_running_loop().remove_reader(self._child.child_fd)
        self._child.close(force=True)

    def _read(self):
        with contextlib.suppress(OSError):  # it has exited
            self._stream.feed(os.read(self._child.child_fd, 65536))

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self._screen.display).rstrip()

    def is_bold(self, word):
        row = next(n for n, line in enumerate(self._screen.display) if word in line)
        return self._screen.buffer[row][self._screen.display[row].index(word)].bold

    def types(self, keys):
        self._child.send(keys)

    async def shows(self, text):
        try:
            await until(lambda: text in self.text, _PATIENCE)
        except TimeoutError:
            raise AssertionError(f"Waited for {text!r}. The screen:\n{self.text}") from None

    async def exited(self):
        await until(lambda: not self._child.isalive())
        return self._child.exitstatus
