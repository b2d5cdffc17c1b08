"""Whether a bot is set up right. It never polls, which would cut a running gateway's poll off."""

from collections.abc import AsyncIterator
from urllib.parse import urlsplit

from channels.errors import BadCredentials, Rejected
from channels.findings import Finding
from channels.telegram import TelegramSettings
from channels.telegram.api import Api


async def check(settings: TelegramSettings) -> AsyncIterator[Finding]:
    api = Api(settings)
    try:
        me = await api.call("getMe")
        name = me["username"]
        yield Finding("ok", f"The token is @{name}'s.", link=f"https://t.me/{name}")
        webhook = await api.call("getWebhookInfo")
    except Rejected as error:
        raise BadCredentials(f"no such bot ({error}); check `token` and `api_base`") from None
    finally:
        await api.close()
    if url := webhook.get("url"):  # its path often holds a secret
        yield Finding(
            "warning",
            f"A webhook sends this bot's messages to {urlsplit(url).hostname}. "
            "Peergate removes it when it connects.",
            "If another program still uses the bot, make a new one with /newbot at @BotFather.",
        )
    if not me.get("can_join_groups"):
        yield Finding(
            "note",
            "It cannot be added to groups.",
            "To allow that, use /setjoingroups at @BotFather.",
        )
    elif not me.get("can_read_all_group_messages"):
        yield Finding(
            "note",
            "Privacy mode is on: in groups it gets commands and replies, but no mentions.",
            "Send /setprivacy to @BotFather, choose Disable, and add the bot to each group again.",
        )
