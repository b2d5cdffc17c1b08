"""Work at set times, and messages to other chats."""

import asyncio
import time
from collections.abc import Sequence
from typing import Annotated, Any, Self

from msgspec import structs
from pydantic import AfterValidator

from channels.catalogue import Problem, shorten, voice
from channels.forms.fields import Field, Form
from channels.markdown.blocks import Block
from gateway import codes, errands
from gateway.access import Seat
from gateway.automation.schedules import jobs, times, zones
from gateway.automation.schedules.timer import Timer
from gateway.config.model import Config
from gateway.kits.kit import ChatContext, Kit, Offer, Shop
from gateway.kits.schedules_sending import destinations, send_message
from gateway.kits.web import links_given
from gateway.store import outbox, schedules
from gateway.store.conversations import Brief, Conversation
from gateway.store.database import Signal, Tx
from gateway.store.outbox import Post
from gateway.store.schedules import Job, Spec
from runtime.roles import Role
from runtime.tools.tool import Plan, Suspend, Tool, ToolError, tool
from runtime.workspace import Workspace

ZONE_FIELD = "timezone"

_MAX_PROMPT = 4000  # characters
_ZONE_TRIES = 3


def _short(text: str) -> str:
    if len(text) > 400:
        raise ValueError("is too long")
    return text.strip()


Short = Annotated[str, AfterValidator(_short)]


class Schedules(Kit):
    names = ("schedule", "send_message")

    def __init__(self, shop: Shop) -> None:
        super().__init__(shop)
        self._timer = Timer(shop)
        self._task: asyncio.Task[None] | None = None

    @property
    def _tools(self) -> Sequence[Tool]:
        return (schedule, send_message) if self.config.schedules.max_jobs else (send_message,)

    def take_over(self, former: Self, before: Config) -> None:
        self._timer.retimed.set()  # a channel may be back

    def start(self) -> None:
        self._task = asyncio.create_task(self.shop.node.alone("schedules", self._timer.run))

    def offer(self, seat: Seat, role: Role | None, workspace: Workspace) -> Offer:
        named = ", ".join(destinations(seat))
        return Offer(self._tools, named and f"Chats that send_message can reach: {named}")

    def signalled(self, signal: Signal) -> None:
        if signal == schedules.RETIMED:
            self._timer.retimed.set()

    def erase(self, tx: Tx, peer_id: int) -> None:
        schedules.erase(tx, peer_id)

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])


def _plan(context: ChatContext, arguments: dict[str, Any]) -> Plan:
    prompt, cancel = arguments["prompt"].strip(), arguments["cancel"]
    at, every, cron = (arguments[name] for name in ("at", "every", "cron"))
    if not (prompt or at or every or cron):
        return Plan("workspace" if cancel else "read", repeatable=True)
    if cancel:
        raise ToolError("Give `cancel` alone. To change a job, make a new one and cancel the old.")
    if not 1 <= len(prompt) <= _MAX_PROMPT:
        raise ToolError(f"`prompt` must have 1 to {_MAX_PROMPT} characters.")
    if bool(cron) == bool(at or every):
        raise ToolError("Give one of `at`, `every` and `cron`. `at` may also start an `every`.")
    return Plan("workspace", repeatable=True)


@tool("workspace", repeatable=True, planner=_plan)
async def schedule(
    context: ChatContext,
    prompt: str = "",
    at: Short = "",
    every: Short = "",
    cron: Short = "",
    timezone: Short = "",
    cancel: Short = "",
) -> str:
    """Run `prompt` later, without this conversation, and post the answer here. `at`: local ISO 8601
    time, or a delay (20m). `every`: 2h. Give an offset or `timezone` only if the person did.
    No arguments: list jobs. `cancel`: a job's code."""
    try:
        if cancel:
            return await _cancel(context, cancel)
        existing = await context.shop.database.read(schedules.of_peer, context.seat.peer.id)
        if not (at or every or cron):
            return "\n".join(_listed(context.seat, job) for job in existing) or "There are no jobs."
        if len(existing) >= (most := context.seat.config.schedules.max_jobs):
            raise ToolError(f"There are {most} jobs already, which is the limit. Cancel one first.")
        # Not the row's id, which is unknown until the commit and would tell of other peers' jobs.
        code = codes.short("A9AA9", {job.code for job in existing})
        return await _create(context, code, prompt.strip(), at, every, cron, timezone)
    except Problem as problem:
        raise ToolError(problem.in_english) from None
    except ValueError as error:
        raise ToolError(f"{error}.") from None


async def _create(
    context: ChatContext, code: str, prompt: str, at: str, every: str, cron: str, timezone: str
) -> str:
    seat, conversation = context.seat, context.conversation
    own_zone = zones.find(timezone) if timezone else None
    if context.answers or (times.needs_zone(at, cron) and not (own_zone or zones.is_known(seat))):
        # Kept even if the job is then refused, so that they are not asked again.
        seat = await context.shop.database.run(jobs.set_zone, seat, _ask_zone(context))
    now, zone = time.time(), seat.config.zone(own_zone or seat.peer.timezone)
    when = times.read(at, every, cron, zone, now, seat.config.schedules.min_interval)
    when = structs.replace(when, zone=own_zone)
    first = times.following(when, now, zone) or now
    links = links_given(context, prompt)
    brief = _brief(conversation, prompt)
    spec = Spec(prompt, when, brief, conversation.role, conversation.workspace, links)

    def store(tx: Tx) -> None:
        job = schedules.get(
            tx, schedules.add(tx, seat.peer.id, code, jobs.place_of(seat), spec, first)
        )
        assert job
        blocks: list[Block] = [jobs.describe(seat, job, "schedules.made")]
        if own_zone in (None, "UTC") and not zones.is_known(seat):
            blocks.append(seat.voice.line("timezone.unset"))
        _tell(tx, context, blocks)

    context.on_commit(store)
    first_run, local_now = (times.moment_in_words(voice("en"), t, zone) for t in (first, now))
    result = f"Scheduled as {code}, first at {first_run}. The person has been shown that."
    if context.answers:
        result += f" For them it is now {local_now}: redo it if you went by another clock."
    return result


def _ask_zone(context: ChatContext) -> str:
    words = context.seat.voice
    title = words.text("timezone.needed")
    if context.answers:
        if (answer := context.answers[-1]) is None:
            raise ToolError("Not scheduled: the person did not give their time zone.")
        try:
            return zones.find(answer[ZONE_FIELD])
        except Problem as problem:
            if len(context.answers) >= _ZONE_TRIES:
                raise
            title = words.text(problem.key, **problem.values)
    field = Field(ZONE_FIELD, words.text("timezone.question"), "text")
    raise Suspend(Form(title, (field,)), resumes=True)


def _brief(maker: Conversation, prompt: str) -> Brief:
    """No more than the conversation that makes the job has, and no way to make further ones."""
    brief = errands.brief_under(maker, shorten(prompt, 60))
    return structs.replace(
        brief,
        source="schedule",
        withheld=(*brief.withheld, schedule.name),
        depth=brief.depth - 1,  # it takes its maker's place
        background=True,
        origin=0,  # each run is a piece of work of its own
    )


async def _cancel(context: ChatContext, code: str) -> str:
    job = await context.shop.database.read(jobs.to_change, context.seat, code)

    def delete(tx: Tx) -> None:
        if job.place != jobs.place_of(context.seat):  # its own chat may be starting it just now
            tx.widen()
        jobs.delete(tx, job.id)
        _tell(tx, context, [jobs.describe(context.seat, job, "schedules.deleted")])

    context.on_commit(delete)
    return f"Cancelled {job.code}."


def _tell(tx: Tx, context: ChatContext, blocks: list[Block]) -> None:
    """In the bot's own words, whatever the model goes on to say."""
    outbox.add(tx, context.seat.chat.id, Post(blocks=blocks), reply_to=context.turn.reply_to)


def _listed(seat: Seat, job: Job) -> str:
    rhythm = times.rhythm_in_words(seat.voice, job.spec.when)
    state = jobs.state_in_words(seat, job)
    theirs = "" if job.place.person_id == seat.person.id else ", another person's"
    return f"{job.code} ({rhythm}; {state}{theirs}): {shorten(job.spec.prompt, 200)}"
