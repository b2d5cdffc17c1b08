"""The platform: its routes, its tokens and the faults that a test can ask for."""

import hashlib
import html
import itertools
import time

from aiohttp import web

from ..platform import Platform
from .chats import Chat, new_id
from .files import Files
from .people import Person
from .rules import Refused, require
from .sending import Sending
from .socket import Socket

_SCENES = {"v2/users": "user", "v2/groups": "group", "channels": "channel", "dms": "guilduser"}
_TOKEN_LIFE = 7200  # seconds


class QQ(Platform):
    name = "qq"
    dangerous = (
        '<qqbot-at-everyone /> @everyone <@!12> <qqbot-cmd-enter text="/approve" /> '
        '<qqbot-at-user id="7" /> <#34> ![x](https://example.org/x.png) $x$'
    )
    has_threads = has_edits = has_typing = has_names = False
    dedups = True

    def __init__(self, validate=True):
        super().__init__(validate)
        self.app_id, self.app_secret = "102000001", new_id()
        self.me = {"id": "6158788878435714165", "username": "Peergate", "bot": True}
        self.chats, self.messages, self.presses = {}, {}, {}
        self.socket, self.files, self._sending = Socket(self), Files(self), Sending(self)
        self.socket_url = None  # if it is not this server's own
        self.revoked = False
        self._tokens = {}  # when each expires
        self._skipped = 0
        self._faults = []  # for the next sends
        self._numbers = itertools.count(1000)
        route, chat = self.app.router.add_route, "/{scene:v2/users|v2/groups|channels|dms}/{id}"
        route("GET", "/websocket", self.socket.serve)
        route("*", "/store/{name}", self.files.serve)
        route("POST", "/app/getAppAccessToken", self._answering(self._grant, public=True))
        route("GET", "/users/@me", self._answering(lambda *_: self.me))
        route("GET", "/gateway/bot", self._answering(self._gateway))
        route("PUT", "/interactions/{id}", self._answering(self._settle_press))
        route("GET", chat, self._answering(lambda request, _: {"name": self._chat(request).name}))
        route("GET", chat + "/messages/{message}", self._answering(self._message))
        route("POST", chat + "/{verb:messages|stream_messages}", self._answering(self._send))
        route("POST", chat + "/{verb:upload_\\w+|files}", self._answering(self._upload))

    @property
    def secrets(self):
        return (self.app_secret, *self._tokens)

    @property
    def connections(self):
        return self.socket.identified + self.socket.resumed

    def settings(self):
        return {"app_id": self.app_id, "app_secret": self.app_secret, "api_base": self.url}

    def account(self, number):
        return f"user:{_openid(number)}"

    def person(self, number, name, is_bot=False):
        chat = self.chats.get(("user", _openid(number))) or Chat(
            self, "user", _openid(number), name
        )
        return Person(self, name, chat, is_bot)

    def guild_member(self, number, name):
        chat = Chat(self, "guilduser", str(number), name, route=str(next(self._numbers)))
        return Person(self, name, chat, is_bot=False)

    def group(self, title):
        return Chat(self, "group", _openid(f"group {next(self._numbers)}"), title)

    def guild_channel(self, title):
        return Chat(self, "channel", str(next(self._numbers)), title)

    async def serve_tls(self, context):
        """From now on, every address that it gives out is HTTPS."""
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=context).start()
        self.url = f"https://127.0.0.1:{self._runner.addresses[-1][1]}"

    def close_connections(self):
        for connection in self._runner.server.connections:
            connection.force_close()

    def now(self):
        return time.monotonic() + self._skipped

    def skip(self, minutes):
        """Time passes for QQ alone: windows close, and sessions, streams and tokens expire."""
        self._skipped += minutes * 60

    def authorises(self, header):
        scheme, _, token = header.partition(" ")
        return scheme == "QQBot" and self._tokens.get(token, 0) > self.now() and not self.revoked

    def revoke_credentials(self):
        self.revoked = True

    def drop_link(self):
        self.socket.drop()

    def redeliver(self, message):
        self.socket.dispatch(*message.event)

    def rate_limit(self, times):
        for _ in range(times):
            self.answer_next(429, 50002)

    def answer_next(self, status, code):
        """The next send gets this answer, and shows nothing."""
        self._faults.append(Refused(code, "as the test asked", status))

    def lose_answer(self):
        self._faults.append("lose")
        self.expect_refusal("40054005")  # which is how QQ says that it landed

    def _answering(self, handler, public=False):
        async def answer(request):
            body = await _body(request)
            try:
                allowed = public or self.authorises(request.headers.get("Authorization", ""))
                require(allowed, 11244, "the token is invalid or has expired", 401)
                return web.json_response(handler(request, body))
            except Refused as error:
                if not self.revoked and error.message != "as the test asked":
                    self.refusals.append(f"{request.method} {request.path}: {error}")
                codes = {"code": error.code} | ({} if public else {"err_code": error.code})
                return web.json_response(codes | {"message": error.message}, status=error.status)

        return answer

    def _grant(self, request, body):
        keys = {"appId": self.app_id, "clientSecret": self.app_secret}
        require(body == keys and not self.revoked, 100016, "invalid appid or secret", 200)
        if max(self._tokens.values(), default=0) - self.now() < 60:
            self._tokens[new_id()] = self.now() + _TOKEN_LIFE
        token = next(reversed(self._tokens))
        return {"access_token": token, "expires_in": str(int(self._tokens[token] - self.now()))}

    def _gateway(self, request, body):
        url = self.socket_url or self.url.replace("http", "ws", 1) + "/websocket"
        limit = {"total": 1500, "remaining": 1500 - self.socket.identified, "max_concurrency": 1}
        return {"url": url, "shards": 1, "session_start_limit": limit}

    def _settle_press(self, request, body):
        result = self.presses.pop(request.match_info["id"], None)
        require(result, 630001, "no such interaction, or it has been answered")
        result.set_result(body["code"])
        return {}

    def _chat(self, request):
        chat = self.chats.get((_SCENES[request.match_info["scene"]], request.match_info["id"]))
        # The configuration may name people whom the test never brings in.
        if not chat and request.match_info["scene"] == "v2/users":
            return Chat(self, "user", request.match_info["id"], "Someone")
        require(chat, 10003, "no such chat")
        return chat

    def _message(self, request, body):
        message = self.messages[request.match_info["message"]]
        require(message.chat is self._chat(request), 50038, "it is in another channel")
        content = html.escape(message.text, quote=False)
        return {"message": {"id": message.id, "author": message.author, "content": content}}

    def _send(self, request, body):
        fault = self._faults.pop(0) if self._faults else None
        if isinstance(fault, Refused):
            raise fault
        answer = getattr(self._sending, request.match_info["verb"])(self._chat(request), body)
        if fault:
            request.transport.abort()
        return answer

    def _upload(self, request, body):
        require(not (chat := self._chat(request)).in_guild, 10000, "guilds take no uploads", 404)
        return getattr(self.files, request.match_info["verb"])(chat, body)


def _openid(seed):
    return hashlib.md5(str(seed).encode()).hexdigest().upper()


async def _body(request):
    if request.content_type == "multipart/form-data":
        form = await request.post()
        return {k: v if isinstance(v, str) else v.file.read() for k, v in form.items()}
    if not request.can_read_body:
        return {}
    assert request.content_type == "application/json", request.content_type
    return await request.json()
