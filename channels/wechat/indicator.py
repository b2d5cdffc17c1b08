"""The "typing" sign, which needs a pass for each person and costs none of their quota."""

import time
from dataclasses import dataclass

from channels.errors import ChannelError
from channels.wechat import wire
from channels.wechat.account import Account
from channels.wechat.api import Api

_PASS_LIFE = 12 * 3600  # seconds; WeChat's last up to a day
_PEOPLE = 10_000


@dataclass(slots=True)
class _Person:
    context_token: str | None = None
    typing_ticket: str = ""
    good_until: float = 0


class Indicator:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._people: dict[tuple[str, str], _Person] = {}  # the longest silent first

    def heard(self, account: Account, address: str, context_token: str) -> None:
        self._person(account, address).context_token = context_token

    async def show(self, account: Account, address: str) -> None:
        person = self._person(account, address)
        if time.monotonic() >= person.good_until:
            context = {"context_token": person.context_token} if person.context_token else {}
            config = await self._api.call(
                account, "getconfig", wire.Config, ilink_user_id=address, **context
            )
            person.typing_ticket = config.typing_ticket
            person.good_until = time.monotonic() + _PASS_LIFE if config.typing_ticket else 0
        await self._set(account, address, status=1)

    async def hide(self, account: Account, address: str) -> None:
        await self._set(account, address, status=2)

    async def _set(self, account: Account, address: str, status: int) -> None:
        person = self._person(account, address)
        if not person.typing_ticket:
            return
        sign = {"ilink_user_id": address, "typing_ticket": person.typing_ticket, "status": status}
        try:
            await self._api.call(account, "sendtyping", wire.Nothing, 5, **sign)
        except ChannelError:
            person.good_until = 0
            raise

    def _person(self, account: Account, address: str) -> _Person:
        key = (account.bot_id, address)
        person = self._people[key] = self._people.pop(key, _Person())
        if len(self._people) > _PEOPLE:
            del self._people[next(iter(self._people))]
        return person
