"""Answers as people type them, and buttons in any order."""

import contextlib
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels.catalogue import Problem, voice
from channels.forms.answers import read_answer, read_answers
from channels.forms.fields import Field, Form
from channels.forms.keys import Keys, pressed
from channels.forms.widgets import ButtonLimits
from tests.standins.telegram.rules import check_keyboard

TODAY = date(2027, 1, 31)
DRINKS = ("☕ Café", "Tea, green", "Gin and tonic")
SELECT, SEVERAL = Field("a", "A", "select", DRINKS), Field("b", "B", "checkbox_group", DRINKS)
SIZES = Field("c", "C", "select", ("2", "4", "1"))
DAY, SURE, TEXT = Field("d", "D", "date"), Field("e", "E", "confirm"), Field("f", "F", "text")
FORM = Form("Title", (SELECT, SEVERAL, SIZES, DAY, SURE, TEXT))


@pytest.mark.parametrize(
    ("field", "spellings", "value"),
    [
        (SELECT, ["1", "１", "1.", "(1)", "#1", "cafe", " CAFÉ! ", '"café"'], "☕ Café"),
        (SIZES, ["1"], "1"),
        (
            SEVERAL,
            ["2,3", "2-3", "3 2", "2、3", "2 and 3", "gin and tonic，tea, green"],
            list(DRINKS[1:]),
        ),
        (DAY, ["2027-02-01", "2027/2/1", "2027年2月1日", "1st of Feb 2027", "明天"], "2027-02-01"),
        (DAY, ["14.03.2027", "3/14/2027", "March 14, 2027", "20270314"], "2027-03-14"),
        (SURE, ["YES", "y", "Yes!", "好", "👍"], True),
        (SURE, ["no.", "不", "0"], False),
        (TEXT, ["-"], "-"),
        (Field("g", "G", "text", required=False), ["-", "Skip"], None),
    ],
)
def test_each_way_to_type_an_answer_gives_the_same_value(field, spellings, value):
    assert [read_answer(field, typed, TODAY) for typed in spellings] == [value] * len(spellings)


@pytest.mark.parametrize(
    ("field", "typed", "key"),
    [
        (SELECT, "4", "expected_option"),
        (SELECT, "tea", "expected_option"),
        (SIZES, "3", "expected_option"),
        (SEVERAL, "none", "pick_at_least_one"),
        (DAY, "1/2/2027", "ambiguous_date"),
        (DAY, "1/2/27", "expected_date"),
        (SURE, "yes but no", "expected_yes_no"),
        (SURE, "-", "required"),
    ],
)
def test_a_doubtful_answer_is_not_guessed(field, typed, key):
    with pytest.raises(Problem, match=key):
        read_answer(field, typed, TODAY)


def test_text_may_hold_what_separates_answers():
    assert read_answers(FORM, "f=a; b c\nx=1; e=yes;", TODAY) == {"f": "a; b c\nx=1", "e": True}
    assert read_answers(Form("T", (TEXT,)), "x=1", TODAY) == {"f": "x=1"}


@given(st.text() | st.text("abcdef=;,123 \n-"))
def test_any_text_gives_valid_answers_or_a_problem_that_can_be_said(text):
    try:
        answers = read_answers(FORM, text, TODAY)
    except Problem as problem:
        said = voice("zh").text(problem.key, **problem.values)
    else:
        assert_valid(answers)
        return
    assert 0 < len(said) < 1000


@given(st.data())
def test_pressing_any_buttons_keeps_the_form_valid(data):
    form = Form("Title", FORM.fields[:-1])
    for _ in range(15):
        rows = Keys("0" * 16, form, voice("en"), ButtonLimits(12, 8, 32), redraws=True).rows(TODAY)
        check_keyboard([[{"text": b.label, "callback_data": b.data} for b in row] for row in rows])
        button = data.draw(st.sampled_from([button for row in rows[:-1] for button in row]))
        with contextlib.suppress(Problem):
            form = pressed(form, *map(int, button.data.split(":")[2:]))
        assert_valid(form.answers)
        if form.complete:
            return


def assert_valid(answers):
    assert answers.get("a", DRINKS[0]) in DRINKS
    assert set() < set(answers.get("b", DRINKS)) <= set(DRINKS)
    assert answers.get("c", "1") in SIZES.options
    assert date.fromisoformat(answers.get("d", "2027-01-01"))
    assert answers.get("e", True) in (True, False)
