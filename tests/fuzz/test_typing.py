"""Commands, typed answers and button data, as nobody would send them."""

import asyncio
import contextlib
from datetime import date

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels.catalogue import Problem, voice
from channels.forms.answers import read_answers
from channels.forms.fields import Field, Form
from channels.forms.keys import Keys, pressed
from channels.forms.widgets import ButtonLimits
from gateway.commands import COMMANDS, FOR_ANYONE
from tests.fuzz.spoiling import examples
from tests.standins.gateway import Gateway
from tests.standins.models import call, say
from tests.standins.telegram import Telegram

TODAY = date(2027, 1, 31)
KINDS = ["select", "checkbox_group", "date", "confirm", "checkbox", "text", "textarea"]
WORDS = ["0", "1", "2", "-1", "1-3", "²", "①", "٣", "1e999", "nan", "inf", "$5", "5k", "9" * 30]
WORDS += [
    "9" * 4400,
    "\0",
    "\ud83d",
    "😀",
    "中文",
    "%",
    "_",
    "*",
    '"',
    "'",
    "\\",
    "(",
    "../..",
    "/",
]
WORDS += ["telegram:7", "telegram:", ":", "x:1", "total", "daily", "person", "to", "all", "none"]
WORDS += ["add", "forget", "search", "pause", "resume", "delete", "run", "default", "main/", "off"]
WORDS += ["UTC+99", "gmt-8", "Europe/", "0000-00-00", "9999-12-31", "31 feb 2027", "yes", "skip"]
WORDS += ["select=", "date=", "text=", "and", "Green", "NEAR(", "OR", "html", "json"]

words = st.lists(
    st.tuples(st.sampled_from(WORDS) | st.text(max_size=4), st.sampled_from([*"   ;,\n", ""])),
    max_size=3,
).map(lambda pairs: "".join(map("".join, pairs)))
numbers = st.integers(0, 12) | st.sampled_from([119_999, 120_000, 3_652_059, 99_999_999])


@st.composite
def forms(draw):
    options = draw(
        st.lists(st.text("ab1 ,、²😀-", min_size=1, max_size=4), min_size=1, unique=True)
    )
    kinds = draw(st.lists(st.sampled_from(KINDS), min_size=1, max_size=3, unique=True))
    required = draw(st.booleans())
    return Form(
        "T", tuple(Field(k, k, k, tuple(options) * (k in KINDS[:2]), required) for k in kinds)
    )


def assert_valid(form):
    assert msgspec.json.decode(msgspec.json.encode(form), type=Form) == form
    for field in form.fields:
        if (value := form.answers.get(field.name)) is None:
            assert field.name not in form.answers or not field.required
        elif field.options:
            assert set([value] if field.type == "select" else value) <= set(field.options)
        elif field.type == "date":
            date.fromisoformat(value)
        else:
            assert isinstance(value, str if "text" in field.type else bool)


@given(forms(), st.lists(words | st.tuples(st.integers(0, 9), numbers), min_size=1, max_size=6))
def test_any_text_or_press_leaves_a_valid_form_that_can_be_drawn(form, moves):
    for move in moves:
        said = "nothing"
        try:
            if isinstance(move, str):
                form = form.answered(read_answers(form, move.replace("\ud83d", ""), TODAY))
            else:
                form = pressed(form, *move)
        except Problem as problem:
            said = voice("zh").text(problem.key, **problem.values)
        assert 0 < len(said) < 1000
        assert_valid(form)
        if form.complete:
            return
        assert Keys("0" * 16, form, voice("en"), ButtonLimits(12, 8, 32), True).rows(TODAY)


@pytest.mark.timeout(1200)
async def test_nothing_that_an_owner_types_or_presses_is_a_fault_of_ours(tmp_path, model):
    names = [*COMMANDS, *FOR_ANYONE]
    indexes = st.lists(numbers, max_size=4).map(lambda each: "".join(f":{n}" for n in each))
    rounds = examples(st.tuples(words, words, indexes | words), 0.6)
    fields = [{"name": kind, "label": kind, "type": kind} for kind in KINDS]
    for field in fields[:2]:
        field["options"] = ["Green", "Black", "1"]

    def respond(request):
        asks = request.user_text.endswith("a form") and not request.results
        return call("ask_user", title="Order", fields=fields) if asks else say("Fine")

    async def play(person, start):
        person.says("a form")
        card = await person.sees("Order")
        card_id = card.buttons[0]["callback_data"].partition(":")[0]
        for number, (arguments, answer, data) in enumerate(rounds[start : start + 10], start):
            person.sends_callback(card, card_id + data)
            person.says(answer)
            person.says(f"/{names[number % len(names)]} {arguments}")
        person.says("/help")
        await person.sees("/whoami")

    model.respond, starts = respond, range(0, len(rounds), 10)
    async with contextlib.AsyncExitStack() as stack:
        telegram = await stack.enter_async_context(Telegram(validate=False))
        gateway = stack.enter_context(Gateway(tmp_path / "gateway", telegram, model))
        gateway.channel["owners"] = [str(100 + start) for start in starts]
        await gateway.start(memory={"embedding_model": ""})
        for at in range(0, len(starts), 6):
            await asyncio.gather(
                *(play(telegram.person(100 + n, "Olga"), n) for n in starts[at : at + 6])
            )
        await gateway.stop()
        assert not gateway.problems()
