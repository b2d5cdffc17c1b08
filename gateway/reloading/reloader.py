"""Decides when to read the configuration again, and says so when it cannot be used."""

import asyncio
import contextlib
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from channels.catalogue import shorten, voice
from gateway.config.load import TERMINAL
from gateway.config.mistakes import Invalid, Mistake
from gateway.config.model import Config
from gateway.config.own_channels import with_own_channels
from gateway.config.watching import Sources
from gateway.home import Fatal
from gateway.owners import owners_chats
from gateway.reloading.changeover import Changeover, Untried, changes
from gateway.store import limits, outbox
from gateway.store.database import StoreError, Tx

if TYPE_CHECKING:
    from gateway.app import Gateway

log = logging.getLogger(__name__)

_STILL = 1  # seconds without a change, before a file counts as saved
_DOUBT = 2  # and further seconds, before one that is wrong or missing counts as that
_LAG = 600  # seconds within which every node has seen a file


class Reloader:
    def __init__(self, gateway: "Gateway", sources: Sources) -> None:
        self.problem = ""  # why the files are not in force
        self.changeover = Changeover(gateway)
        self._shop, self._sources = gateway.shop, sources
        self._filled = sources.filled()
        self._due = asyncio.Event()
        self._asked = False
        self._told = ""

    async def glance(self) -> None:
        """One `stat` for each file."""
        if self._sources.changed():
            self._due.set()
            return
        with contextlib.suppress(StoreError):
            if await self.changeover.has_worked_elsewhere():
                self.ask()

    def ask(self) -> None:
        """The operator vouches that the files are as they are meant to be."""
        self._asked = True
        self._due.set()

    async def run(self) -> None:
        while True:
            await self._due.wait()
            self._due.clear()
            if self._asked or self._sources.changed():
                try:
                    await self._reload()
                except StoreError as error:
                    log.error("The database failed: %s", error)

    async def _reload(self) -> None:
        try:
            config = await self._read()
            config.share_secrets_with(self._shop.config)
            changed = changes(self._shop.config, config)
            await self.changeover.make(config)
        except Fatal as error:
            await self._refuse(error)
        except StoreError:
            raise
        except Exception:
            log.exception("The configuration could not be reloaded")
            await self._refuse(Fatal("Applying it failed, as the log shows."))
        else:
            said = f"The configuration is in force. Changed: {', '.join(changed) or 'nothing'}."
            log.info("%s", said)
            if self.problem and TERMINAL in self._shop.served:  # where the log shows only errors
                print(said, file=sys.stderr, flush=True)
            self.problem = self._told = ""
            self._filled = self._sources.filled()

    async def _read(self) -> Config:
        while True:
            while not await self._stays(_STILL):
                pass
            asked, self._asked = self._asked, False
            try:
                config = with_own_channels(await asyncio.to_thread(self._sources.read))
                if not asked:
                    self._check_whole(config)
            except Fatal:
                if asked or (await self._stays(_DOUBT) and not self._is_stale()):
                    raise
            else:
                if asked or not self._is_stale():
                    return config

    def _is_stale(self) -> bool:
        return self._asked or self._sources.changed()

    async def _stays(self, seconds: float) -> bool:
        """Whether no file changes in that time. The wait ends when the operator asks."""
        before = self._sources.now()
        for _ in range(round(seconds * 10)):
            if self._asked:
                break
            await asyncio.sleep(0.1)
            if self._sources.now() != before:
                return False
        return True

    def _check_whole(self, config: Config) -> None:
        """Variables alone may make a valid configuration, but one without the file's limits."""
        now = self._sources.now()
        gone: list[Path] = sorted(p for p in self._filled & now.keys() if not now[p].size)
        if gone and changes(self._shop.config, config):
            raise Invalid(
                gone[0], [Mistake("it is missing or empty; send SIGHUP if that is meant")]
            )

    async def _refuse(self, error: Fatal) -> None:
        config = self._shop.config
        self.problem = config.redact(str(error))
        log.error("The last good configuration stays in force. %s", self.problem)
        # A chat in the terminal leaves that to the bot that it may share its home with.
        silent = TERMINAL in self._shop.served or isinstance(error, Untried)
        if self.problem != self._told and not silent:
            edition = sum(stamp.written for stamp in self._sources.now().values())
            await self._shop.database.run(_tell_owners, config, error, edition)
            self._told = self.problem


def _tell_owners(tx: Tx, config: Config, error: Fatal, edition: int) -> None:
    """Only where it is. The cause can quote the file, and a chat is stored by its platform."""
    file, first = "config.toml", Mistake("")
    if isinstance(error, Invalid):
        file, first = error.file.name if error.file else file, error.mistakes[0]
    key = shorten(config.redact(first.key), 80)
    if not limits.take(tx, f"config {edition} {first.line}", 1, _LAG):  # another node has
        return
    for chat_id, language in owners_chats(tx, config):
        words = voice(language)
        line = words.text("config.line", line=first.line) if first.line else ""
        place = words.text("config.comma").join(filter(None, (file, line, key)))
        outbox.add(tx, chat_id, outbox.Post(blocks=[words.line("config.refused", place=place)]))
