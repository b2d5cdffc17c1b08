"""`peergate outbox`."""

import argparse

from gateway.cli.client import Client
from gateway.cli.output import show_content, show_page, tell
from gateway.home import Home


def show(home: Home, options: argparse.Namespace) -> None:
    columns = {"ID": "id", "CHAT": "chat", "WRITTEN": "created_at", "WHY": "error"}
    page = Client(home, options).listed("dead-letters", most=200)
    show_page(options, page, columns, "No message is undeliverable.")


def read(home: Home, options: argparse.Namespace) -> None:
    show_content(options, Client(home, options).call("POST", "dead-letters", options.id, "open"))


def replay(home: Home, options: argparse.Namespace) -> None:
    done = Client(home, options).call("POST", "dead-letters", "replay", ids=options.ids or None)
    tell(options, done, f"{done['count']} message(s) will be sent again.")


def drop(home: Home, options: argparse.Namespace) -> None:
    tell(options, Client(home, options).call("DELETE", "dead-letters", options.id), "Dropped.")
