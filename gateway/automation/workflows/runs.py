"""A run's life: accepted, queued, run as an errand, and ended. Each change is one transaction."""

import hashlib
import secrets
from typing import Any, get_args

from msgspec import json

from gateway import errands, queueing
from gateway.access import Seat
from gateway.automation.workflows import outcomes, payloads, places
from gateway.config.model import Config
from gateway.config.workflow_triggers import RedisTrigger
from gateway.config.workflows import Workflow
from gateway.store import workflows as store
from gateway.store.conversations import Brief
from gateway.store.database import Signal, Tx
from gateway.store.errands import Errand
from gateway.store.workflows import Run

ORDER = "workflow"
CHANGED, POSTPONED = "workflow run", "workflow retry"  # signals, with a run's number
CANCELLED = "It was cancelled."


class Full(Exception):
    """As many runs as may wait are waiting."""


class KeyReused(Exception):
    """The key is that of a run with another payload."""


def overview(tx: Tx, config: Config) -> list[dict[str, str | int]]:
    """Each workflow, with how many of its runs are in each state."""
    counts = store.counts(tx)
    return [
        {"name": name, "trigger": flow.trigger.type}
        | {state: counts.get((name, state), 0) for state in get_args(store.State)}
        for name, flow in config.workflows.items()
    ]


def pack(flow: Workflow, payload: Any, params: dict[str, str] | None = None) -> str:
    """What `trigger` takes. Raises `BadPayload`."""
    given = {"payload": payload, "params": params or {}}
    payloads.check(flow, given)
    return json.encode(given).decode()


def trigger(tx: Tx, config: Config, name: str, given: str, key: str = "") -> Run:
    """Accept a run, or return the one that has this key. `config` has the own channels."""
    flow = config.workflows[name]
    if known := _known(tx, name, key):
        if known.digest != _digest(given):
            raise KeyReused
        return known
    if store.unfinished(tx, name) >= _capacity(tx, flow, name) + flow.max_queued:
        raise Full
    run = _add(tx, config, name, given, key)
    start_due(tx, config, name)
    return store.get(tx, run.number)


def refuse(tx: Tx, config: Config, name: str, key: str, error: str) -> None:
    """Record what could not become a run, where there is nobody to answer."""
    if not _known(tx, name, key):
        _finish(tx, config, _add(tx, config, name, "", key)._replace(error=error))


def start_due(tx: Tx, config: Config, name: str) -> None:
    flow = config.workflows[name]
    for run in store.due(tx, name, _capacity(tx, flow, name) - store.running(tx, name)):
        if store.claim(tx, run):
            conversation_id = errands.start(
                tx,
                places.seat_of(tx, config, name),
                Brief("workflow", label=name),
                store.errand_key(run.id),
                str(run.number),
                role=None,
                workspace=flow.workspace,
                order=ORDER,
            )
            store.change(tx, run, conversation_id=conversation_id)
            tx.signals.append(Signal(CHANGED, run.number))


def room(tx: Tx, config: Config, name: str) -> int:
    """How many more runs could start at once."""
    return _capacity(tx, config.workflows[name], name) - store.unfinished(tx, name)


def make_way(tx: Tx, config: Config, name: str) -> None:
    """A run has begun to wait on a card."""
    start_due(tx, config, name)
    tx.signals.append(Signal(CHANGED, 0))


def is_retry(flow: Workflow, run: Run) -> bool:
    """Whether this try came by itself, and not from the trigger or the operator's replay."""
    return run.last_try - run.tries + 1 < _tries(flow)


def ended(tx: Tx, config: Config, seat: Seat | None, errand: Errand) -> None:
    """If its order came to an end, that has stored the result or the error."""
    run = store.of_errand(tx, errand.key)
    if errand.failure == "stopped":
        run = run._replace(error=CANCELLED)
    elif errand.failure:
        run = run._replace(error=f"{errand.answer} ({errand.failure})")
    flow = config.workflows.get(run.workflow)
    again = run.error not in ("", CANCELLED) and run.tries < run.last_try
    if again and flow and isinstance(flow.trigger, RedisTrigger):
        doublings = max(flow.trigger.tries - (run.last_try - run.tries) - 1, 0)
        due_at = tx.now + min(flow.trigger.retry_after * 2**doublings, 3600)
        store.change(tx, run, state="queued", due_at=due_at, error=run.error)
        tx.signals.append(Signal(POSTPONED, run.number))
    else:
        _finish(tx, config, run)
    if flow:
        start_due(tx, config, run.workflow)


def replay(tx: Tx, config: Config, run: Run) -> bool:
    """Have a failed run go on from the steps that failed. False if it is no such run."""
    if run.state != "failed" or not store.given(tx, run):
        return False
    last_try = run.tries + _tries(config.workflows[run.workflow])
    again = {"last_try": last_try, "due_at": tx.now, "ended_at": None, "expires_at": None}
    store.change(tx, run, state="queued", **again)
    start_due(tx, config, run.workflow)
    return True


def cancel(tx: Tx, config: Config, run: Run) -> bool:
    if run.state == "queued":
        _finish(tx, config, run._replace(error=CANCELLED))
    elif run.state == "running" and run.conversation_id:
        queueing.stop_errand(tx, run.conversation_id)
    return not run.is_over


def _capacity(tx: Tx, flow: Workflow, name: str) -> int:
    """A run that waits for a person gives up its place."""
    return flow.at_once + (min(store.waiting(tx, name), flow.max_waiting) if flow.chat else 0)


def _known(tx: Tx, name: str, key: str) -> Run | None:
    return store.with_key(tx, name, _digest(key)) if key else None


def _add(tx: Tx, config: Config, name: str, given: str, key: str) -> Run:
    return store.add(
        tx,
        uid=secrets.token_hex(10),
        workflow=name,
        peer_id=places.seat_of(tx, config, name).peer.id,
        key=_digest(key) if key else None,
        digest=_digest(given),
        given=given,
        last_try=_tries(config.workflows[name]),
    )


def _finish(tx: Tx, config: Config, run: Run) -> None:
    flow = config.workflows.get(run.workflow)
    run = run._replace(state="failed" if run.error else "done", ended_at=tx.now)
    expires_at: float | None = tx.now + 86400 * (flow.keep_days if flow else 7)
    if (
        run.error not in ("", CANCELLED)
        and run.tries
        and flow
        and isinstance(flow.trigger, RedisTrigger)
    ):
        expires_at = None  # a dead letter stays until it is replayed
    store.change(tx, run, state=run.state, error=run.error, ended_at=tx.now, expires_at=expires_at)
    if flow:
        outcomes.post(tx, config, flow, run)
    tx.signals.append(Signal(CHANGED, run.number))


def _tries(flow: Workflow) -> int:
    return flow.trigger.tries if isinstance(flow.trigger, RedisTrigger) else 1


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
