"""QQ. Only the settings load with this package; the SDK loads when a bot is opened."""

from typing import ClassVar

from channels.settings import ChannelSettings


class QQSettings(ChannelSettings):
    origin = "https://api.bot.qq.com"
    needs = "botpy"
    variables: ClassVar[dict[str, str]] = {"app_id": "QQ_APP_ID", "app_secret": "QQ_APP_SECRET"}

    app_id: str
    app_secret: str
