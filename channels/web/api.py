"""The page's side of the web chat. The session alone says whose chat a request is about."""

import asyncio
import contextlib
import hmac
import logging
import re
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple, TypeVar
from urllib.parse import quote

import msgspec
from aiohttp import web

from channels.events import Attachment, Chat, Message, Press, Sender, StopPressed, clean
from channels.pages import cookie_name
from channels.protocol import Command, Inbox
from channels.web import wire
from channels.web.files import FILE_ID, MAX_ATTACHED, MAX_FILE, Shelf
from channels.web.transcript import Entry, File, Transcript
from channels.web.visitors import SESSION_SECONDS, Door, Visitor, digest

log = logging.getLogger(__name__)

T = TypeVar("T")

_COOKIE = "peergate_chat"
_TOKEN = "X-CSRF-Token"
_HOLD = 25  # seconds that a page's request waits for news; proxies often cut at 30
_LOOK_EVERY = 1  # seconds, for what another process wrote and could not tell
_STALLED = 60  # seconds without a byte of an upload
_AT_ONCE = 24  # one person's requests
_PRIVATE = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class _Refused(Exception):
    """`why` names a phrase of the page's."""

    def __init__(self, status: int, why: str, **values: object) -> None:
        self.response = _json({"error": why} | values, status)


class _Visit(NamedTuple):
    request: web.Request
    visitor: Visitor
    secret: str

    @property
    def chat(self) -> Chat:
        return Chat(self.visitor.id)

    def sender(self, language: str = "") -> Sender:
        return Sender(self.visitor.id, self.visitor.name, language)

    def key(self, act: wire.Act) -> str:
        """With the person in it, so that nobody can use up another's."""
        return f"{self.visitor.id}/{act.key}"


class Api:
    def __init__(
        self, inbox: Inbox, menu: Sequence[Command], door: Door, transcript: Transcript
    ) -> None:
        self._inbox = inbox
        self._menu = [command._asdict() for command in menu]
        self._door = door
        self._transcript = transcript
        self._closed = False
        self._open: Counter[str] = Counter()
        self._actions = {
            "api/sync": self._sync,
            "api/say": self._say,
            "api/press": self._press,
            "api/stop": self._stop,
            "api/suggest": self._suggest,
            "api/upload": self._upload,
            "api/sign-out": self._sign_out,
        }

    def close(self) -> None:
        self._closed = True
        self._transcript.wake()

    async def shelf(self, chat: str) -> Shelf | None:
        folder = await self._inbox.folder(Chat(chat), Sender(chat, ""))
        return Shelf(folder) if folder else None

    async def serve(self, request: web.Request, path: str) -> web.StreamResponse:
        try:
            return await self._route(request, path)
        except _Refused as refusal:
            return refusal.response

    async def _route(self, request: web.Request, path: str) -> web.StreamResponse:
        if self._closed:
            raise _Refused(503, "offline")
        secret = request.cookies.get(cookie_name(request, _COOKIE), "")
        visitor = await self._holder(secret)
        visit = _Visit(request, visitor, secret) if visitor else None
        if (request.method, path) == ("GET", "api/me"):
            return _json(self._about(visit) if visit else None)
        if (request.method, path) == ("POST", "api/sign-in"):
            return await self._sign_in(request, visit)
        if visit is None:
            raise _Refused(401, "signed_out")
        if request.method == "GET" and (file := re.fullmatch(f"files/({FILE_ID})/([^/]+)", path)):
            return await self._download(visit, *file.groups())
        if request.method != "POST" or path not in self._actions:
            raise _Refused(404, "invalid")
        if not hmac.compare_digest(digest(request.headers.get(_TOKEN, "")), digest(_token(secret))):
            raise _Refused(403, "stale")
        async with self._counted(visit.visitor.id):
            return await self._actions[path](visit)

    async def _holder(self, secret: str) -> Visitor | None:
        if (visitor := await self._door.holder(secret)) is None:
            return None
        admitted = await self._inbox.admits(Chat(visitor.id), Sender(visitor.id, ""))
        return visitor if await self._door.lasts(secret, admitted) else None

    @contextlib.asynccontextmanager
    async def _counted(self, account: str) -> AsyncIterator[None]:
        if self._open[account] >= _AT_ONCE:
            raise _Refused(429, "offline")
        self._open[account] += 1
        try:
            async with self._transcript.company.place(account, _AT_ONCE) as entered:
                if not entered:
                    raise _Refused(429, "offline")
                yield
        finally:
            self._open[account] -= 1
            if not self._open[account]:
                del self._open[account]

    def _about(self, visit: _Visit) -> dict[str, object]:
        return {
            "id": visit.visitor.id,
            "name": visit.visitor.name,
            "token": _token(visit.secret),
            "commands": self._menu,
            "max_file": MAX_FILE,
            "max_files": MAX_ATTACHED,
        }

    async def _sign_in(self, request: web.Request, before: _Visit | None) -> web.Response:
        if _TOKEN not in request.headers:  # no other site can have a browser add one
            raise _Refused(403, "stale")
        asked = await _body(request, wire.SignIn)
        # Or a link of their own would let somebody read what its opener writes next.
        invited = await self._door.invited(asked.code)
        if before and invited and invited.id != before.visitor.id and not asked.switch:
            raise _Refused(409, "switch", name=invited.name)
        if not (secret := await self._door.enter(asked.code)):
            raise _Refused(410, "used")
        await self._holder(secret)  # which notes whether it begins with access
        if before:
            await self._end(before)
        response = _json({})
        response.set_cookie(
            cookie_name(request, _COOKIE),
            secret,
            max_age=SESSION_SECONDS,
            path=_root(request),
            httponly=True,
            samesite="Strict",
            secure=request.headers.get("Origin", "").startswith("https:"),  # also behind a proxy
        )
        return response

    async def _sign_out(self, visit: _Visit) -> web.Response:
        await self._end(visit)
        response = _json({})
        response.del_cookie(cookie_name(visit.request, _COOKIE), path=_root(visit.request))
        return response

    async def _end(self, visit: _Visit) -> None:
        await self._door.leave(visit.secret)
        self._transcript.stir(visit.visitor.id)

    async def _sync(self, visit: _Visit) -> web.Response:
        """Answers once the chat differs from what the page holds."""
        asked, chat = await _body(visit.request, wire.Sync), visit.visitor.id
        until = time.monotonic() + _HOLD
        with self._transcript.watching(chat) as stirred:
            while not self._closed:
                stirred.clear()
                state, visitor = await asyncio.gather(
                    self._transcript.state(chat), self._holder(visit.secret)
                )
                if visitor is None:
                    raise _Refused(401, "signed_out")
                if state != asked.state or asked.earlier or time.monotonic() > until:
                    news = await self._transcript.news(chat, state, asked.held, asked.earlier)
                    return _json(news)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(stirred.wait(), _LOOK_EVERY)
        raise _Refused(503, "offline")

    async def _say(self, visit: _Visit) -> web.Response:
        said, chat = await _body(visit.request, wire.Say), visit.visitor.id
        text, files = clean(said.text).strip(), await self._attached(visit, said.files)
        if not (text or files):
            raise _Refused(400, "invalid")
        entry = Entry(said.key, mine=True, text=text, files=files)
        entry_id, notes = await self._transcript.prepare(chat, entry)
        message = Message(
            key=visit.key(said),
            chat=visit.chat,
            sender=visit.sender(said.language),
            id=entry_id,
            text=text,
            attachments=tuple(Attachment(f"{chat}/{f.id}", f.name, f.size) for f in files),
        )
        await self._inbox.accept([message], notes)
        self._transcript.stir(chat)
        return _json({"id": entry_id})

    async def _attached(self, visit: _Visit, given: Sequence[wire.Attached]) -> list[File]:
        if not given:
            return []
        shelf = await self._own_shelf(visit)
        try:
            return await asyncio.to_thread(
                lambda: [shelf.describe(each.id, clean(each.name) or "file") for each in given]
            )
        except FileNotFoundError:
            raise _Refused(404, "file_gone") from None

    async def _press(self, visit: _Visit) -> web.Response:
        asked = await _body(visit.request, wire.Press)
        values = asked.values and {
            key: clean(value) if isinstance(value, str) else value
            for key, value in asked.values.items()
        }
        press = Press(
            key=visit.key(asked),
            chat=visit.chat,
            sender=visit.sender(asked.language),
            message_id=asked.entry,
            data=asked.data,
            values=values,
        )
        [receipt] = await self._inbox.accept([press])
        return _json({"notice": receipt.notice})

    async def _stop(self, visit: _Visit) -> web.Response:
        asked = await _body(visit.request, wire.Act)
        sender = visit.sender(asked.language)
        await self._inbox.accept(
            [StopPressed(key=visit.key(asked), chat=visit.chat, sender=sender)]
        )
        return _json({})

    async def _suggest(self, visit: _Visit) -> web.Response:
        asked = await _body(visit.request, wire.Suggest)
        values = await self._inbox.suggest(visit.chat, visit.sender(), asked.command, asked.typed)
        return _json(values[:50])

    async def _upload(self, visit: _Visit) -> web.Response:
        request, file_id, size = visit.request, secrets.token_hex(12), 0
        if (request.content_length or 0) > MAX_FILE:
            raise _Refused(413, "too_large")
        shelf = await self._own_shelf(visit)
        try:
            with await asyncio.to_thread(shelf.begin) as part:
                while chunk := await asyncio.wait_for(request.content.readany(), _STALLED):
                    if (size := size + len(chunk)) > MAX_FILE:
                        raise _Refused(413, "too_large")
                    await asyncio.to_thread(part.write, chunk)
                await asyncio.to_thread(shelf.keep, part, file_id)
        except (TimeoutError, ConnectionError, web.RequestPayloadError):
            raise _Refused(408, "not_uploaded") from None
        except OSError as error:
            log.error("An upload to the web chat cannot be stored: %s", error.strerror)
            raise _Refused(507, "not_uploaded") from None
        return _json({"id": file_id})

    async def _download(self, visit: _Visit, file_id: str, name: str) -> web.StreamResponse:
        shelf = await self._own_shelf(visit)
        try:
            kind = await asyncio.to_thread(shelf.picture_type, file_id)
        except FileNotFoundError:
            raise _Refused(404, "file_gone") from None
        headers = _PRIVATE | {
            "Content-Type": kind or "application/octet-stream",
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(clean(name), safe='')}",
        }
        return web.FileResponse(shelf.folder / file_id, headers=headers)

    async def _own_shelf(self, visit: _Visit) -> Shelf:
        if (shelf := await self.shelf(visit.visitor.id)) is None:
            raise _Refused(403, "not_admitted")
        return shelf


def _token(secret: str) -> str:
    return digest(f"csrf {secret}")


def _root(request: web.Request) -> str:
    return request.rel_url.raw_path.rpartition("api/")[0]


async def _body(request: web.Request, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(await request.read(), type=shape)
    except web.HTTPRequestEntityTooLarge:
        raise _Refused(413, "too_long") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise _Refused(400, "invalid", detail=str(error)) from None


def _json(value: object, status: int = 200) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, content_type="application/json", headers=_PRIVATE)
