"""Whose a job is, and the changes that people make to it."""

from dataclasses import replace

from channels.catalogue import Problem, shorten
from channels.events import Chat
from channels.forms.answers import fold
from channels.markdown.blocks import CODE, Paragraph, Span
from gateway import queueing
from gateway.access import Seat, resume_seat
from gateway.automation.schedules import times
from gateway.config.model import Config
from gateway.store import chats, people, schedules
from gateway.store.chats import ChatRow
from gateway.store.database import Tx
from gateway.store.links import Account
from gateway.store.schedules import Job, Place


def place_of(seat: Seat) -> Place:
    chat, person = seat.chat, seat.person
    return Place(person.id, chat.channel, person.account, chat.address, chat.thread, chat.is_group)


def chat_of(tx: Tx, place: Place) -> ChatRow:
    address = chats.current_address(tx, place.channel, place.address)
    return chats.ensure(tx, place.channel, Chat(address, place.is_group, place.thread))


def seat_of(tx: Tx, config: Config, job: Job) -> Seat | None:
    """The rights that it would run with now. None if it may not run."""
    place = job.place
    if place.channel not in config.channels:
        return None
    seat = resume_seat(tx, config, chat_of(tx, place), place.account)
    return seat if seat and belongs_to(job, seat) else None


def belongs_to(job: Job, seat: Seat) -> bool:
    """Linking and unlinking give an account another person, and its chat another peer."""
    same = (seat.peer.id, seat.person.id) == (job.peer_id, job.place.person_id)
    return same and seat.trust != "guest"


def named(tx: Tx, seat: Seat, code: str) -> Job:
    for job in schedules.of_peer(tx, seat.peer.id):
        if fold(job.code) == fold(code):
            return job
    raise Problem("schedules.no_such", given=shorten(code, 40))


def may_change(seat: Seat, job: Job) -> bool:
    return seat.trust == "owner" or belongs_to(job, seat)


def to_change(tx: Tx, seat: Seat, code: str) -> Job:
    job = named(tx, seat, code)
    if not may_change(seat, job):
        raise Problem("access.guest" if seat.trust == "guest" else "schedules.not_yours")
    return job


def resume(tx: Tx, seat: Seat, job: Job) -> None:
    """What was due during the pause is skipped, unless the job runs only once."""
    if not job.paused:
        return
    if seat_of(tx, seat.config, job) is None:
        if not belongs_to(job, seat):
            raise Problem("schedules.no_access")
        schedules.move(tx, job.id, place_of(seat))  # its own chat is no longer theirs
    when = job.spec.when
    if when.repeats:
        zone = seat.config.zone(when.zone or seat.peer.timezone)
        schedules.resume(tx, job.id, times.following(when, tx.now, zone))
    else:
        schedules.resume(tx, job.id, None if job.running else when.at)


def delete(tx: Tx, job_id: int) -> None:
    """With its run, if one is under way."""
    job = schedules.get(tx, job_id)
    schedules.remove(tx, job_id)
    if job and job.running:
        queueing.stop_errand(tx, job.running)


def set_zone(tx: Tx, seat: Seat, name: str | None) -> Seat:
    """Cron lines that name no zone of their own move with it. Return the seat as it now is."""
    people.set_timezone(tx, seat.peer.id, name)
    seat = replace(seat, peer=seat.peer._replace(timezone=name))
    for job in schedules.of_peer(tx, seat.peer.id):
        _follow_zone(tx, seat.config, job)
    return seat


def follow_zones(tx: Tx, config: Config, after: int) -> int | None:
    """For a new default zone, a page of everyone's jobs at a time. Return the last one's id."""
    page = schedules.page(tx, after, 20)
    for job in page:
        _follow_zone(tx, config, job)
    return page[-1].id if page else None


def _follow_zone(tx: Tx, config: Config, job: Job) -> None:
    when = job.spec.when
    if when.cron and not when.zone and job.next_at and job.next_at > tx.now:
        zone = config.zone(people.peer(tx, job.peer_id).timezone)
        schedules.retime(tx, job.id, times.following(when, tx.now, zone))


def account_changed(tx: Tx, account: Account, was: int, becomes: int) -> int:
    """It was linked or unlinked. Return how many jobs that pauses: those of its private chat."""
    paused = 0
    for job in schedules.of_account(tx, *account):
        if job.place.is_group:
            schedules.move(tx, job.id, job.place._replace(person_id=becomes))
        elif job.place.person_id == was and not job.paused:
            schedules.pause(tx, job.id, "access")
            paused += 1
    return paused


def state_in_words(seat: Seat, job: Job) -> str:
    words = seat.voice
    if job.paused:
        return words.text(f"schedules.paused_{job.paused}")
    if job.next_at is None:
        return words.text("schedules.under_way")
    zone = seat.config.zone(job.spec.when.zone or seat.peer.timezone)
    return words.text("schedules.next", time=times.moment_in_words(words, job.next_at, zone))


def describe(seat: Seat, job: Job, key: str, longest: int = 200) -> Paragraph:
    return seat.voice.line(
        key,
        code=Span(job.code, CODE),
        prompt=shorten(job.spec.prompt, longest),
        rhythm=times.rhythm_in_words(seat.voice, job.spec.when),
        state=state_in_words(seat, job),
    )
