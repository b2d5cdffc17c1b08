"""Workflow runs: the queue, what each was given and what came of it."""

from typing import Literal, NamedTuple

from sqlalchemy import (
    Column,
    Double,
    Index,
    Text,
    UniqueConstraint,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)

from gateway.store import upkeep
from gateway.store.database import Tx
from gateway.store.schema import Id, conversations, counter, errands, numbered, required, turns

runs = numbered(
    "workflow_runs",
    required("uid", Text),  # random: the id that others see
    required("workflow", Text),
    required("peer_id", Id),
    Column("key", Text),  # a digest of its idempotency key
    required("digest", Text),  # of `given`
    required("state", Text),
    counter("tries"),
    counter("last_try"),
    required("due_at", Double),
    Column("conversation_id", Id),  # of its newest try
    required("created_at", Double),
    Column("ended_at", Double),
    Column("expires_at", Double),
    required("error", Text),
    # Each of these is JSON, or empty.
    required("result", Text),
    required("steps", Text),  # the results of those that are done
    required("left_out", Text),
    required("kept", Text),  # the answers that its next try starts from
    required("given", Text),  # its payload and path parameters
    UniqueConstraint("uid", name="workflow_runs_uid"),
    UniqueConstraint("workflow", "key", name="workflow_runs_key"),
    Index("workflow_runs_state", "state", "workflow", "due_at"),
    Index("workflow_runs_expiry", "expires_at"),
)

_BATCH = 20  # runs or errands to delete in one transaction

State = Literal["queued", "running", "done", "failed"]


class Run(NamedTuple):
    number: int
    id: str
    workflow: str
    digest: str
    state: State
    tries: int
    last_try: int
    conversation_id: int | None
    created_at: float
    ended_at: float | None
    error: str
    result: str
    steps: str
    left_out: str

    @property
    def is_over(self) -> bool:
        return self.state in ("done", "failed")


_r = runs.c
_this, _its = _r.id == bindparam("run"), _r.workflow == bindparam("name")
_queued = _r.state == "queued"
_columns = select(_r.id, _r.uid, *_r[Run._fields[2:]])
_ADD = insert(runs)
_GET = _columns.where(_this)
_FIND = _columns.where(_r.uid == bindparam("wanted"))
_WITH_KEY = _columns.where(_its, _r.key == bindparam("wanted"))
_GIVEN = select(_r.given, _r.kept).where(_this)
_CHANGE = update(runs).where(_this)
_CLAIM = _CHANGE.where(_queued).values(state="running", tries=_r.tries + 1, error="")
_RUNNING = select(func.count()).where(_its, _r.state == "running")
_WAITING = _RUNNING.where(
    _r.conversation_id.in_(
        select(conversations.c.root_id).where(
            turns.c.state == "waiting", conversations.c.id == turns.c.conversation_id
        )
    )
)
_UNFINISHED = select(func.count()).where(_its, _queued | (_r.state == "running"))
_DUE = (
    _columns.where(_its, _queued, _r.due_at <= bindparam("now"))
    .order_by(_r.due_at, _r.id)
    .limit(bindparam("most"))
)
_NEXT_DUE = select(func.min(_r.due_at)).where(_queued, _r.due_at > bindparam("now"))
_EXPIRED = select(_r.id, _r.uid).where(_r.expires_at < bindparam("now")).limit(_BATCH)
_TRIES = select(errands.c.conversation_id).where(
    errands.c.parent_turn.is_(None), errands.c.key == bindparam("wanted")
)
_ended_turns = select(turns.c.id).where(turns.c.state == "done")
_STEP_TRIES = (
    select(errands.c.conversation_id)
    .where(
        errands.c.parent_turn.in_(
            _ended_turns.where(turns.c.conversation_id.in_(_TRIES.correlate(None)))
        )
    )
    .where(errands.c.key == bindparam("step"))
    .order_by(errands.c.conversation_id)
)
_HELPERS = select(errands.c.conversation_id).where(
    errands.c.parent_turn.in_(
        _ended_turns.where(turns.c.conversation_id == bindparam("conversation"))
    )
)
_REMOVE = delete(runs).where(_this)
_SPEAKERS = (
    select(turns.c.account)
    .where(turns.c.state.in_(["done", "running", "waiting", "parked"]))
    .where(turns.c.conversation_id == bindparam("conversation"))
    .order_by(turns.c.id.desc())
    .limit(10)
)


def errand_key(run_id: str) -> str:
    return f"workflow {run_id}"


def add(tx: Tx, **values: object) -> Run:
    empty = dict.fromkeys(["error", "result", "steps", "left_out", "kept"], "")
    times = {"due_at": tx.now, "created_at": tx.now}
    return get(tx, tx.insert(_ADD, state="queued", **times, **empty, **values))


def get(tx: Tx, number: int) -> Run:
    return Run(*tx.first(_GET, run=number))


def find(tx: Tx, run_id: str) -> Run | None:
    row = tx.first(_FIND, wanted=run_id)
    return Run(*row) if row else None


def of_errand(tx: Tx, key: str) -> Run:
    return Run(*tx.first(_FIND, wanted=key.removeprefix(errand_key(""))))


def with_key(tx: Tx, name: str, key: str) -> Run | None:
    row = tx.first(_WITH_KEY, name=name, wanted=key)
    return Run(*row) if row else None


def given(tx: Tx, run: Run) -> str:
    return str(tx.first(_GIVEN, run=run.number).given)


def load(tx: Tx, number: int) -> tuple[Run, str, str]:
    """With what it was given, and what it has kept."""
    row = tx.first(_GIVEN, run=number)
    return get(tx, number), row.given, row.kept


def change(tx: Tx, run: Run, **values: object) -> None:
    tx.run(_CHANGE, run=run.number, **values)


def claim(tx: Tx, run: Run) -> bool:
    return bool(tx.run(_CLAIM, run=run.number))


def running(tx: Tx, name: str) -> int:
    return int(tx.first(_RUNNING, name=name)[0])


def waiting(tx: Tx, name: str) -> int:
    """How many of those that are running have a card open."""
    return int(tx.first(_WAITING, name=name)[0])


def unfinished(tx: Tx, name: str) -> int:
    return int(tx.first(_UNFINISHED, name=name)[0])


def due(tx: Tx, name: str, most: int) -> list[Run]:
    return [Run(*row) for row in tx.all(_DUE, name=name, now=tx.now, most=most)] if most > 0 else []


def next_due(tx: Tx) -> float:
    return float(tx.first(_NEXT_DUE, now=tx.now)[0] or "inf")


def newest(tx: Tx, name: str, most: int | None = 50, state: State | None = None) -> list[Run]:
    wanted = _columns.where(_its, *([_r.state == state] if state else []))
    return [Run(*row) for row in tx.all(wanted.order_by(_r.id.desc()).limit(most), name=name)]


def counts(tx: Tx) -> dict[tuple[str, State], int]:
    counted = select(_r.workflow, _r.state, func.count()).group_by(_r.state, _r.workflow)
    return {(name, state): count for name, state, count in tx.all(counted)}


def earlier_tries(tx: Tx, run: Run, step: str) -> list[int]:
    """The conversations in which a step or item was tried before, with all below them."""
    found = [row[0] for row in tx.all(_STEP_TRIES, wanted=errand_key(run.id), step=step)]
    for conversation_id in found:  # it grows meanwhile
        found += sorted(row[0] for row in tx.all(_HELPERS, conversation=conversation_id))
    return found


def speakers(tx: Tx, conversation_id: int | None) -> list[str]:
    """Who the bot last worked for there, newest first."""
    return list(dict.fromkeys(row[0] for row in tx.all(_SPEAKERS, conversation=conversation_id)))


def prune(tx: Tx) -> bool:
    """Delete a few expired runs, with all that their steps said. False if there were none."""
    expired, room = tx.all(_EXPIRED, now=tx.now), _BATCH
    for number, run_id in expired:
        for (conversation_id,) in tx.all(_TRIES, wanted=errand_key(run_id)):
            if not (room := upkeep.remove_errand(tx, conversation_id, room)):
                return True
        tx.run(_REMOVE, run=number)
    return bool(expired)


def erase(tx: Tx, peer_id: int) -> None:
    tx.run(delete(runs).where(_r.peer_id == peer_id))
