"""The cron trigger. Each occurrence fires once, and those that were missed as one late run."""

import asyncio
import time
from collections.abc import Callable
from datetime import datetime

from channels.protocol import Note
from gateway.automation import timing
from gateway.automation.workflows import places, runs
from gateway.config.model import Config
from gateway.config.workflow_triggers import CronTrigger
from gateway.config.workflows import WORKFLOW
from gateway.kits.kit import Shop
from gateway.store import notes
from gateway.store.database import Tx
from gateway.store.notes import ChannelNotes

_LOOK_EVERY = 30  # seconds; a sleep does not notice when the clock is set
_KEY = "cron "


def forget_removed(tx: Tx, config: Config) -> None:
    """A workflow that comes back has missed nothing while it was gone."""
    kept = {name for name, flow in config.workflows.items() if flow.trigger.type == "cron"}
    gone = notes.under(tx, WORKFLOW, _KEY).keys() - kept
    notes.put(tx, WORKFLOW, [Note(_KEY + name, None) for name in gone])


async def tick(shop: Shop, name: str, trigger: CronTrigger, working: Callable[[], None]) -> None:
    config, flow = shop.config, shop.config.workflows[name]
    line, zone = timing.cron_line(trigger.cron), config.zone(trigger.timezone)
    key, rule, scope = _KEY + name, f"{line} {zone}", places.scope(name)

    def move_on(tx: Tx, due: float | None) -> float:
        if due:
            given = runs.pack(flow, {"time": datetime.fromtimestamp(due, zone).isoformat()})
            runs.trigger(tx, shop.config, name, given, f"{due:.0f} {rule}")
        done_until = max(tx.now, due or 0)
        notes.put(tx, WORKFLOW, [Note(key, f"{done_until} {rule}")])
        return done_until

    moment, _, former = (await ChannelNotes(shop.database, WORKFLOW).get(key) or "").partition(" ")
    # A rule that is new has missed nothing.
    done_until = (
        float(moment) if former == rule else await shop.database.within(scope, move_on, None)
    )
    working()
    while due := timing.next_after(line, done_until, zone):
        while (left := due - time.time()) > 0:  # noqa: ASYNC110 - it waits for the clock
            await asyncio.sleep(min(left, _LOOK_EVERY))
        done_until = await shop.database.within(scope, move_on, due)
    await asyncio.Future()
