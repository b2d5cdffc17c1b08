"""The warning, the stop, the owners' card, and the news of a raise.

A group is told no figure of a person's budget, which their private chat draws on too, and only
owners are told the total's.
"""

import math
from datetime import datetime, time, timedelta

from channels.catalogue import Problem, Voice, voice
from channels.forms.fields import Field, Form
from channels.markdown.blocks import Paragraph
from gateway.access import Seat, language_of_chat
from gateway.cards import lifecycle
from gateway.cards.kinds import Menu, Outcome
from gateway.owners import owners_chats
from gateway.spending import wording
from gateway.spending.budgets import Gauge
from gateway.store import cards, chats, limits, outbox
from gateway.store import spending_marks as marks
from gateway.store.database import Tx

_CARDS_AN_HOUR = 20  # about guests, of whom there can be any number
_FACTORS = (2, 5)
_SMALLEST = {"dollars": 0.5, "tokens": 100_000}  # to multiply, where the limit is nothing


def warn(tx: Tx, seat: Seat, gauge: Gauge) -> None:
    """Once in each chat for each limit and period, and the owners once of what is theirs."""
    budget, chat = gauge.budget, seat.chat
    if not marks.put(tx, budget.key, gauge.last_day, "warned", gauge.limit, chat.id):
        return
    told = set()
    if budget.scope == "total" or _is_workflow(seat):
        owners = owners_chats(tx, seat.config)
        told = {chat_id for chat_id, _ in owners}
        if marks.put(tx, budget.key, gauge.last_day, "warned", gauge.limit):
            for chat_id, language in owners:
                _say(tx, chat_id, _warning(voice(language), gauge))
    if chat.id not in told and not _is_workflow(seat):
        key = "budget.nearly" if gauge.share < 1 else "budget.just_spent"
        _say(tx, chat.id, seat.voice.line(key, **_account(seat, gauge)))


def refusal(seat: Seat, gauge: Gauge, asked: bool) -> Problem:
    remedy = "raise_it" if seat.trust == "owner" else "asked" if asked else "ask"
    return Problem(
        "budget.spent", **_account(seat, gauge), remedy=seat.voice.text(f"budget.{remedy}")
    )


def ask_owners(tx: Tx, seat: Seat, gauge: Gauge) -> bool:
    """One card for each limit and period. Return whether they have had it."""
    budget, key = gauge.budget, gauge.budget.key
    if not _is_workflow(seat):
        marks.put(tx, key, gauge.last_day, "stopped", gauge.limit, seat.chat.id)
    if marks.amount(tx, key, gauge.last_day, "asked") == gauge.limit:
        return True
    owners = owners_chats(tx, seat.config)
    may_flood = seat.unvetted and budget.scope != "total"
    if not owners or (may_flood and not limits.take(tx, "budget cards", _CARDS_AN_HOUR, 3600)):
        return False
    if marks.put(tx, key, gauge.last_day, "asked", gauge.limit):
        for earlier in cards.about(tx, key):
            lifecycle.close(tx, earlier, Outcome("dropped"))
        name = "" if budget.scope == "peer" and seat.chat.is_group else seat.person.name
        for chat_id, language in owners:
            face = lifecycle.new_face(tx, chat_id, _menu(voice(language), gauge, name), language)
            lifecycle.open_card(tx, cards.Card(face, chat_id, subject=key))
    return True


def raised(tx: Tx, seat: Seat, gauge: Gauge) -> None:
    """An owner has made room again."""
    budget = gauge.budget
    for card in cards.about(tx, budget.key):
        lifecycle.close(tx, card, Outcome("answered", seat.person.label))
    for chat_id in marks.release(tx, budget.key, gauge.last_day):
        if chat_id != seat.chat.id:
            chat = chats.get(tx, chat_id)
            words = voice(language_of_chat(tx, seat.config, chat))
            is_personal = chat.is_group and budget.scope == "person"
            name = wording.title(words, budget) if is_personal else wording.own_title(words, budget)
            _say(tx, chat_id, words.line("budget.raised_for_you", budget=name))


def _account(seat: Seat, gauge: Gauge) -> dict[str, str]:
    words, budget = seat.voice, gauge.budget
    name, reading = wording.own_title(words, budget), ""
    if seat.chat.is_group and budget.scope == "person":
        name = wording.title(words, budget._replace(who=seat.person.label))
    elif budget.scope != "total" or (seat.trust == "owner" and not seat.chat.is_group):
        reading = words.text("budget.aside", text=wording.reading(words, gauge))
    renewal = datetime.combine(gauge.last_day + timedelta(1), time(), seat.config.zone())
    when = f"{renewal.astimezone(seat.zone):%Y-%m-%d %H:%M} ({seat.zone})"
    return {"budget": name, "reading": reading, "when": when}


def _warning(words: Voice, gauge: Gauge) -> Paragraph:
    name, reading = wording.title(words, gauge.budget), wording.reading(words, gauge)
    return words.line("budget.owners_warning", budget=name, reading=reading)


def _menu(words: Voice, gauge: Gauge, name: str) -> Menu:
    budget = gauge.budget
    # A call in flight can go well past a small limit, and a raise must leave room beyond that.
    base = gauge.limit if gauge.share < 1.5 else gauge.amount or _SMALLEST[budget.unit]
    step = 100 if budget.unit == "dollars" else 1
    base = math.ceil(round(base * step, 6)) / step
    offers = [base * factor for factor in _FACTORS]
    period = words.text(f"budget.this_{budget.period}")
    labels = [
        *(words.text("budget.offer", amount=wording.amount(words, n, budget.unit)) for n in offers),
        words.text("budget.no_limit", period=period),
    ]
    target = f"{budget.scope} {budget.who} {budget.period} {gauge.last_day}"
    values = [f"{target} {n} {budget.unit}" for n in (*(f"{n:.2f}" for n in offers), "unlimited")]
    title = words.text(
        "budget.card",
        budget=wording.title(words, budget, name),
        reading=wording.reading(words, gauge),
        period=period,
    )
    field = Field("choice", words.text("budget.choice"), "select", tuple(labels))
    return Menu("budget", Form(title, (field,)), values)


def _is_workflow(seat: Seat) -> bool:
    return seat.who.startswith("workflow:")


def _say(tx: Tx, chat_id: int, line: Paragraph) -> None:
    outbox.add(tx, chat_id, outbox.Post(blocks=[line]))
