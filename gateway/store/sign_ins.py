"""How far a channel's sign-in has got, for requests that reach another process than its own."""

from msgspec import Raw, Struct, json

from channels.protocol import Note
from gateway.store import notes
from gateway.store.database import Scope, Tx

_SIGN_INS = "(sign-ins)"  # in place of a channel's name


class Record(Struct):
    attempt: str
    shown: Raw
    answer: str | None = None  # which its process has not taken yet


def scope(channel: str) -> Scope:
    return Scope(places=[f"{_SIGN_INS}:{channel}"])


def get(tx: Tx, channel: str) -> Record | None:
    stored = notes.under(tx, _SIGN_INS, channel).get("")
    return json.decode(stored, type=Record) if stored else None


def put(tx: Tx, channel: str, record: Record | None, seconds: float | None = None) -> None:
    value = json.encode(record).decode() if record else None
    notes.put(tx, _SIGN_INS, [Note(channel, value, seconds=seconds)])
