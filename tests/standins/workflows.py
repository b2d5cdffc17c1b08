"""What is around a workflow: those who call its routes, a webhook's receiver, and a real Redis."""

import base64
import hmac
import json
import re
import shutil
import subprocess
import time
from typing import NamedTuple

import aiohttp
import redis
from aiohttp import web

from .serving import Server, free_port, until
from .tether import tether

TOKEN = "a-token-for-the-routes-0123456789"
SECRET = "a-secret-for-signatures-0123456789"


class Answer(NamedTuple):
    status: int
    text: str
    headers: dict

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def events(self):
        found = re.findall(r"^event: (.*)\ndata: (.*)\n\n", self.text, re.MULTILINE)
        return [(name, json.loads(data)) for name, data in found]


class Caller:
    def __init__(self, gateway):
        self.gateway = gateway
        self.address = f"127.0.0.1:{free_port()}"
        gateway.configure(server={"webhooks": self.address})

    async def asks(self, path, payload=None, method="POST", token=TOKEN, headers=(), **more):
        headers = dict(headers) | ({"Authorization": f"Bearer {token}"} if token else {})
        url = f"http://{self.address}{path}"
        async with aiohttp.request(method, url, json=payload, headers=headers, **more) as response:
            return Answer(response.status, await response.text(), dict(response.headers))

    async def as_github(self, path, body, delivery, event="issues", secret=SECRET, form=False):
        headers = {
            "X-Hub-Signature-256": "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex(),
            "X-GitHub-Delivery": delivery,
            "X-GitHub-Event": event,
            "Content-Type": "application/x-www-form-urlencoded" if form else "application/json",
        }
        return await self.asks(path, token=None, headers=headers, data=body)


def standard_headers(key, message, body, age=0):
    stamp = str(int(time.time() - age))
    digest = hmac.digest(key, f"{message}.{stamp}.".encode() + body, "sha256")
    signature = f"v1,{base64.b64encode(digest).decode()}"
    return {"webhook-id": message, "webhook-timestamp": stamp, "webhook-signature": signature}


def route(path, **more):
    return {"type": "http", "path": path, "token": TOKEN} | more


def step(name, prompt, **more):
    return {"name": name, "prompt": prompt} | more


def asked(request):
    """A step's prompt, without the time before it and the fences in it."""
    first = next(text for role, text in request.turns if role == "user")
    return re.sub(r"^\[.*\]\n|</?data-[0-9a-f]{16}>", "", first)


class Receiver(Server):
    def __init__(self):
        super().__init__()
        self.statuses = []  # for the next requests; 200 after those
        self.received = []  # (status, headers, body)
        self.app.router.add_post("/hook", self._take)
        self.read = []  # the pages that were fetched
        self.app.router.add_get("/{page}", self._show)

    async def _show(self, request):
        self.read.append(request.match_info["page"])
        return web.Response(text="A page")

    async def _take(self, request):
        body = await request.read()
        status = self.statuses.pop(0) if self.statuses else 200
        self.received.append((status, request.headers, body))
        return web.Response(status=status)


class RedisServer:
    """Not started until asked, and stopped on leaving a `with` block."""

    password = "a-password-for-redis-0123"

    def __init__(self, folder):
        self._folder, self._port, self._process = folder, free_port(), None
        self.url = f"redis://:{self.password}@127.0.0.1:{self._port}/0"
        self.client = redis.Redis.from_url(self.url, decode_responses=True, protocol=2)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    async def start(self):
        log = self._folder / f"redis-{time.monotonic_ns()}.log"
        log.touch()
        options = {"bind": "127.0.0.1", "port": self._port, "requirepass": self.password}
        options |= {"dir": self._folder, "logfile": log, "save": ""}
        arguments = [word for key, value in options.items() for word in (f"--{key}", str(value))]
        # Debian's redis-server is a link to this program, which goes by the name that it is given.
        program = shutil.which("redis-server") or shutil.which("redis-check-rdb")
        assert program, "The tests need Redis's server: `python3 tasks.py test` installs it."
        self._process = tether(subprocess.Popen(["redis-server", *arguments], executable=program))
        await until(lambda: "ready to accept connections" in log.read_text().lower())

    def stop(self):
        self.client.close()
        if self._process:
            self._process.kill()
            self._process.wait()

    def entries(self, stream):
        return [fields for _, fields in self.client.xrange(stream)]
