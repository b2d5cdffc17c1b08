"""Who has asked to be let in, and who was."""

from typing import Literal, NamedTuple

from sqlalchemy import bindparam, delete, insert, select, update

from gateway.store.database import Tx
from gateway.store.schema import admissions

Grant = Literal["member", "owner"]

_MAX_PENDING = 1000


class Admission(NamedTuple):
    channel: str
    address: str
    is_group: bool
    name: str = ""
    language: str = ""
    state: Literal["pending", "denied", "member", "owner"] = "pending"
    told: bool = False
    asked: bool = False

    @property
    def key(self) -> str:
        return f"{self.channel}:{self.address}"


_columns = select(*admissions.c[Admission._fields])
_one = (admissions.c.channel == bindparam("on")) & (admissions.c.address == bindparam("who"))
_pending = admissions.c.state == "pending"
_FIND = _columns.where(_one)
_OWNERS = _columns.where(admissions.c.state == "owner")
_WAITING = _columns.where(_pending)
_ADD = insert(admissions)
_CHANGE = update(admissions).where(_one)
_REMOVE = delete(admissions).where(_one)
_oldest_kept = select(admissions.c.at).where(_pending).order_by(admissions.c.at.desc())
_TRIM = delete(admissions).where(
    _pending, admissions.c.at < _oldest_kept.offset(_MAX_PENDING).limit(1).scalar_subquery()
)


def find(tx: Tx, channel: str, address: str) -> Admission | None:
    row = tx.first(_FIND, on=channel, who=address)
    return Admission(*row) if row else None


def owners(tx: Tx) -> list[Admission]:
    return [Admission(*row) for row in tx.all(_OWNERS)]


def waiting(tx: Tx) -> list[Admission]:
    return [Admission(*row) for row in tx.all(_WAITING)]


def save(tx: Tx, admission: Admission) -> None:
    values = admission._asdict() | {"at": tx.now}
    if not tx.run(_CHANGE, on=admission.channel, who=admission.address, **values):
        tx.run(_ADD, **values)
        tx.run(_TRIM)


def remove(tx: Tx, channel: str, address: str) -> None:
    tx.run(_REMOVE, on=channel, who=address)
