"""Slack. Only the settings load with this package; the SDK loads when a bot is opened."""

import re
from collections.abc import AsyncIterator
from typing import ClassVar

from pydantic import ValidationInfo, field_validator

from channels.findings import Finding
from channels.protocol import Channel, Notes
from channels.settings import ChannelSettings, Question, Recall

# How each token starts, and where the app's settings show it.
TOKENS = {
    "bot_token": ("xoxb-", "the Bot User OAuth Token under OAuth & Permissions"),
    "app_token": ("xapp-", "an App-Level Token with connections:write, under Basic Information"),
}


class SlackSettings(ChannelSettings):
    title = "Slack"
    guide = (
        "At https://api.slack.com/apps, create an app from deploy/slack-manifest.yaml and install "
        "it.\nUnder Basic Information, generate an App-Level Token with connections:write."
    )
    questions: ClassVar[dict[str, Question]] = {
        "bot_token": Question("Bot User OAuth Token, xoxb-..."),
        "app_token": Question("App-Level Token, xapp-..."),
    }
    origin = "https://slack.com"
    needs = "slack_bolt"
    group_shape = r"[CG]\w+"
    id_shape = (r"[UWCG][A-Z0-9_]+", "a member id (U…) or a channel id (C…)")
    variables: ClassVar[dict[str, str]] = {
        "bot_token": "SLACK_BOT_TOKEN",
        "app_token": "SLACK_APP_TOKEN",
    }

    bot_token: str
    """The Bot User OAuth Token, which starts with `xoxb-`."""
    app_token: str
    """An App-Level Token with `connections:write`, which starts with `xapp-`."""

    @field_validator("bot_token", "app_token")
    @classmethod
    def _check_token(cls, token: str, info: ValidationInfo) -> str:
        start, source = TOKENS[str(info.field_name)]
        if not re.fullmatch(rf"{start}[!-~]+", token):
            raise ValueError(f"must be {source}, which starts with {start}")
        return token

    def secrets(self) -> list[str]:
        return [*super().secrets(), self.bot_token, self.app_token]

    def open(self, notes: Notes) -> Channel:
        from channels.slack.channel import Slack

        return Slack(self, notes)

    def check(self, recall: Recall) -> AsyncIterator[Finding]:
        from channels.slack.checks import check

        return check(self)
