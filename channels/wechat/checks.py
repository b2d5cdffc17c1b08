"""Whether the sign-in holds. It never polls, which would take messages from a running gateway."""

from collections.abc import AsyncIterator

from msgspec import json

from channels.errors import SignedOut
from channels.findings import Finding
from channels.settings import Recall
from channels.wechat import WeChatSettings, wire
from channels.wechat.account import EXPIRED, Account
from channels.wechat.api import Api, Declined, Failed, Stale


async def check(settings: WeChatSettings, recall: Recall) -> AsyncIterator[Finding]:
    if not (stored := await recall("account")):
        raise SignedOut("nobody has scanned its QR code yet")
    account = json.decode(stored, type=Account)
    if account.token == await recall("refused"):
        raise SignedOut(EXPIRED)
    api = Api(settings)
    try:
        # iLink has no call that says who is asking. This one takes the token and shows nothing.
        await api.call(account, "getconfig", wire.Config, ilink_user_id=account.scanned_by)
    except Stale:
        raise SignedOut(EXPIRED) from None
    except (Declined, Failed):
        text = "It is signed in, but WeChat did not say whether that still holds."
        yield Finding("note", text, "Write to the bot to find out.")
    else:
        yield Finding("ok", f"It is signed in by {account.scanned_by}.")
    finally:
        await api.http.close()
