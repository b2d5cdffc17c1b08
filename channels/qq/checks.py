"""Whether a bot's keys work. A running gateway's access token stays good."""

from collections.abc import AsyncIterator

from channels.findings import Finding
from channels.qq import QQSettings, wire
from channels.qq.api import Api, shaped
from channels.qq.sdk import BotAPI


async def check(settings: QQSettings) -> AsyncIterator[Finding]:
    api = Api(settings)
    try:
        me = shaped(await BotAPI(api).me(), wire.User)
    finally:
        await api.http.close()
    yield Finding("ok", f"The secret is {me.username}'s.", link=me.share_url)
