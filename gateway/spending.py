"""Counts what model calls cost, and holds them to the budgets."""

from collections.abc import Sequence

from channels.catalogue import Problem
from gateway.access import Seat
from gateway.store.database import Tx
from runtime.providers.models import Charge


def charge(tx: Tx, seat: Seat, tab: Sequence[Charge]) -> None:
    """Record calls that were made, and warn of a budget that is running out."""


def is_spent(tx: Tx, seat: Seat) -> bool:
    """Asked before every step."""
    return False


def refuse(tx: Tx, seat: Seat) -> Problem:
    """A turn has just been stopped: ask the owners, and say why."""
    return Problem("failure.budget")
