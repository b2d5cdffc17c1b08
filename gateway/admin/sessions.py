"""Who may call: the holder of a token, or a browser that was given a one-time link."""

import asyncio
import hashlib
import hmac
import secrets
import time
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from channels.pages import cookie_name
from gateway.admin import local
from gateway.admin.calls import Asked, Changed, Refused, Time, Word
from gateway.admin.live import Live
from gateway.kits.kit import Shop
from gateway.store import audit, codes
from gateway.store.database import Tx

CSRF = "X-CSRF-Token"

_LINK, _SESSION = "console link", "console session"
_LINK_LIFE, _SESSION_LIFE = 600, 12 * 3600  # seconds
_COOKIE = "peergate_admin"


class Session(Struct):
    csrf: Annotated[str, Meta(description=f"Send it as {CSRF} with all but GET")]
    actor: Annotated[str, Meta(description="As the audit log names it")]


class Link(Struct):
    url: str
    expires_at: Time


class Code(Asked):
    code: Word = ""


async def identify(shop: Shop, request: web.Request) -> str:
    """Return the session, or nothing for a token. With a token, no cookie counts."""
    if (header := request.headers.get("Authorization", "")).lower().startswith("bearer "):
        known = shop.config.server.admin_token, await asyncio.to_thread(local.read_token, shop.home)
        if not any(token and _same(header[7:].strip(), token) for token in known):
            raise Refused(401, "The token is wrong.")
        return ""
    if not (session := request.cookies.get(cookie_name(request, _COOKIE), "")):
        raise Refused(401, "Send a bearer token, or open the link that `peergate console` prints.")
    if not await shop.database.read(codes.is_valid, _digest(_SESSION, session)):
        raise Refused(401, "The session has ended. Run `peergate console` for a new link.")
    if request.method != "GET" and not _same(request.headers.get(CSRF, ""), _csrf(session)):
        raise Refused(403, f"The header {CSRF} is missing or wrong.")
    return session


def actor(session: str) -> str:
    return f"console {_digest('name', session)[:6]}" if session else "token"


async def make_link(call: Live, asked: Asked) -> Link:
    """Make a one-time link to the console. It takes a token, so no session can renew itself."""
    if call.session:
        raise Refused(403, "Only a token can make a link.")
    code = secrets.token_urlsafe(32)
    await call.act("", lambda tx: codes.add(tx, _digest(_LINK, code), _LINK, _LINK_LIFE))
    return Link(f"{call.origin}/#code={code}", time.time() + _LINK_LIFE)


async def sign_in(call: Live, asked: Code) -> Session:
    """Trade a link's code for a session cookie. The code is this route's credential."""
    session = secrets.token_urlsafe(32)

    def work(tx: Tx) -> bool:
        if spent := bool(codes.spend(tx, _digest(_LINK, asked.code))):
            codes.add(tx, _digest(_SESSION, session), _SESSION, _SESSION_LIFE)
            audit.add(tx, actor(session), call.address, call.action, "")
        return spent

    if not await call.database.run(work):
        raise Refused(401, "This link is used or too old. Run `peergate console` for a new one.")
    _set_cookie(call, session, _SESSION_LIFE)
    return Session(_csrf(session), actor(session))


async def get_session(call: Live, asked: Asked) -> Session:
    """Whether the caller is signed in."""
    return Session(call.session and _csrf(call.session), call.actor)


async def sign_out(call: Live, asked: Asked) -> Changed:
    """End this session."""
    ended = await call.act("", lambda tx: codes.spend(tx, _digest(_SESSION, call.session)))
    _set_cookie(call, "", 0)
    return Changed(int(bool(ended)))


async def sign_out_everywhere(call: Live, asked: Asked) -> Changed:
    """End every session, and void every link that has not been used."""
    return Changed(await call.act("", lambda tx: codes.void(tx, _LINK, _SESSION)))


def _set_cookie(call: Live, value: str, seconds: int) -> None:
    secure = "; Secure" * call.request.headers.get("Origin", "").startswith("https:")
    call.headers["Set-Cookie"] = (
        f"{cookie_name(call.request, _COOKIE)}={value}; Max-Age={seconds}; Path=/admin; "
        f"HttpOnly; SameSite=Strict{secure}"
    )


def _csrf(session: str) -> str:
    return _digest("csrf", session)


def _digest(kind: str, secret: str) -> str:
    return hashlib.sha256(f"{kind} {secret}".encode(errors="replace")).hexdigest()


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(_digest("", given), _digest("", wanted))
