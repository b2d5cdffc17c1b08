"""The REST API's transport and rate limits, and the entry points for tests."""

import functools
import json
import time
import uuid
from typing import NamedTuple

from aiohttp import web

from ..chats import File
from ..platform import Platform
from .chats import BOT, PRIVATE, TEXT, Chat, Ids
from .people import Person
from .routes import ROUTES
from .rules import ApiError
from .socket import Socket

SEND = ("POST", "/channels/{channel_id}/messages")
EDIT = ("PATCH", "/channels/{channel_id}/messages/{message_id}")
HISTORY = ("GET", "/channels/{channel_id}/messages")
_BUCKET, _WINDOW = 5, 1  # Discord's window is about 5 s; a client must go by the headers
_PER_SECOND = 50


class Call(NamedTuple):
    route: tuple
    ids: dict
    query: dict
    body: object
    file: File | None


class Discord(Platform):
    name = "discord"
    dangerous = "@everyone @here <@700000000000000007> <@&900000000000000004> </approve:1>"
    has_sheets = True
    dedups = True

    def __init__(self, validate=True):
        super().__init__(validate)
        self.token = f"OTAwMDAwMDAw.StandIn.{uuid.uuid4().hex}"
        self.secrets = (self.token.rpartition(".")[2],)
        self.new_id = Ids()
        self.socket = Socket(self)
        self.content_intent = self.in_a_server = True
        self.interactions_url = None
        self.signature = "first"  # of attachments' addresses; changing it expires them
        self.users = {BOT["id"]: BOT}
        self.channels, self.private = {}, {}  # by their id; by their person's
        self.commands, self.interactions, self.nonces = {}, {}, {}
        self.calls = []
        self._faults = {}  # by route: errors to answer with, or None to hang up after the call
        self._windows = {}
        for route in ROUTES:
            serve = functools.partial(Discord._serve, self, route)
            self.app.router.add_route(route[0], f"/api/v10{route[1]}", serve)
        self.app.router.add_get("/gateway", self.socket.serve)
        self.app.router.add_get("/attachments/{channel}/{message}/{index}", self._download)
        self.expect_refusal("50033")  # only asking tells a bot whether an id is a person's

    @property
    def connections(self):
        return self.socket.identifies + self.socket.resumes

    def settings(self):
        gateway_url = f"{self.url.replace('http', 'ws')}/gateway"
        return {"token": self.token, "api_base": self.url, "gateway_url": gateway_url}

    def account(self, number):
        return str(700000000000000000 + number)

    def person(self, number, name, is_bot=False):
        user = {"id": self.account(number), "username": f"user{number}", "global_name": name}
        user = self.users[user["id"]] = user | ({"bot": True} if is_bot else {})
        chat = self.private[user["id"]] = Chat(self, self.new_id(), name, PRIVATE)
        return Person(chat, user)

    def group(self, title, kind=TEXT):
        chat = Chat(self, self.new_id(), title, kind)
        self.socket.dispatch("CHANNEL_CREATE", chat.wire() | chat.server)
        return chat

    def revoke_credentials(self):
        self.token = "revoked"
        self.expect_refusal("Unauthorized", "code 4004")

    def drop_link(self):
        self.socket.cut()

    def redeliver(self, message):
        self.socket.announce(message)

    def rate_limit(self, times, everywhere=False):
        self.fail(SEND, _too_fast(0.3, everywhere), times)

    def lose_answer(self):
        self.fail(SEND, None)

    def fail(self, route, error, times=1):
        self._faults.setdefault(route, []).extend([error] * times)

    def called(self, method, path):
        return [call for call in self.calls if call.route == (method, path)]

    async def _serve(self, route, request):
        headers = {}
        call = Call(route, dict(request.match_info), dict(request.query), *await _body(request))
        faults = self._faults.get(route)
        try:
            if "interaction_id" not in call.ids:
                self._admit(request, call, headers)
            if faults and faults[0]:
                self.calls.append(call)
                return _json(faults[0].body, faults.pop(0).status)
            if self.validate:
                self.calls.append(call)
            answer = ROUTES[route](self, call, **call.ids)
        except ApiError as error:
            self.refusals.append(f"{request.method} {request.path}: {error}")
            return _json(error.body, error.status, headers)
        if faults:
            faults.pop(0)
            request.transport.abort()
        return web.Response(status=204) if answer is None else _json(answer, 200, headers)

    def _admit(self, request, call, headers):
        if request.headers.get("Authorization") != f"Bot {self.token}":
            raise ApiError(401, 0, "401: Unauthorized")
        if not request.headers.get("User-Agent", "").startswith("DiscordBot ("):
            raise ApiError(403, 40333, "internal network error")
        if not self.validate:
            return
        self._count(None, _PER_SECOND, 1)
        if call.route in (SEND, EDIT):
            left, after = self._count((call.route, call.ids["channel_id"]), _BUCKET, _WINDOW)
            headers["X-RateLimit-Remaining"] = str(left)
            headers["X-RateLimit-Reset-After"] = f"{after + 0.001:.3f}"

    def _count(self, bucket, limit, seconds):
        now = time.monotonic()
        used, until = self._windows.get(bucket, (0, 0))
        used, until = (used, until) if now < until else (0, now + seconds)
        if used == limit:
            raise _too_fast(until - now, everywhere=bucket is None)
        self._windows[bucket] = (used + 1, until)
        return limit - used - 1, until - now

    async def _download(self, request):
        if "Authorization" in request.headers:
            self.refusals.append("a download carried the token")
        if request.query["hm"] != self.signature:
            return web.Response(status=404, text="This content is no longer available.")
        where = request.match_info
        message = self.channels[where["channel"]].by_id[where["message"]]
        return web.Response(body=message.files[int(where["index"])].data)


def _too_fast(seconds, everywhere):
    more = {"retry_after": seconds, "global": everywhere}
    return ApiError(429, 0, "You are being rate limited.", **more)


def _json(body, status, headers=None):
    data = json.dumps(body).encode()
    return web.Response(body=data, status=status, headers=headers, content_type="application/json")


async def _body(request):
    if request.content_type == "multipart/form-data":
        form = await request.post()
        with (upload := form["files[0]"]).file:
            file = File(upload.filename, upload.file.read())
        return json.loads(form["payload_json"]), file
    return await request.json() if request.content_type == "application/json" else None, None
