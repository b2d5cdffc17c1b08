"""The commands that show what a gateway is doing, and `peergate console`."""

import argparse
import sys
import time
from typing import Any

from gateway.cli.client import Client
from gateway.cli.output import Columns, as_json, harmless, print_items, show_page, tell, when
from gateway.home import Fatal, Home

_TOKENS = {"IN": "input_tokens", "CACHED": "cached_tokens", "OUT": "output_tokens"}
_TURNS: Columns = {
    "TURN": "id",
    "STARTED": "started_at",
    "TOOK": lambda turn: _took(turn),
    "STATE": lambda turn: f"failed: {turn['failure']}" if turn["failure"] else turn["state"],
    "FROM": lambda turn: "command" if turn["is_command"] else turn["source"],
    "CONVERSATION": "conversation",
    "CHAT": "chat",
    "NAME": "name",
}

_NODES: Columns = {
    "NODE": "name",
    "STATE": "state",
    "JOINED": "joined_at",
    "RECEIVES": lambda node: ", ".join(node["receives"]),
    "CHATS": "chats",
}


def console(home: Home, options: argparse.Namespace) -> None:
    client = Client(home, options)
    if options.sign_out:
        done = client.call("DELETE", "sessions")
        tell(options, done, f"{done['count']} session(s) and link(s) no longer work.")
    else:
        link = client.call("POST", "links")
        tell(options, link, f"Open this within 10 minutes. It works once.\n{link['url']}")


def status(home: Home, options: argparse.Namespace) -> None:
    now = Client(home, options).call("GET", "status")
    if not as_json(options, now):
        print(harmless(f"Peergate {now['version']} with {now['model']},"), end=" ")
        print(f"running since {when(now['started_at'])}\n")
        parts = [{"name": name, "reason": ""} | part for name, part in now["components"].items()]
        print_items(parts, {"COMPONENT": "name", "STATE": "status", "WHY": "reason"})
        if now.get("nodes"):
            print()
            print_items(now["nodes"], _NODES)
        if now["config_problem"]:
            print(f"\n{harmless(now['config_problem'])}")
        print()
        for name, count in (now["counts"] or {}).items():
            print(f"{count:>9,}  {harmless(name.replace('_', ' '))}")
    sys.exit(0 if now["healthy"] else 3)


def usage(home: Home, options: argparse.Namespace) -> None:
    used = Client(home, options).call("GET", "usage", days=options.days, peer=options.peer)
    if as_json(options, used):
        return
    amounts: Columns = {"CALLS": "calls", **_TOKENS, "COST": _cost}
    days = [day["total"] | {"key": day["day"]} for day in used["days"] if day["models"]]
    print_items([*days, used["total"] | {"key": "total"}], {"DAY": "key", **amounts})
    if models := [each | {"key": name} for name, each in used["models"].items()]:
        print()
        print_items(models, {"MODEL": "key", **amounts})


def traces(home: Home, options: argparse.Namespace) -> None:
    client = Client(home, options)
    if options.id is None:
        wanted = {key: getattr(options, key) for key in ("peer", "conversation", "only")}
        show_page(options, client.listed("traces", **wanted), _TURNS, "There are no such turns.")
        return
    trace = client.call("GET", "traces", options.id)
    if as_json(options, trace):
        return
    print_items([trace["turn"]], _TURNS)
    print()
    began = trace["turn"]["started_at"]
    spans = [span | {key: span[key] or None for key in _TOKENS.values()} for span in trace["spans"]]
    timing: Columns = {"AT": lambda span: f"+{span['started_at'] - began:.2f} s", "TOOK": _took}
    print_items(spans, {**timing, "STEP": "kind", "NAME": "name", "STATE": "status", **_TOKENS})
    if trace["children"]:
        print("\nIts children:")
        print_items(trace["children"], _TURNS)


def events(home: Home, options: argparse.Namespace) -> None:
    for event in Client(home, options).events():
        at = time.strftime("%H:%M:%S", time.localtime(event.get("at")))
        facts = [
            f"{key}={round(value, 4) if isinstance(value, float) else value}"
            for key, value in event.items()
            if key not in ("event", "at") and value not in (None, "")
        ]
        tell(options, event, " ".join([at, event["event"], *facts]))
    raise Fatal("The gateway has ended the stream.")


def roles(home: Home, options: argparse.Namespace) -> None:
    columns: Columns = {"NAME": "name", "PEERS": "peers", "MODEL": "model"}
    columns = {**columns, "DESCRIPTION": lambda role: role["problem"] or role["description"]}
    show_page(options, Client(home, options).listed("roles"), columns, "There are no roles.")


def audit(home: Home, options: argparse.Namespace) -> None:
    columns = {"WHEN": "at", "WHO": "actor", "FROM": "address", "DID": "action", "TO": "target"}
    show_page(options, Client(home, options).listed("audit"), columns, "Nothing is logged yet.")


def _took(span: Any) -> str:
    return f"{span['ended_at'] - span['started_at']:.2f} s" if span["ended_at"] else ""


def _cost(used: Any) -> str:
    known = f"${used['dollars']:,.4f}"
    if not used["unpriced_tokens"]:
        return known
    return f"over {known}" if used["dollars"] else "unknown"
