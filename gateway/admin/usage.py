"""What model calls have cost, and whose they were."""

from collections import defaultdict
from datetime import date, timedelta
from heapq import nlargest
from typing import Annotated

from msgspec import Meta, Struct

from gateway.admin.calls import Asked, Call, Id
from gateway.spending import budgets
from gateway.store import spending, survey
from gateway.store.database import Tx
from gateway.store.spending import Payer

_TOP = 10
_AT_ONCE = 500  # payers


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


def _each(models: dict[str, spending.Used]) -> dict[str, Amounts]:
    return {model: Amounts(*used) for model, used in models.items()}


def _total(models: dict[str, spending.Used]) -> Amounts:
    return Amounts(*spending.total(models.values()))
