"""The Bot API's transport, and the entry points for tests."""

import json
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import unquote

from aiohttp import web

from ..chats import File
from ..platform import Platform
from .chats import Chat
from .faults import Fault
from .messages import BOT
from .methods import METHODS, UPLOADS
from .people import Person
from .rules import ApiError, require
from .updates import Updates

# A form carries these as JSON strings.
_NESTED = {"allowed_updates", "caption_entities", "commands", "entities", "link_preview_options"}
_NESTED |= {"reply_markup", "reply_parameters", "rich_message", "scope"}


class Call(NamedTuple):
    method: str
    params: dict


class Telegram(Platform):
    name = "telegram"
    dangerous = "@everyone [x](tg://user?id=1) /approve"
    token = f"{BOT['id']}:AAStandInTokenThatMustNeverBeLogged"
    secrets = (token.partition(":")[2],)

    def __init__(self, validate=True):
        super().__init__(validate)
        self.updates = Updates()
        self.privacy, self.webhook = False, ""  # only as they are reported
        self.chats = {}
        self.files = {}
        self.presses = {}
        self.commands = {}  # language ("" by default) -> name -> description
        self.calls = []
        self.injected = []  # the calls that a fault struck
        self.limits = None  # or a `Limits` to enforce
        self._faults = []
        self._check = None
        if validate:
            from .schema import check

            self._check = check
        self.app.router.add_post("/bot{token}/{method}", self._serve)
        self.app.router.add_get("/file/bot{token}/documents/{id}", self._download)

    @property
    def connections(self):
        return self.updates.long_polls

    def settings(self):
        return {"token": self.token, "api_base": self.url}

    def account(self, number):
        return str(number)

    def revoke_credentials(self):
        self.token = "revoked"
        self.expect_refusal("Unauthorized")

    def drop_link(self):
        self.hang_up(methods="getUpdates")

    def redeliver(self, message):
        self.push(message.update)

    def rate_limit(self, times):
        self.fail(429, times=times)

    def lose_answer(self):
        self.hang_up()

    def person(self, user_id, name, language="en", is_bot=False):
        chat = self.chats[user_id] = Chat(self, user_id, name, "private")
        chat.forbidden = "bot can't initiate conversation with a user"
        user = {"id": user_id, "is_bot": is_bot, "first_name": name, "language_code": language}
        return Person(self, chat, user | {"username": f"user{user_id}"})

    def group(self, title, forum=False, supergroup=False):
        """A group that the bot is already in."""
        kind = "supergroup" if forum or supergroup else "group"
        chat_id = -len(self.chats) - (1_000_000_001_000 if kind == "supergroup" else 1000)
        group = self.chats[chat_id] = Chat(self, chat_id, title, kind)
        group.forum = forum
        return group

    def push(self, update):
        """Queue a raw update. One that already has an `update_id` is a repeat, served once."""
        return self.updates.push(update)

    def announce(self, message):
        message.update = self.push({"message": message.wire()})

    def called(self, method):
        return [call.params for call in self.calls if call.method == method]

    def forget(self):
        """The calls and faults so far, so that a long run takes no more memory than a short."""
        for record in (self.calls, self.injected, self._faults, self.client_ports):
            record.clear()

    def fail(self, status, *, retry_after=1, description=None, **when):
        """Refuse calls with an API error. `when` is `times`, `seconds` and `methods`: see Fault."""
        if status == 429:
            description = description or f"Too Many Requests: retry after {retry_after}"
        parameters = {"retry_after": retry_after} if status == 429 else {}
        description = (description or HTTPStatus(status).phrase).removeprefix("Bad Request: ")
        body = ApiError(description.removeprefix("Forbidden: "), status, **parameters).body
        return self._inject(lambda: web.json_response(body, status=status), when)

    def bad_gateway(self, **when):
        """Answer as a proxy does, with a 502 that is not JSON."""
        page = "<html><h1>502 Bad Gateway</h1></html>"
        return self._inject(lambda: web.Response(status=502, text=page), when)

    def hang_up(self, **when):
        """Let calls take effect, then drop the connection without an answer."""
        return self._inject(None, when)

    def _inject(self, respond, when):
        self._faults.append(Fault(respond, **when))
        self.updates.wake()  # or a poll that is already waiting would escape the fault
        return self._faults[-1]

    async def _serve(self, request):
        method = request.match_info["method"]
        try:
            return await self._answer(method, request)
        except ApiError as refusal:
            error = refusal
        except (KeyError, TypeError, ValueError) as problem:
            error = ApiError(f"malformed parameters: {problem!r}")
        self.refusals.append(f"{method}: {error}")
        return web.json_response(error.body, status=error.status)

    async def _answer(self, method, request):
        if request.match_info["token"] != self.token:
            raise ApiError("Unauthorized", 401)
        if method != "getUpdates" and method not in METHODS:
            raise ApiError("Not Found", 404)
        params = await self._params(request)
        self.calls.append(Call(method, params))
        require("parse_mode" not in params, "the stand-in takes entities, not parse_mode")
        if self._check:
            self._check(method, params)
        if fault := self._strike(self.calls[-1]):
            if fault.respond:
                return fault.respond()
            request.transport.abort()
        if wait := self.limits and self.limits.retry_after(method, params):
            refusal = ApiError(f"Too Many Requests: retry after {wait}", 429, retry_after=wait)
            return web.json_response(refusal.body, status=429)
        if method == "getUpdates":
            result = await self.updates.poll(params)
        else:
            result = METHODS[method](self, params)
        return web.json_response({"ok": True, "result": result})

    def _strike(self, call):
        fault = next((fault for fault in self._faults if fault.strikes(call.method)), None)
        if fault:
            self.injected.append(call)
        return fault

    async def _params(self, request):
        require(request.content_type != "application/json", "the stand-in takes forms, not JSON")
        params = dict(await request.post())
        for field in params.keys() & UPLOADS:
            if upload := params.pop(params[field].removeprefix("attach://"), None):
                with upload.file:
                    file = File(unquote(upload.filename), upload.file.read(), UPLOADS[field])
                self.files[file.id], params[field] = file, file.id
        return params | {name: json.loads(params[name]) for name in params.keys() & _NESTED}

    async def _download(self, request):
        file = self.files.get(request.match_info["id"])
        if not file or len(file.data) > 20 << 20 or request.match_info["token"] != self.token:
            raise web.HTTPNotFound
        self.calls.append(Call("download", {"file_id": file.id}))
        fault = self._strike(self.calls[-1])
        if fault and fault.respond:
            return fault.respond()
        if fault:
            request.transport.abort()
        return web.Response(body=file.data)
