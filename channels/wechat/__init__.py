"""Personal WeChat, through its iLink bot API. Only the settings load with this package."""

from collections.abc import AsyncIterator, Awaitable, Callable

from channels.findings import Finding
from channels.protocol import Channel, Notes
from channels.settings import ChannelSettings, Recall, WebAddress
from channels.signing import Show, on_terminal


class WeChatSettings(ChannelSettings):
    """There is no token here: `peergate login` gets one, and keeps it in the channel's notes."""

    title = "WeChat"
    origin = "https://ilinkai.weixin.qq.com"
    needs = "segno"

    cdn_base: WebAddress = "https://novac2c.cdn.weixin.qq.com/c2c"
    """Where files are uploaded and downloaded."""

    def open(self, notes: Notes) -> Channel:
        from channels.wechat.channel import WeChat

        return WeChat(self, notes)

    async def sign_in(
        self, notes: Notes, ask: Callable[[str], Awaitable[str]], show: Show = on_terminal
    ) -> str:
        from channels.wechat.login import sign_in

        return await sign_in(self, notes, ask, show)

    async def kept_secrets(self, notes: Notes) -> list[str]:
        from channels.wechat.account import Keyring

        return [account.token] if (account := await Keyring(notes).stored()) else []

    def check(self, recall: Recall) -> AsyncIterator[Finding]:
        from channels.wechat.checks import check

        return check(self, recall)
