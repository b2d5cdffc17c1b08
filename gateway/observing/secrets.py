"""Every secret that this process has known, for the log and for traces."""

import asyncio
import contextlib

from msgspec import json

from channels.wechat import WeChatSettings
from gateway.kits.kit import Shop
from gateway.store.database import StoreError
from gateway.store.notes import ChannelNotes
from runtime.redact import Redactor

_FORMER = 8  # configurations; a key that was just replaced still works, and is still in use


class Secrets:
    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._configured = [shop.config.redact]
        self._tokens: set[str] = set()
        self._stored = Redactor(())

    def __call__(self, text: str) -> str:
        self.notice()
        for redact in self._configured:
            text = redact(text)
        return self._stored(text)

    def notice(self) -> None:
        if (current := self._shop.config.redact) is not self._configured[0]:
            self._configured = [current, *self._configured[:_FORMER]]

    @property
    def signing_in(self) -> list[str]:
        """The channels whose token is in the database, where `peergate login` may replace it."""
        channels = self._shop.config.channels
        return [name for name, each in channels.items() if isinstance(each, WeChatSettings)]

    async def keep_up(self) -> None:
        from channels.wechat.account import Account

        while True:
            for name in self.signing_in:
                with contextlib.suppress(StoreError):
                    if stored := await ChannelNotes(self._shop.database, name).get("account"):
                        self._tokens.add(json.decode(stored, type=Account).token)
                        self._stored = Redactor(self._tokens)
            await asyncio.sleep(1)
