"""The ledger, and what budgets cost a turn."""

import itertools
import random
from collections import namedtuple
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from unittest.mock import DEFAULT, Mock

import pytest

from channels.events import Chat, Sender
from gateway import spending
from gateway.access import take_seat
from gateway.config.load import load
from gateway.home import Fatal, Home
from gateway.store import spending as ledger
from gateway.store import survey
from gateway.store.spending import Payer, Used
from runtime.entries import Usage
from runtime.providers.models import Charge

BASE = """
[[providers]]
id = "main"
provider = "openai"
base_url = "127.0.0.1:9"
[channels.telegram]
token = "1:abc"
allow = ["7", "*"]
[defaults]
chat_model = "main/chat"
"""


@pytest.fixture
def configured(tmp_path):
    def read(text=""):
        (tmp_path / "config.toml").write_text(BASE + text)
        return load(Home(tmp_path), {})

    return read


def seat_of(tx, config, account):
    return take_seat(tx, config, "telegram", Chat(account), Sender(account, "Someone"))


def costing(dollars):
    return [Charge("main/chat", Usage(100, 10), dollars)]


Line = namedtuple("Line", "day peer_id person_id model used")


def test_every_sum_is_that_of_its_lines(database):
    chance, first = random.Random(1), date(2027, 1, 20)

    def work(tx):
        lines = []
        for _ in range(300):
            tx.node = chance.choice([None, 1, 2])
            payer = Payer(chance.randint(1, 3), chance.randint(1, 3))
            used = Used(1, *(chance.randrange(999) for _ in range(5)), chance.randrange(99) / 4)
            day, model = first + timedelta(chance.randrange(20)), chance.choice("ab")
            ledger.add(tx, day, payer, model, used)
            lines.append(Line(day, *payer, model, used))
        for day in (date(2027, 1, 31), date(2027, 2, 1)):
            for payer in map(Payer._make, itertools.product(range(4), repeat=2)):
                theirs = [
                    line
                    for line in lines
                    if payer.peer_id in (0, line.peer_id) and payer.person_id in (0, line.person_id)
                ]
                daily = ledger.total(line.used for line in theirs if line.day == day)
                monthly = ledger.total(line.used for line in theirs if line.day.month == day.month)
                assert ledger.counted(tx, payer, day, False) == daily
                assert ledger.counted(tx, payer, day, True) == monthly
                assert ledger.total(ledger.by_model(tx, payer, day, True).values()) == monthly
            for _, model, used in (shown := ledger.by_day(tx, Payer(), [day])):
                alike = [line.used for line in lines if (line.day, line.model) == (day, model)]
                assert used == ledger.total(alike)
            assert [model for _, model, _ in shown] == ["a", "b"]
            [(_, tokens, person)] = survey.costliest(tx, day, False, [1, 3], 1)
            assert (type(tokens), [person]) == (int, list(ledger.top_people(tx, day, 1)))

    database.run_now(work)


def test_a_budget_reads_no_more_as_people_and_history_grow(database, effort):
    day = date(2027, 3, 14)

    def read(tx):
        for payer in (Payer(), Payer(peer_id=1), Payer(person_id=1)):
            assert all(ledger.counted(tx, payer, day, whole).calls for whole in (False, True))

    def grow(tx):
        for n in range(2, 500):
            ledger.add(tx, day, Payer(n, n), "m", Used(1))
            ledger.add(tx, day - timedelta(n + 14), Payer(1, 1), "m", Used(1))

    database.run_now(lambda tx: ledger.add(tx, day, Payer(1, 1), "m", Used(1)))
    _, before = effort(read)
    database.run_now(grow)
    assert effort(read)[1] < before + 100  # of 3,000 rows; old versions count too


def test_with_no_budget_a_step_costs_one_statement(database, configured):
    config, run = configured(), []

    def counted(statement, **values):
        run.append(statement)
        return DEFAULT

    def work(tx):
        seat = seat_of(tx, config, "7")
        for name in ("run", "insert", "first", "all"):
            setattr(tx, name, Mock(wraps=getattr(tx, name), side_effect=counted))
        assert not spending.is_spent(tx, seat)
        assert run == []
        spending.charge(tx, seat, costing(1000) * 2)
        assert len(run) == 1

    database.run_now(work)


def test_days_and_months_are_the_operators(database, configured):
    config = configured('timezone = "Asia/Shanghai"\n[budgets.guest]\nmonthly_dollars = 4')

    def work(tx):
        seat = seat_of(tx, config, "99")
        seat = replace(seat, peer=seat.peer._replace(timezone="Pacific/Kiritimati"))

        def is_spent_at(day, hour, minute=0):
            tx.now = datetime(2027, 1, day, hour, minute, tzinfo=UTC).timestamp()
            return spending.is_spent(tx, seat)

        assert not is_spent_at(29, 1)
        for _ in range(20):
            spending.charge(tx, seat, costing(0.1))
        assert is_spent_at(29, 15, 59)
        assert spending.refuse(tx, seat).values["when"] == "2027-01-30 06:00 (Pacific/Kiritimati)"
        assert not is_spent_at(29, 16)
        spending.charge(tx, seat, costing(2))
        assert is_spent_at(31, 15, 59)
        assert not is_spent_at(31, 16)

    database.run_now(work)


@pytest.mark.parametrize(
    ("text", "enough"),
    [
        ("[budgets.person]\ndaily_dollars = 1", 1),
        ("[budgets.person]\ndaily_dollars = 9", 2),
        ("[budgets.guest]\nmonthly_tokens = '2 million'", 2),
        ("[budgets.guest]\ndaily_dollars = inf\nmonthly_dollars = 3", 3),
        (
            "[budgets]\nperson.daily_dollars = 1\npeople.'telegram:99'.daily_dollars = 5",
            5,
        ),
        ("[budgets.guest]\ndaily_dollars = 0", 0),
    ],
)
def test_which_limit_holds_a_guest(database, configured, text, enough):
    config = configured(text)

    def work(tx):
        seat = seat_of(tx, config, "99")
        for _ in range(enough):
            assert not spending.is_spent(tx, seat)
            spending.charge(tx, seat, costing(1))
        assert spending.is_spent(tx, seat)

    database.run_now(work)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[budgets.total]\ndaily_dollars = -1", "total.daily_dollars.*number of dollars"),
        ("[budgets.total]\ndaily_dollars = nan", "number of dollars"),
        ("[budgets.total]\ndaily_dollars = '2,50'", "number of dollars"),
        ("[budgets.total]\ndaily_tokens = '$5'", "number of tokens"),
        ("[budgets.total]\ndaily_tokens = true", "number of tokens"),
        ("[budgets]\nwarn_at = 80", "0.8 for 80%"),
        ("[budgets.people.1234]\ndaily_tokens = 5", "with its channel"),
        ("[budgets.people.'telegarm:1']\ndaily_tokens = 5", "no channel has that name"),
        ("[models.'main/chat']\ninput = 3", "both input and output"),
        ("[models.chat]\nwindow = 8000", "provider's id"),
        ('[models."local/chat"]\nwindow = 8000', "'local/chat' must be a provider's id .main."),
    ],
)
def test_a_mistake_in_the_configuration_is_named(configured, text, said):
    with pytest.raises(Fatal, match=said):
        configured(text)
