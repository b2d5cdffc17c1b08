"""Drives one claimed turn until it ends or waits, committing after every step."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from msgspec import structs

from channels.catalogue import Problem
from channels.protocol import Channel
from gateway import directory, journal, queueing, uploads
from gateway.access import Seat
from gateway.agents import Outfitter
from gateway.config.model import Config
from gateway.delivery.previews import Preview, Previews
from gateway.home import Home
from gateway.journal import Progress
from gateway.store import inbox, people
from gateway.store.database import Database
from runtime.entries import Ended, Reply
from runtime.history import History
from runtime.loop import Loop, Step
from runtime.providers.models import Models


@dataclass(frozen=True)
class Services:
    database: Database
    home: Home
    config: Config
    models: Models
    channels: Mapping[str, Channel]
    previews: Previews


class TurnRun:
    def __init__(self, services: Services, history: History, claimed: Progress) -> None:
        self._services = services
        self._history = history
        self._progress = claimed
        self._loop = Loop(services.models, history, claimed.turn.id)
        self.pausing = False  # the process is stopping: take no further step

    @property
    def in_unsafe_call(self) -> bool:
        return self._loop.starting is not None

    async def until_idle(self, on_progress: Callable[[], None] | None) -> None:
        seat = self._absorb(self._progress)
        if seat is None:
            return
        services, turn = self._services, self._progress.turn
        channel = services.channels[seat.chat.channel]
        capabilities = channel.capabilities(seat.chat.on_platform)
        outfitter = Outfitter(services.home, self._progress.conversation, capabilities)
        with services.previews.following(seat.chat, turn) as preview:
            while seat and (self.in_unsafe_call or not self.pausing):
                notices: Sequence[Problem]
                if self._progress.downloads and not self.in_unsafe_call:
                    step, notices = Step(), await self._download(channel, seat)
                else:
                    step, notices = await self._step(outfitter, seat, preview)
                preview.settle()
                seat = self._absorb(await self._record(step, notices))
                if on_progress:
                    on_progress()

    async def fail(self) -> None:
        if self._progress.seat:
            await self._record(Step([Ended("internal")]), ())

    async def _step(
        self, outfitter: Outfitter, seat: Seat, preview: Preview
    ) -> tuple[Step, list[Problem]]:
        try:
            agent = await outfitter.agent(seat)
        except Problem as problem:
            return Step([Ended("scope")]), [problem]
        step = await self._loop.step(agent, preview.watch)
        fitted = self._history.just_cut and any(isinstance(e, Reply) for e in step.entries)
        return step, [Problem("turn.shortened")] if fitted else []

    async def _download(self, channel: Channel, seat: Seat) -> list[Problem]:
        [queued] = self._progress.downloads
        letter, database = queued.letter, self._services.database
        if letter.unnamed and (name := await directory.name_of(channel, queued.account)):
            await database.run(people.meet, seat.chat.channel, queued.account, name, "")
            letter = structs.replace(letter, input=structs.replace(letter.input, speaker=name))
        chat = seat.chat.on_platform
        if letter.quoted_id and (quote := await directory.quote(channel, chat, letter.quoted_id)):
            letter = queueing.quoting(letter, quote, seat)
        folder = self._services.home.peer(seat.peer.id)
        prefix = "~/" if self._progress.conversation.workspace else ""
        letter, problems = await uploads.fetch(channel, letter, folder, prefix)
        await database.run(inbox.rewrite, queued.id, letter)
        await asyncio.sleep(max(0, queued.letter.album_until - time.time()))
        return problems

    async def _record(self, step: Step, notices: Sequence[Problem]) -> Progress | None:
        database, config = self._services.database, self._services.config
        return await database.run(journal.record, config, self._progress, step, notices)

    def _absorb(self, progress: Progress | None) -> Seat | None:
        if progress is None:
            return None
        self._progress = progress
        for turn_id, entry in progress.entries:
            self._history.add(turn_id, entry)
        return progress.seat
