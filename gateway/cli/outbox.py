"""`peergate outbox`."""

import argparse
import time

from gateway.cli.offline import print_table, transact
from gateway.home import Fatal, Home
from gateway.store import outbox
from gateway.store.database import Tx


def show(home: Home, options: argparse.Namespace) -> None:
    rows = [
        [
            str(dead.id),
            f"{dead.channel}:{dead.address}",
            time.strftime("%Y-%m-%d %H:%M", time.localtime(dead.created_at)),
            dead.error,
        ]
        for dead in transact(home, outbox.dead)
    ]
    if rows:
        print_table(["ID", "CHAT", "WRITTEN", "WHY"], rows)
    else:
        print("No message is undeliverable.")


def replay(home: Home, options: argparse.Namespace) -> None:
    def work(tx: Tx) -> int:
        dead = {row.id for row in outbox.dead(tx)}
        if unknown := set(options.ids) - dead:
            raise Fatal(f"No undeliverable message has the id {min(unknown)}.")
        return sum(outbox.revive(tx, [row_id]) for row_id in set(options.ids) or dead)

    print(f"{transact(home, work)} message(s) will be sent again.")
