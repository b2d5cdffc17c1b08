"""`peergate workflows`. What these store, a running gateway takes up within two seconds."""

import argparse
import sys
import time

from msgspec import json

from channels.events import clean
from gateway.automation.workflows import outcomes, payloads, places, runs
from gateway.cli.offline import print_table, transact
from gateway.config.load import load
from gateway.config.model import Config
from gateway.home import Fatal, Home
from gateway.store import workflows as store
from gateway.store.database import Tx
from gateway.store.workflows import Run


def show(home: Home, options: argparse.Namespace) -> None:
    config = _configuration(home)
    listed = transact(home, lambda tx: runs.overview(tx, config))
    if listed:
        print_table([key.upper() for key in listed[0]], [[*map(str, w.values())] for w in listed])
    else:
        print(f"No workflow is configured in {home.config}.")


def show_runs(home: Home, options: argparse.Namespace) -> None:
    config = _configuration(home, options.name)
    if options.id:
        run = transact(home, lambda tx: _run(tx, options.name, options.id))
        print(config.redact(json.format(json.encode(outcomes.describe(run))).decode()))
        return
    rows = [
        [
            run.id,
            time.strftime("%Y-%m-%d %H:%M", time.localtime(run.created_at)),
            run.state,
            config.redact(run.error or run.result)[:100],
        ]
        for run in transact(home, lambda tx: store.newest(tx, options.name))
    ]
    if rows:
        print_table(["ID", "ACCEPTED", "STATUS", "RESULT OR ERROR"], rows)
    else:
        print("It has no runs.")


def trigger(home: Home, options: argparse.Namespace) -> None:
    config = _configuration(home, name := options.name)
    flow = config.workflows[name]
    params = dict(clean(each).partition("=")[::2] for each in options.param)
    most = flow.max_payload_kb << 10
    data = options.payload.encode(errors="surrogateescape")
    if len(data := sys.stdin.buffer.read(most + 1) if data == b"-" else data) > most:
        raise Fatal(f"The payload is over {flow.max_payload_kb} KB.")
    try:
        given = runs.pack(flow, payloads.read(data), params)
        print(transact(home, lambda tx: runs.trigger(tx, config, name, given)).id)
    except payloads.BadPayload as error:
        raise Fatal(f"Refused: {error}.") from None
    except runs.Full:
        raise Fatal("Too many runs are waiting.") from None


def replay(home: Home, options: argparse.Namespace) -> None:
    config = _configuration(home, options.name)

    def work(tx: Tx) -> int:
        if not options.ids:
            failed = store.newest(tx, options.name, None, "failed")
            wanted = (run for run in reversed(failed) if run.error != runs.CANCELLED)
            return sum(runs.replay(tx, config, run) for run in wanted)
        for run_id in (ids := dict.fromkeys(options.ids)):
            if not runs.replay(tx, config, _run(tx, options.name, run_id)):
                raise Fatal(f"The run {run_id} has not failed, or its payload was refused.")
        return len(ids)

    print(f"{transact(home, work)} run(s) will be tried again.")


def cancel(home: Home, options: argparse.Namespace) -> None:
    config = _configuration(home, options.name)
    if not transact(home, lambda tx: runs.cancel(tx, config, _run(tx, options.name, options.id))):
        raise Fatal("That run has ended already.")
    print("The run will be ended.")


def _configuration(home: Home, name: str | None = None) -> Config:
    config = load(home)
    if name is not None and name not in config.workflows:
        raise Fatal(
            f"There is no workflow {name}. There are: {', '.join(config.workflows) or 'none'}."
        )
    return places.with_members(config)


def _run(tx: Tx, name: str, run_id: str) -> Run:
    run = store.find(tx, run_id)
    if run is None or run.workflow != name:
        raise Fatal(f"The workflow {name} has no run {run_id}.")
    return run
