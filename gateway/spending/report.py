"""What `/usage` shows."""

from collections.abc import Iterable

from channels.markdown.blocks import BOLD, Block, Paragraph, Span
from gateway.access import Seat
from gateway.spending import budgets, wording
from gateway.spending.budgets import Budget
from gateway.spending.targets import Target
from gateway.store import chats
from gateway.store import spending as ledger
from gateway.store.database import Tx
from gateway.store.spending import Payer, Used

_LISTED = 10


class Report:
    def __init__(self, tx: Tx, seat: Seat) -> None:
        self._tx, self._seat, self._words = tx, seat, seat.voice
        self._day = budgets.today(tx, seat.config)

    def here(self) -> list[Block]:
        """A group learns nothing of what anyone uses elsewhere."""
        seat, words = self._seat, self._words
        limits = budgets.of_peer(seat.config, seat.peer.id, seat.names)
        if seat.chat.is_group:
            share = words.text("usage.your_share", name=seat.person.label)
            return [
                *self._section(words.text("usage.group"), Payer(seat.peer.id), limits),
                *self._section(share, Payer(seat.peer.id, seat.person.id), ()),
            ]
        limits[:0] = budgets.of_person(seat.config, seat.person.id, seat.who, seat.unvetted)
        own = self._section(words.text("usage.yours"), Payer(person_id=seat.person.id), limits)
        return own + self._everyone() if seat.trust == "owner" else own

    def about(self, target: Target) -> list[Block]:
        return self._section(wording.named(target.who, target.name), target.payer, target.budgets)

    def _everyone(self) -> list[Block]:
        tx, words = self._tx, self._words
        people = ledger.top_people(tx, self._day, _LISTED)
        names = {n: wording.named(*both) for n, both in ledger.names(tx, people).items()}
        linked = words.text("usage.linked")
        groups = [
            (f"{chat.channel}:{chat.address}", used)
            for peer_id, used in ledger.top_groups(tx, self._day, _LISTED).items()
            for chat in chats.of_peer(tx, peer_id)[:1]
        ]
        limits = budgets.of_everyone(self._seat.config)
        return [
            *self._section(words.text("usage.everyone"), Payer(), limits),
            *self._list("people", [(names.get(n, linked), used) for n, used in people.items()]),
            *self._list("groups", groups),
        ]

    def _section(self, heading: str, payer: Payer, limits: Iterable[Budget]) -> list[Block]:
        tx, words = self._tx, self._words
        today, month = (ledger.by_model(tx, payer, self._day, whole) for whole in (False, True))
        lines = [
            words.text(
                "usage.period",
                period=words.text(f"usage.{period}"),
                cost=wording.cost(words, used),
                input=f"{used.input_tokens:,}",
                cached=f"{used.cached_tokens:,}",
                output=f"{used.output_tokens:,}",
                calls=f"{used.calls:,}",
            )
            for period, used in (
                ("today", ledger.total(today.values())),
                ("month", ledger.total(month.values())),
            )
        ]
        for gauge in budgets.read(tx, self._seat.config, limits):
            kind = "usage.chat_budget" if gauge.budget.scope == "peer" else "usage.budget"
            period = words.text(f"budget.{gauge.budget.period}")
            lines.append(words.text(kind, period=period, reading=wording.reading(words, gauge)))
        models = sorted(month.items(), key=lambda each: (-each[1].dollars, -each[1].tokens))
        return [_headed(heading, lines), *self._list("models", models[:_LISTED])]

    def _list(self, kind: str, items: list[tuple[str, Used]]) -> list[Block]:
        words = self._words
        lines = [
            words.text(
                "usage.item", name=name, cost=wording.cost(words, used), n=f"{used.tokens:,}"
            )
            for name, used in items
        ]
        return [Paragraph([Span("\n".join([words.text(f"usage.{kind}"), *lines]))])] * bool(lines)


def _headed(heading: str, lines: list[str]) -> Block:
    return Paragraph([Span(heading, BOLD), Span("".join(f"\n{line}" for line in lines))])
