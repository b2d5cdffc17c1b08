"""Status, usage, roles and the audit log."""

import asyncio
from collections import defaultdict
from datetime import date, timedelta
from heapq import nlargest
from importlib import metadata
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from gateway.admin import channels
from gateway.admin.calls import Asked, Call, Id, Page, Paged, Time
from gateway.admin.live import Live
from gateway.cluster.node import Listed
from gateway.observing import health
from gateway.server import STARTED_AT
from gateway.spending import budgets
from gateway.store import audit, spending, survey
from gateway.store.database import Tx
from gateway.store.spending import Payer
from runtime.roles import RoleProblem, load_role, role_files

_VERSION = metadata.version("peergate")
_TOP = 10
_AT_ONCE = 500  # payers


class Counts(Struct):
    peers: int
    conversations: int
    pairing_requests: int
    queued: Annotated[int, Meta(description="Messages that no turn has taken yet")]
    running_turns: int
    waiting_turns: int
    cards: int
    unsent: int
    held: int
    dead_letters: int
    schedules: int


class Status(Struct):
    version: str
    started_at: Time
    healthy: bool
    components: Annotated[dict[str, health.Component], Meta(description="As at /health")]
    parts: Annotated[dict[str, bool], Meta(description="As at /ready")]
    channels: list[channels.Channel]
    nodes: Annotated[list[Listed], Meta(description="Of a cluster; one is answering this")]
    counts: Annotated[Counts | None, Meta(description="None if the database fails")]
    model: str
    timezone: str
    config_problem: Annotated[str, Meta(description="Why the edited file is not in force")]


class Amounts(Struct):
    calls: int = 0
    input_tokens: Annotated[int, Meta(description="Cached ones included")] = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    written_tokens: int = 0
    unpriced_tokens: Annotated[int, Meta(description="Their cost is not in `dollars`")] = 0
    dollars: float = 0


class Day(Struct):
    day: date
    total: Amounts
    models: dict[str, Amounts]


class Usage(Struct):
    days: Annotated[list[Day], Meta(description="Oldest first, with none left out")]
    models: dict[str, Amounts]
    total: Amounts


class Period(Asked):
    days: Annotated[int, Meta(ge=1, le=366)] = 30
    peer: Id | None = None


class Spender(Struct):
    peer: int | None
    name: str
    total: Amounts


class Spenders(Struct):
    people: list[Spender]
    groups: list[Spender]


class Role(Struct):
    name: str
    peers: Annotated[int, Meta(description="How many have chosen it")]
    description: str = ""
    model: str = ""
    prompt: str = ""
    tools: Annotated[list[str] | None, Meta(description="None is all that the peer has")] = None
    skills: list[str] | None = None
    mcp: list[str] | None = None
    problem: Annotated[str, Meta(description="Why its file cannot be used")] = ""


class Audited(Struct):
    id: int
    at: Time
    actor: str
    address: str
    action: Annotated[str, Meta(description="The route's operationId")]
    target: str


async def get_status(call: Live, asked: Asked) -> Status:
    """Health by component, the channels, and how much of everything there is."""
    report, counts, nodes = await health.report(call.gateway), None, []
    if report.components["database"].status == "ok":
        counts = Counts(**await call.database.read(survey.counts))
        nodes = await call.database.read(call.gateway.shop.node.listed)
    return Status(
        version=_VERSION,
        started_at=call.request.app[STARTED_AT],
        healthy=report.status == "ok",
        components=report.components,
        parts=call.gateway.parts(),
        channels=channels.describe(call),
        nodes=nodes,
        counts=counts,
        model=call.config.defaults.chat_model,
        timezone=call.config.defaults.timezone,
        config_problem=call.gateway.config_problem,
    )


async def get_usage(call: Call, asked: Period) -> Usage:
    """Model calls, tokens and cost by day and model, in the operator's time zone."""
    today = await call.database.read(budgets.today, call.config)
    days = [today - timedelta(back) for back in reversed(range(asked.days))]
    by_day: dict[date, dict[str, spending.Used]] = {day: {} for day in days}
    by_model = defaultdict(list)
    payer = Payer(asked.peer or spending.ALL)
    for day, model, used in await call.database.read(spending.by_day, payer, days):
        by_day[day][model] = used
        by_model[model].append(used)
    models = {model: spending.total(parts) for model, parts in by_model.items()}
    series = [Day(day, _total(used), _each(used)) for day, used in by_day.items()]
    return Usage(series, _each(models), _total(models))


async def list_spenders(call: Call, asked: Asked) -> Spenders:
    """The people and the groups that have cost most this month."""

    today = await call.database.read(budgets.today, call.config)

    def costliest(tx: Tx, groups: bool, after: int) -> tuple[survey.Rows, int]:
        if not (some := survey.payers(tx, groups, after, _AT_ONCE)):
            return [], 0
        return survey.costliest(tx, today, groups, some, _TOP), some[-1]

    async def top(groups: bool) -> list[Spender]:
        """A few peers in each transaction, so that turns go on in between."""
        ranked, after = list[tuple[float, int, int]](), None
        while after != 0:
            rows, after = await call.database.read(costliest, groups, after or 0)
            ranked += rows
        return await call.database.read(named, groups, [row[2] for row in nlargest(_TOP, ranked)])

    def named(tx: Tx, groups: bool, ids: list[int]) -> list[Spender]:
        if groups:
            peers = {peer: peer for peer in ids}
            names = {row.peer_id: f"{row.channel}:{row.address}" for row in survey.places(tx, ids)}
            names |= {peer: name for peer, name in survey.names(tx, ids).items() if name}
        else:
            peers = survey.peers_of(tx, ids)
            names = {person: name or who for person, (who, name) in spending.names(tx, ids).items()}
        payers = [Payer(peer_id=each) if groups else Payer(person_id=each) for each in ids]
        return [
            Spender(peers.get(each), names.get(each, ""), _total(used))
            for each, payer in zip(ids, payers, strict=True)
            if (used := spending.by_model(tx, payer, today, whole_month=True))
        ]

    return Spenders(await top(groups=False), await top(groups=True))


async def list_roles(call: Call, asked: Paged) -> Page[Role]:
    """The operator's roles, by name. Those that peers have made are private."""
    chosen = await call.database.read(survey.peers_by_role)

    def read(folder: Path) -> Page[Role]:
        names = sorted(name for name in role_files(folder) if name > asked.after)
        return asked.page(names, lambda name: _role(folder, name, chosen.get(name, 0)), str)

    return await asyncio.to_thread(read, call.home.roles)


async def list_audit(call: Call, asked: Paged) -> Page[Audited]:
    """Every change that was made here, and every opening of private text. Newest first."""
    rows = await call.database.read(audit.page, asked.number(), asked.limit + 1)
    return asked.page(rows, lambda row: Audited(*row), lambda row: row.id)


def _role(folder: Path, name: str, peers: int) -> Role:
    try:
        role = load_role(folder, name)
    except RoleProblem as problem:
        return Role(name, peers, problem=str(problem))
    tools, skills, mcp = (
        None if names is None else sorted(names) for names in (role.tools, role.skills, role.mcp)
    )
    return Role(name, peers, role.description, role.model, role.prompt, tools, skills, mcp)


def _each(models: dict[str, spending.Used]) -> dict[str, Amounts]:
    return {model: Amounts(*used) for model, used in models.items()}


def _total(models: dict[str, spending.Used]) -> Amounts:
    return Amounts(*spending.total(models.values()))
