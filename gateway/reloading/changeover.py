"""Puts another configuration in force: all of it at one moment, or none of it."""

import asyncio
import contextlib
import logging
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from channels.protocol import Channel
from channels.settings import Admitted, ChannelSettings
from gateway.admission import forget_listed_knocks
from gateway.config.load import TERMINAL
from gateway.config.mistakes import blamed
from gateway.config.model import Config
from gateway.config.workflows import WORKFLOW
from gateway.home import Fatal
from gateway.kits.kit import Kit
from gateway.link import CONNECTING, REFUSED
from gateway.store.database import StoreError
from gateway.store.notes import ChannelNotes

if TYPE_CHECKING:
    from gateway.app import Gateway
    from gateway.automation.workflows.channel import WorkflowChannel

log = logging.getLogger(__name__)


def changes(before: Config, after: Config) -> list[str]:
    return [name for name in Config.model_fields if getattr(before, name) != getattr(after, name)]


class Untried(Fatal):
    """The node that receives has not taken the change up, or not yet."""


@dataclass
class _Parts:
    """What a configuration needs, built while the last one is still in force."""

    kits: list[Kit]
    served: tuple[str, ...]
    opened: dict[str, Channel]  # those that are new, or must reconnect
    workflows: "WorkflowChannel | None" = None


class Changeover:
    def __init__(self, gateway: "Gateway") -> None:
        self._gateway, self._shop = gateway, gateway.shop
        self._board = gateway.switchboard
        self._retiring: set[asyncio.Task[None]] = set()
        self._doubted: dict[str, ChannelSettings] = {}  # for which the last change was taken back

    async def make(self, config: Config) -> None:
        """Raises `Fatal`, with the last configuration in force, if this one cannot be."""
        before, served = self._shop.config, self._shop.served
        self._doubted = {}
        if config.cluster != before.cluster:
            with blamed(self._shop.home.config, "cluster"):
                raise Fatal("a change here needs a restart")
        if not changes(before, config):
            self._board.connect()
            return
        # Only a platform can judge a credential, and only one link to it may be open.
        async with self._board.keeping(config.channels):
            refused, untried = await self._board.judged(await self._change_to(config))
            if refused or untried:
                await self._change_to(before)
                self._doubted = {n: config.channels[n] for n in (*refused, *untried)}
        if refused:
            with blamed(self._shop.home.config, f"channels.{refused[0]}"):
                raise Fatal("the platform refuses its credentials")
        if untried:
            raise Untried(f"channels.{untried[0]}: the node that receives has not tried the change")
        await self._board.invite_owners([name for name in self._shop.served if name not in served])
        if config.channels != before.channels:
            with contextlib.suppress(StoreError):  # the next start does it too
                await self._shop.database.run(forget_listed_knocks, config)

    async def has_worked_elsewhere(self) -> bool:
        """Whether another node has since made the change that this one took back. Said once."""
        if not (doubted := self._doubted):
            return False
        heard = await self._shop.node.verdicts(doubted)
        if doubted is not self._doubted or {None, CONNECTING, REFUSED} & {*map(heard.get, doubted)}:
            return False
        self._doubted = {}
        return True

    async def close(self) -> None:
        """Once sessions and lanes have closed, which is all that these wait for."""
        await asyncio.gather(*self._retiring)

    async def _change_to(self, config: Config) -> list[str]:
        gateway, shop, board = self._gateway, self._shop, self._board
        before = shop.config
        parts = await asyncio.to_thread(self._build, before, config)
        await self._move_listeners(before, config, parts)
        wanted = [*parts.served, *[WORKFLOW] * bool(parts.workflows)]
        removed = [name for name in board.channels if name not in wanted]
        leaving = {n: board.channels[n] for n in (*removed, *parts.opened) if n in board.channels}
        await board.disconnect(leaving)
        if leaving:  # what they accepted is stored under the configuration that knew them
            with contextlib.suppress(StoreError):
                await shop.database.read(lambda tx: None)

        # Nothing is awaited from here on, so nothing on the loop sees half of the change.
        shop.config, shop.served = config, parts.served
        shop.models.reconfigure(config.providers, config.defaults.retries, config.models)
        replaced = gateway.toolbox.replace(parts.kits, before)
        board.replace(parts.opened, removed)
        gateway.sessions.pause(removed)
        if parts.workflows:
            parts.workflows.follow()
        board.connect()
        gateway.observer.refresh()
        if replaced:
            self._retire(self._close_kits(replaced))
        for name, channel in leaving.items():
            self._retire(self._close_channel(name, channel))
        if not wanted:
            log.warning("No channel is configured now.")
        return list(parts.opened)

    def _build(self, before: Config, config: Config) -> _Parts:
        """Blocks, and changes nothing."""
        shop, toolbox = self._shop, self._gateway.toolbox
        with shop.trying(config):
            parts = _Parts(toolbox.renewed(before), shop.served, {})
            if TERMINAL in shop.served:
                return parts
            own = (TERMINAL, WORKFLOW) if config.workflows else (TERMINAL,)
            parts.served = tuple(name for name in config.channels if name not in own)
            for name in parts.served:
                settings = config.channels[name]
                if name not in shop.served or _link(settings) != _link(before.channels[name]):
                    with blamed(shop.home.config, f"channels.{name}"):
                        parts.opened[name] = settings.open(ChannelNotes(shop.database, name))
            if config.workflows:
                from gateway.automation.workflows.channel import WorkflowChannel

                if isinstance(flows := self._board.channels.get(WORKFLOW), WorkflowChannel):
                    flows.prepare()
                else:
                    flows = parts.opened[WORKFLOW] = WorkflowChannel(toolbox)
                parts.workflows = flows
            return parts

    async def _move_listeners(self, before: Config, config: Config, parts: _Parts) -> None:
        """The last thing that can fail, and the only one that has to be undone."""
        file = self._shop.home.config
        async with contextlib.AsyncExitStack() as undo:
            for channel in parts.opened.values():
                undo.push_async_callback(channel.close)
            if listen := self._gateway.listen:
                with blamed(file, "server.listen"):
                    await listen(config.server)
                undo.push_async_callback(listen, before.server)
            if parts.workflows:
                with blamed(file, "server.webhooks"):
                    await parts.workflows.listen(config)
            undo.pop_all()

    def _retire(self, closing: Coroutine[Any, Any, None]) -> None:
        async def retire() -> None:
            try:
                await closing
            except Exception:
                log.exception("A part of the last configuration could not be closed")

        self._retiring.add(task := asyncio.create_task(retire()))
        task.add_done_callback(self._retiring.discard)

    async def _close_kits(self, kits: list[Kit]) -> None:
        digesting = list(self._gateway.lulls.workers.tasks.values())
        await self._gateway.sessions.steps_ended()
        if digesting:
            await asyncio.wait(digesting)
        await self._gateway.toolbox.retire(kits)

    async def _close_channel(self, name: str, channel: Channel) -> None:
        await self._gateway.sessions.runs_ended(name)
        await self._gateway.lanes.sends_ended()
        await channel.close()


def _link(settings: ChannelSettings) -> object:
    """What a connection depends on, which is not who is admitted."""
    return type(settings), [pair for pair in settings if pair[0] not in Admitted.model_fields]
