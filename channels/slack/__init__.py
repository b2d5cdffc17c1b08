"""Slack. Only the settings load with this package; the SDK loads when a bot is opened."""

from typing import ClassVar

from channels.settings import ChannelSettings


class SlackSettings(ChannelSettings):
    origin = "https://slack.com"
    needs = "slack_bolt"
    variables: ClassVar[dict[str, str]] = {
        "bot_token": "SLACK_BOT_TOKEN",
        "app_token": "SLACK_APP_TOKEN",
    }

    bot_token: str
    app_token: str
