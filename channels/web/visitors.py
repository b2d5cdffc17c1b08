"""Who is at the page. Codes and session secrets are stored only as hashes."""

import hashlib
import re
import secrets
import unicodedata
from dataclasses import dataclass

from msgspec import Struct, json

from channels.errors import Rejected
from channels.protocol import Note, Notes
from channels.web import OPERATOR, WebSettings

LINK_SECONDS = 600
SESSION_SECONDS = 30 * 86400


class Visitor(Struct, frozen=True):
    id: str  # also of their chat
    name: str


def visitor_named(name: str | None) -> Visitor:
    """With no name, the operator."""
    if name is None:
        return Visitor(OPERATOR, OPERATOR.title())
    name = " ".join(unicodedata.normalize("NFKC", name).split())
    account = WebSettings.as_id(name)
    if account == OPERATOR:
        raise Rejected(f"{OPERATOR} is your own name here. Leave it out, or choose another")
    if not re.fullmatch(WebSettings.id_shape[0], account):
        raise Rejected("a name is up to 64 letters, digits, spaces and any of . @ - _")
    return Visitor(account, name)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class Door:
    notes: Notes

    async def invite(self, visitor: Visitor) -> str:
        return await self._issue("link", visitor, LINK_SECONDS)

    async def invited(self, code: str) -> Visitor | None:
        """Whom a link is for, without using it up."""
        return _read(await self.notes.get(f"link/{digest(code)}"))

    async def enter(self, code: str) -> str | None:
        """Trade a link's code for a session's secret. Only one caller can."""
        visitor = _read(await self.notes.take(f"link/{digest(code)}"))
        return await self._issue("session", visitor, SESSION_SECONDS) if visitor else None

    async def holder(self, secret: str) -> Visitor | None:
        return _read(await self.notes.get(f"session/{digest(secret)}")) if secret else None

    async def lasts(self, secret: str, admitted: bool) -> bool:
        """A stranger's session waits for admission. One that has had access ends with it."""
        key = f"admitted/{digest(secret)}"
        before = bool(await self.notes.get(key))
        if admitted and not before:
            await self.notes.put(Note(key, "1", seconds=SESSION_SECONDS))
        elif before and not admitted:
            await self.leave(secret)
        return admitted or not before

    async def leave(self, secret: str) -> None:
        await self.notes.put(Note(f"session/{digest(secret)}", None))

    async def turn_out(self, account: str) -> int:
        """End a person's unused links, then their sessions. Return how many there were in all."""
        count = 0
        for prefix in ("link/", "session/"):
            found = await self.notes.under(prefix)
            theirs = [key for key, value in found.items() if _decode(value).id == account]
            await self.notes.put(*(Note(prefix + key, None) for key in theirs))
            count += len(theirs)
        return count

    async def _issue(self, kind: str, visitor: Visitor, seconds: float) -> str:
        secret, value = secrets.token_urlsafe(24), json.encode(visitor).decode()
        await self.notes.put(Note(f"{kind}/{digest(secret)}", value, seconds=seconds))
        return secret


_decode = json.Decoder(Visitor).decode


def _read(value: str | None) -> Visitor | None:
    return _decode(value) if value else None
