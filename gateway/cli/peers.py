"""The commands for peers and what they have: conversations, open cards and schedules."""

import argparse

from gateway.cli.client import Client
from gateway.cli.output import Columns, indented, say_if_more, show_content, show_page, tell, when
from gateway.home import Home


def show(home: Home, options: argparse.Namespace) -> None:
    columns: Columns = {
        "PEER": "id",
        "KIND": "kind",
        "CHATS": lambda peer: " ".join(peer["chats"]),
        "TRUST": "trust",
        "ROLE": "role",
        "ACTIVE": "active_at",
        "NAME": "name",
    }
    page = Client(home, options).listed("peers", search=options.search)
    show_page(options, page, columns, "There are no such peers.")


def conversations(home: Home, options: argparse.Namespace) -> None:
    columns = {key.upper(): key for key in ("id", "peer", "chat", "source", "entries")}
    columns |= {"ACTIVE": "active_at", "NAME": "name"}
    page = Client(home, options).listed("conversations", peer=options.peer)
    show_page(options, page, columns, "There are no such conversations.")


def read_conversation(home: Home, options: argparse.Namespace) -> None:
    path = "conversations", options.id, "open"
    page = Client(home, options).listed(*path, most=200, method="POST")
    lines = [
        " ".join(f"{line['number']} {line['kind']} {line['name']}".split())
        + f"\n{indented(line['text'])}"
        for line in page["items"]
    ]
    tell(options, page, "\n\n".join(filter(None, [page["title"], *lines])))
    say_if_more(page)


def cards(home: Home, options: argparse.Namespace) -> None:
    columns: Columns = {
        **{key.upper(): key for key in ("id", "kind", "tool", "chat")},
        "ASKED": "created_at",
        "FOR": lambda card: card["asker"] or card["name"],
    }
    show_page(options, Client(home, options).listed("cards"), columns, "No card is open.")


def read_card(home: Home, options: argparse.Namespace) -> None:
    show_content(options, Client(home, options).call("POST", "cards", options.id, "open"))


def approve(home: Home, options: argparse.Namespace) -> None:
    done = Client(home, options).call("POST", "cards", options.id, "decide", approved=True)
    tell(options, done, "Approved.")


def deny(home: Home, options: argparse.Namespace) -> None:
    path = "cards", options.id, "decide"
    done = Client(home, options).call("POST", *path, approved=False, reason=options.reason)
    tell(options, done, "Denied.")


def schedules(home: Home, options: argparse.Namespace) -> None:
    columns: Columns = {
        **{key.upper(): key for key in ("id", "peer", "chat")},
        "WHEN": lambda job: job["rhythm"]["en"],
        "NEXT": lambda job: f"paused: {job['paused']}" if job["paused"] else when(job["next_at"]),
        "NAME": "name",
    }
    page = Client(home, options).listed("schedules", peer=options.peer)
    show_page(options, page, columns, "There are no such schedules.")


def read_schedule(home: Home, options: argparse.Namespace) -> None:
    show_content(options, Client(home, options).call("POST", "schedules", options.id, "open"))


def pause(home: Home, options: argparse.Namespace) -> None:
    tell(options, Client(home, options).call("POST", "schedules", options.id, "pause"), "Paused.")


def resume(home: Home, options: argparse.Namespace) -> None:
    tell(options, Client(home, options).call("POST", "schedules", options.id, "resume"), "Resumed.")


def delete(home: Home, options: argparse.Namespace) -> None:
    tell(options, Client(home, options).call("DELETE", "schedules", options.id), "Deleted.")
