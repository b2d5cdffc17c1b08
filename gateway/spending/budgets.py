"""Which budgets apply, and how far each is used."""

import calendar
import math
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Literal, NamedTuple

from gateway.access import Seat
from gateway.config.budgets import Period, Unit
from gateway.config.model import Config
from gateway.store import spending as ledger
from gateway.store import spending_marks as marks
from gateway.store.database import Tx
from gateway.store.spending import Payer, Used

Scope = Literal["person", "peer", "total"]

_GUESTS_UNPRICED = 0.4  # dollars a million, so that 2 dollars are 5 million tokens


class Budget(NamedTuple):
    scope: Scope
    who: str  # as the configuration names them; empty for the total
    payer: Payer
    period: Period
    unit: Unit
    limit: float  # as configured
    unpriced: float  # the dollars that a million tokens of unknown price count as

    @property
    def key(self) -> str:
        return f"budget {self.scope} {max(self.payer)} {self.period} {self.unit}"


class Gauge(NamedTuple):
    budget: Budget
    used: Used
    limit: float  # with any raise
    last_day: date  # of the period

    @property
    def amount(self) -> float:
        """In the budget's unit."""
        if self.budget.unit == "tokens":
            return self.used.tokens
        return round(self.used.dollars + self.used.unpriced_tokens * self.budget.unpriced / 1e6, 9)

    @property
    def share(self) -> float:
        return self.amount / self.limit if self.limit else math.inf


def today(tx: Tx, config: Config) -> date:
    """The operator's, which nobody in a chat can change."""
    return datetime.fromtimestamp(tx.now, config.zone()).date()


def of_person(config: Config, person_id: int, who: str, is_guest: bool) -> list[Budget]:
    """A guest is held to `person` as well, and a limit under their own name replaces both."""
    settings, payer = config.budgets, Payer(person_id=person_id)
    own = settings.people[who].given if who in settings.people else {}
    common = {kind: limit for kind, limit in settings.person.given.items() if kind not in own}
    found = _listed("person", who, payer, common, settings.unpriced_dollars)
    if is_guest:
        limits = settings.guest.given | own
        return found + _listed("person", who, payer, limits, _GUESTS_UNPRICED)
    return found + _listed("person", who, payer, own, settings.unpriced_dollars)


def of_peer(config: Config, peer_id: int, names: Sequence[str]) -> list[Budget]:
    settings = config.budgets
    own = next((settings.peers[name].given for name in names if name in settings.peers), {})
    limits = settings.peer.given | own
    return _listed("peer", names[0], Payer(peer_id=peer_id), limits, settings.unpriced_dollars)


def of_everyone(config: Config) -> list[Budget]:
    return _listed(
        "total", "", Payer(), config.budgets.total.given, config.budgets.unpriced_dollars
    )


def of_seat(seat: Seat) -> list[Budget]:
    return [
        *of_person(seat.config, seat.person.id, seat.who, seat.unvetted),
        *of_peer(seat.config, seat.peer.id, seat.names),
        *of_everyone(seat.config),
    ]


def reaching(tx: Tx, seat: Seat, share: float) -> list[Gauge]:
    return read(tx, seat.config, of_seat(seat), share)


def read(tx: Tx, config: Config, budgets: Iterable[Budget], share: float = 0) -> list[Gauge]:
    """Those of which at least `share` is used. Of two for the same thing, the tighter."""
    counted: dict[tuple[Payer, Period], Used] = {}
    gauges: dict[str, Gauge] = {}
    for budget in budgets:
        day, monthly = today(tx, config), budget.period == "monthly"
        if (span := (budget.payer, budget.period)) not in counted:
            counted[span] = ledger.counted(tx, budget.payer, day, monthly)
        last_day = day.replace(day=calendar.monthrange(day.year, day.month)[1]) if monthly else day
        gauge = Gauge(budget, counted[span], budget.limit, last_day)
        if gauge.share < share:
            continue  # and no raise could change that
        raised = marks.amount(tx, budget.key, last_day, "raised") or 0
        gauge = gauge._replace(limit=max(budget.limit, raised))
        if gauge.share >= share:
            gauges[budget.key] = max(gauge, gauges.get(budget.key, gauge), key=_tightness)
    return list(gauges.values())


def _tightness(gauge: Gauge) -> tuple[float, float]:
    return gauge.share, -gauge.limit


def _listed(
    scope: Scope, who: str, payer: Payer, limits: dict[tuple[Period, Unit], float], unpriced: float
) -> list[Budget]:
    return [
        Budget(scope, who, payer, *kind, limit, unpriced)
        for kind, limit in limits.items()
        if limit < math.inf
    ]
