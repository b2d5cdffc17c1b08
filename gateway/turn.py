"""Drives one claimed turn until it ends or waits, committing after every step."""

import contextlib
import time
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field, replace

from channels.catalogue import Problem
from channels.protocol import Channel
from gateway import journal, spending
from gateway.access import Seat
from gateway.agents import Outfitter
from gateway.delivery.previews import Preview, Previews
from gateway.intake import Intake
from gateway.journal import Done, Progress
from gateway.kits.kit import Shop
from gateway.observing.feed import current_turn
from gateway.observing.narrator import Narrator
from gateway.spending.pacing import Pacer
from gateway.store import chats
from gateway.store.database import Scope
from gateway.toolbox import Toolbox
from runtime.entries import Ended, Reply, Result, Summary
from runtime.history import History
from runtime.loop import Loop, Step
from runtime.media.speech import Listener


@dataclass(frozen=True)
class Services:
    shop: Shop
    toolbox: Toolbox
    channels: Mapping[str, Channel]
    previews: Previews
    pacer: Pacer = field(default_factory=Pacer)


class TurnRun:
    def __init__(self, services: Services, history: History, claimed: Progress) -> None:
        self._services = services
        self._shop = services.shop
        self._history = history
        self._progress = claimed
        self._loop = Loop(history, claimed.turn.id)
        self._narrator = Narrator(services.shop.feed, history, claimed)
        self.pausing = False  # the process is stopping: take no further step

    @property
    def in_unsafe_call(self) -> bool:
        return self._loop.starting is not None

    async def until_idle(self, on_progress: Callable[[], None] | None) -> None:
        current_turn.set(self._progress.turn.id)
        seat = self._absorb(self._progress)
        if seat is None:  # it ended as it was claimed, as after `/stop`
            if self._shop.feed:
                chat = await self._shop.database.read(chats.get, self._progress.turn.chat_id)
                self._narrator.ended(chat.channel, self._progress)
            return
        if self._shop.feed:
            self._narrator.began(seat)
        services, turn = self._services, self._progress.turn
        brief = self._progress.conversation.brief
        channel = services.channels[seat.chat.channel]
        max_upload = channel.capabilities(seat.chat.on_platform).max_upload
        outfitter = Outfitter(services.toolbox, turn, self._history, max_upload)
        unseen = brief and brief.background
        try:
            with (
                contextlib.nullcontext() if unseen else services.previews.following(seat.chat, turn)
            ) as preview:
                while seat and (self.in_unsafe_call or not self.pausing):
                    async with self._paced(seat):
                        shown = None if brief else preview
                        seat = await self._advance(outfitter, channel, seat, shown)
                    if on_progress:
                        on_progress()
        finally:
            if outfitter.tab and seat:  # the step was cut short, and is billed all the same
                await self._shop.database.within(
                    Scope(seat.chat.id), spending.charge, seat, outfitter.tab
                )

    async def fail(self) -> None:
        if self._progress.seat:
            await self._record(Done(Step([Ended("internal")])))

    @contextlib.asynccontextmanager
    async def _paced(self, seat: Seat) -> AsyncIterator[None]:
        if self._progress.turn.id in self._history.open:  # a tool is next, and not the model
            yield
            return
        async with self._services.pacer.place(self._shop.node, seat) as waited:
            if waited:
                spent = await self._shop.database.read(spending.is_spent, seat)
                self._progress = replace(self._progress, spent=spent)
            yield

    async def _advance(
        self, outfitter: Outfitter, channel: Channel, seat: Seat, preview: Preview | None
    ) -> Seat | None:
        began = time.monotonic()
        if self._progress.downloads and not self.in_unsafe_call:
            channel = self._services.channels.get(seat.chat.channel, channel)  # after a reload
            done = Done(Step(), await self._download(channel, seat))
        else:
            done = await self._step(outfitter, seat, preview)
        if preview:
            preview.settle()
        done = replace(done, tab=outfitter.tab.copy())
        outfitter.tab.clear()
        progress = await self._record(done, time.monotonic() - began)
        following = self._absorb(progress)
        if (
            progress
            and preview
            and done.step.ends_turn
            and isinstance(done.step.entries[-1], Reply)
        ):
            for kit in self._shop.kits:
                kit.answered(seat, progress.turn, self._history)
        return following

    async def _step(self, outfitter: Outfitter, seat: Seat, preview: Preview | None) -> Done:
        try:
            agent = await outfitter.agent(seat, self._progress.conversation, self._progress.spent)
        except Problem as problem:
            return Done(Step([Ended("scope")]), [problem])
        self._narrator.executor = agent.executor
        step = await self._loop.step(agent, preview.watch if preview else lambda source: None)
        if any(isinstance(entry, Summary) for entry in step.entries):
            return Done(step, [Problem("turn.summarised")])
        if not outfitter.effects:
            return Done(step)
        failed = {e.call for e in step.entries if isinstance(e, Result) and e.status != "ok"}
        broke = any(isinstance(entry, Ended) for entry in step.entries)
        effects = [effect for call, effect in outfitter.effects if not (broke or call in failed)]
        outfitter.effects.clear()
        entries = [*step.entries, *(effect for effect in effects if not callable(effect))]
        return Done(replace(step, entries=entries), effects=[e for e in effects if callable(e)])

    async def _download(self, channel: Channel, seat: Seat) -> list[Problem]:
        [queued], shop, defaults = self._progress.downloads, self._shop, seat.config.defaults
        cache = shop.home.path / "models"
        listener = Listener(
            shop.models, defaults.transcription_model, defaults.whisper_model, cache
        )
        prefix = "~/" if self._progress.conversation.workspace else ""
        return await Intake(shop.database, shop.home, channel, listener, seat, prefix).complete(
            queued
        )

    async def _record(self, done: Done, seconds: float = 0) -> Progress | None:
        shop, seat = self._shop, self._progress.seat
        scope = Scope(self._progress.turn.chat_id)
        after = await shop.database.insist_within(
            scope, journal.record, shop.config, self._progress, done
        )
        if shop.feed and seat and after:
            self._narrator.stepped(seat, done.step, seconds, after)
        return after

    def _absorb(self, progress: Progress | None) -> Seat | None:
        if progress is None:
            return None
        self._progress = progress
        self._history.extend(progress.entries)
        return progress.seat
