"""What a cluster needs around it, and more nodes on a gateway's home."""

import asyncio
import contextlib
import os
import signal
import sys
import time

import aiohttp

from .gateway import START_PATIENCE, Page
from .launching import Forked
from .serving import free_port, until


class Node:
    """Another `peergate run`, with a port and a log of its own. Leaving a `with` block kills it."""

    def __init__(self, gateway):
        self._gateway, self.process = gateway, None
        self.env = {}  # beside the gateway's
        self.listen = f"127.0.0.1:{free_port()}"
        self._log = gateway.home.parent / f"node-{self.listen.rpartition(':')[2]}.log"
        self._log.touch()
        # The file is shared, so each node is given its address by a variable.
        gateway.config["server"].pop("listen", None)
        gateway.env["PEERGATE_LISTEN"] = gateway.listen

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        print(f"The node at {self.listen}:\n{self.output}", file=sys.stderr)
        assert self._gateway.expect_traceback or "Traceback" not in self.output

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    @property
    def joins(self):
        return self.output.count("This is node")

    def spawn(self):
        assert not self.running
        self._gateway._write_config()
        env = self._gateway.env | self.env | {"PEERGATE_LISTEN": self.listen}
        self.process = Forked(["run"], env, self._log.parent, self._log)

    async def start(self):
        """Return once it has joined."""
        before = self.joins
        self.spawn()
        await until(lambda: self.joins > before or not self.running, START_PATIENCE)
        assert self.running, self.output

    def kill(self):
        if self.running:
            self.process.kill()
            self.process.wait()

    def pause(self):
        os.kill(self.process.pid, signal.SIGSTOP)

    def resume(self):
        os.kill(self.process.pid, signal.SIGCONT)

    async def stop(self):
        self.process.terminate()
        await until(lambda: not self.running, START_PATIENCE)
        return self.process.returncode

    async def get(self, path, **options):
        async with aiohttp.request("GET", f"http://{self.listen}{path}", **options) as response:
            return Page(response.status, await response.text())


def holder(gateway, nodes, lease):
    """The node that has a lease such as "channel telegram" or "chat telegram:7", if any."""
    found = gateway.query(
        f"SELECT nodes.name FROM leases JOIN nodes ON id = node_id WHERE leases.name = '{lease}'"
    )
    return next((node for node in nodes if found and found[0][0].endswith(node.listen)), None)


async def resumed(gateway, node, timeout):
    """Seconds from now until others have its channels, run its turns and have sent its replies."""
    began = time.monotonic()
    it = f"SELECT id FROM nodes WHERE name LIKE '% {node.listen}' AND left_at IS NULL"
    held = f"SELECT name FROM leases WHERE node_id IN ({it})"
    its_chats = f"SELECT id FROM chats WHERE 'chat ' || channel || ':' || address IN ({held})"
    turns = (
        "SELECT turns.id, epoch FROM turns JOIN conversations ON conversations.id = conversation_id"
        " WHERE state = 'running'"
    )
    stranded = {
        it: gateway.query(it),
        turns: gateway.query(f"{turns} AND turns.chat_id IN ({its_chats})"),
        "SELECT id FROM outbox": gateway.query(
            f"SELECT id FROM outbox WHERE chat_id IN ({its_chats})"
        ),
    }
    channels = set(gateway.query(f"{held} AND name LIKE 'channel %'"))
    async with asyncio.timeout(timeout):
        while any(
            set(rows) & set(gateway.query(sql)) for sql, rows in stranded.items()
        ) or channels - set(gateway.query("SELECT name FROM leases")):
            await asyncio.sleep(0.1)
    return time.monotonic() - began


@contextlib.asynccontextmanager
async def outage(postgres, how=signal.SIGINT):
    """SIGQUIT is a crash."""
    await asyncio.to_thread(postgres.stop, how)
    try:
        yield
    finally:
        await asyncio.to_thread(postgres.start)
