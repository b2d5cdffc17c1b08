"""The workflows' channel: what it receives are their triggers, and what it sends their outcomes."""

import asyncio
import functools
import importlib
import logging
import random
from collections.abc import Awaitable, Callable, Iterable, Sequence

from channels.errors import ChannelError, Rejected
from channels.events import Attachment, Chat
from channels.markdown.blocks import Block, Paragraph, plain
from channels.outgoing import Outgoing, Upload
from channels.protocol import Capabilities, Command, Inbox
from gateway.automation.workflows import checks, clock, runs
from gateway.automation.workflows.routes import Listener, Routed
from gateway.automation.workflows.sinks import Sinks, one_line
from gateway.automation.workflows.watching import nap
from gateway.config.workflows import CronTrigger, RedisTrigger
from gateway.kits.workflows import Workflows
from gateway.store import workflows as store
from gateway.store.database import StoreError, Tx
from gateway.toolbox import Toolbox

log = logging.getLogger(__name__)

Task = Callable[[Callable[[], None]], Awaitable[None]]  # calls its argument once it works


class _Unsplit:
    name, max_chars = "log", 1 << 30

    def suits(self, blocks: Sequence[Block]) -> bool:
        return True

    def lower(self, block: Block) -> Iterable[Block]:
        return [block]

    def cost(self, block: Block) -> float:
        return 0


_CAN = Capabilities(dialects=[_Unsplit()])


class WorkflowChannel:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        self._shop = shop = toolbox.shop
        [kit] = [kit for kit in shop.kits if isinstance(kit, Workflows)]
        checks.check(shop, kit.withheld)
        self._watchers = watchers = kit.watchers
        self._sinks = Sinks(shop.config)
        self._tasks: dict[str, Task] = {"workflow queue": self._keep_house}
        routed: dict[str, Routed] = {}
        for name, flow in shop.config.workflows.items():
            if any(part.type == "redis" for part in (flow.trigger, *flow.outcomes)):
                streams = importlib.import_module("gateway.automation.workflows.streams")
            if isinstance(trigger := flow.trigger, RedisTrigger):
                consume = functools.partial(streams.consume, shop, watchers, name, trigger)
                self._tasks[f"workflow {name}"] = consume
            elif isinstance(trigger, CronTrigger):
                self._tasks[f"workflow {name}"] = functools.partial(clock.tick, shop, name, trigger)
            else:
                routed[name] = trigger
        self._listener = Listener(shop, watchers, routed) if routed else None
        self.parts = dict.fromkeys(self._tasks, False)  # for `/ready`

    def capabilities(self, chat: Chat) -> Capabilities:
        return _CAN

    async def run(self, inbox: Inbox, menu: Sequence[Command]) -> None:
        async with asyncio.TaskGroup() as group:
            for name, task in self._tasks.items():
                group.create_task(self._persist(name, task))
            if self._listener:
                group.create_task(self._listener.serve())
            inbox.connected()
            await checks.warn_of_missing_tools(self._toolbox)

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

    async def _persist(self, name: str, task: Task) -> None:
        """Each trigger on its own, so that one's outage leaves the others working."""
        failures = 0

        def working() -> None:
            self.parts[name] = True

        while True:
            began = asyncio.get_running_loop().time()
            try:
                await task(working)
            except runs.Full:
                log.warning("%s has too many runs waiting, and will try again", name)
            except (ChannelError, StoreError) as error:
                log.warning("%s is down, and will try again: %s", name, error)
            except Exception:
                log.exception("%s failed, and will try again", name)
            self.parts[name] = False
            steady = asyncio.get_running_loop().time() - began > 60
            failures = 0 if steady else min(failures + 1, 9)
            await asyncio.sleep(min(2**failures / 4, 30) * random.uniform(0.8, 1))

    async def _keep_house(self, working: Callable[[], None]) -> None:
        """Start the runs whose next try is due, and delete those that are no longer kept."""
        config = self._shop.config

        def look(tx: Tx) -> float:
            for name in config.workflows:
                runs.start_due(tx, config, name)
            return 0.05 if store.prune(tx) else min(store.next_due(tx) - tx.now, 60)

        with self._watchers.watch(runs.POSTPONED) as news:
            while True:
                seconds = await self._shop.database.run(look)
                working()
                await nap(news, seconds)
