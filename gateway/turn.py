"""Drives one claimed turn until it ends or waits, committing after every step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from channels.catalogue import Problem
from channels.protocol import Channel
from gateway import journal
from gateway.access import Seat
from gateway.agents import Outfitter
from gateway.config.model import Config
from gateway.delivery.previews import Preview, Previews
from gateway.home import Home
from gateway.intake import Intake
from gateway.journal import Progress
from gateway.store.database import Database
from gateway.toolbox import Toolbox
from runtime.entries import Ended, Reply
from runtime.history import History
from runtime.loop import Loop, Step
from runtime.media.speech import Listener
from runtime.providers.models import Models


@dataclass(frozen=True)
class Services:
    database: Database
    home: Home
    config: Config
    models: Models
    toolbox: Toolbox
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
        outfitter = Outfitter(
            services.home,
            services.toolbox,
            services.models,
            self._progress.conversation,
            turn,
            self._history,
            capabilities,
        )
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
        [queued], services, defaults = (
            self._progress.downloads,
            self._services,
            seat.config.defaults,
        )
        cache = services.home.path / "models"
        listener = Listener(
            services.models, defaults.transcription_model, defaults.whisper_model, cache
        )
        prefix = "~/" if self._progress.conversation.workspace else ""
        return await Intake(
            services.database, services.home, channel, listener, seat, prefix
        ).complete(queued)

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
