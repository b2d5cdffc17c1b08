"""`/usage` and `/budget`."""

import re
import unicodedata

from channels.catalogue import Problem
from channels.events import Message
from gateway.config.budgets import read_amount
from gateway.desk import Desk, Handler
from gateway.spending import budgets, notices, targets, wording
from gateway.spending.budgets import Gauge
from gateway.spending.report import Report
from gateway.store import spending_marks as marks

# A card's choice also names its period's last day, so that it cannot raise a later period.
_RAISE = re.compile(
    r"(?:total|(?:(?P<scope>person|peer) )?(?P<who>[^ :]+:\S+))"
    r"(?: (?P<period>daily|monthly))?(?: (?P<last_day>\d{4}-\d\d-\d\d))?(?: to)? (?P<amount>.+)",
    re.IGNORECASE,
)


def usage(desk: Desk, message: Message) -> None:
    report, words = Report(desk.tx, desk.seat), _tidied(message.text)
    if ":" not in words:
        desk.show(report.here())
        return
    _require_owner(desk)
    desk.show(report.about(targets.find(desk.tx, desk.seat.config, words)))


def budget(desk: Desk, message: Message) -> None:
    _require_owner(desk)
    tx, config, words = desk.tx, desk.seat.config, desk.seat.voice
    asked = _RAISE.fullmatch(_tidied(message.text))
    if not (asked and (given := read_amount(asked["amount"]))):
        raise Problem("budget.usage")
    (amount, unit), period = given, (asked["period"] or "").lower()
    scope = (asked["scope"] or "").lower()
    target = targets.find(tx, config, asked["who"], scope) if asked["who"] else None
    gauges = budgets.read(tx, config, target.budgets if target else budgets.of_everyone(config))
    fitting = [
        gauge
        for gauge in gauges
        if period in ("", gauge.budget.period) and unit in (None, gauge.budget.unit)
    ]
    if not fitting:
        raise Problem("budget.no_such")
    if len(fitting) > 1:
        kinds = (f"{gauge.budget.period} … {gauge.budget.unit}" for gauge in fitting)
        raise Problem("budget.which", kinds=", ".join(kinds))
    if asked["last_day"] not in (None, str(fitting[0].last_day)):
        raise Problem("budget.over")
    gauge = _raise(desk, fitting[0], amount)
    desk.say(
        "budget.raised" if gauge.share < 1 else "budget.still_spent",
        budget=wording.title(words, gauge.budget, target.name if target else ""),
        period=words.text(f"budget.this_{gauge.budget.period}"),
        reading=wording.reading(words, gauge),
    )


def _raise(desk: Desk, gauge: Gauge, amount: float) -> Gauge:
    limit = gauge.budget.limit
    if amount < limit:
        raise Problem(
            "budget.lower", limit=wording.amount(desk.seat.voice, limit, gauge.budget.unit)
        )
    marks.put(desk.tx, gauge.budget.key, gauge.last_day, "raised", amount)
    gauge = gauge._replace(limit=amount)
    if gauge.share < 1:
        notices.raised(desk.tx, desk.seat, gauge)
    return gauge


def _require_owner(desk: Desk) -> None:
    if desk.seat.trust != "owner" or desk.seat.chat.is_group:
        raise Problem("budget.owners_only")


def _tidied(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text[:500]).split())


COMMANDS: dict[str, Handler] = {"usage": usage, "budget": budget}
