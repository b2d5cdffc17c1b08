"""The workflows' channel: what it receives are their triggers, and what it sends their outcomes."""

import asyncio
import functools
import importlib
import logging
from collections.abc import Awaitable, Callable, Sequence

from channels.errors import ChannelError, Rejected
from channels.events import Attachment, Chat
from channels.markdown.blocks import Paragraph, plain
from channels.markdown.split import Whole
from channels.outgoing import Outgoing, Upload
from channels.protocol import Capabilities, Command, Inbox
from gateway.automation.workflows import checks, clock, places, runs
from gateway.automation.workflows.routes import Listener
from gateway.automation.workflows.sinks import Sinks, one_line
from gateway.config.model import Config
from gateway.config.workflow_triggers import CronTrigger, RedisTrigger
from gateway.kits.workflows import Workflows
from gateway.store import workflows as store
from gateway.store.database import StoreError, Tx
from gateway.toolbox import Toolbox
from gateway.waiting import backoff, nap

log = logging.getLogger(__name__)

Task = Callable[[Callable[[], None]], Awaitable[None]]  # calls its argument once it works


_STREAMS = "gateway.automation.workflows.streams"
_CAN = Capabilities(dialects=[Whole()])


class WorkflowChannel:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        self._shop = shop = toolbox.shop
        [kit] = [kit for kit in shop.kits if isinstance(kit, Workflows)]
        self._withheld, self._watchers = kit.withheld, kit.watchers
        self.prepare()
        self._sinks = Sinks(shop.config)
        self._listener = Listener(shop, kit.watchers)
        self._running: dict[str, tuple[object, asyncio.Task[None]]] = {}  # each with its settings
        self._warning: asyncio.Task[None] | None = None
        self._is_up = False
        self.parts = dict.fromkeys(self._wanted(), False)  # for `/ready`

    def prepare(self) -> None:
        """Check the configuration, and import what it needs. Blocks."""
        checks.check(self._shop, self._withheld)
        for flow in self._shop.config.workflows.values():
            if any(part.type == "redis" for part in (flow.trigger, *flow.outcomes)):
                importlib.import_module(_STREAMS)

    async def listen(self, config: Config) -> None:
        await self._listener.listen(config)

    def follow(self) -> None:
        """Take up the configuration in force. Only a workflow that has changed is disturbed."""
        self._sinks.config = self._shop.config
        self._listener.follow(self._shop.config)
        if not self._is_up:
            return
        wanted = self._wanted()
        for name, (settings, running) in list(self._running.items()):
            if name not in wanted or wanted[name][0] != settings:
                running.cancel()
                del self._running[name]
        self.parts = {name: name in self._running and self.parts[name] for name in wanted}
        for name, (settings, task) in wanted.items():
            if name not in self._running:
                self._running[name] = settings, asyncio.create_task(self._persist(name, task))
        self._watchers.tell()
        self._warning = asyncio.create_task(checks.warn_of_missing_tools(self._toolbox))

    def _wanted(self) -> dict[str, tuple[object, Task]]:
        shop = self._shop
        wanted: dict[str, tuple[object, Task]] = {"workflow queue": (None, self._keep_house)}
        for name, flow in shop.config.workflows.items():
            if isinstance(trigger := flow.trigger, RedisTrigger):
                consume = importlib.import_module(_STREAMS).consume
                task = functools.partial(consume, shop, self._watchers, name, trigger)
                wanted[f"workflow {name}"] = trigger, task
            elif isinstance(trigger, CronTrigger):
                task = functools.partial(clock.tick, shop, name, trigger)
                wanted[f"workflow {name}"] = (flow, shop.config.zone(trigger.timezone)), task
        return wanted

    def capabilities(self, chat: Chat) -> Capabilities:
        return _CAN

    async def run(self, inbox: Inbox, menu: Sequence[Command]) -> None:
        self._is_up = True
        try:
            self.follow()
            inbox.connected()
            await asyncio.Future()
        finally:
            self._is_up = False
            tasks = [task for _, task in self._running.values()]
            tasks += [self._warning] if self._warning else []
            self._running.clear()
            for task in tasks:
                task.cancel()
            await asyncio.gather(self._listener.close(), *tasks, return_exceptions=True)

    async def send(self, chat: Chat, message: Outgoing) -> str:
        """What the gateway tells a peer, such as of its budget. A workflow reads nothing."""
        text = " ".join(plain(b.spans) for b in message.blocks if isinstance(b, Paragraph))
        log.warning("Workflow %s: %s", chat.id, one_line(text))
        return message.attempt.key

    async def send_file(self, chat: Chat, file: Upload) -> None:
        await self._sinks.deliver(chat, file)

    async def download(self, attachment: Attachment) -> bytes:
        raise Rejected("a workflow has no attachments")

    async def close(self) -> None:
        await self._sinks.close()
        await self._listener.close()

    async def _persist(self, name: str, task: Task) -> None:
        """Each trigger on its own, so that one's outage leaves the others working."""
        failures = 0

        def working() -> None:
            self.parts[name] = True

        while True:
            began = asyncio.get_running_loop().time()
            try:
                await self._shop.node.alone(name, lambda: task(working), working)
            except runs.Full:
                log.warning("%s has too many runs waiting, and will try again", name)
            except (ChannelError, StoreError) as error:
                log.warning("%s is down, and will try again: %s", name, error)
            except Exception:
                log.exception("%s failed, and will try again", name)
            self.parts[name] = False
            steady = asyncio.get_running_loop().time() - began > 60
            failures = 0 if steady else failures + 1
            await asyncio.sleep(backoff(failures, 0.25, 30))

    async def _keep_house(self, working: Callable[[], None]) -> None:
        """Start the runs whose next try is due, and delete those that are no longer kept."""

        def look(tx: Tx, config: Config) -> float:
            for name in config.workflows:
                runs.start_due(tx, config, name)
            return 0.05 if store.prune(tx) else min(store.next_due(tx) - tx.now, 60)

        with self._watchers.watch(runs.POSTPONED) as news:
            while True:
                config = self._shop.config
                scope = places.scope(*config.workflows)
                seconds = await self._shop.database.within(scope, look, config)
                working()
                await nap(news, min(seconds, 5 * self._shop.node.look_every))
