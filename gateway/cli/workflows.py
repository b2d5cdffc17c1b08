"""`peergate workflows`."""

import argparse
import json
import sys
from typing import Any

from gateway.cli.client import Client
from gateway.cli.output import show_page, tell
from gateway.home import Fatal, Home

_MAX_PAYLOAD = 16 << 20  # above any workflow's own limit


def show(home: Home, options: argparse.Namespace) -> None:
    columns = {
        key.upper(): key for key in ("name", "trigger", "queued", "running", "done", "failed")
    }
    page = Client(home, options).call("GET", "workflows")
    show_page(options, page, columns, "No workflow is configured.")


def show_runs(home: Home, options: argparse.Namespace) -> None:
    client, path = Client(home, options), ("workflows", options.name, "runs")
    if options.id:
        run = client.call("POST", *path, options.id, "open")
        tell(options, run, json.dumps(run, indent=2, ensure_ascii=False))
        return
    columns = {"ID": "id", "ACCEPTED": "created_at", "ENDED": "ended_at", "STATUS": "status"}
    show_page(options, client.listed(*path), columns, "It has no runs.")


def trigger(home: Home, options: argparse.Namespace) -> None:
    params = dict(each.partition("=")[::2] for each in options.param)
    path, payload = ("workflows", options.name, "runs"), _payload(options.payload)
    run = Client(home, options).call("POST", *path, payload=payload, params=params)
    tell(options, run, run["id"])


def replay(home: Home, options: argparse.Namespace) -> None:
    path = "workflows", options.name, "replay"
    done = Client(home, options).call("POST", *path, ids=options.ids or None)
    tell(options, done, f"{done['count']} run(s) will be tried again.")


def cancel(home: Home, options: argparse.Namespace) -> None:
    path = "workflows", options.name, "runs", options.id, "cancel"
    tell(options, Client(home, options).call("POST", *path), "The run will be ended.")


def _payload(given: str) -> Any:
    if given == "-":
        data = sys.stdin.buffer.read(_MAX_PAYLOAD + 1)
    else:
        data = given.encode(errors="surrogateescape")
    if len(data) > _MAX_PAYLOAD:
        raise Fatal(f"The payload is over {_MAX_PAYLOAD >> 20} MB.")
    try:
        payload = json.loads(data) if data.strip() else {}
        json.dumps(payload, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise Fatal(f"Refused: the payload cannot be read: {error}.") from None
    return payload
