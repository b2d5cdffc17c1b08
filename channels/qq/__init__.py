"""QQ. Only the settings load with this package; the SDK loads when a bot is opened."""

from collections.abc import AsyncIterator
from typing import ClassVar

from channels.findings import Finding
from channels.protocol import Channel, Notes
from channels.qq.scenes import Scene
from channels.settings import ChannelSettings, Question, Recall


class QQSettings(ChannelSettings):
    title = "QQ"
    guide = "Create a bot at https://q.qq.com, and choose WebSocket as the way to receive events."
    questions: ClassVar[dict[str, Question]] = {
        "app_id": Question("AppID", secret=False),
        "app_secret": Question("AppSecret"),
    }
    origin = "https://api.bot.qq.com"
    needs = "botpy"
    id_shape = (
        rf"({'|'.join(Scene)}):\S+",
        "an id such as user:4F0A… or group:9C1B…, never a QQ number",
    )
    variables: ClassVar[dict[str, str]] = {"app_id": "QQ_APP_ID", "app_secret": "QQ_APP_SECRET"}

    app_id: str
    """The bot's AppID."""
    app_secret: str
    """The bot's AppSecret."""
    guilds: bool = False
    """Ask for guild events. QQ closes the socket of a bot that may not have them."""

    def secrets(self) -> list[str]:
        return [*super().secrets(), self.app_secret]

    def open(self, notes: Notes) -> Channel:
        from channels.qq.channel import QQ

        return QQ(self, notes)

    def check(self, recall: Recall) -> AsyncIterator[Finding]:
        from channels.qq.checks import check

        return check(self)
