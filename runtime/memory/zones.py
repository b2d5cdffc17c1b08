"""MEMORY.md. Everything here blocks.

The file lies beside the private workspace, which holds a link to it. So both sandboxes keep it
read-only by the kernel's own rules, and a command that replaces the link has changed nothing.
"""

import contextlib
import os
import re
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path

from runtime.workspace import MEMORY, FileProblem, Missing, Workspace, open_folder

MAX_USER = 8000  # characters

_LINK = f"../{MEMORY}"
_NAME = Path(MEMORY).name
_HEADING = re.compile(
    r"^\ufeff?[#* \t]*\[(user|agent)\][*: \t]*(?:\r?\n|\Z)?", re.IGNORECASE | re.MULTILINE
)
_NOTICE = "<!-- Rewritten from memory. Write under the User heading instead. -->"


class MemoryFile:
    """All that is outside the [Agent] zone is the person's, and is kept byte for byte."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._files = folder, Workspace(folder)
        self._private = folder / "workspace"

    def seal(self) -> None:
        """Before the agent may first write. Until then, a file in the workspace is a person's."""
        if not (self._folder / MEMORY).exists():
            with self._files.locked(MEMORY):
                if not (self._folder / MEMORY).exists():
                    self._files.write(MEMORY, self._adopted())

    def user_lines(self) -> list[str]:
        return self.look()[0]

    def look(self) -> tuple[list[str], bool]:
        """The person's lines, and whether the file holds anything at all."""
        text = self._read()
        return [line.strip() for line in _user_text(text).splitlines() if line.strip()], bool(text)

    def pin(self, line: str) -> None:
        def add(text: str) -> str:
            if f"- {line}" in map(str.strip, _user_text(text).splitlines()):
                return text
            zones = [found[1].lower() for found in _HEADING.finditer(text)]
            heading = "" if zones[-1:] == ["user"] else "## [User]\n"
            return f"{_ended(text)}{heading}- {line}\n"

        self._change(add)

    def unpin(self, line: str) -> None:
        def without(body: str) -> str:
            rows = body.splitlines(keepends=True)
            return "".join(row for row in rows if row.strip("\ufeff").strip() != line)

        self._change(
            lambda text: "".join(
                heading + (body if is_agent else without(body))
                for is_agent, heading, body in _zones(text)
            )
        )

    def show(self, summary: Sequence[str]) -> bool:
        """Make this the [Agent] zone. False if it was already."""
        zone = "\n".join([_NOTICE, *(f"- {line}" for line in summary), "", ""])

        def rewrite(text: str) -> str:
            zones = _zones(text)
            if any(is_agent for is_agent, _, _ in zones):
                return "".join(_ended(h) + zone if agent else h + body for agent, h, body in zones)
            # The person's zone comes last, where a line that is appended lands.
            return f"{_ended(text)}## [Agent]\n{zone}## [User]\n" if summary else text

        return self._change(rewrite)

    def _change(self, change: Callable[[str], str]) -> bool:
        with self._files.locked(MEMORY):
            before = self._read()
            if (after := change(before)) != before:
                self._files.write(MEMORY, after.encode())
            if after:
                self.seal()
                self._link()
        return after != before

    def _read(self) -> str:
        try:
            data = self._files.read(MEMORY, 1 << 20)
        except Missing:
            data = self._adopted()
        try:
            return data.decode()
        except UnicodeDecodeError:
            raise FileProblem(f"{_NAME} must be saved as UTF-8.") from None

    def _adopted(self) -> bytes:
        with contextlib.suppress(FileProblem):
            return Workspace(self._private).read(_NAME, 1 << 20)
        return b""

    def _link(self) -> None:
        """Whatever else has the name is set aside, since it may be someone's work."""
        with contextlib.suppress(OSError):  # a command may be undoing this meanwhile
            self._private.mkdir(exist_ok=True)
            with open_folder(self._private, ()) as folder:
                with contextlib.suppress(OSError):
                    if os.readlink(_NAME, dir_fd=folder) == _LINK:
                        return
                with contextlib.suppress(FileNotFoundError):
                    aside = f"MEMORY.set-aside-{secrets.token_hex(4)}.md"
                    os.rename(_NAME, aside, src_dir_fd=folder, dst_dir_fd=folder)
                os.symlink(_LINK, _NAME, dir_fd=folder)


def _zones(text: str) -> list[tuple[bool, str, str]]:
    """For each: whether it is the agent's, its heading and its text."""
    zones, is_agent, heading, start = [], False, "", 0
    for found in _HEADING.finditer(text):
        zones.append((is_agent, heading, text[start : found.start()]))
        is_agent, heading, start = found[1].lower() == "agent", found[0], found.end()
    return [*zones, (is_agent, heading, text[start:])]


def _user_text(text: str) -> str:
    return "".join(body for is_agent, _, body in _zones(text) if not is_agent).lstrip("\ufeff")


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else f"{text}\n"
