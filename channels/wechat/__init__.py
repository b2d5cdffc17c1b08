"""WeChat. Only the settings load with this package; the SDK loads when a bot is opened."""

from typing import ClassVar

from channels.settings import ChannelSettings


class WeChatSettings(ChannelSettings):
    origin = "https://ilinkai.weixin.qq.com"
    needs = "cryptography"
    variables: ClassVar[dict[str, str]] = {}
