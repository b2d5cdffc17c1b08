"""The workspace: its tokens, rate limits, files and faults."""

import time
import uuid
from collections import defaultdict, deque
from pathlib import Path

import yaml
from aiohttp import web

from ..platform import Platform
from .chats import Chat
from .methods import METHODS
from .people import Person
from .rules import Refused, need
from .sockets import Sockets

MANIFEST = yaml.safe_load((Path(__file__).parents[3] / "deploy/slack-manifest.yaml").read_text())

_TAKES_JSON = ("chat.", "reactions.", "conversations.open", "auth.")
_BURST = 20  # posts that one channel takes at once, before it allows one a second


class Slack(Platform):
    name = "slack"
    prefix = "!"
    dangerous = "<!channel> <!here> <@U0007> <!subteam^S1> @everyone &lt;!everyone&gt;"
    has_sheets = True
    dedups = True

    def __init__(self, validate=True):
        super().__init__(validate)
        self.secrets = self.bot_token, self.app_token = [
            f"{kind}-1-{uuid.uuid4().hex}" for kind in ("xoxb", "xapp")
        ]
        self.scopes = set(MANIFEST["oauth_config"]["scopes"]["bot"])
        self.socket_mode = True
        self.sockets = Sockets(MANIFEST["settings"]["event_subscriptions"]["bot_events"])
        self.people, self.channels, self.messages, self.files, self.uploads = {}, {}, {}, {}, {}
        self.calls = []  # each method and its arguments, unless `validate` is off
        self._faults = defaultdict(deque)
        self._recent = defaultdict(deque)
        self._free_at = defaultdict(float)
        self._microseconds = 0
        self.app.router.add_route("*", "/api/{method}", self._call)
        self.app.router.add_get("/link", self.sockets.serve)
        self.app.router.add_get("/files-pri/{id}", self._download)
        self.app.router.add_post("/upload/{id}", self._upload)

    @property
    def connections(self):
        return self.sockets.connections

    def settings(self):
        return {"bot_token": self.secrets[0], "app_token": self.secrets[1], "api_base": self.url}

    def account(self, number):
        return f"U{number:04}"

    def person(self, number, name, is_bot=False):
        chat = self.channels[f"D{number:04}"] = Chat(self, f"D{number:04}", name, "im")
        person = Person(self, self.account(number), name, chat, is_bot)
        self.people[person.id] = person
        return person

    def group(self, title, kind="channel"):
        chat = Chat(self, f"C{len(self.channels):04}", title.lower(), kind)
        self.channels[chat.id] = chat
        return chat

    def next_ts(self):
        self._microseconds = max(self._microseconds + 1, time.time_ns() // 1000)
        return "{}.{:06}".format(*divmod(self._microseconds, 1_000_000))

    def described(self, file):
        self.files[file.id] = file
        url = f"{self.url}/files-pri/{file.id}"
        return {"id": file.id, "name": file.name, "size": len(file.data)} | {
            "url_private": url,
            "url_private_download": url,
        }

    def called(self, method):
        return [given for name, given in self.calls if name == method]

    def revoke_credentials(self):
        self.bot_token = self.app_token = None
        self.expect_refusal("invalid_auth")

    def drop_link(self):
        self.sockets.cut()

    def redeliver(self, message):
        message.chat.announce(message.raw)

    def rate_limit(self, times):
        self.fail("chat.postMessage", *["ratelimited"] * times)

    def lose_answer(self):
        self.fail("chat.postMessage", "lost")

    def fail(self, method, *codes):
        """Answer its next calls with these errors. "lost" lets one land, and never answers."""
        self._faults[method] += codes

    async def _call(self, request):
        name, given = request.match_info["method"], dict(request.query)
        is_json = request.content_type == "application/json"
        given |= await request.json() if is_json else await request.post()
        fault = self._faults[name].popleft() if self._faults[name] else None
        try:
            need(name in METHODS, "", "unknown_method")
            run, scope, a_minute = METHODS[name]
            token = self.app_token if name == "apps.connections.open" else self.bot_token
            need(request.headers.get("Authorization") == f"Bearer {token}", "", "invalid_auth")
            need(scope is None or scope in self.scopes, scope, "missing_scope")
            need(not is_json or name.startswith(_TAKES_JSON), "JSON", "invalid_arguments")
            if self.validate:
                self.calls.append((name, given))
                self._pace(name, given, a_minute)
            if fault not in (None, "lost"):
                raise Refused(fault, routine=True)
            answer = {"ok": True} | (run(self, given) or {})
        except Refused as refusal:
            if not refusal.routine:
                self.refusals.append(f"{name}: {refusal}")
            answer = {"ok": False, "error": refusal.code}
            if refusal.code == "missing_scope":
                answer["needed"] = scope
            if refusal.code == "ratelimited":
                return web.json_response(answer, status=429, headers={"Retry-After": "1"})
        if fault == "lost":
            request.transport.abort()
        return web.json_response(answer, headers={"x-oauth-scopes": ",".join(self.scopes)})

    def _pace(self, name, given, a_minute):
        now, recent = time.monotonic(), self._recent[name]
        while recent and recent[0] < now - 60:
            recent.popleft()
        need(len(recent) < a_minute, f"over {a_minute} a minute", "ratelimited")
        if name == "chat.postMessage":
            free_at = max(self._free_at[given["channel"]], now - _BURST)
            if free_at > now:
                raise Refused("ratelimited", routine=True)
            self._free_at[given["channel"]] = free_at + 1
        recent.append(now)

    async def _download(self, request):
        signed_in = request.headers.get("Authorization") == f"Bearer {self.bot_token}"
        if not (signed_in and "files:read" in self.scopes):
            return web.Response(text="<!DOCTYPE html><title>Sign in", content_type="text/html")
        return web.Response(body=self.files[request.match_info["id"]].data)

    async def _upload(self, request):
        file, _ = self.uploads[request.match_info["id"]]
        file.data = await request.read()
        return web.Response(text=f"OK - {len(file.data)}")
