"""Whether the sign-in holds. It never polls, which would take messages from a running gateway."""

import contextlib
from collections.abc import AsyncIterator

from msgspec import json

from channels.errors import Rejected, SignedOut
from channels.findings import Finding
from channels.settings import Recall
from channels.wechat import WeChatSettings, wire
from channels.wechat.account import EXPIRED, Account
from channels.wechat.api import Api, Failed, Stale
from channels.wechat.indicator import context_key


async def check(settings: WeChatSettings, recall: Recall) -> AsyncIterator[Finding]:
    if not (stored := await recall("account")):
        raise SignedOut("nobody has scanned its QR code yet")
    account = json.decode(stored, type=Account)
    if account.token == await recall("refused"):
        raise SignedOut(EXPIRED)
    api = Api(settings)
    try:
        await _ask(api, account, recall)
    except Stale:
        raise SignedOut(EXPIRED) from None
    except (Rejected, Failed):
        text = "It is signed in, but WeChat did not say whether that still holds."
        yield Finding("note", text, "Write to the bot to find out.")
    else:
        yield Finding("ok", f"It is signed in by {account.scanned_by}.")
    finally:
        await api.http.close()


async def _ask(api: Api, account: Account, recall: Recall) -> None:
    """iLink has no call that says who is asking. This one takes the token and shows nothing."""
    who = account.scanned_by
    if token := await recall(context_key(account, who)):
        # The chat's token may have expired, which would look like the end of the sign-in.
        with contextlib.suppress(Rejected, Stale):
            await api.call(
                account, "getconfig", wire.Config, ilink_user_id=who, context_token=token
            )
            return
    await api.call(account, "getconfig", wire.Config, ilink_user_id=who)
