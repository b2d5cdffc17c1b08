"""Telegram. Only the settings load with this package; the SDK loads when a bot is opened."""

import re
from importlib.util import find_spec
from typing import ClassVar

from pydantic import field_validator

from channels.protocol import Channel
from channels.settings import ChannelSettings


class TelegramSettings(ChannelSettings):
    variables: ClassVar[dict[str, str]] = {
        "token": "TELEGRAM_BOT_TOKEN",
        "allow": "TELEGRAM_ALLOW",
        "owners": "TELEGRAM_OWNERS",
        "proxy": "TELEGRAM_PROXY",
        "api_base": "TELEGRAM_API_BASE",
    }

    token: str
    rich: bool = True  # old clients show a placeholder instead of a rich message

    @field_validator("token")
    @classmethod
    def _check_token(cls, token: str) -> str:
        if not re.fullmatch(r"[0-9]+:[\w-]+", token, re.ASCII):
            raise ValueError("must be the token from @BotFather, which looks like 123456:ABC-DEF")
        return token

    @field_validator("allow", "owners")
    @classmethod
    def _check_ids(cls, ids: frozenset[str]) -> frozenset[str]:
        for given in ids - {"*"}:
            if not re.fullmatch(r"-?[0-9]+", given):
                raise ValueError(f"{given!r} is not a numeric id; the bot tells strangers theirs")
        return ids

    @field_validator("proxy")
    @classmethod
    def _check_proxy(cls, proxy: str | None) -> str | None:
        if proxy is None:
            return None
        proxy = re.sub(r"^socks(5h)?://", "socks5://", proxy)
        if not re.fullmatch(r"(http|socks[45])://\S+:[0-9]{1,5}/?", proxy):
            raise ValueError("must look like http://host:port or socks5://host:port")
        if not find_spec("aiohttp_socks"):
            raise ValueError("needs Peergate's `proxy` extra, which is not installed")
        return proxy

    def secrets(self) -> list[str]:
        return [*super().secrets(), self.token.partition(":")[2]]

    def open(self) -> Channel:
        from channels.telegram.sdk import load_aiogram

        load_aiogram()
        from channels.telegram.channel import Telegram

        return Telegram(self)
