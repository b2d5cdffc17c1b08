"""`peergate pair`."""

import argparse
import time

from gateway.cli.client import Client
from gateway.cli.output import Columns, show_page, tell
from gateway.home import Home


def show(home: Home, options: argparse.Namespace) -> None:
    columns: Columns = {
        "WHO": "who",
        "STATE": lambda each: f"as {each['host']}" if each["host"] else each["state"],
        "FROM": "source",
        "NAME": lambda each: each["name"] + " (group)" * each["is_group"],
    }
    page = Client(home, options).listed("pairing", most=200)
    show_page(options, page, columns, "Nobody is admitted or waiting.")


def admit(home: Home, options: argparse.Namespace) -> None:
    done = Client(home, options).call(
        "POST", "pairing", "admit", who=options.who, owner=options.owner
    )
    tell(options, done, f"Admitted {done['who']} as {'an owner' if options.owner else 'a member'}.")


def deny(home: Home, options: argparse.Namespace) -> None:
    done = Client(home, options).call("POST", "pairing", "deny", who=options.who)
    tell(options, done, f"Denied {done['who']}.")


def revoke(home: Home, options: argparse.Namespace) -> None:
    done = Client(home, options).call("POST", "pairing", "revoke", who=options.who)
    remains = ", but the configuration still admits them" * done["still_configured"]
    tell(options, done, f"Revoked {'the link of ' * done['only_link']}{done['who']}{remains}.")


def code(home: Home, options: argparse.Namespace) -> None:
    made = Client(home, options).call("POST", "pairing", "codes", owner=options.owner)
    hours = round((made["expires_at"] - time.time()) / 3600)
    tell(options, made, f"Send this to the bot within {hours} hours: /pair {made['code']}")
