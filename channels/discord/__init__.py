"""Discord. Only the settings load with this package; the SDK loads when a bot is opened."""

from typing import ClassVar

from channels.settings import ChannelSettings


class DiscordSettings(ChannelSettings):
    origin = "https://discord.com"
    needs = "discord"
    variables: ClassVar[dict[str, str]] = {"token": "DISCORD_TOKEN"}

    token: str
