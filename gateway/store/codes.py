"""The digests of one-time codes and of the console's sessions, each with its purpose."""

from sqlalchemy import bindparam, delete, insert, select

from gateway.store.database import Tx
from gateway.store.schema import codes

_this, _fresh = codes.c.digest == bindparam("given"), codes.c.expires_at > bindparam("now")
_ADD = insert(codes)
_KNOWN = select(codes.c.purpose).where(_this)
_VALID = _KNOWN.where(_fresh)
_SPEND = delete(codes).where(_this, _fresh).returning(codes.c.purpose)
_VOID = delete(codes).where(codes.c.purpose.in_(bindparam("purposes", expanding=True)))


def add(tx: Tx, digest: str, purpose: str, seconds: float) -> None:
    tx.run(_ADD, digest=digest, purpose=purpose, expires_at=tx.now + seconds)


def is_known(tx: Tx, digest: str) -> bool:
    """Even if it has expired."""
    return bool(tx.first(_KNOWN, given=digest))


def is_valid(tx: Tx, digest: str) -> bool:
    return bool(tx.first(_VALID, given=digest, now=tx.now))


def spend(tx: Tx, digest: str) -> str | None:
    """Return its purpose."""
    rows = tx.all(_SPEND, given=digest, now=tx.now)
    return rows[0].purpose if rows else None


def void(tx: Tx, *purposes: str) -> int:
    return tx.run(_VOID, purposes=purposes)
