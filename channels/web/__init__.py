"""A chat in the browser, served by the gateway. Only the settings load with this package."""

import unicodedata
from collections.abc import Awaitable, Callable

from pydantic import field_validator

from channels.protocol import Channel, Notes
from channels.settings import ChannelSettings, Ids
from channels.signing import Show, Step, on_terminal

OPERATOR = "operator"


class WebSettings(ChannelSettings):
    """It needs no keys. People sign in by the one-time links that `peergate login` prints."""

    title = "Web chat (no bot account)"
    switch = "PEERGATE_WEB_CHAT"
    id_shape = (r"[\w.@-]{1,64}", "a name as `peergate login` prints it")

    owners: Ids = frozenset({OPERATOR})
    """Visitors' names. `operator` is always one."""

    @field_validator("allow", "owners")
    @classmethod
    def _in_any_case(cls, ids: frozenset[str]) -> frozenset[str]:
        return frozenset(map(cls.as_id, ids))

    @field_validator("owners")
    @classmethod
    def _with_the_operator(cls, owners: frozenset[str]) -> frozenset[str]:
        """Whoever can make that link can edit this list as well."""
        return owners | {OPERATOR}

    @staticmethod
    def as_id(typed: str) -> str:
        return "-".join(unicodedata.normalize("NFKC", typed).casefold().split())

    def open(self, notes: Notes) -> Channel:
        from channels.web.channel import WebChat

        return WebChat(notes)

    async def sign_in(
        self, notes: Notes, ask: Callable[[str], Awaitable[str]], show: Show = on_terminal
    ) -> str:
        """The link is a fragment alone: the caller knows where the page is."""
        account, code = await self.invite(notes, None)
        show(Step("Open this link to chat. It works once, for ten minutes.", f"#{code}"))
        return account

    async def invite(self, notes: Notes, name: str | None) -> tuple[str, str]:
        from channels.web.visitors import Door, visitor_named

        visitor = visitor_named(name)
        return visitor.id, await Door(notes).invite(visitor)

    async def sign_out(self, notes: Notes, name: str | None) -> int:
        from channels.web.visitors import Door, visitor_named

        return await Door(notes).turn_out(visitor_named(name).id)
