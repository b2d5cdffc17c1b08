"""Codes that people type. A one-time code has about 49 bits, and only its hash is stored."""

import hashlib
import re
import secrets
from collections.abc import Container
from typing import Literal

from channels.catalogue import Problem
from channels.events import Sender
from channels.forms.answers import fold
from gateway.store import codes as stored
from gateway.store import limits
from gateway.store.database import Tx

Kind = Literal["pair", "link"]

_ALPHABET = "23456789ABCDEFGHJKMNPQRSTVWXYZ"  # nothing that looks like something else
_SHAPE = re.compile(f"[{_ALPHABET}]{{5}}-[{_ALPHABET}]{{5}}", re.IGNORECASE)
_TRIES_AN_HOUR = 5
_LETTERS, _DIGITS = "ACDEFHJKMNPQRTVWXY", "234679"


def short(shape: str, taken: Container[str]) -> str:
    """A name that is no secret. `shape` is like "A9A", so that it never spells a word."""
    code = ""
    while not code or code in taken:  # it grows, so it ends however many are taken
        code += "".join(secrets.choice(_DIGITS if kind == "9" else _LETTERS) for kind in shape)
    return code


def issue(tx: Tx, kind: Kind, purpose: str, seconds: float) -> str:
    code = "".join(secrets.choice(_ALPHABET) for _ in range(10))
    stored.add(tx, _digest(kind, code), purpose, seconds)
    return f"{code[:5]}-{code[5:]}"


def withdraw(tx: Tx, purpose: str) -> None:
    stored.void(tx, purpose)


def redeem(tx: Tx, kind: Kind, channel: str, sender: Sender, code: str) -> str | None:
    """Return its purpose, or None for someone who has been told that they tried too often."""
    if not limits.take(tx, f"codes {channel} {sender.id}", _TRIES_AN_HOUR, 3600):
        if limits.take(tx, f"locked out {channel} {sender.id}", 1, 3600):
            raise Problem("pair.too_many")
        return None
    if not code or sender.anonymous:
        raise Problem("pair.anonymous" if sender.anonymous else "pair.usage")
    if (purpose := stored.spend(tx, _digest(kind, code))) is None:
        raise Problem("pair.wrong")
    return purpose


def kind_of(tx: Tx, text: str) -> Kind | None:
    """For a code that is sent with no command. Other text can have the same shape."""
    kinds: tuple[Kind, ...] = ("pair", "link") if _SHAPE.fullmatch(text) else ()
    return next((kind for kind in kinds if stored.is_known(tx, _digest(kind, text))), None)


def _digest(kind: Kind, code: str) -> str:
    return hashlib.sha256((kind + re.sub(r"[\W_]", "", fold(code))).encode()).hexdigest()
