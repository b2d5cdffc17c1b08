"""Tells owners in chat of a channel that stays down, and of messages that went dead.

What they have been told is stored, so a restart neither repeats an alert nor loses one. Of several
nodes, each adds its dead messages to one toll, and the one that leads judges the channels.
"""

import asyncio
import contextlib
import math
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from msgspec import Struct, json

from channels.catalogue import Voice, voice
from channels.markdown.blocks import Paragraph
from gateway.config.model import Config
from gateway.delivery.lanes import ALERT
from gateway.kits.kit import Shop
from gateway.link import Link
from gateway.observing.events import ChannelChanged, Dead, Event
from gateway.owners import owners_chats
from gateway.store import chats, limits, outbox, watching
from gateway.store.database import Scope, StoreError, Tx

_QUIET = 3600  # seconds between two alerts about the same thing
_GATHER = 30  # seconds at most, so that a burst of dead messages is one alert
_SCOPE = Scope(places=["(alerts)"])  # one review at a time; only one that tells holds up any chat


class _Channel(NamedTuple):
    cause: str  # why it is down
    since: float


class _Outage(Struct):
    since: float
    told: bool = False


class _Toll(Struct):
    since: float
    channels: dict[str, int] = {}


class Alerts:
    def __init__(self, shop: Shop, links: Mapping[str, Link], news: asyncio.Event) -> None:
        self._shop = shop
        self._links = links
        self._dead = Counter[str]()  # by channel, and not stored yet
        self._news = news

    async def run(self) -> None:
        """It sleeps while all is well."""
        shop, pending = self._shop, not all(link.works for link in self._links.values())
        with shop.feed.listening(self._hear, to_trouble=True):
            while True:
                pause = min(max(shop.config.observability.alert_after / 4, 0.1), 30)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._news.wait(), pause if pending else None)
                self._news.clear()
                dead, self._dead = self._dead, Counter()
                states = {name: _Channel(k.trouble, k.since) for name, k in self._links.items()}
                try:
                    pending = await shop.database.within(
                        _SCOPE, _review, shop.config, states, dead, shop.node.leads
                    )
                except StoreError:
                    self._dead, pending = self._dead + dead, True

    def _hear(self, event: Event) -> None:
        if isinstance(event, Dead) and not event.alert:
            self._dead[event.channel] += 1
            self._news.set()
        elif isinstance(event, ChannelChanged):
            self._news.set()


def _review(
    tx: Tx, config: Config, states: dict[str, _Channel], dead: Counter[str], leads: bool
) -> bool:
    """Return whether something may yet have to be told."""
    review = _Review(tx, config, states)
    return any([*(review.channel(*each) for each in states.items() if leads), review.deaths(dead)])


class _Review:
    def __init__(self, tx: Tx, config: Config, states: dict[str, _Channel]) -> None:
        self._tx, self._config = tx, config
        self._after = config.observability.alert_after
        self._working = {name for name, state in states.items() if not state.cause}
        self._stored = watching.troubles(tx)

    def channel(self, name: str, state: _Channel) -> bool:
        tx, key = self._tx, f"down {name}"
        stored = self._stored.get(key)
        outage = json.decode(stored, type=_Outage) if stored else _Outage(state.since)
        minutes = max(1, math.floor((tx.now - outage.since) / 60))

        def down(words: Voice) -> Paragraph:
            why = words.text(f"outage.{state.cause}", channel=name)
            return words.line("alert.down", channel=name, minutes=minutes, why=why)

        def back(words: Voice) -> Paragraph:
            return words.line("alert.back", channel=name, minutes=minutes)

        if not state.cause:
            if stored:
                self._tell(back, None if outage.told else key)
                watching.set_trouble(tx, key, None)
            return False
        if not outage.told and tx.now - state.since >= self._after:
            outage.told = self._tell(down, key)
            self._store(key, outage)
        return not outage.told

    def deaths(self, dead: Counter[str]) -> bool:
        stored = self._stored.get("dead")
        if not (stored or dead):
            return False
        toll = json.decode(stored, type=_Toll) if stored else _Toll(self._tx.now)
        toll.channels = dict(dead + Counter(toll.channels))
        where = ", ".join(f"{name} {count}" for name, count in sorted(toll.channels.items()))
        due = self._tx.now - toll.since >= min(self._after, _GATHER)
        if due and self._tell(lambda words: words.line("alert.dead", where=where), "dead"):
            watching.set_trouble(self._tx, "dead", None)
            return False
        self._store("dead", toll)
        return True

    def _store(self, key: str, trouble: Struct) -> None:
        if (value := json.encode(trouble).decode()) != self._stored.get(key):
            watching.set_trouble(self._tx, key, value)

    def _tell(self, line: Callable[[Voice], Paragraph], limit: str | None) -> bool:
        """False if no owner can be reached, or if they had such an alert within the hour."""
        tx = self._tx
        owners = [
            (chat_id, language)
            for chat_id, language in owners_chats(tx, self._config)
            if chats.get(tx, chat_id).channel in self._working
        ]
        if not owners or (limit and not limits.take(tx, f"alert {limit}", 1, _QUIET)):
            return False
        for chat_id, language in owners:
            outbox.add(tx, chat_id, outbox.Post(blocks=[line(voice(language))]), slot=ALERT)
        return True
