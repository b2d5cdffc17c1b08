"""`/schedules` and `/timezone`."""

import re

from channels.catalogue import Problem, shorten, spellings
from channels.events import Message
from channels.forms.answers import fold
from gateway.automation.schedules import jobs, times, zones
from gateway.cards import menus, settle
from gateway.cards.kinds import Question
from gateway.desk import Desk, Handler
from gateway.kits.schedules import ZONE_FIELD
from gateway.store import cards, schedules
from gateway.store.schedules import Job

_ACTIONS = ("pause", "resume", "delete")


def _schedules(desk: Desk, message: Message) -> None:
    # Chinese has no space between a word and the code.
    match re.findall(r"[a-z0-9]+|[^\Wa-z0-9]+", fold(message.text)):
        case [] | ["list"]:
            _list(desk)
        case [code] if not _action(code):
            _show(desk, jobs.named(desk.tx, desk.seat, code))
        case [word, code] if action := _action(word):
            _act(desk, action, jobs.to_change(desk.tx, desk.seat, code))
        case _:
            raise Problem("schedules.usage")


def _action(word: str) -> str | None:
    return next((name for name in _ACTIONS if word in spellings(f"schedules.typed_{name}")), None)


def _list(desk: Desk) -> None:
    seat, found = desk.seat, schedules.of_peer(desk.tx, desk.seat.peer.id)
    if not found:
        raise Problem("schedules.none")
    found.sort(key=lambda job: (bool(job.paused), job.next_at or 0))
    choices = [
        (f"{shorten(job.spec.prompt, 50)} – {jobs.state_in_words(seat, job)}", job.code)
        for job in found
    ]
    _offer(desk, seat.voice.text("schedules.pick"), choices)


def _show(desk: Desk, job: Job) -> None:
    words = desk.seat.voice
    desk.show([jobs.describe(desk.seat, job, "schedules.details", longest=4000)])
    if jobs.may_change(desk.seat, job):
        actions = ("resume" if job.paused else "pause", "delete")
        choices = [(words.text(f"schedules.{name}"), f"{name} {job.code}") for name in actions]
        choices.append((words.text("schedules.back"), "list"))
        _offer(desk, words.text("schedules.what_now", code=job.code), choices)


def _offer(desk: Desk, title: str, choices: list[tuple[str, str]]) -> None:
    menus.offer(desk.tx, desk.seat, menus.menu("schedules", title, choices), desk.message_id)


def _act(desk: Desk, action: str, job: Job) -> None:
    if action == "delete":
        jobs.delete(desk.tx, job.id)
    elif action == "pause":
        schedules.pause(desk.tx, job.id)
    else:
        jobs.resume(desk.tx, desk.seat, job)
    after = schedules.get(desk.tx, job.id)
    key = "schedules.details" if after else "schedules.deleted"
    desk.show([jobs.describe(desk.seat, after or job, key)])


def _timezone(desk: Desk, message: Message) -> None:
    seat, key, name = desk.seat, "timezone.current", None
    if message.text:
        if seat.trust == "guest":
            raise Problem("access.guest")
        if fold(message.text) not in spellings("timezone.typed_default"):
            name = zones.find(message.text)
        seat, key = jobs.set_zone(desk.tx, seat, name), "timezone.set"
    if not zones.is_known(seat):
        raise Problem("timezone.unset")
    desk.say(key, time=times.moment_in_words(seat.voice, desk.tx.now, seat.zone))
    if name:
        _answer_question(desk, name)


def _answer_question(desk: Desk, zone: str) -> None:
    """The command is as good an answer as any to a job that waits for their zone."""
    asked = (ZONE_FIELD, desk.seat.voice.text("timezone.question"), desk.seat.person.id)
    for card in cards.in_chat(desk.tx, desk.seat.chat.id):
        body = card.face.body
        if not isinstance(body, Question):
            continue
        if (body.form.current.name, body.form.current.label, card.person_id) == asked:
            settle.fill(desk, card, body.form.answered({ZONE_FIELD: zones.shown(zone)}))


COMMANDS: dict[str, Handler] = {"schedules": _schedules, "timezone": _timezone}
