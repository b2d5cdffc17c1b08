"""The platforms that a `[channels.NAME]` table can name."""

from channels.discord import DiscordSettings
from channels.feishu import FeishuSettings
from channels.qq import QQSettings
from channels.settings import ChannelSettings
from channels.slack import SlackSettings
from channels.telegram import TelegramSettings
from channels.web import WebSettings
from channels.wechat import WeChatSettings

PLATFORMS: dict[str, type[ChannelSettings]] = {
    "telegram": TelegramSettings,
    "slack": SlackSettings,
    "discord": DiscordSettings,
    "feishu": FeishuSettings,
    "qq": QQSettings,
    "wechat": WeChatSettings,
    "web": WebSettings,
}


def find_platform(name: str) -> type[ChannelSettings] | None:
    """One of ours, or one that another package registers under `peergate.channels`."""
    if name in PLATFORMS:
        return PLATFORMS[name]
    from importlib.metadata import entry_points  # reads every installed package's metadata

    return next(
        (found.load() for found in entry_points(group="peergate.channels", name=name)), None
    )
