"""Counts what model calls cost, and holds them to the budgets."""

from collections import defaultdict
from collections.abc import Sequence

from channels.catalogue import Problem
from gateway.access import Seat
from gateway.config.model import Config
from gateway.spending import budgets, notices
from gateway.store import people
from gateway.store import spending as ledger
from gateway.store.database import Tx
from gateway.store.spending import Payer, Used
from runtime.providers.models import Charge


def charge(tx: Tx, seat: Seat, tab: Sequence[Charge]) -> None:
    """Record calls that were made, and warn of a budget that is running out."""
    calls = defaultdict[str, list[Used]](list)
    for model, usage, dollars in tab:
        tokens = (usage.input, usage.output, usage.cached, usage.cache_written)
        unpriced = usage.input + usage.output if dollars is None else 0
        calls[model].append(Used(1, *tokens, unpriced, dollars or 0.0))
    day, payer = budgets.today(tx, seat.config), Payer(seat.peer.id, seat.person.id)
    for model, used in sorted(calls.items()):
        ledger.add(tx, day, payer, model, ledger.total(used))
    for gauge in budgets.reaching(tx, seat, seat.config.budgets.warn_at):
        notices.warn(tx, seat, gauge)


def is_spent(tx: Tx, seat: Seat) -> bool:
    """Asked before every step."""
    return bool(budgets.reaching(tx, seat, 1))


def refuse(tx: Tx, seat: Seat) -> Problem:
    """A turn has just been stopped: ask the owners, and say why."""
    spent = budgets.reaching(tx, seat, 1)
    if not spent:  # it was raised, or a new day began, during the step
        return Problem("budget.passed")
    asked = {gauge: notices.ask_owners(tx, seat, gauge) for gauge in spent}
    longest = max(spent, key=lambda gauge: gauge.last_day)
    return notices.refusal(seat, longest, asked[longest])


def carry(tx: Tx, config: Config, was: int, becomes: int) -> None:
    """An account has become another person, by `/link` or `/unlink`, and brings its spending."""
    day = budgets.today(tx, config)
    ledger.carry(tx, Payer(person_id=was), Payer(person_id=becomes), day)
    before, after = (people.own_peer_id(tx, person) for person in (was, becomes))
    ledger.carry(tx, Payer(peer_id=before), Payer(peer_id=after), day)
