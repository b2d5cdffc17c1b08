"""The "typing" sign, which needs a pass for each person and costs none of their quota."""

import time
from dataclasses import dataclass

from channels.errors import ChannelError
from channels.events import Ticket
from channels.protocol import Note, Notes
from channels.recent import Recent
from channels.wechat import wire
from channels.wechat.account import Account
from channels.wechat.api import Api

_PASS_LIFE = 12 * 3600  # seconds; WeChat's last up to a day
_NOTE_EVERY = 3600  # seconds; a context token lasts a day


@dataclass(slots=True)
class _Person:
    context_token: str | None = None
    note_after: float = 0
    typing_ticket: str = ""
    good_until: float = 0


class Indicator:
    def __init__(self, api: Api, notes: Notes) -> None:
        self._api = api
        self._notes = notes
        self._people = Recent[tuple[str, str], _Person]()

    def heard(self, account: Account, address: str, ticket: Ticket) -> list[Note]:
        """Return what a node that does not receive needs, to ask for a pass."""
        person, now = self._person(account, address), time.time()
        person.context_token = ticket.token
        if now < person.note_after:
            return []
        person.note_after = now + _NOTE_EVERY
        return [Note(context_key(account, address), ticket.token, address, ticket.until - now)]

    def forget(self) -> None:
        for person in self._people.values():
            person.context_token, person.note_after = None, 0

    async def show(self, account: Account, address: str) -> None:
        person = self._person(account, address)
        if time.monotonic() >= person.good_until:
            token = person.context_token or await self._notes.get(context_key(account, address))
            context = {"context_token": token} if token else {}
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
        person = self._people[key] = self._people.get(key, _Person())
        return person


def context_key(account: Account, address: str) -> str:
    return f"context {account.bot_id} {address}"
