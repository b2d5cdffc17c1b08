"""Everyone's scheduled jobs."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct

from channels.catalogue import voice
from gateway.admin.calls import (
    Call,
    Changed,
    Content,
    One,
    Page,
    Part,
    Refused,
    Time,
    found,
)
from gateway.admin.conversations import OfPeer
from gateway.automation.schedules import jobs, times
from gateway.store import schedules, survey
from gateway.store.database import Tx
from gateway.store.schedules import Job


class Schedule(Struct):
    id: int
    code: str
    peer: int
    name: Annotated[str, Meta(description="The peer's")]
    chat: str
    rhythm: Annotated[dict[str, str], Meta(description="In words, by language")]
    cron: str
    every: Annotated[int, Meta(description="Seconds")]
    timezone: str | None
    next_at: Time | None
    paused: schedules.Pause | None
    running: bool
    failures: int


async def list_schedules(call: Call, asked: OfPeer) -> Page[Schedule]:
    """Everyone's jobs, oldest first and without their prompts."""

    def read(tx: Tx) -> tuple[list[Job], dict[int | None, str]]:
        after, most = asked.number(0), asked.limit + 1
        if asked.peer:
            listed = [job for job in schedules.of_peer(tx, asked.peer) if job.id > after][:most]
        else:
            listed = schedules.page(tx, after, most)
        return listed, survey.names(tx, [job.peer_id for job in listed])

    listed, names = await call.database.read(read)
    # Putting a cron line in words takes a while.
    return await asyncio.to_thread(
        asked.page, listed, lambda job: _schedule(job, names), lambda job: job.id
    )


async def open_schedule(call: Call, asked: One) -> Content:
    """Read a job's prompt. This is logged."""
    job = await call.act(asked.id, lambda tx: _job(tx, asked))
    return Content(job.code, [Part("", job.spec.prompt)])


async def pause_schedule(call: Call, asked: One) -> Changed:
    """Pause a job. A run that is under way goes on."""
    await call.act(asked.id, lambda tx: schedules.pause(tx, _job(tx, asked).id))
    return Changed()


async def resume_schedule(call: Call, asked: One) -> Changed:
    """Resume a job, with the rights of the person whose it is."""

    def work(tx: Tx) -> None:
        if (seat := jobs.seat_of(tx, call.config, job := _job(tx, asked))) is None:
            raise Refused(409, "The person whose job it is no longer has access to its chat.")
        jobs.resume(tx, seat, job)

    await call.act(asked.id, work)
    return Changed()


async def delete_schedule(call: Call, asked: One) -> Changed:
    """Delete a job, and end its run if one is under way."""
    await call.act(asked.id, lambda tx: jobs.delete(tx, _job(tx, asked).id))
    return Changed()


def _job(tx: Tx, asked: One) -> Job:
    return found(schedules.get(tx, asked.id), f"schedule {asked.id}")


def _schedule(job: Job, names: dict[int | None, str]) -> Schedule:
    when, chat = job.spec.when, f"{job.place.channel}:{job.place.address}"
    rhythm = {language: times.rhythm_in_words(voice(language), when) for language in ("en", "zh")}
    return Schedule(
        job.id,
        job.code,
        job.peer_id,
        names.get(job.peer_id, ""),
        chat,
        rhythm,
        when.cron,
        when.every,
        when.zone,
        job.next_at,
        job.paused,
        bool(job.running),
        job.failures,
    )
