"""The vault's tools, with a sync around each."""

import asyncio
import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gateway.config.connections import VaultSettings
from gateway.config.sharing import shared_folder
from gateway.home import Fatal
from gateway.kits.kit import ChatContext, Shop, permit
from runtime import locks
from runtime.connections.sync import Clone
from runtime.connections.vault import Vault
from runtime.tools.files import Position
from runtime.tools.tool import MAX_OUTPUT, Effect, Plan, Tool, ToolError, in_thread, tool
from runtime.workspace import FileProblem

_KEY = "connections.vault.path"


class VaultTools:
    names = ("vault_read", "vault_list", "vault_search", "vault_write", "vault_edit")

    def __init__(self, shop: Shop, settings: VaultSettings) -> None:
        self._root = root = _root(shop, settings)
        self._settings, self._vault = settings, Vault(root)
        self._clone = Clone(root, settings.sync_timeout) if settings.sync else None
        self._turn = asyncio.Lock()  # so that those who wait hold no thread
        self.tools = [
            *(self._tool(f, "read") for f in (self.vault_read, self.vault_list, self.vault_search)),
            self._tool(self.vault_write, "workspace"),
            self._tool(self.vault_edit, "workspace", repeatable=False),
        ]

    async def vault_read(self, path: str, line: Position = 1, column: Position = 1) -> str:
        """Read a note in the Obsidian vault."""
        return await self._run(lambda: self._vault.read(path, line, column))

    async def vault_list(self, path: str = ".") -> str:
        """List the vault's notes."""
        return await self._run(lambda: self._vault.listing(path))

    async def vault_search(self, pattern: str, path: str = ".") -> str:
        """Find a regular expression in the vault's names and text."""
        return await self._run(lambda: self._vault.search(pattern, path))

    async def vault_write(self, path: str, content: str, version: str = "") -> str:
        """Create a note. To replace one, give the `version` from vault_read."""
        return await self._run(lambda: self._vault.write(path, content, version), writes=True)

    async def vault_edit(self, path: str, new: str, old: str = "") -> str:
        """Replace the exact text `old` in a note. Without `old`, append."""
        return await self._run(lambda: self._vault.edit(path, old, new), writes=True)

    def _tool(self, function: Callable[..., Any], effect: Effect, repeatable: bool = True) -> Tool:
        def plan(context: ChatContext, arguments: dict[str, Any]) -> Plan:
            permit(context.seat, self._settings.allow, writes=effect != "read")
            return Plan(effect, repeatable, seconds=120 + 8 * self._settings.sync_timeout)

        return tool(effect, repeatable=repeatable, planner=plan)(function)

    async def _run(self, work: Callable[[], str], writes: bool = False) -> str:
        async with self._turn:
            return await in_thread(functools.partial(self._synced, work, writes))

    def _synced(self, work: Callable[[], str], writes: bool) -> str:
        if (clone := self._clone) is None:
            with locks.lock(self._root) if writes else contextlib.nullcontext():
                return work()
        with clone.held():
            clone.sync(0 if writes else self._settings.sync_every)
            try:
                text = work()
            except (ToolError, FileProblem) as error:
                raise ToolError(_noted(clone.report(), str(error))) from None
            if writes:
                clone.sync()
            # The end of a page, which says how to go on, must not be cut off for the report.
            return _noted(clone.report(), text, MAX_OUTPUT - len(text))


def _noted(notes: list[str], text: str, room: int = MAX_OUTPUT) -> str:
    report = "\n".join(f"[{note}]" for note in notes)[: max(room, 200) - 1]
    return f"{report}\n{text}" if report else text


def _root(shop: Shop, settings: VaultSettings) -> Path:
    try:
        root = shared_folder(shop.home, settings.path, _KEY)
    except ValueError as error:
        raise Fatal(f"{error}.") from None
    if not settings.sync:
        return root
    if not (root / ".git").is_dir():
        raise Fatal(f"{_KEY}: for `sync`, {root} must be the top folder of a git clone.")
    writable = [workspace.path for workspace in shop.config.workspaces]
    writable += [folder for profile in shop.config.profiles.values() for folder in profile.write]
    for folder in writable:
        if root.is_relative_to(folder) or folder.is_relative_to(root):
            raise Fatal(
                f"{_KEY}: it overlaps {folder}, where chats could write settings that git would "
                "run. Share another folder, or turn off `sync`."
            )
    return root
