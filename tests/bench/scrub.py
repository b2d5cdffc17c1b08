"""How long every chat waits while `/forget` rewrites a database of some size."""

import argparse
import contextlib
import tempfile
import time
from pathlib import Path

from gateway.store import conversations
from gateway.store.people import Peer
from gateway.store.sqlite import Sqlite
from runtime.entries import Reply


def add_a_megabyte(tx):
    conversation = conversations.claim(tx, conversations.start(tx, 1, Peer(1)))
    conversations.append(tx, conversation, 1, [Reply("word " * 400)] * 500)


parser = argparse.ArgumentParser(prog="python3 tasks.py bench scrub", description=__doc__)
parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "peergate.db")
    with contextlib.closing(Sqlite(path)) as database:
        for size in parser.parse_args().megabytes:
            while path.stat().st_size < size << 20:
                database.run_now(add_a_megabyte)
            wall, cpu = time.perf_counter(), time.process_time()
            database.scrub()
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            print(f"{size:,} MB: {wall:.2f} s, of which CPU {cpu:.2f} s")
