"""The API: a log of messages that is read by cursor, and sends that spend a context token."""

import asyncio
import contextlib
import io
import itertools
import json
import secrets
import time
from dataclasses import dataclass

from aiohttp import web

from channels.wechat import WeChatSettings
from gateway.store.notes import ChannelNotes

from ..chats import Message
from ..platform import Platform
from .cdn import Cdn
from .people import Person
from .rules import QUOTA, WINDOW, Refusal, check_headers, read_text, require
from .scanning import Scanning

_STALE = {"errcode": -14, "errmsg": "session timeout"}


@dataclass
class Context:
    person: str
    until: float
    sends: int = 0


class WeChat(Platform):
    name = "wechat"
    dangerous = (
        r"@所有人 <a href='weixin://x'>tap</a> \[pay\](weixin://pay) !\[x\](http://127.0.0.1/x)"
    )
    has_groups = has_threads = has_buttons = has_edits = has_previews = has_names = False
    media = ("image", "video")

    def __init__(self, validate=True):
        super().__init__(validate)
        self.bot_id, self.token, self.secrets = f"{secrets.token_hex(6)}@im.bot", None, ()
        self.hold = 35  # seconds
        self.silent = False  # polls that begin now are never answered
        self.takes_uploads = True
        self.calls = []  # the paths that were called with a token, good or bad
        self.client_ids = []  # of each send that landed
        self.cdn, self.scanning = Cdn(self), Scanning(self)
        self.next_id = itertools.count(2**63 + 1).__next__
        self._revoked, self._connections = False, 0
        self.stopped = False  # the bot has said so
        self._people, self._contexts, self._raw = {}, {}, {}
        self._log, self._acknowledged = [], 0
        self._polls, self._news = set(), asyncio.Event()
        self._limited, self._lose_answer = 0, False
        self._methods = {
            "getupdates": self._poll,
            "sendmessage": self._send,
            "getuploadurl": self._upload_place,
            "getconfig": self._config,
            "sendtyping": self._typing,
            "msg/notifystart": self._notified,
            "msg/notifystop": self._notified,
        }
        self.app.router.add_route("*", "/ilink/bot/{path:.+}", self._answer)

    @property
    def connections(self):
        return self._connections

    def settings(self):
        return {"api_base": self.url, "cdn_base": f"{self.url}/c2c"}

    async def prepare(self, gateway, channel):
        table = gateway.config["channels"][channel]
        settings = WeChatSettings(**self.settings(), proxy=table.get("proxy"))
        with gateway.opened() as database, contextlib.redirect_stdout(io.StringIO()):
            await settings.sign_in(ChannelNotes(database, channel), ask=None)

    def account(self, number):
        return f"o9cq{number}@im.wechat"

    def person(self, number, name, is_bot=False):
        account = self.account(number)
        return self._people.setdefault(account, Person(self, account, name, is_bot))

    def issue_token(self):
        secret = secrets.token_hex(16)
        self.token, self.secrets = f"{self.bot_id}:{secret}", (*self.secrets, secret)
        self._revoked = False
        self._wake()
        return self.token

    def revoke_credentials(self):
        self._revoked = True
        self._wake()

    def drop_link(self):
        for transport in list(self._polls):
            transport.abort()

    def redeliver(self, message):
        self.deliver(self._raw[message])

    def rate_limit(self, times):
        self._limited = times

    def lose_answer(self):
        self._lose_answer = True

    def close_windows(self):
        """Sooner than the 24 hours that are promised, as happens."""
        for context in self._contexts.values():
            context.until = 0

    def post(self, person, message, items, fields):
        raw = {
            "seq": len(self._log) + 1,
            "message_id": message.id,
            "from_user_id": person.id,
            "to_user_id": self.bot_id,
            "create_time_ms": int(time.time() * 1000),
            "group_id": "",
            "message_type": 2 if person.is_bot else 1,
            "message_state": 2,
            "item_list": items,
            "context_token": secrets.token_urlsafe(24),
        } | fields
        until = raw["create_time_ms"] / 1000 + WINDOW
        self._contexts[raw["context_token"]] = Context(person.id, until)
        self._raw[message] = {name: value for name, value in raw.items() if value is not None}
        self.deliver(self._raw[message])

    def deliver(self, raw):
        self._log.append(raw)
        self._wake()

    def _wake(self):
        self._news.set()
        self._news.clear()

    async def _answer(self, request):
        path = request.match_info["path"]
        try:
            if self.validate:
                check_headers(request)
            answer = await self._route(request, path)
        except Refusal as refusal:
            self.refusals.append(f"{path}: {refusal}")
            answer = {"ret": refusal.code, "errmsg": "prepare failed"}
        return web.Response(body=json.dumps(answer), content_type="application/octet-stream")

    async def _route(self, request, path):
        if (request.method, path) == ("GET", "get_qrcode_status"):
            return self.scanning.status(request.query)
        require(request.method == "POST", "not a POST")
        body = await request.json()
        if path == "get_bot_qrcode":
            return self.scanning.new_code(request.query, body)
        self.calls.append(path)
        require(body["base_info"]["channel_version"], "no version")
        return await self._methods[path](request, body) if self._signed_in(request) else _STALE

    def _signed_in(self, request):
        return not self._revoked and request.headers.get("Authorization") == f"Bearer {self.token}"

    async def _notified(self, request, body):
        self.stopped = request.path.endswith("notifystop")
        return {"ret": 0}

    async def _poll(self, request, body):
        """An old cursor replays. What a cursor has passed is gone for a client that has none."""
        cursor = body["get_updates_buf"]
        require(not cursor or cursor.startswith(self.bot_id), "another bot's cursor")
        start = int(cursor.removeprefix(self.bot_id)) if cursor else self._acknowledged
        self._acknowledged = max(self._acknowledged, start)
        self._connections += 1
        self._polls.add(transport := request.transport)
        try:
            if self.silent:
                await asyncio.Event().wait()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self.hold):
                    while start == len(self._log) and self._signed_in(request):
                        await self._news.wait()
        finally:
            self._polls.discard(transport)
        if not self._signed_in(request):
            return _STALE
        batch = self._log[start : start + 100]
        news = {"msgs": batch, "get_updates_buf": f"{self.bot_id}{start + len(batch)}"}
        return (news if batch else {"ret": 0}) | {"longpolling_timeout_ms": int(self.hold * 1000)}

    async def _send(self, request, body):
        """It does not drop a repeated `client_id`, since Tencent does not promise to."""
        sent = body["msg"]
        require((sent["message_type"], sent["message_state"]) == (2, 2), "not a finished message")
        require(sent["client_id"] and len(sent["item_list"]) == 1, "no id, or not one item")
        to, [item] = sent["to_user_id"], sent["item_list"]
        if self._limited:
            self._limited -= 1
            return {"ret": -2, "errmsg": "rate limited"}
        context = self._contexts.get(sent.get("context_token"))
        require(context and context.person == to, "no context token of this person's", -2)
        require(time.time() < context.until, "the window has closed", -2)
        require(context.sends < QUOTA or not self.validate, "the quota is spent", -2)
        chat = self._people[to].chat
        message = Message(chat=chat, id=self.next_id(), from_bot=True)
        if item["type"] != 1:
            message.file = self.cdn.file_in(item, to)
        elif self.validate:
            message.text, message.code, message.pings = read_text(item["text_item"]["text"])
        else:
            message.text = item["text_item"]["text"]
        context.sends += 1
        self.client_ids.append(sent["client_id"])
        chat.add(message)
        if self._lose_answer:
            self._lose_answer = False
            request.transport.abort()
        return {"message_id": message.id}

    async def _upload_place(self, request, body):
        require(self.takes_uploads, "no uploads for this account", -1)
        return self.cdn.announce(body)

    async def _config(self, request, body):
        person = body["ilink_user_id"]
        if "context_token" in body:
            require(self._contexts[body["context_token"]].person == person, "another's token")
        else:  # as `peergate doctor` asks, about someone who may never have written
            require(all(c.person != person for c in self._contexts.values()), "no context token")
        return {"ret": 0, "typing_ticket": f"ticket of {person}"}

    async def _typing(self, request, body):
        person, status = body["ilink_user_id"], body["status"]
        require(body["typing_ticket"] == f"ticket of {person}", "a wrong typing ticket")
        require(status in (1, 2), "an unknown status")
        chat = self._people[person].chat
        chat.busy = status == 1
        chat.actions += ["typing"] * chat.busy
        return {}
