"""The full-text index: what matches, in what order, and for whom."""

import random

import pytest
from sqlalchemy import create_engine

from gateway.store.database import Tx
from gateway.store.fulltext import Index

INDEX = Index("test")
TEXTS = [
    "She was running to the Café Müller",
    "我下个月去北京出差",
    "我家的猫叫团子",
    "东京的北边有iPhone商店",
    'NEAR(a b) OR "quoted" -minus col:umn*',
    "Łódź ＡＢＣ नमस्ते",
]


@pytest.fixture
def tx(connection):
    INDEX.create(connection)
    for key, text in enumerate(TEXTS):
        INDEX.put(connection, 1, key, text)
    return Tx(connection)


@pytest.mark.parametrize(
    ("query", "key"),
    [
        ("runs", 0),
        ("CAFE muller", 0),
        ("北京", 1),
        ("去北京出差", 1),
        ("猫", 2),
        ("iphone", 3),
        ('"quoted OR NEAR(', 4),
        ("lodz abc", 5),
        ("नमस्ते", 5),
    ],
)
def test_words_match_as_people_type_them(tx, query, key):
    assert INDEX.match_all(tx, 1, query, 9) == [key]
    assert INDEX.match(tx, 1, query, 9)[0] == (key, pytest.approx(1))


def test_a_question_finds_what_holds_most_of_it(tx):
    assert INDEX.match(tx, 1, "我的猫叫什么名字？", 9)[0].key == 2
    assert [hit.key for hit in INDEX.match(tx, 1, "Where is a good cafe?", 9)] == [0]


def test_other_scopes_are_not_seen_and_do_not_change_the_ranking(tx):
    before = INDEX.match(tx, 1, "running 北京", 9)
    for key in range(100, 200):
        INDEX.put(tx, (11, -1)[key % 2], key, "running")
    assert INDEX.match(tx, 1, "running 北京", 9) == before
    INDEX.erase(tx, 1)
    assert INDEX.match(tx, 1, "running 北京", 9) == []
    INDEX.remove(tx, 198)
    INDEX.put(tx, 11, 196, "walking")
    assert INDEX.match_all(tx, 11, "run", 2) == [194, 192]


def test_any_query_stays_text(tx):
    pieces = [*"\"'*^:(){}+-,\0\ud800\\%_ 北é", "AND", "NOT", "NEAR", "1x", "terms:"]
    chance = random.Random(5)
    for _ in range(300):
        query = "".join(chance.choices(pieces, k=chance.randrange(8)))
        assert INDEX.match(tx, 2, query, 9) == INDEX.match_all(tx, 2, query, 9) == []


def test_a_very_long_text_is_found_by_its_end(tx):
    words = " ".join(f"w{n}" for n in range(20_000))
    INDEX.put(tx, 3, 50, f"{words} {'的' * 70_000} 去上海出差 {'x' * 9000}")
    INDEX.put(tx, 3, 51, "去上海 海出差 w19999")  # each pair, but not the phrase
    assert INDEX.match_all(tx, 3, "w19999 去上海出差", 9) == [50]
    assert INDEX.match_all(tx, 3, "x" * 9000, 9) == [50]
    assert INDEX.match_all(tx, 3, "海上", 9) == []


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
@pytest.mark.parametrize("postings", [12_000, 20])  # with 20, most words are too common to rank by
def test_both_back_ends_rank_alike(tx, monkeypatch, postings):
    monkeypatch.setattr("gateway.store.fulltext._MAX_POSTINGS", postings)
    chance, pieces = random.Random(2), [*"北京东的猫， ", " tea ", " runs ", " the ", " café "]

    def some(most):
        return "".join(chance.choices(pieces, k=chance.randrange(most)))

    with create_engine("sqlite://").connect() as connection:
        INDEX.create(connection)
        both = (tx, Tx(connection))
        for key in range(100, 250):
            content = some(14)
            for each in both:
                INDEX.put(each, 4 + key % 2, key, content)
        for query in [some(7) for _ in range(100)]:
            for search in (INDEX.match, INDEX.match_all):
                ours, theirs = (search(each, 4, query, 10) for each in both)
                assert ours == theirs, query
