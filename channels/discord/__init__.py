"""Discord. Only the settings load with this package; the SDK loads when a bot is opened."""

import re
from collections.abc import AsyncIterator
from typing import ClassVar, Self
from urllib.parse import urlsplit

from pydantic import field_validator, model_validator

from channels.findings import Finding
from channels.protocol import Channel, Notes
from channels.settings import ChannelSettings, Question, Recall


class DiscordSettings(ChannelSettings):
    title = "Discord"
    guide = (
        "Create an application at https://discord.com/developers/applications.\n"
        "On its Bot page, switch on Message Content Intent and choose Reset Token."
    )
    questions: ClassVar[dict[str, Question]] = {"token": Question("Bot token")}
    origin = "https://discord.com"
    needs = "discord"
    id_shape = (r"[0-9]+", "a numeric id")
    variables: ClassVar[dict[str, str]] = {
        "token": "DISCORD_TOKEN",
        "gateway_url": "DISCORD_GATEWAY_URL",
    }

    token: str
    """From the Bot page of the Developer Portal."""
    gateway_url: str | None = None
    """Another address for the socket. It is needed with `api_base`."""

    @field_validator("token")
    @classmethod
    def _check_token(cls, token: str) -> str:
        token = token.removeprefix("Bot ")
        if not re.fullmatch(r"[!-~]+", token):
            raise ValueError("must be the token from the Bot page of Discord's Developer Portal")
        return token

    @field_validator("gateway_url")
    @classmethod
    def _check_gateway(cls, url: str | None) -> str | None:
        parts = urlsplit(url or "")
        if url is not None and (parts.scheme not in ("ws", "wss") or not parts.hostname):
            raise ValueError("must be an address that starts with wss:// or ws://")
        return url

    @model_validator(mode="after")
    def _check_hosts(self) -> Self:
        # Or a token that is meant for another server would go to Discord's.
        if self.api_origin != self.origin and not self.gateway_url:
            raise ValueError(
                "with `api_base`, set `gateway_url` too; Discord's is wss://gateway.discord.gg"
            )
        return self

    def secrets(self) -> list[str]:
        return [*super().secrets(), self.token]

    def open(self, notes: Notes) -> Channel:
        from channels.discord.channel import Discord

        return Discord(self, notes)

    def check(self, recall: Recall) -> AsyncIterator[Finding]:
        from channels.discord.checks import check

        return check(self)
