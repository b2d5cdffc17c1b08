"""Runs the work on every folder's checkpoints off the event loop, in order."""

import asyncio
import contextlib
import functools
import logging
import os
import secrets
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import TypeVar

from runtime import locks
from runtime.checkpoints.ledger import Author
from runtime.checkpoints.store import Store, expire
from runtime.tools.tool import in_thread
from runtime.workspace import FileProblem

log = logging.getLogger(__name__)

T = TypeVar("T")


class Keeper:
    def __init__(self) -> None:
        self._running = locks.Living()
        self._last: dict[Path, asyncio.Task[object]] = {}  # by store, while it has work
        # By peer. It is not on disk, since the disk is what failed.
        self.missed: dict[int, Author] = {}

    def store(self, folder: Path, root: Path) -> Store:
        return Store(folder, root, self._running)

    async def run(self, folder: Path, job: Callable[[], T]) -> T:
        """After the store's earlier jobs. A thread cannot be stopped, so nor can a job."""
        earlier = self._last.get(folder)

        def locked() -> T:
            with locks.lock(folder):
                return job()

        async def in_turn() -> T:
            try:
                if earlier:
                    await asyncio.wait([earlier])
                return await in_thread(locked)
            finally:
                if self._last[folder] is task:
                    del self._last[folder]

        task = self._last[folder] = asyncio.create_task(in_turn())
        return await asyncio.shield(task)

    @contextlib.asynccontextmanager
    async def watching(
        self, store: Store, author: Author, parts: tuple[str, ...] = (), unsure: bool = False
    ) -> AsyncIterator[None]:
        """Around a call that can change the file at `parts`, or without them any file.

        `unsure` says that a program of someone else's may be writing there too.
        """
        call_id, path = secrets.token_hex(8), os.fsencode("/".join(parts)) or None

        def begin() -> None:
            self._running.add(call_id)
            store.begin(call_id, author, path, unsure)

        def end() -> None:
            try:
                store.end(call_id)
            finally:
                self._running.discard(call_id)

        try:
            await self._try(store, author, begin)
            yield
        finally:
            await self._try(store, author, end)
            self._running.discard(call_id)  # the store's lock may not have been had

    async def expire(self, folder: Path) -> None:
        try:
            await self.run(folder, functools.partial(expire, folder))
        except (OSError, FileProblem) as error:
            log.warning("Cannot prune the checkpoints in %s: %s", folder, error)

    async def close(self) -> None:
        if self._last:
            await asyncio.wait(list(self._last.values()))

    async def _try(self, store: Store, author: Author, job: Callable[[], None]) -> None:
        """The call goes on without a checkpoint: it may be the one that frees the disk."""
        try:
            await self.run(store.folder, job)
        except (OSError, FileProblem) as error:
            log.error("Cannot write a checkpoint in %s: %s", store.folder, error)
            self.missed[author.peer] = author
