"""The credentials that `peergate login` leaves in the channel's notes."""

import time

from msgspec import Struct, json

from channels.errors import SignedOut
from channels.protocol import Note, Notes

_FRESH = 5  # seconds until a sign-in by another process is noticed
_PAUSE = 3600  # Tencent's own client leaves a refused token alone this long
EXPIRED = "WeChat no longer accepts the last sign-in"


class Account(Struct, frozen=True):
    token: str
    bot_id: str
    origin: str  # of the API, which differs between accounts
    scanned_by: str


class Keyring:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._account: Account | None = None
        self._fresh_until = self._paused_until = 0.0
        self._refused: Account | None = None

    async def current(self) -> Account:
        now = time.monotonic()
        if self._account is None or now > self._fresh_until:
            self._fresh_until = now + _FRESH
            self._account = await self.stored()
        if self._account is None:
            raise SignedOut("nobody has scanned its QR code yet")
        if self._account == self._refused and now < self._paused_until:
            self._account = None
            raise SignedOut(EXPIRED)
        return self._account

    async def refused(self, account: Account) -> SignedOut:
        self._account, self._refused = None, account
        self._paused_until = time.monotonic() + _PAUSE
        paused = Note("paused", account.token, seconds=_PAUSE)
        await self._notes.put(Note("refused", account.token), paused)
        return SignedOut(EXPIRED)

    async def check_not_refused(self, account: Account) -> None:
        """Only a poll shows that, and another node may be the one that polls."""
        self._account = await self.stored()
        if self._account != account or await self._notes.get("paused") == account.token:
            raise SignedOut(EXPIRED)

    async def worth_keeping(self) -> Account | None:
        account = await self.stored()
        return account if account and account.token != await self._notes.get("refused") else None

    async def keep(self, account: Account) -> None:
        kept = Note("account", json.encode(account).decode())
        await self._notes.put(kept, Note("refused", None), Note("paused", None))

    async def stored(self) -> Account | None:
        stored = await self._notes.get("account")
        return json.decode(stored, type=Account) if stored else None
