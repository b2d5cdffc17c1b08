"""What a cluster needs around it, and more nodes on a gateway's home."""

import os
import signal
import sys

import aiohttp

from .gateway import START_PATIENCE, Page
from .launching import Forked
from .serving import free_port, until


class Node:
    """Another `peergate run`, with a port and a log of its own. Leaving a `with` block kills it."""

    def __init__(self, gateway):
        self._gateway, self.process = gateway, None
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

    def spawn(self):
        assert not self.running
        self._gateway._write_config()
        env = self._gateway.env | {"PEERGATE_LISTEN": self.listen}
        self.process = Forked(["run"], env, self._log.parent, self._log)

    async def start(self):
        """Return once it has joined."""
        before = self.output.count("This is node")
        self.spawn()
        await until(
            lambda: self.output.count("This is node") > before or not self.running, START_PATIENCE
        )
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
