"""Telegram. Only the settings load with this package; the SDK loads when a bot is opened."""

import re
from collections.abc import AsyncIterator
from typing import ClassVar

from pydantic import field_validator

from channels.findings import Finding
from channels.protocol import Channel, Notes
from channels.settings import ChannelSettings, Question, Recall


class TelegramSettings(ChannelSettings):
    title = "Telegram"
    guide = "Open https://t.me/BotFather, send /newbot and answer its two questions."
    questions: ClassVar[dict[str, Question]] = {"token": Question("Bot token")}
    origin = "https://api.telegram.org"
    group_shape = r"-[0-9]+"
    id_shape = (r"-?[0-9]+", "a numeric id")
    variables: ClassVar[dict[str, str]] = {"token": "TELEGRAM_BOT_TOKEN"}

    token: str
    """From @BotFather."""
    rich: bool = True
    """Send rich messages, in whose place old clients show a placeholder."""

    @field_validator("token")
    @classmethod
    def _check_token(cls, token: str) -> str:
        if not re.fullmatch(r"[0-9]+:[\w-]+", token, re.ASCII):
            raise ValueError("must be the token from @BotFather, which looks like 123456:ABC-DEF")
        return token

    def secrets(self) -> list[str]:
        return [*super().secrets(), self.token.partition(":")[2]]

    def open(self, notes: Notes) -> Channel:
        from channels.telegram.channel import Telegram

        return Telegram(self)

    def check(self, recall: Recall) -> AsyncIterator[Finding]:
        from channels.telegram.checks import check

        return check(self)
