"""`[budgets]` and `[models]`."""

import functools
import math
import re
import unicodedata
from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from channels.settings import Section
from runtime.providers.facts import ModelSettings

__all__ = ["BudgetSettings", "Limits", "ModelSettings", "Period", "Unit", "read_amount"]

Period = Literal["daily", "monthly"]
Unit = Literal["dollars", "tokens"]

_AMOUNT = re.compile(
    r"(?P<sign>\$)? ?(?P<number>([0-9]{1,3}([,_][0-9]{3}){1,4}|[0-9]{1,15})(\.[0-9]{1,9})?) ?"
    r"(?P<scale>k|m|million|万|亿)? ?"
    r"(?:(?P<dollars>\$|usd|dollars?|美元)|(?P<tokens>个? ?tokens?))?"
)
_SCALES = {None: 1, "k": 1e3, "万": 1e4, "m": 1e6, "million": 1e6, "亿": 1e8}
_ENDLESS = re.compile(r"(?:unlimited|不限)(?: ?(dollars|tokens))?")


def read_amount(text: str) -> tuple[float, Unit | None] | None:
    """Such as "$2.50", "5M tokens" or "unlimited", with its unit if it names one."""
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    if endless := _ENDLESS.fullmatch(text):
        return math.inf, endless[1]  # type: ignore[return-value]
    found = _AMOUNT.fullmatch(text)
    if found is None or (found["sign"] and found["tokens"]):
        return None
    amount = float(found["number"].replace(",", "")) * _SCALES[found["scale"]]
    if found["sign"] or found["dollars"]:
        return amount, "dollars"
    return amount, "tokens" if found["tokens"] else None


def _amount_of(unit: Unit, example: str) -> BeforeValidator:
    def read(value: object) -> float:
        if isinstance(value, int | float) and not isinstance(value, bool) and value >= 0:
            return value
        found = read_amount(value) if isinstance(value, str) else None
        if found is None or found[1] not in (None, unit):
            raise ValueError(f'must be a number of {unit}, such as {example}, or "unlimited"')
        return found[0]

    return BeforeValidator(read)


Dollars = Annotated[float, _amount_of("dollars", "2.50")]
Tokens = Annotated[float, _amount_of("tokens", '5000000 or "5M"')]


class Limits(Section):
    daily_dollars: Dollars | None = None
    """For a day, such as `2.50` or `"unlimited"`."""
    daily_tokens: Tokens | None = None
    """For a day, such as `5000000` or `"5M"`."""
    monthly_dollars: Dollars | None = None
    """For a calendar month."""
    monthly_tokens: Tokens | None = None
    """For a calendar month."""

    @functools.cached_property
    def given(self) -> dict[tuple[Period, Unit], float]:
        amounts: dict[tuple[Period, Unit], float | None] = {
            ("daily", "dollars"): self.daily_dollars,
            ("daily", "tokens"): self.daily_tokens,
            ("monthly", "dollars"): self.monthly_dollars,
            ("monthly", "tokens"): self.monthly_tokens,
        }
        return {kind: amount for kind, amount in amounts.items() if amount is not None}


class GuestLimits(Limits):
    daily_dollars: Dollars | None = 2
    """For a day, such as `2.50` or `"unlimited"`."""


class BudgetSettings(Section):
    total: Limits = Limits()
    """For the whole bot."""
    person: Limits = Limits()
    """For each person, in all their chats together."""
    peer: Limits = Limits()
    """For each group, and each person's private chats."""
    guest: GuestLimits = GuestLimits()
    """For each guest and each person whom only `"*"` admits, on top of `person`."""
    people: dict[str, Limits] = Field(default_factory=dict)
    """For single people, by an id such as `telegram:1234`."""
    peers: dict[str, Limits] = Field(default_factory=dict)
    """For single groups and private chats, by id."""
    warn_at: float = 0.8
    """The share of a budget that brings a warning."""
    unpriced_dollars: Annotated[float, Field(gt=0, le=100_000)] = 10
    """What a million tokens of unknown price count as. It is high, to be safe."""

    @field_validator("warn_at")
    @classmethod
    def _check_share(cls, share: float) -> float:
        if not 0 < share <= 1:
            raise ValueError("must be a share of the budget, such as 0.8 for 80%")
        return share

    @field_validator("people", "peers")
    @classmethod
    def _check_ids(cls, named: dict[str, Limits]) -> dict[str, Limits]:
        for who in named:
            if not all(who.partition(":")):
                raise ValueError(f"write {who!r} with its channel: telegram:1234")
        return named


def check_references(budgets: BudgetSettings, channels: Collection[str]) -> None:
    """A misspelt name would leave someone with no budget."""
    for who in (*budgets.people, *budgets.peers):
        if (channel := who.partition(":")[0]) not in (*channels, "terminal", "workflow"):
            raise ValueError(f"budgets: {who!r} is on {channel!r}, but no channel has that name")
