"""The platforms that a `[channels.NAME]` table can name."""

from channels.settings import ChannelSettings
from channels.telegram import TelegramSettings

PLATFORMS: dict[str, type[ChannelSettings]] = {"telegram": TelegramSettings}
