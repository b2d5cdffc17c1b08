"""Workflows and their runs."""

import asyncio
from typing import Annotated, Any, get_args

from msgspec import Meta, Struct, field, json

from gateway.admin.calls import (
    Asked,
    Call,
    Changed,
    Page,
    Paged,
    Refused,
    Time,
    Word,
    found,
)
from gateway.automation.workflows import outcomes, payloads, runs
from gateway.config.workflows import Workflow as Configured
from gateway.store import survey, workflows
from gateway.store.database import Tx
from gateway.store.workflows import State


class Workflow(Struct):
    name: str
    trigger: str
    queued: int
    running: int
    done: int
    failed: int


class Run(Struct):
    id: str
    workflow: str
    status: State
    tries: int
    conversation: int | None
    created_at: Time
    ended_at: Time | None


class Outcome(Struct, omit_defaults=True):
    id: str
    workflow: str
    status: State
    result: Any = None
    error: str = ""
    left_out: list[Any] = []


class Runs(Paged):
    name: Word
    status: State | None = None


class OneRun(Asked):
    name: Word
    id: Word


class Trigger(Asked):
    name: Word
    payload: Any = field(default_factory=dict)
    params: dict[str, str] = field(default_factory=dict)
    key: Annotated[Word, Meta(description="With the same key, it is started only once")] = ""


class Retry(Asked):
    name: Word
    ids: Annotated[list[Word] | None, Meta(description="None is all that failed")] = None


async def list_workflows(call: Call, asked: Asked) -> Page[Workflow]:
    """Each workflow, with how many of its runs are in each state."""
    listed: list[Any] = await call.database.read(runs.overview, call.config)
    return Page([Workflow(**each) for each in listed])


async def list_runs(call: Call, asked: Runs) -> Page[Run]:
    """A workflow's runs, newest first and without their results."""
    _flow(call, asked.name)
    states = [asked.status] if asked.status else get_args(State)
    rows = await call.database.read(
        survey.runs_page, asked.name, states, asked.number(), asked.limit + 1
    )

    def show(row: Any) -> Run:
        when = row.created_at, row.ended_at
        return Run(row.uid, row.workflow, row.state, row.tries, row.conversation_id, *when)

    return asked.page(rows, show, lambda row: row.id)


async def get_run(call: Call, asked: OneRun) -> Outcome:
    """How far a run has got, without its result."""
    _flow(call, asked.name)
    run = await call.database.read(_run, asked.name, asked.id)
    return Outcome(run.id, run.workflow, run.state)


async def open_run(call: Call, asked: OneRun) -> Outcome:
    """Read a run's result, or why it failed. This is logged."""
    _flow(call, asked.name)
    run = await call.act(f"{asked.name} {asked.id}", lambda tx: _run(tx, asked.name, asked.id))
    return Outcome(**outcomes.describe(run))


async def trigger_workflow(call: Call, asked: Trigger) -> Outcome:
    """Start a run, whatever the workflow's own trigger is."""
    flow = _flow(call, asked.name)

    def pack() -> str:
        if len(data := json.encode(asked.payload)) > flow.max_payload_kb << 10:
            raise Refused(413, f"The payload is over {flow.max_payload_kb} KB.")
        return runs.pack(flow, payloads.read(data), asked.params)

    try:
        given = await asyncio.to_thread(pack)
        run = await call.act(
            asked.name, lambda tx: runs.trigger(tx, call.config, asked.name, given, asked.key)
        )
    except payloads.BadPayload as error:
        raise Refused(400, f"Refused: {error}.") from None
    except runs.Full:
        raise Refused(429, "Too many runs are waiting.") from None
    except runs.KeyReused:
        raise Refused(409, "That key was used with another payload.") from None
    return Outcome(**outcomes.describe(run))


async def replay_runs(call: Call, asked: Retry) -> Changed:
    """Have failed runs go on from the steps that failed."""
    _flow(call, name := asked.name)

    def work(tx: Tx) -> int:
        if asked.ids is None:
            failed = workflows.newest(tx, name, None, "failed")
            wanted = (run for run in reversed(failed) if run.error != runs.CANCELLED)
            return sum(runs.replay(tx, call.config, run) for run in wanted)
        for run_id in (ids := dict.fromkeys(asked.ids)):
            if not runs.replay(tx, call.config, _run(tx, name, run_id)):
                raise Refused(409, f"The run {run_id} has not failed, or its payload was refused.")
        return len(ids)

    return Changed(await call.act(" ".join([name, *(asked.ids or ())]), work))


async def cancel_run(call: Call, asked: OneRun) -> Changed:
    """End a run that is queued or under way."""
    _flow(call, asked.name)

    def work(tx: Tx) -> None:
        if not runs.cancel(tx, call.config, _run(tx, asked.name, asked.id)):
            raise Refused(409, "That run has ended already.")

    await call.act(f"{asked.name} {asked.id}", work)
    return Changed()


def _flow(call: Call, name: str) -> Configured:
    known = ", ".join(call.config.workflows) or "none"
    return found(call.config.workflows.get(name), f"workflow {name}. There are: {known}")


def _run(tx: Tx, name: str, run_id: str) -> workflows.Run:
    run = workflows.find(tx, run_id)
    if run is None or run.workflow != name:
        raise Refused(404, f"The workflow {name} has no run {run_id}.")
    return run
