"""Signing in: a person scans a QR code, and WeChat gives them a bot."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from yarl import URL

from channels.errors import BadCredentials, RateLimited, Unavailable
from channels.protocol import Notes
from channels.signing import Show, Step
from channels.wechat import WeChatSettings, wire
from channels.wechat.account import Account, Keyring
from channels.wechat.api import Api

Ask = Callable[[str], Awaitable[str]]

_CODES = 3
_CODE_LIFE = 300  # seconds, should WeChat never say that it has expired
_SETBACKS = {
    "expired": "That QR code has expired.",
    "verify_code_blocked": "The digits were wrong too often.",
}


async def sign_in(settings: WeChatSettings, notes: Notes, ask: Ask, show: Show) -> str:
    """Return the id of the person who scanned."""
    api, keyring = Api(settings), Keyring(notes)
    # Shown a token, WeChat may answer "already linked", which is no help if it has gone stale.
    held = await keyring.worth_keeping()
    try:
        for _ in range(_CODES):
            code = await _show_code(api, settings.api_origin, held, show)
            outcome = await _follow(api, settings.api_origin, code, ask, show)
            if outcome.status not in _SETBACKS:
                break
            show(Step(_SETBACKS[outcome.status]))
        else:
            raise BadCredentials(f"none of {_CODES} QR codes was confirmed. Try again.")
    finally:
        await api.http.close()
    if outcome.status == "binded_redirect":
        if held is None:
            raise BadCredentials("this WeChat account is linked elsewhere. Unlink it, then retry.")
        show(Step("This WeChat account is linked already."))
        return held.scanned_by
    if not (outcome.bot_token and outcome.ilink_bot_id and outcome.ilink_user_id):
        raise Unavailable("WeChat confirmed, but left out the credentials. Try again.")
    origin = _trusted(api, outcome.baseurl or settings.api_origin)
    account = Account(outcome.bot_token, outcome.ilink_bot_id, origin, outcome.ilink_user_id)
    await keyring.keep(account)
    return account.scanned_by


async def _show_code(api: Api, origin: str, held: Account | None, show: Show) -> str:
    body = {"local_token_list": [held.token] if held else []}
    code = await api.request(
        origin, "get_bot_qrcode", wire.QrCode, 20, query={"bot_type": "3"}, body=body
    )
    show(Step("Scan this with WeChat on your phone:", code.qrcode_img_content, scan=True))
    return code.qrcode


async def _follow(api: Api, origin: str, code: str, ask: Ask, show: Show) -> wire.QrStatus:
    """Until this code has come to an end, good or bad."""
    query, scanned = {"qrcode": code}, False
    give_up_at = time.monotonic() + _CODE_LIFE
    while time.monotonic() < give_up_at:
        try:
            news = await api.request(origin, "get_qrcode_status", wire.QrStatus, 40, query=query)
        except (Unavailable, RateLimited):  # a long poll often ends in a time-out
            news = wire.QrStatus("wait")
        match news.status:
            case "confirmed" | "binded_redirect" | "expired" | "verify_code_blocked":
                return news
            case "need_verifycode":
                again = "Those were not the digits. " if "verify_code" in query else ""
                digits = await ask(f"{again}Type the digits that your phone shows: ")
                query["verify_code"] = digits.strip()
                continue
            case "scaned_but_redirect" if news.redirect_host:
                origin = _trusted(api, f"{URL(origin).scheme}://{news.redirect_host}")
            case "scaned":
                query.pop("verify_code", None)
                if not scanned:
                    show(Step("Scanned. Confirm on your phone."))
                scanned = True
        await asyncio.sleep(1)
    return wire.QrStatus("expired")


def _trusted(api: Api, origin: str) -> str:
    if not api.trusts(origin):
        raise BadCredentials(f"the server named {origin!r}, which is not an address of WeChat's.")
    return origin
