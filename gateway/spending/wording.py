"""Amounts and budgets in words."""

import math

from channels.catalogue import Voice, shorten
from gateway.cards.view import visible
from gateway.config.budgets import Unit
from gateway.spending.budgets import Budget, Gauge
from gateway.store.spending import Used


def dollars(amount: float) -> str:
    """What is not nothing never shows as nothing."""
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.4f}".removesuffix("00") if amount < 1 else f"${amount:,.2f}"


def amount(words: Voice, value: float, unit: Unit) -> str:
    if value == math.inf:
        return words.text("budget.unlimited")
    return dollars(value) if unit == "dollars" else words.text("usage.tokens", n=f"{value:,.0f}")


def cost(words: Voice, used: Used) -> str:
    if not used.unpriced_tokens:
        return dollars(used.dollars)
    if used.unpriced_tokens == used.tokens and not used.dollars:
        return words.text("usage.unknown")
    return words.text("usage.partly", known=dollars(used.dollars), n=f"{used.unpriced_tokens:,}")


def limit(words: Voice, gauge: Gauge, value: float) -> str:
    """With what money comes to in tokens, if models of unknown price are using it."""
    budget = gauge.budget
    said = amount(words, value, budget.unit)
    if budget.unit == "tokens" or not gauge.used.unpriced_tokens or value in (0, math.inf):
        return said
    return words.text("budget.or_tokens", dollars=said, n=f"{value / budget.unpriced * 1e6:,.0f}")


def reading(words: Voice, gauge: Gauge) -> str:
    if gauge.limit == math.inf:
        return words.text("budget.unlimited")
    return words.text("budget.reading", share=share(gauge), limit=limit(words, gauge, gauge.limit))


def share(gauge: Gauge) -> str:
    return f"{math.floor(round(100 * gauge.share, 6)) if gauge.limit else 100}%"


def title(words: Voice, budget: Budget, name: str = "") -> str:
    """For an owner."""
    period = words.text(f"budget.{budget.period}")
    if budget.scope == "total":
        return words.text("budget.of_total", period=period)
    return words.text(f"budget.of_{budget.scope}", period=period, name=named(budget.who, name))


def own_title(words: Voice, budget: Budget) -> str:
    """For someone whom it limits."""
    return words.text(f"budget.own_{budget.scope}", period=words.text(f"budget.{budget.period}"))


def named(who: str, name: str) -> str:
    return f"{shorten(visible(name), 40)} ({who})" if name else who
