"""Jobs that run at set times."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from msgspec import Struct, json
from sqlalchemy import (
    Boolean,
    Column,
    Double,
    Index,
    Text,
    UniqueConstraint,
    bindparam,
    delete,
    func,
    insert,
    or_,
    select,
    update,
)

from gateway.store.conversations import Brief
from gateway.store.database import Signal, Tx
from gateway.store.schema import Id, counter, numbered, outbox, required

RETIMED = Signal("schedules", 0)  # a job may now be due sooner than the timer thinks

Pause = Literal["asked", "failed", "access", "unreachable"]

schedules = numbered(
    "schedules",
    required("peer_id", Id),
    required("code", Text),  # what people and the model call it
    required("person_id", Id),
    required("channel", Text),
    required("account", Text),
    # The chat by its address, since its row can be merged away when a group gets a new id.
    required("address", Text),
    required("thread", Text),
    required("is_group", Boolean),
    Column("next_at", Double),  # none while paused, and once a one-off has begun
    Column("owed", Double),  # the first of the occurrences that had to be put off
    Column("paused", Text),
    Column("running", Id),  # the errand of the run that is under way
    counter("failures"),  # in a row
    required("answer", Text),  # the start of what it last posted
    required("spec", Text),
    UniqueConstraint("peer_id", "code", name="schedules_code"),
    Index("schedules_due", "channel", "next_at"),
)


class When(Struct, frozen=True, omit_defaults=True):
    """A cron line, or a first time and perhaps an interval. This is a storage format."""

    at: float = 0
    every: int = 0  # seconds
    cron: str = ""
    zone: str | None = None  # none follows the peer's

    @property
    def repeats(self) -> bool:
        return bool(self.every or self.cron)


class Spec(Struct, frozen=True, omit_defaults=True):
    """What never changes about a job. This is a storage format."""

    prompt: str
    when: When
    brief: Brief
    role: str | None = None
    workspace: str | None = None
    links: tuple[str, ...] = ()


class Place(NamedTuple):
    """Whose a job is, and where it speaks."""

    person_id: int
    channel: str
    account: str
    address: str
    thread: str
    is_group: bool


class Job(NamedTuple):
    id: int
    peer_id: int
    code: str
    next_at: float | None
    owed: float | None
    paused: Pause | None
    running: int | None
    failures: int
    answer: str
    spec: Spec
    place: Place

    @property
    def slot(self) -> str:
        """Marks its posts in the outbox."""
        return f"job {self.code}"


_s = schedules.c
_decode = json.Decoder(Spec).decode
_columns = select(*_s[(*Job._fields[:-1], *Place._fields)])
_this, _of_peer = _s.id == bindparam("job"), _s.peer_id == bindparam("peer")
_on = _s.channel == bindparam("on")
_ADD = insert(schedules)
_GET = _columns.where(_this)
_OF_PEER = _columns.where(_of_peer).order_by(_s.id)
_OF_ACCOUNT = _columns.where(_on, _s.account == bindparam("who"))
_PAGE = _columns.where(_s.id > bindparam("after")).order_by(_s.id).limit(bindparam("most"))
_SOONEST = (
    select(_s.next_at, _s.id, _s.address)
    .where(_on, _s.next_at.is_not(None))
    .order_by(_s.next_at)
    .limit(bindparam("most"))
)
_CHANGE = update(schedules).where(_this)
_CLAIM = _CHANGE.where(
    _s.next_at == bindparam("due"), func.coalesce(_s.running, 0) == bindparam("run")
)
_RETIME = _CHANGE.where(_s.paused.is_(None))
_RESUME = _CHANGE.where(_s.paused.is_not(None))
_REMOVE = delete(schedules).where(_this)
_ERASE = delete(schedules).where(_of_peer)
_UNSENT = select(func.count()).where(
    or_(outbox.c.state == "waiting", outbox.c.state == "held"),
    outbox.c.chat_id == bindparam("chat"),
)
_lost = (
    outbox.c.state == "dead",
    outbox.c.chat_id == bindparam("chat"),
    outbox.c.slot == bindparam("name"),
)
_LOST = select(func.count()).where(*_lost)
_FORGIVE = update(outbox).where(*_lost)


def add(tx: Tx, peer_id: int, code: str, place: Place, spec: Spec, first: float) -> int:
    tx.signals.append(RETIMED)
    values = {"answer": "", "spec": json.encode(spec).decode(), **place._asdict()}
    return tx.insert(_ADD, peer_id=peer_id, code=code, next_at=first, **values)


def get(tx: Tx, job_id: int) -> Job | None:
    row = tx.first(_GET, job=job_id)
    return _job(row) if row else None


def of_peer(tx: Tx, peer_id: int) -> list[Job]:
    return [_job(row) for row in tx.all(_OF_PEER, peer=peer_id)]


def of_account(tx: Tx, channel: str, account: str) -> list[Job]:
    return [_job(row) for row in sorted(tx.all(_OF_ACCOUNT, on=channel, who=account))]


def page(tx: Tx, after: int = 0, most: int = 100) -> list[Job]:
    """Everyone's, by id."""
    return [_job(row) for row in tx.all(_PAGE, after=after, most=most)]


def soonest(tx: Tx, channels: Iterable[str], most: int) -> list[tuple[float, int, str]]:
    """Times, jobs and their chats. A query for each channel reads no more than it returns."""
    rows = ((name, row) for name in channels for row in tx.all(_SOONEST, on=name, most=most))
    return sorted((row[0], row[1], f"{name}:{row[2]}") for name, row in rows)[:most]


def claim(tx: Tx, job: Job, following: float | None, owed: float | None) -> bool:
    """Take the occurrence that is due. False if the job has changed since it was read."""
    unchanged = {"job": job.id, "due": job.next_at, "run": job.running or 0}
    return bool(tx.run(_CLAIM, next_at=following, owed=owed, **unchanged))


def begin_run(tx: Tx, job_id: int, conversation_id: int) -> None:
    tx.run(_CHANGE, job=job_id, running=conversation_id)


def end_run(tx: Tx, job_id: int, failures: int, answer: str) -> None:
    tx.run(_CHANGE, job=job_id, running=None, failures=failures, answer=answer)


def retime(tx: Tx, job_id: int, next_at: float | None) -> None:
    tx.run(_RETIME, job=job_id, next_at=next_at)
    tx.signals.append(RETIMED)


def move(tx: Tx, job_id: int, place: Place) -> None:
    tx.run(_CHANGE, job=job_id, **place._asdict())


def pause(tx: Tx, job_id: int, why: Pause = "asked") -> None:
    """A run that is under way goes on."""
    tx.run(_CHANGE, job=job_id, paused=why, next_at=None, owed=None)


def resume(tx: Tx, job_id: int, next_at: float | None) -> None:
    tx.run(_RESUME, job=job_id, paused=None, next_at=next_at, failures=0)
    tx.signals.append(RETIMED)


def remove(tx: Tx, job_id: int) -> None:
    tx.run(_REMOVE, job=job_id)


def erase(tx: Tx, peer_id: int) -> None:
    tx.run(_ERASE, peer=peer_id)


def unsent(tx: Tx, chat_id: int) -> int:
    """How many posts a chat is still owed."""
    return int(tx.first(_UNSENT, chat=chat_id)[0])


def lost(tx: Tx, job: Job, chat_id: int) -> int:
    """How many of its posts have proved undeliverable, since `forgive`."""
    return int(tx.first(_LOST, chat=chat_id, name=job.slot)[0])


def forgive(tx: Tx, job: Job, chat_id: int) -> None:
    tx.run(_FORGIVE, chat=chat_id, name=job.slot, slot=None)


def _job(row: Any) -> Job:
    spec = Job._fields.index("spec")
    return Job._make([*row[:spec], _decode(row[spec]), Place._make(row[spec + 1 :])])
