"""Signing in, permissions and faults, and the entry points for tests."""

import functools
import json
from collections import Counter
from pathlib import Path

from aiohttp import web

from ..platform import Platform
from .cards import ApiError, require
from .chats import APP_ID, BOT, Chat
from .frames import SERVICE
from .people import Person
from .routes import ROUTES, Call
from .socket import Socket

_PERMISSIONS = Path(__file__).parents[3] / "deploy" / "feishu-permissions.json"
_SECRET, _TOKEN, _TICKET = "StandInSecretNeverLogged", "t-StandInToken", "StandInTicket"
_SENDS = ("send", "reply", "edit", "update_card")


class Feishu(Platform):
    name = "feishu"
    secrets = (_SECRET, _TOKEN, _TICKET)
    dangerous = '<at id=all></at> <at user_id="all">x</at> @_all <person id=ou_1></person> ![x](k)'
    has_sheets = True
    dedups = True
    media = ("image", "video")  # and audio, if it is Opus

    def __init__(self, validate=True):
        super().__init__(validate)
        self.socket = Socket(self)
        self.scopes = set(json.loads(_PERMISSIONS.read_text())["scopes"]["tenant"])
        self.has_card_callback = True
        self.events = ["im.message.receive_v1", "im.chat.member.bot.added_v1"]  # as reported
        self.refuses_card = lambda card: False
        self.chats, self.private = {}, {}  # by chat id, and by the person's open id
        self.messages, self.sent, self.uploads, self.entities = {}, {}, {}, {}
        self.calls = Counter()  # by route
        self._secret, self._tokens = _SECRET, 0
        self._faults = []
        # A bot is meant to find these out by asking.
        self.expect_refusal("230020", "231011", "need scope: im:message.group_msg", "self_manage")

        router = self.app.router
        router.add_get("/ws", self._connect)
        for method, path, handler in [
            ("POST", "/callback/ws/endpoint", self._endpoint),
            ("POST", "/open-apis/auth/v3/tenant_access_token/internal", self._issue_token),
            ("GET", "/open-apis/bot/v3/info", self._bot),
            ("GET", "/open-apis/application/v6/scopes", self._scopes),
            *((*ROUTES[name][:2], functools.partial(self._call, name)) for name in ROUTES),
        ]:
            router.add_route(method, path, functools.partial(self._serve, handler))

    @property
    def connections(self):
        return self.socket.connections

    def settings(self):
        return {"app_id": APP_ID, "app_secret": _SECRET, "api_base": self.url}

    def account(self, number):
        return f"ou_{number:032x}"

    def person(self, number, name, is_bot=False):
        account = self.account(number)
        chat = self.private[account] = self._chat(name, "p2p")
        return Person(self, account, name, chat, "bot" if is_bot else "user")

    def group(self, title, of_topics=False):
        group = self._chat(title, "group")
        group.of_topics = of_topics
        return group

    def announce(self, message):
        """A group's message goes out if it mentions the bot or everyone, or the bot hears all."""
        named = "@_all" in message.text or any(m[0] == BOT["open_id"] for m in message.mentions)
        if message.chat.kind == "p2p" or named or "im:message.group_msg" in self.scopes:
            self.socket.push("im.message.receive_v1", message.event())

    redeliver = announce

    def revoke_credentials(self):
        self._secret = "another"
        self.expire_token()
        self.expect_refusal("10014", "1000040345")

    def expire_token(self):
        self._tokens += 1
        self.expect_refusal("99991663")

    def end_streams(self):
        """As ten minutes do."""
        for entity in self.entities.values():
            entity.card["config"]["streaming_mode"] = False
        self.expect_refusal("300309")

    def drop_link(self):
        self.socket.drop()

    def rate_limit(self, times, routes=_SENDS):
        error = ApiError(99991400, "request trigger frequency limit", 429)
        error.headers = {"x-ogw-ratelimit-reset": "1"}
        self.fail(error, routes, times)

    def lose_answer(self):
        self.fail(None, _SENDS)

    def fail(self, error, routes, times=1):
        """With None for an error, the call takes effect and its connection drops."""
        self._faults += [(routes, error)] * times

    def _chat(self, name, kind):
        chat = Chat(self, f"oc_{len(self.chats):032x}", name, kind)
        self.chats[chat.id] = chat
        return chat

    async def _serve(self, handler, request):
        try:
            return await handler(request)
        except ApiError as refusal:
            error = refusal
        except (KeyError, TypeError, ValueError) as problem:
            error = ApiError(230001, f"invalid request parameter: {problem!r}")
        self.refusals.append(f"{request.method} {request.path}: {error}")
        return _refusal(error)

    async def _endpoint(self, request):
        if await request.json() != {"AppID": APP_ID, "AppSecret": self._secret}:
            raise ApiError(1000040345, "app_id or app_secret is invalid", 200)
        url = f"ws{self.url[4:]}/ws?device_id=1&service_id={SERVICE}&ticket={_TICKET}"
        config = {"ReconnectCount": -1, "PingInterval": self.socket.ping_interval}
        return web.json_response({"code": 0, "data": {"URL": url, "ClientConfig": config}})

    async def _connect(self, request):
        assert request.query["ticket"] == _TICKET
        assert "Authorization" not in request.headers, "a payload named this host"
        return await self.socket.serve(request)

    async def _issue_token(self, request):
        if await request.json() != {"app_id": APP_ID, "app_secret": self._secret}:
            raise ApiError(10014, "app secret invalid", 200)
        self.calls["token"] += 1
        token = f"{_TOKEN}{self._tokens}"
        return web.json_response({"code": 0, "tenant_access_token": token, "expire": 7200})

    async def _bot(self, request):
        self._authorise(request)
        return web.json_response({"code": 0, "bot": {"open_id": BOT["open_id"]}})

    async def _scopes(self, request):
        self._authorise(request)
        scopes = [{"scope_name": s, "grant_status": 1, "scope_type": "tenant"} for s in self.scopes]
        return web.json_response({"code": 0, "data": {"scopes": scopes}})

    def _authorise(self, request):
        given = request.headers.get("Authorization")
        require(given == f"Bearer {_TOKEN}{self._tokens}", 99991663, "Invalid access token")

    async def _call(self, name, request):
        *_, scope, handler = ROUTES[name]
        self._authorise(request)
        require(scope in self.scopes, 99991672, f"Access denied. Required scope: [{scope}]")
        is_json = request.content_type == "application/json"
        body = await (request.json() if is_json else request.post())
        self.calls[name] += 1
        if fault := next((fault for fault in self._faults if name in fault[0]), None):
            self._faults.remove(fault)
            if fault[1]:
                return _refusal(fault[1])
            request.transport.abort()
        call = Call(name, request.match_info, request.query, body, request.content_length)
        data = handler(self, call)
        if isinstance(data, bytes):
            return web.Response(body=data)
        return web.json_response({"code": 0, "msg": "success", "data": data or {}})


def _refusal(error):
    return web.json_response(error.body, status=error.status, headers=error.headers)
